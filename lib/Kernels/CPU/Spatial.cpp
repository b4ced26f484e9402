#include "AffineGrid.h"
#include "Rows.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::ops;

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
    Sum<T> value = pool.isMax ? lowestOf<Sum<T>>() : 0;
    // Whole rows follow each other, and so make one line.
    int64_t width = columns.end - columns.begin,
            together = width == pool.w.in ? rows.end - rows.begin : 1;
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

template <class T>
struct PoolWithIndex {
  void operator()(int64_t index) const {
    const T *plane =
        x + index / pool.w.out / pool.h.out * pool.h.in * pool.w.in;
    auto rows = pool.span(pool.h, index / pool.w.out % pool.h.out),
         columns = pool.span(pool.w, index % pool.w.out);
    int64_t best = -1;
    for (int64_t row = rows.begin; row < rows.end; ++row)
      for (int64_t at = row * pool.w.in + columns.begin;
           at < row * pool.w.in + columns.end; ++at)
        if (best < 0 || plane[at] > plane[best] || std::isnan(plane[at]))
          best = at;
    out[index] = best < 0 ? lowestOf<T>() : plane[best];
    storeOptional(positions, index, best);
  }
  const T *x;
  T *out;
  int32_t *positions;
  PoolGeometry pool;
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
} // namespace pirc::body

template <class T>
static void pool2d(const Pool2d &op) {
  PoolGeometry pool = PoolGeometry::of(op);
  Dims from = pool.strides(pool.channels, pool.h.in, pool.w.in);
  int64_t count = op.out.numElements();
  forEachLine(
      op, {count, op.x.numElements() / count, from[3]}, 16,
      body::Pool<T>{op.x.as<T>(), op.out.as<T>(), pool, from,
                    pool.strides(pool.channels, pool.h.out, pool.w.out)});
}

static void nearestInterp(const NearestInterp &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  gatherRows(op, op.x, op.output, resize.inner,
             body::NearestPixels{resize.d, resize.h, resize.w, resize.inner});
}

template <class T, int kTaps, class Op>
static void interpolate(const Op &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  forEach(op, op.output.numElements(), 32 * kTaps,
          body::Interpolate<T, kTaps>{op.x.template as<T>(),
                                      op.output.template as<T>(), resize.d,
                                      resize.h, resize.w, resize.inner});
}

template <class T>
static void affineGrid(const AffineGrid &op) {
  BaseGrid grid = baseGridOf(op.output.shape, op.alignCorners);
  forEach(op, op.output.numElements(), /*cost=*/100,
          body::AffineGrid<T>{op.input.as<T>(), op.output.as<T>(), grid,
                              grid.sizes.product()});
}

void pirc::addSpatialKernels(KernelRegistry &r) {
  auto linear = []<class T>(const auto &op) { interpolate<T, 2>(op); };
  addPortable<Pool2d>(r, AllFloats(), PIRC_TYPED(pool2d));
  addPortable<NearestInterp>(r, kReal, PIRC_UNTYPED(nearestInterp));
  addPortable<BilinearInterp>(r, AllFloats(), linear);
  addPortable<LinearInterp>(r, AllFloats(), linear);
  addPortable<TrilinearInterp>(r, AllFloats(), linear);
  addPortable<BicubicInterp>(
      r, Floats(), []<class T>(const auto &op) { interpolate<T, 4>(op); });
  addPortable<MaxPool2dWithIndex>(
      r, Floats(), []<class T>(const MaxPool2dWithIndex &op) {
        forEach(op, op.out.numElements(), /*cost=*/100,
                body::PoolWithIndex<T>{op.x.as<T>(), op.out.as<T>(),
                                       dataOf<int32_t>(op.mask),
                                       PoolGeometry::of(op)});
      });
  addPortable<AffineGrid>(r, AllFloats(), PIRC_TYPED(affineGrid));
}
