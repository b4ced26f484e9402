// Lanes are channels. A tile is a few outputs along a row, which share their
// inputs: each is loaded once, and goes into every output that it belongs to.

#if defined(PIRC_SIMD_DEPTHWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_DEPTHWISE_INL_H
#undef PIRC_SIMD_DEPTHWISE_INL_H
#else
#define PIRC_SIMD_DEPTHWISE_INL_H
#endif

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

inline constexpr int kTile = 8;

/// Adds one row of the window to a tile.
template <int kWidth, int kStride, class T, class IsPadding>
HWY_INLINE HWY_FLATTEN void addWindowRow(Vec (&sums)[kTile], const T *start,
                                         int64_t pixelStride, const float *taps,
                                         IsPadding isPadding) {
  Vec own[kWidth];
  for (int j = 0; j < kWidth; ++j)
    own[j] = load(taps + j * kLanes);
// Columns a window apart share no output, so no FMA waits for the last.
#pragma unroll
  for (int first = 0; first < kWidth; ++first, advance(start, pixelStride)) {
    const T *pixel = start;
#pragma unroll
    for (int column = first; column < (kTile - 1) * kStride + kWidth;
         column += kWidth, advance(pixel, kWidth * pixelStride)) {
      if (isPadding(column))
        continue;
      Vec value = FullVector().load(pixel);
#pragma unroll
      for (int x = 0; x < kTile; ++x)
        if (int j = column - x * kStride; j >= 0 && j < kWidth)
          sums[x] = inOrder(hn::MulAdd(value, own[j], sums[x]));
    }
  }
}

/// Finishes and writes the first `count` pixels.
template <class T, class Access>
HWY_INLINE void saveTile(Vec (&sums)[kTile], int64_t count, const T *residual,
                         T *out, int64_t pixelStride,
                         const RegisterEpilogue &inRegisters, Access access) {
  if (residual)
#pragma unroll
    for (int x = 0; x < kTile; ++x, advance(residual, pixelStride))
      if (x < count)
        sums[x] = hn::Add(sums[x], access.load(residual));
  inRegisters.apply(sums);
#pragma unroll
  for (int x = 0; x < kTile; ++x, advance(out, pixelStride))
    if (x < count)
      access.save(sums[x], out);
}

/// `Kernels::of<width, stride>()` for the common windows, and null for others.
template <class Kernels>
const Kernels *kernelsFor(const Window &window) {
  static constexpr Kernels kAll[3][2] = {
      {Kernels::template of<3, 1>(), Kernels::template of<3, 2>()},
      {Kernels::template of<5, 1>(), Kernels::template of<5, 2>()},
      {Kernels::template of<7, 1>(), Kernels::template of<7, 2>()}};
  bool isCommon = (window.size == 3 || window.size == 5 || window.size == 7) &&
                  window.stride <= 2 && window.dilation == 1;
  return isCommon ? &kAll[window.size / 2 - 1][window.stride - 1] : nullptr;
}

/// Runs the convolution and returns true, if copying its input pays.
bool convolveInSlabs(const ConvArguments &arguments);

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
