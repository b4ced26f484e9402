// Pools, and the means over whole images that they often are.

#include "pirc/Meta/ReduceOps.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Meta/Window.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Pool.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// out = factor * the sum of the rows.
template <class In, class Out>
void sumRows(const In *x, int64_t rows, int64_t width, float factor, Out *out) {
  forVectors(width, [&](int64_t at, auto access) {
    constexpr int kChains = 4;
    Vec sums[kChains] = {splat(0), splat(0), splat(0), splat(0)};
    int64_t row = 0;
    for (; row + kChains <= rows; row += kChains)
      for (int i = 0; i < kChains; ++i)
        sums[i] = hn::Add(sums[i], access.load(x + (row + i) * width + at));
    for (; row < rows; ++row)
      sums[0] = hn::Add(sums[0], access.load(x + row * width + at));
    Vec total = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    access.save(hn::Mul(total, splat(factor)), out + at);
  });
}

/// The mean over the middle axis of [outer, rows, width]. It adds up blocks of
/// rows, and then the blocks, which is parallel, accurate and kind to the
/// cache.
template <class In, class Out>
void meanOfRows(const OpView &op, const In *x, int64_t outer, int64_t rows,
                int64_t width, float factor, Out *out) {
  int64_t height = std::max<int64_t>(4096 / width, 32),
          blocks = std::max<int64_t>(ceilDiv(rows, height), 1);
  auto sumBlocks = [&](float share, auto *to) {
    forRows(op, outer * blocks, height * width / 4, [&](int64_t index) {
      int64_t top = index % blocks * height;
      sumRows(x + (index / blocks * rows + top) * width,
              std::min(height, rows - top), width, share, to + index * width);
    });
  };
  if (blocks == 1)
    return sumBlocks(factor, out);
  auto *partial = op.call.context->scratch<float>(outer * blocks * width);
  sumBlocks(1, partial);
  meanOfRows(op, partial, outer, blocks, width, factor, out);
}

/// The reduced axes as [first, last), if they are next to each other.
std::optional<std::pair<int, int>> adjacentAxes(const ops::Mean &op) {
  if (!op.axis.data || op.x.rank() == 0)
    return std::nullopt;
  unsigned mask = reducedAxes(readDims(op.axis, "axis"), op.x.rank());
  int first = std::countr_zero(mask), last = std::bit_width(mask);
  return std::popcount(mask) == last - first
             ? std::optional(std::pair(first, last))
             : std::nullopt;
}

template <class T>
void mean(const ops::Mean &op) {
  auto [first, last] = adjacentAxes(op).value_or(std::pair(0, 0));
  const Dims &shape = op.x.shape;
  int64_t rows = shape.slice(first, last).product();
  meanOfRows(op, op.x.as<T>(), shape.slice(0, first).product(), rows,
             shape.dropFront(last).product(), 1 / static_cast<float>(rows),
             op.out.as<T>());
}

const char *checkMean(const Call &call) {
  ops::Mean op(call);
  auto axes = adjacentAxes(op);
  return axes && axes->second < op.x.rank()
             ? nullptr
             : "it reduces adjacent axes before the last";
}

template <bool kIsMax>
HWY_INLINE Vec fold(Vec element, Vec others) {
  return kIsMax ? larger(element, others) : hn::Add(element, others);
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
  int64_t pixels = pool.h.in * pool.w.in, width = pool.w.out * pool.channels;
  if (pool.adaptive && !pool.isMax && pool.h.out == 1 && pool.w.out == 1)
    return meanOfRows(op, op.x.as<T>(), pool.batch, pixels, pool.channels,
                      1 / static_cast<float>(pixels), op.out.as<T>());
  KernelContext &context = *op.call.context;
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

template <class T>
void maxOfRows(const ops::Max &op) {
  int64_t width = op.x.shape.back();
  forRows(op, op.out.numElements(), width, [&](int64_t row) {
    Vec most = splat(-INFINITY);
    forVectors(width, [&](int64_t at, auto access) {
      most = larger(most, access.load(op.x.as<T>() + row * width + at, most));
    });
    bool hasNan = !hn::AllFalse(kTag, hn::IsNaN(most));
    op.out.as<T>()[row] = convert<T>(hasNan ? NAN : hn::ReduceMax(kTag, most));
  });
}

const char *checkMax(const Call &call) {
  ops::Max op(call);
  bool isLast = op.axis.data && op.x.rank() > 0 && op.x.shape.back() >= 16 &&
                reducedAxes(readDims(op.axis, "axis"), op.x.rank()) ==
                    1U << (op.x.rank() - 1);
  return isLast ? nullptr : "it reduces long rows of a known size";
}

void addPools(KernelRegistry &registry) {
  add<ops::Pool2d>(registry, PIRC_TYPED(pool2d), Layout::NHWC);
  add<ops::Mean>(registry, PIRC_TYPED(mean), Layout::Any, checkMean);
  add<ops::Max>(registry, PIRC_TYPED(maxOfRows), Layout::Any, checkMax);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addPoolKernels, addPools)
#endif
