#include "pirc/Meta/SpatialOps.h"
#include "pirc/Meta/Window.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Pool.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

template <bool kIsMax>
HWY_INLINE Vec fold(Vec element, Vec others) {
  return kIsMax ? larger(element, others) : hn::Add(element, others);
}

template <bool kIsMax>
HWY_INLINE float foldRun(const float *run, int64_t count) {
  float total = kIsMax ? -INFINITY : 0;
  bool hasNan = false;
#pragma nounroll
  for (int64_t i = 0; i < count; ++i) {
    total = !kIsMax ? total + run[i] : run[i] > total ? run[i] : total;
    hasNan |= kIsMax && std::isnan(run[i]);
  }
  return hasNan ? NAN : total;
}

/// Folds the rows under the window into `line`, and then that along the row.
template <bool kIsMax, class T>
void poolRow(const PoolGeometry &pool, const PoolGeometry::Span *spans,
             const T *image, int64_t y, float *line, T *out,
             const KernelContext &context) {
  constexpr int64_t kLongWindow = 16;
  int64_t channels = pool.channels, width = pool.w.in * channels;
  PoolGeometry::Span rows = pool.span(pool.h, y);
  Vec nothing = splat(kIsMax ? -INFINITY : 0);
  if (rows.end - rows.begin > kLongWindow)
    context.checkDeadline();
  forVectors(width, [&](int64_t at, auto access) {
    Vec value = nothing;
#pragma nounroll
    for (int64_t i = rows.begin; i < rows.end; ++i)
      value = fold<kIsMax>(access.load(image + i * width + at), value);
    access.save(value, line + at);
  });
  for (int64_t x = 0, count = pool.w.out; x < count; ++x, out += channels) {
    PoolGeometry::Span columns = spans[x];
    Vec share = splat(1 / static_cast<float>(rows.count * columns.count));
    if (columns.end - columns.begin > kLongWindow && x % kLongWindow == 0)
      context.checkDeadline();
    if (kIsMax && (rows.begin == rows.end || columns.begin == columns.end)) {
      forVectors(channels, [&](int64_t c, auto access) {
        access.save(splat(PoolGeometry::kEmptyMax), out + c);
      });
      continue;
    }
    if (channels == 1) {
      *out = convert<T>(
          foldRun<kIsMax>(line + columns.begin, columns.end - columns.begin) *
          (kIsMax ? 1 : hn::GetLane(share)));
      continue;
    }
    forVectors(channels, [&](int64_t c, auto access) {
      Vec value = nothing;
#pragma nounroll
      for (int64_t j = columns.begin; j < columns.end; ++j)
        value = fold<kIsMax>(access.load(line + j * channels + c), value);
      access.save(kIsMax ? value : hn::Mul(value, share), out + c);
    });
  }
}

template <class T>
void pool2d(const ops::Pool2d &op) {
  PoolGeometry pool = PoolGeometry::of(op);
  // Each plane of NCHW is an image with one channel.
  if (!pool.channelsLast)
    pool.batch *= std::exchange(pool.channels, 1);
  int64_t pixels = pool.h.in * pool.w.in, width = pool.w.out * pool.channels;
  KernelContext &context = *op.call.context;
  if (pool.adaptive && pool.h.out == 1 && pool.w.out == 1 && pixels > 0)
    return reduceMiddle(context, pool.isMax ? Fold::Max : Fold::Mean, op.x,
                        AxisSplit({pool.batch, pixels, pool.channels}, 1),
                        op.out);
  auto *spans = context.scratch<PoolGeometry::Span>(pool.w.out);
  for (int64_t x = 0; x < pool.w.out; ++x)
    spans[x] = pool.span(pool.w, x);
  PerThread<float> lines(context, pool.w.in * pool.channels);
  auto *compute = pool.isMax ? poolRow<true, T> : poolRow<false, T>;
  context.threads.forRanges(
      pool.batch * pool.h.out, pixels * pool.channels / pool.h.out,
      [&](int64_t begin, int64_t end, int thread) {
        for (int64_t row = begin; row < end; ++row)
          compute(pool, spans,
                  op.x.as<T>() + row / pool.h.out * pixels * pool.channels,
                  row % pool.h.out, lines[thread], op.out.as<T>() + row * width,
                  context);
      });
}

/// Windows overlap, so a task has whole images, of a strip of channels.
template <class T>
void pool2dGrad(const ops::Pool2dGrad &op) {
  constexpr int64_t kStrip = 32;
  KernelContext &context = *op.call.context;
  PoolGeometry pool = PoolGeometry::of(op);
  int64_t channels = pool.channels, strips = ceilDiv(channels, kStrip),
          pixels = pool.h.in * pool.w.in;
  PerThread<float> planes(context, pixels * kStrip);
  auto runTask = [&](int64_t image, int64_t left, float *sums) {
    int64_t width = std::min(kStrip, channels - left),
            start = image * pixels * channels + left,
            at = image * pool.h.out * pool.w.out * channels + left;
    const T *x = op.x.as<T>() + start;
    std::fill_n(sums, pixels * kStrip, 0);
    for (int64_t i = 0; i < pool.h.out; ++i) {
      context.checkDeadline();
      for (int64_t j = 0; j < pool.w.out; ++j, at += channels) {
        auto rows = pool.span(pool.h, i), columns = pool.span(pool.w, j);
        Vec share =
            splat(pool.isMax ? 1 : 1 / float(rows.count * columns.count));
        forVectors(width, [&](int64_t c, auto access) {
          Vec slope = hn::Mul(access.load(op.outGrad.as<T>() + at + c), share),
              peak = access.load(op.out.as<T>() + at + c);
          for (int64_t y = rows.begin; y < rows.end; ++y)
            for (int64_t pixel = y * pool.w.in + columns.begin;
                 pixel < y * pool.w.in + columns.end; ++pixel) {
              Vec given = slope;
              if (pool.isMax) {
                auto isPeak =
                    hn::Eq(access.load(x + pixel * channels + c), peak);
                given = hn::IfThenElseZero(isPeak, slope);
                slope = hn::IfThenZeroElse(isPeak, slope);
              }
              float *sum = sums + pixel * kStrip + c;
              save(hn::Add(load(sum), given), sum);
            }
        });
      }
    }
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      copyRow(sums + pixel * kStrip,
              op.xGrad.as<T>() + start + pixel * channels, width);
  };
  context.threads.forRanges(pool.batch * strips, pixels * kStrip,
                            [&](int64_t begin, int64_t end, int thread) {
                              for (int64_t task = begin; task < end; ++task)
                                runTask(task / strips, task % strips * kStrip,
                                        planes[thread]);
                            });
}

void addPools(KernelRegistry &registry) {
  add<ops::Pool2d>(registry, PIRC_TYPED(pool2d));
  add<ops::Pool2dGrad>(registry, PIRC_TYPED(pool2dGrad), Layout::NHWC);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addPoolKernels, addPools)
#endif
