#include "AffineGrid.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Meta/Window.h"

#include <cstring>

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void pool2d(const Pool2d &op) {
  PoolGeometry pool = PoolGeometry::of(op);
  Dims in = pool.strides(pool.channels, pool.h.in, pool.w.in);
  Dims out = pool.strides(pool.channels, pool.h.out, pool.w.out);
  int64_t count = op.out.numElements();
  forEach(op, count, 32 + op.x.numElements() / count, [&](int64_t index) {
    const T *plane = op.x.as<T>() + index / out[0] * in[0] +
                     index / out[1] % pool.channels * in[1];
    auto rows = pool.span(pool.h, index / out[2] % pool.h.out);
    auto columns = pool.span(pool.w, index / out[3] % pool.w.out);
    double value = pool.isMax ? -std::numeric_limits<double>::infinity() : 0;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; ++x) {
        double element = plane[y * in[2] + x * in[3]];
        value = pool.isMax ? kLarger(value, element) : value + element;
      }
    }
    if (!pool.isMax)
      value /= static_cast<double>(rows.count * columns.count);
    op.out.as<T>()[index] = static_cast<T>(value);
  });
}

static void nearestInterp(const NearestInterp &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  const ResizeAxis &d = resize.d, &h = resize.h, &w = resize.w;
  size_t pixel = resize.inner * sizeOf(op.x.dtype);
  int64_t rows = resize.outer * d.out * h.out;
  forEach(op, rows, w.out * (8 + resize.inner / 4), [&](int64_t row) {
    int64_t plane = row / h.out / d.out * d.in + d.nearest(row / h.out % d.out);
    const char *from = op.x.as<char>() +
                       (plane * h.in + h.nearest(row % h.out)) * w.in * pixel;
    char *to = op.output.as<char>() + row * w.out * pixel;
    for (int64_t x = 0; x < w.out; ++x)
      std::memcpy(to + x * pixel, from + w.nearest(x) * pixel, pixel);
  });
}

template <class T>
static void bilinearInterp(const BilinearInterp &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  const ResizeAxis &h = resize.h, &w = resize.w;
  int64_t inner = resize.inner;
  forEach(op, resize.outer * h.out * w.out, 32 + 4 * inner, [&](int64_t pixel) {
    ResizeAxis::Blend y = h.linear(pixel / w.out % h.out);
    ResizeAxis::Blend x = w.linear(pixel % w.out);
    const T *image = op.x.as<T>() + pixel / w.out / h.out * h.in * w.in * inner;
    for (int64_t c = 0; c < inner; ++c) {
      auto across = [&](int64_t row) {
        return (1 - T(x.highWeight)) * image[(row * w.in + x.low) * inner + c] +
               T(x.highWeight) * image[(row * w.in + x.high) * inner + c];
      };
      op.output.as<T>()[pixel * inner + c] =
          (1 - T(y.highWeight)) * across(y.low) +
          T(y.highWeight) * across(y.high);
    }
  });
}

template <class T>
static void affineGrid(const AffineGrid &op) {
  BaseGrid grid(op.output.shape, op.alignCorners);
  int64_t axes = grid.sizes.size(), points = grid.sizes.product();
  forEach(op, op.output.numElements(), /*cost=*/100, [&](int64_t index) {
    int64_t map = index / axes / points, axis = index % axes;
    const T *row = op.input.as<T>() + (map * axes + axis) * (axes + 1);
    std::array coordinates = grid.coordinatesOf(index / axes % points);
    double value = 0;
    for (int64_t i = 0; i <= axes; ++i)
      value += row[i] * coordinates[i];
    op.output.as<T>()[index] = static_cast<T>(value);
  });
}

void pirc::addSpatialKernels(KernelRegistry &r) {
  addPortable<Pool2d>(r, Floats(), PIRC_TYPED(pool2d));
  addPortable<NearestInterp>(r, kReal,
                             [](const auto &op) { nearestInterp(op); });
  addPortable<BilinearInterp>(r, Floats(), PIRC_TYPED(bilinearInterp));
  addPortable<AffineGrid>(r, Floats(), PIRC_TYPED(affineGrid));
}
