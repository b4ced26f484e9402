#include "Simd.h"

#include "pirc/Kernels/Registration.h"
#include "pirc/Runtime/Isa.h"

#include <hwy/targets.h>

void pirc::addSimdKernels(KernelRegistry &registry) {
  // Highway numbers better targets with lower bits.
  if (Isa cap = maxIsa(); cap < Isa::Avx512)
    hwy::DisableTargets((cap == Isa::Avx2 ? HWY_AVX2 : HWY_SSE2) - 1);
  simd::addConvKernels(registry);
  simd::addElementwiseKernels(registry);
  simd::addMatmulKernels(registry);
  simd::addMovementKernels(registry);
  simd::addNormKernels(registry);
  simd::addPoolKernels(registry);
  simd::addResizeKernels(registry);
}
