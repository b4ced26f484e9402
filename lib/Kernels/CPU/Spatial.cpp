#include "pirc/Kernels/Bodies/Spatial.h"
#include "Rows.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void pool2d(const Pool2d &op) {
  PoolGeometry pool = PoolGeometry::of(op);
  Dims from = pool.strides(pool.channels, pool.h.in, pool.w.in);
  int64_t count = op.out.numElements();
  using Body = body::PoolChannels<T>;
  if (streamOf(op) && pool.channelsLast && pool.channels % Body::kWidth == 0 &&
      op.x.numElements() <= INT32_MAX) {
    Body body{op.x.as<typename Body::Channels>(),
              op.out.as<typename Body::Channels>(), pool};
    Lines lines{count / Body::kWidth, op.x.numElements() / count, from[3]};
    return streamOf(op)->launch(
        {typeName<Body>(), &body, sizeof body, lines.count, lines.teamSize()});
  }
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

template <class Op>
static void interpolateBytes(const Op &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  forEach(op, op.output.numElements(), /*cost=*/100,
          body::InterpolateBytes{
              op.x.template as<uint8_t>(), op.output.template as<uint8_t>(),
              resize.d, resize.h, resize.w, resize.inner, op.x.rank() == 5,
              op.asFormat4 && op.x.rank() == 4});
}

template <class T>
static void affineGrid(const AffineGrid &op) {
  BaseGrid grid = baseGridOf(op.output.shape, op.alignCorners);
  forEach(op, op.output.numElements(), /*cost=*/100,
          body::AffineGrid<T>{op.input.as<T>(), op.output.as<T>(), grid,
                              grid.sizes.product()});
}

template <class T>
static void antialias(const InterpAntialias &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  auto along = [&](const ResizeAxis &axis, const T *from, T *to, int64_t outer,
                   int64_t inner) {
    forEach(op, outer * axis.out * inner, 40 * (1 + axis.in / axis.out),
            body::Antialias<T>{from, to, axis, inner,
                               op.interpMethod == "bicubic"});
  };
  int64_t row = resize.w.in * resize.inner, rows = resize.outer * resize.h.out;
  T *lower = scratchFor<T>(op, rows * row);
  along(resize.h, op.x.as<T>(), lower, resize.outer, row);
  along(resize.w, lower, op.output.as<T>(), rows, resize.inner);
}

void pirc::addSpatialKernels(KernelRegistry &r) {
  auto linear = []<class T>(const auto &op) { interpolate<T, 2>(op); };
  addPortable<Pool2d>(r, AllFloats(), PIRC_TYPED(pool2d));
  addPortable<NearestInterp>(r, kReal, PIRC_UNTYPED(nearestInterp));
  addPortable<BilinearInterp>(r, AllFloats(), linear);
  addPortable<LinearInterp>(r, AllFloats(), linear);
  addPortable<TrilinearInterp>(r, AllFloats(), linear);
  addPortable<BilinearInterp>(r, DTypeSet{DType::U8},
                              PIRC_UNTYPED(interpolateBytes));
  addPortable<LinearInterp>(r, DTypeSet{DType::U8},
                            PIRC_UNTYPED(interpolateBytes));
  addPortable<TrilinearInterp>(r, DTypeSet{DType::U8},
                               PIRC_UNTYPED(interpolateBytes));
  addPortable<BicubicInterp>(
      r, Floats(), []<class T>(const auto &op) { interpolate<T, 4>(op); });
  addPortable<InterpAntialias>(r, Floats(), PIRC_TYPED(antialias));
  addPortable<MaxPool2dWithIndex>(
      r, Floats(), []<class T>(const MaxPool2dWithIndex &op) {
        forEach(op, op.out.numElements(), /*cost=*/100,
                body::PoolWithIndex<T>{op.x.as<T>(), op.out.as<T>(),
                                       dataOf<int32_t>(op.mask),
                                       PoolGeometry::of(op)});
      });
  addPortable<AffineGrid>(r, AllFloats(), PIRC_TYPED(affineGrid));
}
