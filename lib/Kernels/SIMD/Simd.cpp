#include "Simd.h"

#include "pirc/Kernels/Registration.h"
#include "pirc/Runtime/Isa.h"

#include <hwy/targets.h>

const char *pirc::simd::yieldToMatrixUnit([[maybe_unused]] const Call &call) {
#ifdef __x86_64__
  if (call.keyType() == DType::BF16 && maxIsa() == Isa::Unlimited &&
      __builtin_cpu_supports("amx-bf16"))
    return "it does not use AMX";
#endif
  return nullptr;
}

void pirc::addSimdKernels(KernelRegistry &registry) {
  // Highway numbers better targets with lower bits.
  if (Isa cap = maxIsa(); cap < Isa::Avx512)
    hwy::DisableTargets((cap == Isa::Avx2 ? HWY_AVX2 : HWY_SSE2) - 1);
  simd::addAttentionKernels(registry);
  simd::addChainKernels(registry);
  simd::addConvKernels(registry);
  simd::addConvSumKernels(registry);
  simd::addElementwiseKernels(registry);
  simd::addMatmulKernels(registry);
  simd::addMovementKernels(registry);
  simd::addNormKernels(registry);
  simd::addPoolKernels(registry);
  simd::addResizeKernels(registry);
}
