// What the CUDA backend's kernels support. These need no CUDA, so a program can
// be lowered for the GPU anywhere. No code is bound to them yet.

#include "pirc/Kernels/Registration.h"
#include "pirc/Meta/ConvOps.h"
#include "pirc/Meta/IndexOps.h"
#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/ReduceOps.h"
#include "pirc/Meta/SortOps.h"
#include "pirc/Meta/SpatialOps.h"

using namespace pirc;
using namespace pirc::ops;

static const char *checkAffineGrid(const Call &call) {
  AffineGrid op(call);
  if (op.output.rank() != 4)
    return "its grids are 2-D";
  return op.alignCorners ? nullptr : "it always aligns corners";
}

static const char *checkPool(const Call &call) {
  return Pool2d(call).adaptive ? "its windows have one size" : nullptr;
}

template <class... Ops>
static void declare(KernelRegistry &registry, Backend backend, DTypeSet dtypes,
                    const char *(*predicate)(const Call &) = nullptr) {
  (registry.add({.op = &Ops::kSchema,
                 .backend = backend,
                 .dtypes = dtypes,
                 .predicate = predicate}),
   ...);
}

void pirc::declareCudaKernels(KernelRegistry &registry) {
  declare<Conv2d, DepthwiseConv2d, FusedConv2d, Conv2dTranspose,
          DepthwiseConv2dTranspose, FusedConv2dTranspose>(
      registry, Backend::Cudnn, kFloat);
  declare<Pool2d>(registry, Backend::Cudnn, kFloat, checkPool);
  declare<AffineGrid>(registry, Backend::Cudnn, {DType::F32, DType::F64},
                      checkAffineGrid);
  declare<Matmul, FusedMatmul>(registry, Backend::Cublas, kFloat);
  declare<Sum, Mean, Max, Min, SquaredL2Norm, Cumsum, Argsort, Mode, Bincount,
          Nonzero>(registry, Backend::Cub, kFloat | kIndex);
  declare<MaskedSelect>(registry, Backend::Cub, kAnyDType);

  // Every other portable kernel has a twin, which takes 16-bit floats as they
  // are. One whose sizes depend on its data cannot be a loop over its results.
  for (const OpSchema *op : builtinSchemas()) {
    DTypeSet dtypes;
    for (const KernelDef &kernel : registry.kernelsOf(*op))
      if (kernel.backend == Backend::Cpu)
        dtypes = dtypes | kernel.dtypes;
    if (dtypes.overlaps(kAnyDType) && !op->has(OpFlag::DataDependent))
      registry.add({op, Backend::Gpu,
                    dtypes.contains(DType::F32) ? dtypes | kHalf : dtypes});
  }
}
