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

/// Some of a convolution's input channels. Its input is one or more of these,
/// which it reads in place of their concatenation.
struct Source {
  Data data;
  int64_t channels;
};

struct ConvArguments {
  KernelContext &context;
  const ConvGeometry &conv;
  std::span<const Source> sources;
  const Word *packed;
  OutputTile output;
};

/// One group, as a product of the image's patches and these panels. Levels are
/// padded with their channels' `zeroPoints`.
void convolveDirectly(const ConvArguments &arguments, const Panels &panels,
                      const uint8_t *zeroPoints = nullptr);
/// The filter of conv2d, as the matrix of that product.
void packDirectly(ThreadPool &threads, const ConvGeometry &conv,
                  const Panels &panels, Data filter, Word *packed);

/// One channel per group, and one source, of levels.
struct IntegerDepthwise {
  static int64_t packedSize(const ConvGeometry &conv);
  static void pack(const ConvGeometry &conv, const int8_t *filter,
                   Word *packed);
  static void run(const ConvArguments &arguments, const uint8_t *zeroPoints);
};

/// The packed form depends on the filter alone, never on the size of an image.
struct ConvAlgorithm {
  /// For one group. `depths` are the channels of each source.
  static const ConvAlgorithm &of(Algorithm algorithm, const ConvGeometry &conv,
                                 DType dtype, Ints depths);
  /// Runs, with the conversions that the algorithm does not make itself.
  void apply(const ConvArguments &arguments) const;

  std::string_view name;
  int64_t (*packedSize)(const ConvGeometry &conv);
  void (*pack)(ThreadPool &threads, const ConvGeometry &conv,
               const float *filter, Word *packed);
  void (*run)(const ConvArguments &arguments);
  bool readsBf16, writesBf16;
};

/// One group, as a product of the image's patches and the filter: in f32, or in
/// pairs of bf16.
extern const ConvAlgorithm kDirectConv, kBf16DirectConv;
/// One group and stride 1, with a 3x3 filter or with a larger one.
extern const ConvAlgorithm kWinogradConv, kBlockedWinogradConv;
/// These have one source. The first two have one input channel for each group,
/// and one output channel or several.
extern const ConvAlgorithm kDepthwiseConv, kMultipliedConv, kGroupedConv;

/// An input whose pixels count `down` times down and `across` times across. Its
/// panels have a column for each tap and output channel, in that order.
struct SmallInput {
  const Word *words;
  int64_t down, across;
  Panels panels;
  const Word *packed;
};

/// The sum of the inputs' convolutions. `conv` has the upsampled sizes.
void convolveUpsampled(KernelContext &context, const ConvGeometry &conv,
                       std::span<const SmallInput> inputs,
                       const OutputTile &output);

} // namespace pirc::simd::HWY_NAMESPACE

#endif
