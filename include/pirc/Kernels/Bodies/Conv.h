#ifndef PIRC_KERNELS_BODIES_CONV_H
#define PIRC_KERNELS_BODIES_CONV_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// One item is a few neighbours in a row of the result.
template <class T>
struct Convolve {
  static constexpr int64_t kRun = 8;

  /// The input that a filter's tap reads for an output, or -1 if there is none.
  int64_t tapSource(const Window &window, int64_t position, int64_t tap) const {
    int64_t at = window.origin(position) + tap * window.dilation;
    if (transposed) {
      at = position + window.padBefore - tap * window.dilation;
      at = at % window.stride == 0 ? at / window.stride : -1;
    }
    return at >= 0 && at < window.in ? at : -1;
  }

  void operator()(int64_t item) const {
    int64_t channel = item % channels, group = channel / filters,
            runs = ceilDiv(w.out, kRun), taps = h.size * w.size;
    int64_t first = item / channels % runs * kRun,
            y = item / channels / runs % h.out,
            n = item / channels / runs / h.out;
    const T *image = input + n * in[0] + group * depth * in[1];
    const T *weights = filter + taps * (transposed ? group * depth * filters +
                                                         channel % filters
                                                   : channel * depth);
    int64_t depthStride = transposed ? filters * taps : taps;
    for (int64_t x = first; x < first + kRun && x < w.out; ++x) {
      Sum<T> sum = 0;
      for (int64_t i = 0; i < h.size; ++i) {
        int64_t top = tapSource(h, y, i);
        for (int64_t j = 0; top >= 0 && j < w.size; ++j) {
          int64_t left = tapSource(w, x, j);
          for (int64_t c = 0; left >= 0 && c < depth; ++c)
            sum +=
                Sum<T>(widen(image[c * in[1] + top * in[2] + left * in[3]])) *
                widen(weights[c * depthStride + i * w.size + j]);
        }
      }
      sums[n * out[0] + channel * out[1] + y * out[2] + x * out[3]] =
          Wide<T>(sum);
    }
  }

  const T *input, *filter;
  Wide<T> *sums;
  Window h, w;
  Dims in, out;
  int64_t channels, depth, filters;
  bool transposed;
};

/// Adds one input's share to one of the sums of `fused_conv2d_sum`.
template <class T>
struct ConvolveUpsampled {
  void operator()(int64_t item) const {
    int64_t channel = item % channels, x = item / channels % w.out,
            y = item / channels / w.out % h.out,
            n = item / channels / w.out / h.out;
    Sum<T> sum = isFirst ? 0 : sums[item];
    for (int64_t tap = 0; tap < h.size * w.size; ++tap) {
      int64_t top = h.origin(y) + tap / w.size * h.dilation,
              left = w.origin(x) + tap % w.size * w.dilation;
      if (top < 0 || top >= h.in || left < 0 || left >= w.in)
        continue;
      const T *pixel =
          input + n * in[0] + top / down * in[1] + left / across * in[2];
      const T *weights =
          filter + n * filterStride + (tap * channels + channel) * depth;
      for (int64_t c = 0; c < depth; ++c)
        sum += Sum<T>(widen(pixel[c])) * widen(weights[c]);
    }
    sums[item] = Wide<T>(sum);
  }

  const T *input, *filter;
  Wide<T> *sums;
  Window h, w;
  Dims in;
  int64_t down, across, channels, depth, filterStride;
  bool isFirst;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_CONV_H
