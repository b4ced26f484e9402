// The algorithms for convolution in NHWC.

#if defined(PIRC_SIMD_CONV_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_CONV_INL_H
#undef PIRC_SIMD_CONV_INL_H
#else
#define PIRC_SIMD_CONV_INL_H
#endif

#include "Gemm-inl.h"
#include "pirc/Meta/Window.h"

namespace pirc::simd::HWY_NAMESPACE {

struct ConvArguments {
  KernelContext &context;
  const ConvGeometry &conv;
  const Epilogue &epilogue;
  const float *input, *packed;
  float *out;
};

/// The packed form depends on the filter alone, never on the size of an image.
struct ConvAlgorithm {
  std::string_view name;
  int64_t (*packedSize)(const ConvGeometry &conv);
  void (*pack)(ThreadPool &threads, const ConvGeometry &conv,
               const float *filter, float *packed);
  void (*run)(const ConvArguments &arguments);
};

/// One group, as a product of the image's patches and the filter.
extern const ConvAlgorithm kDirectConv;
/// One group and stride 1, with a 3x3 filter or with a larger one.
extern const ConvAlgorithm kWinogradConv, kBlockedWinogradConv;
/// One channel per group.
extern const ConvAlgorithm kDepthwiseConv;
/// A transposed convolution whose windows tile its result.
extern const ConvAlgorithm kTilingConvTranspose;

} // namespace pirc::simd::HWY_NAMESPACE

#endif
