// Elementwise ops that run alone.

#include "pirc/Meta/MathOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Elementwise.cpp"
#include <hwy/foreach_target.h>

#include "Epilogue-inl.h"
#include "Forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

void unary(const OpView &op) {
  Step step{op.call.schema->step, 0, 0, op.call.constants()};
  const TensorView &x = op.call.operands[0], &out = op.call.results[0];
  op.call.context->threads.forRanges(
      out.numElements(), /*cost=*/1, [&](int64_t begin, int64_t end) {
        if (x.dtype == DType::F32)
          return applyStep(step, {x.as<float>() + begin, 0}, {},
                           out.as<float>() + begin, {1, end - begin, 0});
        constexpr int64_t kBlock = 1024;
        for (float wide[kBlock]; begin < end; begin += kBlock) {
          int64_t count = std::min(kBlock, end - begin);
          copyRow(x.as<BFloat16>() + begin, wide, count);
          applyStep(step, {wide, 0}, {}, wide, {1, count, 0});
          copyRow(wide, out.as<BFloat16>() + begin, count);
        }
      });
}

template <class T>
void cast(const ops::Cast &op) {
  using Other = std::conditional_t<kIsHalf<T>, float, BFloat16>;
  if (op.x.dtype != kDTypeOf<Other>)
    return copyElements(op, op.x, op.out);
  op.call.context->threads.forRanges(
      op.out.numElements(), /*cost=*/1, [&](int64_t begin, int64_t end) {
        copyRow(op.x.as<Other>() + begin, op.out.as<T>() + begin, end - begin);
      });
}

/// Along a row, each operand either moves with the result or stands still.
template <class Form, bool kMovesX, bool kMovesY, class T>
HWY_INLINE void combineRow(const T *x, const T *y, T *out, int64_t width) {
  forVectors(width, [&](int64_t at, auto access) {
    access.save(Form{}(kMovesX ? access.load(x + at) : splat(widen(*x)),
                       kMovesY ? access.load(y + at) : splat(widen(*y))),
                out + at);
  });
}

template <class T, bool kMovesX, bool kMovesY, class Form>
void combineAll(const OpView &op, const Walk &walk) {
  const T *x = op.call.operands[0].as<T>(), *y = op.call.operands[1].as<T>();
  T *out = op.call.results[0].as<T>();
  ThreadPool &threads = op.call.context->threads;
  int64_t width = walk.shape.back();
  if (walk.shape.size() == 1)
    return threads.forRanges(
        width, /*cost=*/1, [&](int64_t begin, int64_t end) {
          combineRow<Form, kMovesX, kMovesY>(x + kMovesX * begin,
                                             y + kMovesY * begin, out + begin,
                                             end - begin);
        });
  // Rows may be as short as one pixel's channels, so they are walked in runs
  // too.
  Walk rows(walk.shape.dropBack(1),
            {walk.strides[0], walk.strides[1], walk.strides[2]});
  threads.forRanges(rows.size(), width, [&](int64_t begin, int64_t end) {
    rows.forRuns(begin, end,
                 [=, xStep = rows.step(0), yStep = rows.step(1)](
                     const Walk::Offsets &at, int64_t count) {
                   for (int64_t row = 0; row < count; ++row)
                     combineRow<Form, kMovesX, kMovesY>(
                         x + at[0] + row * xStep, y + at[1] + row * yStep,
                         out + at[2] + row * width, width);
                 });
  });
}

template <class T, class Form>
void binary(const OpView &op) {
  const Dims &shape = op.call.results[0].shape;
  Walk walk(shape, {broadcastStrides(op.call.operands[0].shape, shape),
                    broadcastStrides(op.call.operands[1].shape, shape),
                    rowMajorStrides(shape)});
  if (walk.step(0) == 0)
    combineAll<T, false, true, Form>(op, walk);
  else if (walk.step(1) == 0)
    combineAll<T, true, false, Form>(op, walk);
  else
    combineAll<T, true, true, Form>(op, walk);
}

using RunUnary = decltype(PIRC_UNTYPED(unary));

const char *checkForm(const Call &call) {
  return call.schema->fuses(call)
             ? nullptr
             : "its vector form does not take these settings";
}

void addElementwise(KernelRegistry &registry) {
  add<ops::Cast>(registry, PIRC_TYPED(cast));
  using enum StepKind;
  auto addBinary = [&]<class Form>(StepKind kind, Form) {
    add<OpView>(
        registry, []<class T>(const OpView &view) { binary<T, Form>(view); },
        Layout::Any, checkForm, &schemaOf(kind));
  };
  // The commonest have loops of their own, which copy no broadcast operand.
  addBinary(Add, form::Add());
  addBinary(Subtract, form::Subtract());
  addBinary(Multiply, form::Multiply());
  addBinary(Divide, form::Divide());
  for (const OpSchema *op : fusibleOps()) {
    // Bools alone gain nothing from being widened.
    if (registry.find(*op, Backend::Simd, DType::F32) ||
        std::ranges::count(std::array{RoundToU8, LogicalAnd, LogicalOr,
                                      LogicalXor, LogicalNot},
                           op->step))
      continue;
    bool isUnary =
        arityOf(op->step) == 1 &&
        !std::ranges::count(std::array{Isnan, Isinf, Isfinite}, op->step);
    registry.add(
        {op, Backend::Simd, kDTypes,
         isUnary ? createStateless<OpView, RunUnary>
                 : createStateless<OpView, decltype(PIRC_UNTYPED(runAsStep))>,
         Layout::Any, checkForm});
  }
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addElementwiseKernels, addElementwise)
#endif
