#include "pirc/Kernels/Registration.h"

#include "Library.h"

using namespace pirc;

void pirc::addGpuTwins(KernelRegistry &registry, const OpSchema &op) {
  std::span<const KernelDef> known = registry.kernelsOf(op);
  for (KernelDef twin : std::vector(known.begin(), known.end())) {
    bool isPortable =
        twin.backend == Backend::Cpu || twin.backend == Backend::Gpu;
    if (!isPortable ||
        (twin.backend == Backend::Gpu && !op.has(OpFlag::UsesCollectives)))
      continue;
    // An elementwise loop converts as it loads and stores.
    if (op.has(OpFlag::Elementwise) && twin.dtypes.contains(DType::F32) &&
        !registry.find(op, Backend::Gpu, DType::F16))
      twin.dtypes = twin.dtypes | kHalf;
    twin.backend =
        op.has(OpFlag::UsesCollectives) ? Backend::Cub : Backend::Gpu;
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
