#ifndef PIRC_KERNELS_BODIES_DEPTHWISE_H
#define PIRC_KERNELS_BODIES_DEPTHWISE_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {

/// One item is 16 bytes of channels in one pixel. The filter is [h, w, c].
template <class T, class Finish>
struct ConvolveDepthwise {
  static constexpr int kWidth = 16 / sizeof(T);
  using Channels = Pack<T, kWidth>;

  void operator()(int64_t item) const {
    auto index = static_cast<int>(item);
    int pack = index % packs, x = index / packs % int(w.out),
        row = index / packs / int(w.out);
    const Channels *image =
        input + row / int(h.out) * h.in * w.in * packs + pack;
    Wide<T> sums[kWidth];
    for (int c = 0; c < kWidth; ++c)
      sums[c] = elementOr(bias, pack * kWidth + c, 0);

    for (int i = 0, top = int(h.origin(row % int(h.out))); i < h.size;
         ++i, top += int(h.dilation)) {
      for (int j = 0, left = int(w.origin(x)); j < w.size;
           ++j, left += int(w.dilation)) {
        if (top < 0 || top >= h.in || left < 0 || left >= w.in)
          continue;
        Channels pixel = image[(top * int(w.in) + left) * packs],
                 weights = filter[(i * int(w.size) + j) * packs + pack];
        for (int c = 0; c < kWidth; ++c)
          sums[c] += widen(pixel.lanes[c]) * widen(weights.lanes[c]);
      }
    }
    Channels result = residual ? residual[index] : Channels{};
    for (int c = 0; c < kWidth; ++c)
      result.lanes[c] =
          finish(sums[c] + widen(result.lanes[c]), pack * kWidth + c);
    out[index] = result;
  }

  const Channels *input, *filter, *residual;
  const Wide<T> *bias;
  Channels *out;
  Window h, w;
  int packs;
  Finish finish;
};

} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_DEPTHWISE_H
