#include "pirc/Meta/Resize.h"

#include "pirc/Kernels/Bodies/Spatial.h"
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
    if (channels == 1)
      std::transform(sources, sources + w.out, to,
                     [=](int64_t source) { return from[source]; });
    else
      for (int64_t x = 0; x < w.out; ++x, to += channels)
        copyRow(from + sources[x], to, channels);
  });
}

/// Blends whole rows of the image first, and then that line along its length.
template <class T, int kTaps>
void interpolate(const OpView &op, const ResizeGeometry &resize) {
  using Body = body::Interpolate<float, kTaps>;
  KernelContext &context = *op.call.context;
  const ResizeAxis &h = resize.h, &w = resize.w;
  int64_t channels = resize.inner, pitch = w.in * channels;
  require(pitch <= INT32_MAX, "cannot resize rows of ", pitch, " elements");
  // With few channels, a vector gathers from several pixels. So the tables have
  // an entry for each element of a row, and otherwise for each pixel.
  int64_t spread = channels < kLanes ? channels : 1, entries = w.out * spread,
          room = roundUp(entries, kLanes);
  auto *sources = context.scratch<int32_t>(kTaps * room);
  auto *weights = context.scratch<float>(kTaps * room);
  auto tapsOf = [](const ResizeAxis &axis, int64_t position) {
    // A lone pixel has one tap, which the others share.
    auto taps = Body::tapsOf(axis, position);
    std::fill_n(taps.weights, taps.count < kTaps ? kTaps : 0, 1.0F / kTaps);
    return taps;
  };
  for (int64_t i = 0; i < room; ++i) {
    auto taps = tapsOf(w, std::min(i, entries - 1) / spread);
    for (int k = 0; k < kTaps; ++k) {
      sources[k * room + i] = int32_t(taps.at[k] * channels + i % spread);
      weights[k * room + i] = taps.weights[k];
    }
  }
  PerThread<float> lines(context, pitch);
  auto resizeRow = [&](int64_t row, float *line) {
    auto taps = tapsOf(h, row % h.out);
    const T *image = op.call.operands[0].as<T>() + row / h.out * h.in * pitch;
    T *to = op.call.results[0].as<T>() + row * w.out * channels;
    auto blend = [](int64_t count, auto *out, auto tap)
                     __attribute__((always_inline)) {
                       forVectors(count, [&](int64_t at, auto access) {
                         Vec sum = tap(0, at, access);
                         for (int k = 1; k < kTaps; ++k)
                           sum = hn::Add(sum, tap(k, at, access));
                         access.save(sum, out + at);
                       });
                     };
    blend(pitch, line, [&](int k, int64_t at, auto access) {
      return hn::Mul(access.load(image + taps.at[k] * pitch + at),
                     splat(taps.weights[k]));
    });
    if (channels < kLanes)
      return blend(entries, to, [&](int k, int64_t at, auto) {
        return hn::Mul(
            hn::GatherIndex(kTag, line,
                            hn::LoadU(kIntTag, sources + k * room + at)),
            load(weights + k * room + at));
      });
    for (int64_t x = 0; x < w.out; ++x)
      blend(channels, to + x * channels, [&](int k, int64_t at, auto access) {
        return hn::Mul(access.load(line + sources[k * room + x] + at),
                       splat(weights[k * room + x]));
      });
  };
  context.threads.forRanges(resize.outer * h.out, (w.in + w.out) * channels / 2,
                            [&](int64_t begin, int64_t end, int thread) {
                              for (int64_t row = begin; row < end; ++row)
                                resizeRow(row, lines[thread]);
                            });
}

template <class Op, int kTaps>
void addInterpolation(KernelRegistry &registry) {
  add<Op>(registry, []<class T>(const Op &op) {
    interpolate<T, kTaps>(op, ResizeGeometry::of(op));
  });
}

void addResizes(KernelRegistry &registry) {
  addForBytesToo<ops::NearestInterp>(
      registry, PIRC_TYPED(nearest), Layout::Any, [](const Call &call) {
        return call.operands[0].rank() == 4 ? nullptr : "it resizes images";
      });
  addInterpolation<ops::LinearInterp, 2>(registry);
  addInterpolation<ops::BilinearInterp, 2>(registry);
  addInterpolation<ops::BicubicInterp, 4>(registry);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addResizeKernels, addResizes)
#endif
