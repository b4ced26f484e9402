#include "pirc/Kernels/Registration.h"

#include "Library.h"
#include "pirc/Meta/IndexOps.h"
#include "pirc/Meta/ReduceOps.h"
#include "pirc/Meta/SortOps.h"

using namespace pirc;

template <class... Ops>
static bool isOneOf(const OpSchema &op) {
  return ((&op == &Ops::kSchema) || ...);
}

/// Whether the op's portable kernel leaves its main step to the collectives.
static bool usesCub(const OpSchema &op) {
  using namespace ops;
  return isOneOf<ops::Sum, Mean, Max, Min, SquaredL2Norm, Cumsum, Argsort, Topk,
                 Mode, Unique, Bincount, Nonzero, MaskedSelect>(op);
}

void pirc::addGpuTwins(KernelRegistry &registry, const OpSchema &op) {
  std::span<const KernelDef> known = registry.kernelsOf(op);
  for (KernelDef twin : std::vector(known.begin(), known.end())) {
    bool isPortable =
        twin.backend == Backend::Cpu || twin.backend == Backend::Gpu;
    if (!isPortable || (twin.backend == Backend::Gpu && !usesCub(op)))
      continue;
    // An elementwise loop converts as it loads and stores.
    if (op.has(OpFlag::Elementwise) && twin.dtypes.contains(DType::F32) &&
        !registry.find(op, Backend::Gpu, DType::F16))
      twin.dtypes = twin.dtypes | kHalf;
    twin.backend = usesCub(op) ? Backend::Cub : Backend::Gpu;
    registry.add(twin);
  }
}

void pirc::addCudaKernels(KernelRegistry &registry) {
  for (const OpSchema *op : builtinSchemas())
    addGpuTwins(registry, *op);
  cuda::addAttentionKernels(registry);
  cuda::addConvKernels(registry);
  cuda::addGridKernels(registry);
  cuda::addMatmulKernels(registry);
}
