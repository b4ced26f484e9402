#include "Simd.h"

#include "pirc/Kernels/Registration.h"
#include "pirc/Runtime/Cpu.h"

#include <hwy/targets.h>

using namespace pirc;

const char *simd::yieldToMatrixUnit(const Call &call, const Cpu &cpu) {
#ifndef PIRC_HAS_ONEDNN
  return nullptr;
#endif
  // oneDNN stores all its integer sums before they are finished, which only
  // long sums make up for.
  constexpr int64_t kLongSum = 256;
  const TensorView &weights = call.operands[1];
  bool gains = call.keyType() == DType::BF16 ||
               (call.operands[0].dtype == DType::U8 &&
                (weights.rank() == 2
                     ? weights.shape[0]
                     : weights.shape.dropFront(1).product()) >= kLongSum);
  return gains && cpu.isa == Isa::Amx ? "it does not use AMX" : nullptr;
}

static bool fitsWinograd(const ConvGeometry &conv) {
  return conv.groups == 1 &&
         std::ranges::all_of(std::array{conv.h, conv.w},
                             [](const Window &window) {
                               return window.stride == 1 &&
                                      window.dilation == 1 && window.size >= 3;
                             });
}

const char *simd::checkConvAlgorithm(const Call &call,
                                     const ConvGeometry &conv) {
  return call.algorithm == Algorithm::Winograd && !fitsWinograd(conv)
             ? "Winograd's method needs one group, and a dense window of 3 or "
               "more with stride 1"
             : nullptr;
}

/// Its products as a share of the direct method's, along one axis. Tiles that
/// overhang a small image are wasted.
static double winogradShare(const Window &window, bool isBlocked) {
  int64_t tile = isBlocked ? 3 : 4,
          out = window.out > 0 ? window.out : 64 * tile;
  return double(ceilDiv(out, tile) * (tile + 2) *
                ceilDiv<int64_t>(window.size, 3)) /
         double(out * window.size);
}

Algorithm simd::chooseConvAlgorithm(const ConvGeometry &conv, DType dtype,
                                    Ints depths, const Cpu &cpu) {
  // Winograd's method pays where there are channels enough to outweigh its
  // transforms, and few enough that its larger filter does not have to be
  // fetched from memory for a handful of tiles.
  constexpr int64_t kFewChannels = 16, kMostChannelPairs = 256 * 256;
  int64_t channels = std::reduce(depths.begin(), depths.end());
  bool pays = fitsWinograd(conv) &&
              std::min(channels, conv.outChannels) >= kFewChannels &&
              channels <= kMostChannelPairs / conv.outChannels;
  constexpr double kMostShare = 0.7;
  bool isBlocked = conv.h.size * conv.w.size != 9;
  pays = pays &&
         winogradShare(conv.h, isBlocked) * winogradShare(conv.w, isBlocked) <=
             kMostShare;
  // It needs f32. A product of bf16 doubles the direct method's speed, which
  // only the largest filters gain more than.
  constexpr int64_t kManyTaps = 64;
  bool multipliesBf16 =
      dtype == DType::BF16 &&
      (cpu.isa >= Isa::Avx512Bf16 || cpu.isa == Isa::NeonBf16 ||
       cpu.isa == Isa::Baseline) &&
      std::ranges::all_of(depths, [](int64_t depth) { return depth % 2 == 0; });
  return pays && (!multipliesBf16 || conv.h.size * conv.w.size > kManyTaps)
             ? Algorithm::Winograd
             : Algorithm::Direct;
}

void pirc::addSimdKernels(KernelRegistry &registry) {
  // Highway numbers better targets with lower bits.
  if (Isa cap = maxIsa(); HWY_ARCH_X86 && cap < Isa::Avx512)
    hwy::DisableTargets((cap >= Isa::Avx2 ? HWY_AVX2 : HWY_SSE2) - 1);
  simd::addAttentionKernels(registry);
  simd::addChainKernels(registry);
  simd::addConvKernels(registry);
  simd::addConvSumKernels(registry);
  simd::addElementwiseKernels(registry);
  simd::addMatmulKernels(registry);
  simd::addMovementKernels(registry);
  simd::addNormKernels(registry);
  simd::addPoolKernels(registry);
  simd::addQuantizedKernels(registry);
  simd::addFunctionsKernels(registry);
  simd::addReduceKernels(registry);
  simd::addSoftmaxKernels(registry);
  simd::addWideMatmulKernels(registry);
  simd::addUpdateKernels(registry);
  simd::addFilterGradKernels(registry);
  simd::addTransposedConvKernels(registry);
  simd::addResizeKernels(registry);
}
