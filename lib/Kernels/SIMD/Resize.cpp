#include "pirc/Meta/Resize.h"

#include "pirc/Meta/SpatialOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Resize.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

template <class T>
void nearest(const ops::NearestInterp &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  const ResizeAxis &h = resize.h, &w = resize.w;
  int64_t channels = resize.inner;
  auto *sources = op.call.context->scratch<int64_t>(w.out);
  for (int64_t x = 0; x < w.out; ++x)
    sources[x] = w.nearest(x) * channels;
  forRows(op, resize.outer * h.out, w.out * channels, [&](int64_t row) {
    const T *from =
        op.x.as<T>() +
        (row / h.out * h.in + h.nearest(row % h.out)) * w.in * channels;
    T *to = op.output.as<T>() + row * w.out * channels;
    for (int64_t x = 0; x < w.out; ++x, to += channels)
      copyRow(from + sources[x], to, channels);
  });
}

HWY_INLINE Vec blend(Vec low, Vec high, float highWeight) {
  return hn::MulAdd(low, splat(1 - highWeight),
                    hn::Mul(high, splat(highWeight)));
}

template <class T>
void bilinear(const ops::BilinearInterp &op) {
  ResizeGeometry resize = ResizeGeometry::of(op);
  const ResizeAxis &h = resize.h, &w = resize.w;
  int64_t channels = resize.inner;
  forRows(op, resize.outer * h.out, w.out * channels, [&](int64_t row) {
    ResizeAxis::Blend y = h.linear(row % h.out);
    const T *image = op.x.as<T>() + row / h.out * h.in * w.in * channels;
    T *to = op.output.as<T>() + row * w.out * channels;
    for (int64_t column = 0; column < w.out; ++column, to += channels) {
      ResizeAxis::Blend x = w.linear(column);
      forVectors(channels, [&](int64_t c, auto access) {
        auto across = [&](int64_t line) {
          const T *start = image + line * w.in * channels + c;
          return blend(access.load(start + x.low * channels),
                       access.load(start + x.high * channels), x.highWeight);
        };
        access.save(blend(across(y.low), across(y.high), y.highWeight), to + c);
      });
    }
  });
}

void addResizes(KernelRegistry &registry) {
  addForBytesToo<ops::NearestInterp>(
      registry, PIRC_TYPED(nearest), Layout::NHWC, [](const Call &call) {
        return call.operands[0].rank() == 4 ? nullptr : "it resizes images";
      });
  add<ops::BilinearInterp>(registry, PIRC_TYPED(bilinear), Layout::NHWC);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addResizeKernels, addResizes)
#endif
