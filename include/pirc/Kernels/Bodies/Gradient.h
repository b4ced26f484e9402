#ifndef PIRC_KERNELS_BODIES_GRADIENT_H
#define PIRC_KERNELS_BODIES_GRADIENT_H

#include "pirc/Kernels/Bodies/AffineGrid.h"
#include "pirc/Kernels/Bodies/Spatial.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
struct AffineGridGrad {
  void operator()(int64_t index, Team team) const {
    int64_t axes = grid.sizes.size(), row = index / (axes + 1);
    Sum<T> total = 0;
    team.forElements(gradient + row / axes * points * axes + row % axes, points,
                     axes, [&](int64_t point, T slope) {
                       total += slope *
                                grid.coordinatesOf(point)[index % (axes + 1)];
                     });
    total = team.sum(total);
    if (team.rank == 0)
      inputGrad[index] = T(total);
  }
  const T *gradient;
  T *inputGrad;
  BaseGrid grid;
  int64_t points;
};

/// One item is a weight.
template <class T>
struct FilterGrad {
  void operator()(int64_t item, Team team) const {
    int64_t tap = item % (h.size * w.size), pair = item / (h.size * w.size),
            channel = pair / depth;
    const T *plane = input + (channel / filters * depth + pair % depth) * in[1];
    Sum<T> total = 0;
    for (int64_t i = team.rank; i < batch * h.out * w.out; i += team.size) {
      int64_t x = i % w.out, y = i / w.out % h.out, n = i / w.out / h.out,
              top = h.origin(y) + tap / w.size * h.dilation,
              left = w.origin(x) + tap % w.size * w.dilation;
      if (top >= 0 && top < h.in && left >= 0 && left < w.in)
        total +=
            Sum<T>(plane[n * in[0] + top * in[2] + left * in[3]]) *
            gradient[n * out[0] + channel * out[1] + y * out[2] + x * out[3]];
    }
    total = team.sum(total);
    if (team.rank == 0)
      filterGrad[item] = T(total);
  }
  const T *input, *gradient;
  T *filterGrad;
  Window h, w;
  Dims in, out;
  int64_t batch, depth, filters;
};

/// One item is an input, which asks each window over it for its share.
template <class T>
struct PoolGrad {
  struct Range {
    int64_t first, end;
  };
  /// Has all the windows that cover a position, and perhaps others.
  Range windowsAt(const Window &window, int64_t at) const {
    if (pool.adaptive)
      return {at * window.out / window.in,
              ceilDiv((at + 1) * window.out, window.in)};
    at += window.padBefore;
    return {std::max<int64_t>(at - window.size + 1, 0) / window.stride,
            std::min(at / window.stride + 1, window.out)};
  }

  void operator()(int64_t index) const {
    int64_t n = index / from[0], c = index / from[1] % pool.channels,
            y = index / from[2] % pool.h.in, left = index / from[3] % pool.w.in;
    const T *plane = x + n * from[0] + c * from[1];
    Range down = windowsAt(pool.h, y), across = windowsAt(pool.w, left);
    Sum<T> total = 0;
    for (int64_t i = down.first; i < down.end; ++i)
      for (int64_t j = across.first; j < across.end; ++j) {
        auto rows = pool.span(pool.h, i), columns = pool.span(pool.w, j);
        int64_t at = n * to[0] + c * to[1] + i * to[2] + j * to[3];
        bool takes = y >= rows.begin && y < rows.end && left >= columns.begin &&
                     left < columns.end && (!pool.isMax || x[index] == out[at]);
        for (int64_t k = rows.begin; pool.isMax && takes && k <= y; ++k)
          for (int64_t l = columns.begin;
               takes && l < (k < y ? columns.end : left); ++l)
            takes = plane[k * from[2] + l * from[3]] != out[at];
        countWork(32);
        if (takes)
          total += gradient[at] /
                   Sum<T>(pool.isMax ? 1 : rows.count * columns.count);
      }
    xGrad[index] = T(total);
  }
  const T *x, *out, *gradient;
  T *xGrad;
  PoolGeometry pool;
  Dims from, to;
};

/// Undoes the resizing of one axis. One item is a few neighbouring lines along
/// it, so no two write to the same place.
template <class T, int kTaps>
struct ResizeGrad {
  static constexpr int64_t kRun = 16;

  void operator()(int64_t item) const {
    int64_t runs = ceilDiv(inner, kRun), first = item % runs * kRun,
            count = std::min(int64_t(kRun), inner - first);
    const T *from = gradient + item / runs * axis.out * inner + first;
    T *to = xGrad + item / runs * axis.in * inner + first;
    auto add = [&](int64_t source, int64_t position, T weight) {
      for (int64_t i = 0; i < count; ++i)
        to[source * inner + i] += weight * from[position * inner + i];
    };
    for (int64_t position = 0; position < axis.out; ++position) {
      if constexpr (kTaps == 1) {
        add(axis.nearest(position), position, 1);
      } else {
        auto taps = Interpolate<T, kTaps>::tapsOf(axis, position);
        for (int i = 0; i < taps.count; ++i)
          add(taps.at[i], position, taps.weights[i]);
      }
    }
  }
  const T *gradient;
  T *xGrad;
  ResizeAxis axis;
  int64_t inner;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_GRADIENT_H
