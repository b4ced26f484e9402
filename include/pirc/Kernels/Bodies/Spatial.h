#ifndef PIRC_KERNELS_BODIES_SPATIAL_H
#define PIRC_KERNELS_BODIES_SPATIAL_H

#include "pirc/Kernels/Bodies/AffineGrid.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
struct Pool {
  void operator()(int64_t index, Team team) const {
    const T *plane =
        x + index / to[0] * from[0] + index / to[1] % pool.channels * from[1];
    auto rows = pool.span(pool.h, index / to[2] % pool.h.out),
         columns = pool.span(pool.w, index / to[3] % pool.w.out);
    auto combine = [&](Sum<T> a, Sum<T> b) {
      return pool.isMax ? Larger()(a, b) : a + b;
    };
    bool isEmpty = rows.begin == rows.end || columns.begin == columns.end;
    Sum<T> value = !pool.isMax ? 0
                   : isEmpty   ? PoolGeometry::kEmptyMax
                               : lowestOf<Sum<T>>();
    // Whole rows follow each other, and so make one line.
    int64_t width = columns.end - columns.begin,
            together = width == pool.w.in ? rows.end - rows.begin : 1;
    countWork(4 * width * (rows.end - rows.begin));
    for (int64_t y = rows.begin; y < rows.end; y += together)
      team.forElements(plane + y * from[2] + columns.begin * from[3],
                       together * width, from[3], [&](int64_t, Sum<T> element) {
                         value = combine(value, element);
                       });
    value = team.reduce(value, combine);
    if (team.rank == 0)
      out[index] = convert<T>(
          pool.isMax ? value : value / Sum<T>(rows.count * columns.count));
  }
  const T *x;
  T *out;
  PoolGeometry pool;
  Dims from, to;
};

/// The same in NHWC. One item is 16 bytes of channels in one pixel.
template <class T>
struct PoolChannels {
  static constexpr int kWidth = 16 / sizeof(T);
  using Channels = Pack<T, kWidth>;
  using Sums = Pack<Sum<T>, kWidth>;

  void operator()(int64_t item, Team team) const {
    int64_t packs = pool.channels / kWidth, pixel = item / packs,
            line = pixel / pool.w.out;
    auto rows = pool.span(pool.h, line % pool.h.out),
         columns = pool.span(pool.w, pixel % pool.w.out);
    const Channels *corner =
        x +
        ((line / pool.h.out * pool.h.in + rows.begin) * pool.w.in +
         columns.begin) *
            packs +
        item % packs;
    int width = int(columns.end - columns.begin),
        count = width * int(rows.end - rows.begin);
    auto combine = [&](Sums a, const auto &b) {
#pragma unroll
      for (int c = 0; c < kWidth; ++c) {
        Sum<T> other = widen(b.lanes[c]);
        a.lanes[c] =
            pool.isMax ? Larger()(a.lanes[c], other) : a.lanes[c] + other;
      }
      return a;
    };
    Sums sums;
    for (Sum<T> &sum : sums.lanes)
      sum = !pool.isMax  ? 0
            : count == 0 ? PoolGeometry::kEmptyMax
                         : lowestOf<Sum<T>>();
    for (int i = team.rank; i < count; i += team.size)
      sums = combine(
          sums, Channels(corner[(i / width * pool.w.in + i % width) * packs]));
    sums = team.reduce(sums, combine);
    Channels result;
#pragma unroll
    for (int c = 0; c < kWidth; ++c)
      result.lanes[c] = convert<T>(
          pool.isMax ? sums.lanes[c]
                     : sums.lanes[c] / Sum<T>(rows.count * columns.count));
    if (team.rank == 0)
      out[item] = result;
  }
  const Channels *x;
  Channels *out;
  PoolGeometry pool;
};

template <class T>
struct PoolWithIndex {
  void operator()(int64_t index) const {
    const Window &d = depth.h, &h = frame.h, &w = frame.w;
    int64_t row = index / w.out, plane = row / h.out, best = -1;
    const T *volume = x + plane / d.out * d.in * h.in * w.in;
    auto planes = depth.span(d, plane % d.out),
         rows = frame.span(h, row % h.out),
         columns = frame.span(w, index % w.out);
    countWork(4 * (planes.end - planes.begin) * (rows.end - rows.begin) *
              (columns.end - columns.begin));
    for (int64_t i = planes.begin; i < planes.end; ++i)
      for (int64_t j = rows.begin; j < rows.end; ++j)
        for (int64_t k = columns.begin; k < columns.end; ++k)
          if (int64_t at = (i * h.in + j) * w.in + k;
              best < 0 || volume[at] > volume[best] || std::isnan(volume[at]))
            best = at;
    out[index] = best < 0 ? T(PoolGeometry::kEmptyMax) : volume[best];
    storeOptional(positions, index, best);
  }
  const T *x;
  T *out;
  int32_t *positions;
  /// By default, an image is a volume of one frame.
  PoolGeometry frame, depth{.h = {.in = 1, .out = 1, .size = 1}};
};

struct NearestPixels {
  int64_t operator()(int64_t pixel) const {
    int64_t row = pixel / w.out,
            plane = row / h.out / d.out * d.in + d.nearest(row / h.out % d.out);
    return ((plane * h.in + h.nearest(row % h.out)) * w.in +
            w.nearest(pixel % w.out)) *
           inner;
  }
  ResizeAxis d, h, w;
  int64_t inner;
};

/// Blends `kTaps` elements along each axis that has more than one.
template <class T, int kTaps>
struct Interpolate {
  struct Taps {
    int64_t at[kTaps];
    Wide<T> weights[kTaps];
    int count;
  };

  static Taps tapsOf(const ResizeAxis &axis, int64_t position) {
    if (axis.in == 1)
      return {{0}, {1}, 1};
    if constexpr (kTaps == 2) {
      ResizeAxis::Blend blend = axis.linear(position);
      return {{blend.low, blend.high},
              {1 - Wide<T>(blend.highWeight), blend.highWeight},
              2};
    } else {
      // Keys's cubic, with a = -0.75.
      float source = axis.alignCorners
                         ? axis.ratio * float(position)
                         : axis.ratio * (float(position) + 0.5F) - 0.5F;
      Taps taps{{}, {}, kTaps};
      for (int i = 0; i < kTaps; ++i) {
        int64_t at = convert<int64_t>(std::floor(source)) + i - 1;
        Wide<T> t = std::abs(Wide<T>(source) - Wide<T>(at));
        taps.at[i] = std::clamp<int64_t>(at, 0, axis.in - 1);
        taps.weights[i] = i == 1 || i == 2 ? (5 * t - 9) * t * t / 4 + 1
                                           : ((t - 5) * t + 8) * t * -3 / 4 + 3;
      }
      return taps;
    }
  }

  void operator()(int64_t index) const {
    int64_t pixel = index / inner, row = pixel / w.out;
    Taps deep = tapsOf(d, row / h.out % d.out), down = tapsOf(h, row % h.out),
         across = tapsOf(w, pixel % w.out);
    const T *volume =
        x + row / h.out / d.out * d.in * h.in * w.in * inner + index % inner;
    Wide<T> sum = 0;
    for (int i = 0; i < deep.count; ++i)
      for (int j = 0; j < down.count; ++j)
        for (int k = 0; k < across.count; ++k)
          sum += deep.weights[i] * down.weights[j] * across.weights[k] *
                 widen(volume[((deep.at[i] * h.in + down.at[j]) * w.in +
                               across.at[k]) *
                              inner]);
    out[index] = convert<T>(sum);
  }

  const T *x;
  T *out;
  ResizeAxis d, h, w;
  int64_t inner;
};

/// The sum is truncated, so a difference in its last bit would show. This takes
/// Paddle's steps in Paddle's order, though they may turn a flat 255 into 254.
struct InterpolateBytes {
  ResizeAxis::Blend blendOfRows(int64_t position) const {
    if (!roundsRowsOnce || !h.halfPixel)
      return h.linear(position);
    auto source =
        float(std::max(h.ratio * (double(position) + 0.5) - 0.5, 0.0));
    int64_t low = std::min(int64_t(source), h.in - 1);
    return {low, std::min(low + 1, h.in - 1), source - float(low)};
  }

  void operator()(int64_t index) const {
    int64_t pixel = index / inner, row = pixel / w.out;
    ResizeAxis::Blend blends[] = {d.linear(row / h.out % d.out),
                                  blendOfRows(row % h.out),
                                  w.linear(pixel % w.out)};
    int64_t sizes[] = {d.in, h.in, w.in};
    float sum = 0;
    for (int corner = 0; corner < (isVolume ? 8 : 4); ++corner) {
      bool isHigh[] = {corner >= 4, (corner & (isVolume ? 2 : 1)) != 0,
                       (corner & (isVolume ? 1 : 2)) != 0};
      int64_t at = row / h.out / d.out;
      for (int i = 0; i < 3; ++i)
        at = at * sizes[i] + (isHigh[i] ? blends[i].high : blends[i].low);
      float term = x[at * inner + index % inner];
      for (int i = 0; i < 3; ++i)
        term *= isHigh[i] ? blends[i].highWeight : 1 - blends[i].highWeight;
      sum += term;
    }
    out[index] = convert<uint8_t>(sum);
  }

  const uint8_t *x;
  uint8_t *out;
  ResizeAxis d, h, w;
  int64_t inner;
  bool isVolume, roundsRowsOnce;
};

template <class T>
struct AffineGrid {
  void operator()(int64_t index) const {
    int64_t axes = grid.sizes.size();
    const T *row =
        maps + (index / axes / points * axes + index % axes) * (axes + 1);
    auto coordinates = grid.coordinatesOf(index / axes % points);
    double value = 0;
    for (int64_t i = 0; i <= axes; ++i)
      value += widen(row[i]) * coordinates[i];
    out[index] = convert<T>(value);
  }
  const T *maps;
  T *out;
  BaseGrid grid;
  int64_t points;
};

/// Resizes one axis, with a triangle or with Keys's cubic for a = -0.5.
template <class T>
struct Antialias {
  double weightAt(double t) const {
    if (!isCubic)
      return std::max(1 - t, 0.0);
    return t < 1   ? (3 * t - 5) * t * t / 2 + 1
           : t < 2 ? 2 - ((t - 5) * t + 8) * t / 2
                   : 0;
  }

  void operator()(int64_t index) const {
    int64_t position = index / inner % axis.out;
    const T *line =
        x + index / inner / axis.out * axis.in * inner + index % inner;
    double centre = axis.ratio * (double(position) + 0.5),
           spread = std::max<double>(axis.ratio, 1),
           reach = isCubic ? 2 * spread : spread, sum = 0, weights = 0;
    int64_t end = std::min(convert<int64_t>(centre + reach + 0.5), axis.in);
    for (int64_t i = convert<int64_t>(std::max(centre - reach + 0.5, 0.0));
         i < end; ++i) {
      double weight = weightAt(std::abs(double(i) + 0.5 - centre) / spread);
      sum += weight * line[i * inner];
      weights += weight;
    }
    out[index] = T(sum / weights);
  }

  const T *x;
  T *out;
  ResizeAxis axis;
  int64_t inner;
  bool isCubic;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_SPATIAL_H
