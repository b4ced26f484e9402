#include "pirc/Meta/ActivationOps.h"
#include "pirc/Meta/BinaryOps.h"
#include "pirc/Meta/MathOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Elementwise.cpp"
#include <hwy/foreach_target.h>

#include "Finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// Calls `body(from, to, count)` on ranges of a unary op's elements.
template <class T, class Op, class Body>
void forUnaryRanges(const Op &op, Body body) {
  op.call.context->threads.forRanges(
      op.out.numElements(), /*cost=*/1, [&](int64_t begin, int64_t end) {
        body(op.x.template as<T>() + begin, op.out.template as<T>() + begin,
             end - begin);
      });
}

template <class T, class Op>
void activation(const Op &op) {
  Epilogue epilogue{.activation =
                        Activation::of(op.call).value_or(Activation())};
  forUnaryRanges<T>(op, [&](const T *from, T *to, int64_t count) {
    if constexpr (kIsHalf<T>) {
      constexpr int64_t kBlock = 1024;
      for (int64_t done = 0; done < count; done += kBlock) {
        int64_t width = std::min(kBlock, count - done);
        float wide[kBlock];
        copyRow(from + done, wide, width);
        finish(wide, {1, width, 0}, Target::of(epilogue, to + done, 0));
      }
    } else {
      activate(epilogue, from, to, {1, count, 0});
    }
  });
}

template <class T>
void scale(const ops::Scale &op) {
  auto factor = scalarOf<float>(op.scale), bias = static_cast<float>(op.bias);
  float before = op.biasAfterScale ? 0 : bias,
        after = op.biasAfterScale ? bias : 0;
  forUnaryRanges<T>(op, [=](const T *from, T *to, int64_t count) {
    forVectors(count, [=](int64_t at, auto access) {
      access.save(hn::MulAdd(hn::Add(access.load(from + at), splat(before)),
                             splat(factor), splat(after)),
                  to + at);
    });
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

template <class Op>
HWY_INLINE Vec combine(Vec x, Vec y) {
  if constexpr (std::is_same_v<Op, ops::Add>)
    return hn::Add(x, y);
  else if constexpr (std::is_same_v<Op, ops::Subtract>)
    return hn::Sub(x, y);
  else if constexpr (std::is_same_v<Op, ops::Multiply>)
    return hn::Mul(x, y);
  else
    return hn::Div(x, y);
}

/// Along a row, each operand either moves with the result or stands still.
template <class Op, bool kMovesX, bool kMovesY, class T>
HWY_INLINE void combineRow(const T *x, const T *y, T *out, int64_t width) {
  forVectors(width, [&](int64_t at, auto access) {
    access.save(combine<Op>(kMovesX ? access.load(x + at) : splat(widen(*x)),
                            kMovesY ? access.load(y + at) : splat(widen(*y))),
                out + at);
  });
}

template <class T, bool kMovesX, bool kMovesY, class Op>
void combineAll(const Op &op, const Walk &walk) {
  const T *x = op.x.template as<T>(), *y = op.y.template as<T>();
  T *out = op.out.template as<T>();
  ThreadPool &threads = op.call.context->threads;
  int64_t width = walk.shape.back();
  if (walk.shape.size() == 1)
    return threads.forRanges(
        width, /*cost=*/1, [&](int64_t begin, int64_t end) {
          combineRow<Op, kMovesX, kMovesY>(x + kMovesX * begin,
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
                     combineRow<Op, kMovesX, kMovesY>(
                         x + at[0] + row * xStep, y + at[1] + row * yStep,
                         out + at[2] + row * width, width);
                 });
  });
}

template <class T, class Op>
void binary(const Op &op) {
  const Dims &shape = op.out.shape;
  Walk walk(shape,
            {broadcastStrides(op.x.shape, shape),
             broadcastStrides(op.y.shape, shape), rowMajorStrides(shape)});
  if (walk.step(0) == 0)
    combineAll<T, false, true>(op, walk);
  else if (walk.step(1) == 0)
    combineAll<T, true, false>(op, walk);
  else
    combineAll<T, true, true>(op, walk);
}

template <class... Ops>
void addActivations(KernelRegistry &registry) {
  (add<Ops>(registry, PIRC_TYPED(activation)), ...);
}

template <class... Ops>
void addBinaries(KernelRegistry &registry) {
  (add<Ops>(registry, PIRC_TYPED(binary)), ...);
}

void addElementwise(KernelRegistry &registry) {
  using namespace ops;
  addActivations<Relu, Relu6, LeakyRelu, Sigmoid, Tanh, Hardsigmoid, Hardswish,
                 Swish, Silu, Gelu>(registry);
  addBinaries<Add, Subtract, Multiply, Divide>(registry);
  add<Scale>(registry, PIRC_TYPED(scale));
  add<Cast>(registry, PIRC_TYPED(cast));
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pirc::simd {
HWY_EXPORT(addElementwise);
void addElementwiseKernels(KernelRegistry &registry) {
  HWY_DYNAMIC_DISPATCH(addElementwise)(registry);
}
} // namespace pirc::simd
#endif
