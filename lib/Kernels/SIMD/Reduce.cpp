// Reductions over axes that lie next to each other, seen as the middle one of
// [outer, size, inner].

#include "pirc/Meta/ReduceOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Reduce.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// As in the portable kernels, a fold maps each element and combines them.
struct Adding {
  static constexpr float kStart = 0;
  static HWY_INLINE Vec term(Vec x) { return x; }
  static HWY_INLINE Vec combine(Vec a, Vec b) { return hn::Add(a, b); }
  static HWY_INLINE float ofLanes(Vec x) { return hn::ReduceSum(kTag, x); }
};
struct AddingSquares : Adding {
  static HWY_INLINE Vec term(Vec x) { return hn::Mul(x, x); }
};
template <bool kIsMax>
struct Choosing : Adding {
  static constexpr float kStart = kIsMax ? -INFINITY : INFINITY;
  static HWY_INLINE Vec combine(Vec a, Vec b) {
    return kIsMax ? larger(a, b) : smaller(a, b);
  }
  static HWY_INLINE float ofLanes(Vec x) {
    return !hn::AllFalse(kTag, hn::IsNaN(x)) ? NAN
           : kIsMax                          ? hn::ReduceMax(kTag, x)
                                             : hn::ReduceMin(kTag, x);
  }
};

/// Folds `count` vectors that are `step` apart, in chains that hide the
/// latency.
template <class How, class T, class Access>
HWY_INLINE Vec foldVectors(const T *x, int64_t count, int64_t step,
                           Access access) {
  constexpr int kChains = 4;
  Vec totals[kChains];
  std::ranges::fill(totals, splat(How::kStart));
  for (; count >= kChains; count -= kChains)
    for (int i = 0; i < kChains; ++i, x += step)
      totals[i] = How::combine(How::term(access.load(x)), totals[i]);
#pragma nounroll
  for (; count > 0; --count, x += step)
    totals[0] = How::combine(How::term(access.load(x)), totals[0]);
  return How::combine(How::combine(totals[0], totals[1]),
                      How::combine(totals[2], totals[3]));
}

template <class How, class T>
HWY_INLINE float foldLine(const T *x, int64_t count) {
  Vec total = foldVectors<How>(x, count / kLanes, kLanes, FullVector());
  if (size_t rest = count % kLanes)
    total = How::combine(How::term(PartialVector{rest}.load(
                             x + count - rest, splat(How::kStart))),
                         total);
  return How::ofLanes(total);
}

/// Folds `rows` rows of `width` elements, which are `stride` apart.
template <class How, class T>
void foldBlock(Data data, int64_t rows, int64_t width, int64_t stride,
               float *out) {
  const T *x = data.as<T>();
  if (stride == 1) {
    *out = foldLine<How>(x, rows);
    return;
  }
  // The hardware follows only a few rows at once.
  constexpr int64_t kRows = 8;
  std::fill_n(out, width, How::kStart);
  int64_t height = width > 16 * kLanes ? kRows : rows;
  for (int64_t top = 0; top < rows; top += height, x += height * stride)
    forVectors(width, [&](int64_t at, auto access) {
      Vec total = foldVectors<How>(x + at, std::min(height, rows - top), stride,
                                   access);
      access.save(How::combine(total, access.load(out + at)), out + at);
    });
}

template <class T>
auto *blockFolder(Fold fold) {
  return fold == Fold::Max    ? foldBlock<Choosing<true>, T>
         : fold == Fold::Min  ? foldBlock<Choosing<false>, T>
         : fold >= Fold::Norm ? foldBlock<AddingSquares, T>
                              : foldBlock<Adding, T>;
}

constexpr int64_t kStrip = 1024;

/// Calls `body(line, left, width, thread)` for the strips of columns of each
/// `outer`.
void forStrips(KernelContext &context, const AxisSplit &split, int64_t cost,
               FunctionRef<void(int64_t, int64_t, int64_t, int)> body) {
  int64_t strips = ceilDiv(split.inner, kStrip);
  context.threads.forRanges(
      split.outer * strips,
      cost * split.size * std::min(split.inner, kStrip) / 4 + 16,
      [&](int64_t begin, int64_t end, int thread) {
        for (int64_t i = begin; i < end; ++i) {
          int64_t left = i % strips * kStrip;
          body(i / strips, left, std::min(kStrip, split.inner - left), thread);
        }
      });
}

/// Folds blocks of rows, and then the blocks, which is parallel, accurate and
/// kind to the cache. `finish` maps a strip of totals.
void foldBlocks(KernelContext &context, Fold fold, Data x,
                const AxisSplit &split, Data out, const Producer *producer,
                FunctionRef<void(float *, int64_t)> finish) {
  int64_t inner = split.inner, height = std::max<int64_t>(4096 / inner, 64),
          blocks = std::max<int64_t>(ceilDiv(split.size, height), 1);
  auto *partial = blocks > 1
                      ? context.scratch<float>(split.outer * blocks * inner)
                      : nullptr;
  PerThread<float> produced(context,
                            producer ? height * std::min(inner, kStrip) : 0);
  auto *folder = x.isBf16() && !producer ? blockFolder<BFloat16>(fold)
                                         : blockFolder<float>(fold);
  forStrips(
      context,
      AxisSplit({split.outer * blocks, std::min(height, split.size), inner}, 1),
      1, [&](int64_t block, int64_t left, int64_t width, int thread) {
        float totals[kStrip];
        int64_t top = block % blocks * height, at = block * inner + left,
                first = (block / blocks * split.size + top) * inner + left,
                rows = std::min(height, split.size - top);
        float *to = partial ? partial + at : totals;
        if (producer) {
          int64_t runs = width == inner ? 1 : rows;
          for (int64_t run = 0; run < runs; ++run)
            (*producer)(first + run * inner, rows / runs * width,
                        produced[thread] + run * width);
          folder(produced[thread], rows, width, width, to);
        } else {
          folder(x + first, rows, width, inner, to);
        }
        if (partial)
          return;
        finish(totals, width);
        out.visit([&](auto *results) { copyRow(totals, results + at, width); });
      });
  if (partial)
    foldBlocks(context, fold >= Fold::Norm ? Fold::Sum : fold, partial,
               AxisSplit({split.outer, blocks, inner}, 1), out, nullptr,
               finish);
}

/// Nothing if the axes are not next to each other.
std::optional<AxisSplit> splitAround(const Dims &shape, Ints axes) {
  unsigned mask = shape.empty() ? 0 : reducedAxes(axes, shape.size());
  int first = std::countr_zero(mask), last = std::bit_width(mask);
  if (std::popcount(mask) != last - first)
    return std::nullopt;
  auto sizeOf = [](const Dims &part) {
    return part.contains(kDynamic) ? 1 : part.product();
  };
  return AxisSplit({sizeOf(shape.slice(0, first)),
                    sizeOf(shape.slice(first, last)),
                    sizeOf(shape.dropFront(last))},
                   1);
}

template <class Op>
std::optional<AxisSplit> splitOf(const Op &op) {
  if constexpr (requires { op.asvector; })
    return splitAround(op.x.shape, op.asvector ? Dims{} : Dims{op.axis});
  else if constexpr (!std::is_same_v<decltype(op.axis), const TensorView &>)
    return splitAround(op.x.shape, op.axis);
  else if (!op.axis.data && op.axis.numElements() != 0)
    return std::nullopt;
  else if constexpr (requires { op.flatten; })
    return splitAround(op.x.shape,
                       op.flatten ? Dims{} : Dims{loadInt(op.axis)});
  else
    return splitAround(producedShape(op.call), readDims(op.axis, "axis"));
}

template <class Op>
const char *checkAxes(const Call &call) {
  return splitOf(Op(call))
             ? nullptr
             : "it reduces known axes that are next to each other";
}

template <class Op, Fold kFold>
void addFold(KernelRegistry &registry) {
  auto run = [](const Op &op) {
    AxisSplit split = *splitOf(op);
    require(split.size > 0 || (kFold != Fold::Max && kFold != Fold::Min),
            "has no elements to choose from in ", op.x);
    if (op.call.steps.empty())
      return reduceMiddle(*op.call.context, kFold, op.x, split, op.out);
    withProducer(op, [&](Producer producer) {
      reduceMiddle(*op.call.context, kFold, op.x, split, op.out, &producer);
    });
  };
  registry.add({&Op::kSchema, Backend::Simd, kDTypes,
                createStateless<Op, decltype(run)>, Layout::Any,
                [](const Call &call) {
                  if constexpr (kFold == Fold::Norm)
                    if (Op(call).porder != 2)
                      return "it computes the 2-norm";
                  return kDTypes.contains(call.results[0].dtype)
                             ? checkAxes<Op>(call)
                             : "it gives f32 or bf16";
                }});
}

/// The first NaN wins, or else the first of the best.
template <class How, class T>
int64_t findInLine(const T *x, int64_t count) {
  // Only the block that has it is searched.
  constexpr int64_t kBlock = 32 * kLanes;
  float best = How::kStart;
  int64_t start = 0;
  for (int64_t at = 0; at < count && !std::isnan(best); at += kBlock)
    if (float own = foldLine<How>(x + at, std::min(kBlock, count - at));
        !(How::kStart < 0 ? own <= best : own >= best))
      std::tie(best, start) = std::pair(own, at);
  for (; start + kLanes <= count; start += kLanes) {
    Vec some = FullVector().load(x + start);
    if (intptr_t lane = hn::FindFirstTrue(
            kTag, hn::Or(hn::Eq(some, splat(best)), hn::IsNaN(some)));
        lane >= 0)
      return start + lane;
  }
  while (widen(x[start]) != best && !std::isnan(widen(x[start])))
    ++start;
  return start;
}

template <class T, class Op>
void findExtremum(const Op &op) {
  constexpr bool kIsMax = std::is_same_v<Op, ops::Argmax>;
  AxisSplit split = *splitOf(op);
  require(split.size > 0, "has no elements to choose from in ", op.x);
  forStrips(*op.call.context, split, 2,
            [&](int64_t line, int64_t left, int64_t width, int) {
              const T *x = op.x.template as<T>() +
                           line * split.size * split.inner + left;
              if (split.inner == 1)
                return store(op.out, line,
                             findInLine<Choosing<kIsMax>>(x, split.size));
              require(split.size <= INT32_MAX, "cannot search ", split.size,
                      " elements");
              float best[kStrip + kLanes];
              int32_t positions[kStrip + kLanes] = {};
              copyRow(x, best, width);
              for (int32_t row = 1; row < split.size; ++row)
                forVectors(width, [&](int64_t at, auto access) {
                  Vec next = access.load(x + row * split.inner + at),
                      old = access.load(best + at);
                  auto stays =
                      hn::Or(kIsMax ? hn::Le(next, old) : hn::Ge(next, old),
                             hn::IsNaN(old));
                  save(hn::IfThenElse(stays, old, next), best + at);
                  hn::StoreU(hn::IfThenElse(hn::RebindMask(kIntTag, stays),
                                            hn::LoadU(kIntTag, positions + at),
                                            hn::Set(kIntTag, row)),
                             kIntTag, positions + at);
                });
              convertElements(
                  {DType::I32, {width}, positions},
                  {op.out.dtype,
                   {width},
                   op.out.template as<char>() +
                       (line * split.inner + left) * sizeOf(op.out.dtype)},
                  0, width);
            });
}

template <class Op>
void testBools(const Op &op) {
  constexpr bool kIsAny = std::is_same_v<Op, ops::Any>;
  AxisSplit split = *splitOf(op);
  forStrips(*op.call.context, split, 1,
            [&](int64_t line, int64_t left, int64_t width, int) {
              const uint8_t *x = op.x.template as<uint8_t>() +
                                 line * split.size * split.inner + left;
              uint8_t *__restrict out =
                  op.out.template as<uint8_t>() + line * split.inner + left;
              auto fold = [](uint8_t a, uint8_t b) -> uint8_t {
                return kIsAny ? a | (b != 0) : a & (b != 0);
              };
              std::fill_n(out, width, !kIsAny);
              constexpr int64_t kBlock = 256;
              for (int64_t at = 0, size = split.size;
                   split.inner == 1 && at < size && *out != kIsAny;
                   at += kBlock)
                *out = std::accumulate(x + at, x + std::min(at + kBlock, size),
                                       *out, fold);
              for (int64_t row = 0; split.inner > 1 && row < split.size;
                   ++row, x += split.inner)
                std::transform(out, out + width, x, out, fold);
            });
}

/// Columns are summed side by side, in f64 as the portable kernel does.
void cumsum(const ops::Cumsum &op) {
  AxisSplit split(op.x.shape, loadInt(op.axis));
  forStrips(
      *op.call.context, split, 4,
      [&](int64_t line, int64_t left, int64_t width, int) {
        double totals[kStrip];
        std::fill_n(totals, width, 0);
        for (int64_t i = 0; i < split.size; ++i) {
          int64_t start =
              (line * split.size + (op.reverse ? split.size - 1 - i : i)) *
                  split.inner +
              left;
          const float *x = op.x.as<float>() + start;
          float *out = op.out.as<float>() + start;
          for (int64_t j = 0, isExclusive = op.exclusive; j < width; ++j) {
            double before = std::exchange(totals[j], totals[j] + x[j]);
            out[j] = float(isExclusive ? before : totals[j]);
          }
        }
      });
}

const char *checkCumsum(const Call &call) {
  ops::Cumsum op(call);
  return op.axis.data && !op.flatten && op.out.dtype == DType::F32 &&
                 op.x.rank() > 1 &&
                 normalizeAxis(loadInt(op.axis), op.x.rank()) + 1 < op.x.rank()
             ? nullptr
             : "it sums f32 along an axis before the last";
}

template <class... Ops>
void addTests(KernelRegistry &registry) {
  (registry.add({&Ops::kSchema, Backend::Simd, kBool,
                 createStateless<Ops, decltype(PIRC_UNTYPED(testBools))>,
                 Layout::Any, checkAxes<Ops>}),
   ...);
}

void addReductions(KernelRegistry &registry) {
  addFold<ops::Sum, Fold::Sum>(registry);
  addFold<ops::Mean, Fold::Mean>(registry);
  addFold<ops::Max, Fold::Max>(registry);
  addFold<ops::Min, Fold::Min>(registry);
  addFold<ops::PNorm, Fold::Norm>(registry);
  add<ops::SquaredL2Norm>(registry, []<class T>(const auto &op) {
    reduceMiddle(*op.call.context, Fold::Squares, op.x,
                 AxisSplit({1, op.x.numElements(), 1}, 1), op.out);
  });
  add<ops::Argmax>(registry, PIRC_TYPED(findExtremum), Layout::Any,
                   checkAxes<ops::Argmax>);
  add<ops::Argmin>(registry, PIRC_TYPED(findExtremum), Layout::Any,
                   checkAxes<ops::Argmin>);
  addTests<ops::Any, ops::All>(registry);
  registry.add({&ops::Cumsum::kSchema, Backend::Simd, kF32,
                createStateless<ops::Cumsum, decltype(PIRC_UNTYPED(cumsum))>,
                Layout::Any, checkCumsum});
}

} // namespace

void reduceMiddle(KernelContext &context, Fold fold, Data x,
                  const AxisSplit &split, Data out, const Producer *producer) {
  foldBlocks(context, fold, x, split, out, producer,
             [&](float *totals, int64_t count) {
               for (int64_t i = 0; fold == Fold::Mean && i < count; ++i)
                 totals[i] /= float(split.size);
               for (int64_t i = 0; fold == Fold::Norm && i < count; ++i)
                 totals[i] = std::sqrt(totals[i]);
             });
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addReduceKernels, addReductions)
#endif
