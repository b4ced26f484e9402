#include "pirc/Meta/ActivationOps.h"
#include "pirc/Meta/BinaryOps.h"
#include "pirc/Meta/MathOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Elementwise.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

template <class Function>
static HWY_NOINLINE void mapPatch(const float *from, float *to, Patch patch,
                                  Function function) {
  if (patch.width == patch.stride)
    patch = {1, patch.rows * patch.width, 0};
  // Several vectors at once hide the latency of a polynomial.
  constexpr int kWays = 4;
  for (int64_t row = 0; row < patch.rows;
       ++row, from += patch.stride, to += patch.stride) {
    int64_t done = 0;
    for (; done + kWays * kLanes <= patch.width; done += kWays * kLanes) {
      Vec values[kWays];
      for (int i = 0; i < kWays; ++i)
        values[i] = function(load(from + done + i * kLanes));
      for (int i = 0; i < kWays; ++i)
        save(values[i], to + done + i * kLanes);
    }
    forVectors(patch.width - done, [&](int64_t at, auto access) {
      access.save(function(access.load(from + done + at)), to + done + at);
    });
  }
}

void activate(const Epilogue &epilogue, const float *from, float *to,
              Patch patch) {
  auto alpha = static_cast<float>(epilogue.activation.alpha);
  auto beta = static_cast<float>(epilogue.activation.beta);
  auto apply = [&, scale = static_cast<float>(epilogue.scale),
                shift = static_cast<float>(epilogue.shift)](auto function) {
    mapPatch(from, to, patch, [=](Vec x) {
      return hn::MulAdd(function(x), splat(scale), splat(shift));
    });
  };
  auto hardSigmoid = [](Vec x, float slope, float offset) {
    return atMost(atLeast(hn::MulAdd(x, splat(slope), splat(offset)), 0), 1);
  };
  switch (epilogue.activation.kind) {
  case Activation::Identity:
    return apply([](Vec x) { return x; });
  case Activation::Relu:
    return apply([](Vec x) { return atLeast(x, 0); });
  case Activation::Relu6:
    return apply([](Vec x) { return atMost(atLeast(x, 0), 6); });
  case Activation::LeakyRelu:
    return apply([=](Vec x) {
      return hn::IfNegativeThenElse(x, hn::Mul(x, splat(alpha)), x);
    });
  case Activation::Sigmoid:
    return apply([](Vec x) { return timesSigmoid(splat(1), x); });
  case Activation::Tanh:
    return apply([](Vec x) { return tanh(x); });
  case Activation::HardSigmoid:
    return apply([=](Vec x) { return hardSigmoid(x, alpha, beta); });
  case Activation::HardSwish:
    return apply(
        [=](Vec x) { return hn::Mul(x, hardSigmoid(x, 1.0F / 6, 0.5F)); });
  case Activation::Swish:
    return apply([](Vec x) { return timesSigmoid(x, x); });
  case Activation::Gelu:
    return apply([](Vec x) { return gelu(x); });
  case Activation::GeluTanh:
    return apply([](Vec x) {
      return timesSigmoid(
          x, hn::Mul(x, polynomial(hn::Mul(x, x),
                                   {float(Activation::kGeluLinear),
                                    float(Activation::kGeluCubic)})));
    });
  }
}

namespace {

/// Calls `body(from, to, patch)` on ranges of a unary op's elements.
template <class Op, class Body>
void forUnaryRanges(const Op &op, Body body) {
  op.call.context->threads.forRanges(
      op.out.numElements(), /*cost=*/1, [&](int64_t begin, int64_t end) {
        body(op.x.template as<float>() + begin,
             op.out.template as<float>() + begin, Patch{1, end - begin, 0});
      });
}

template <class Op>
void activation(const Op &op) {
  Epilogue epilogue{.activation =
                        Activation::of(op.call).value_or(Activation())};
  forUnaryRanges(op, [&](const float *from, float *to, Patch patch) {
    activate(epilogue, from, to, patch);
  });
}

void scale(const ops::Scale &op) {
  auto factor = scalarOf<float>(op.scale), bias = static_cast<float>(op.bias);
  float before = op.biasAfterScale ? 0 : bias,
        after = op.biasAfterScale ? bias : 0;
  forUnaryRanges(op, [&](const float *from, float *to, Patch patch) {
    mapPatch(from, to, patch, [=](Vec x) {
      return hn::MulAdd(hn::Add(x, splat(before)), splat(factor), splat(after));
    });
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
template <class Op, bool kMovesX, bool kMovesY>
HWY_INLINE void combineRow(const float *x, const float *y, float *out,
                           int64_t width) {
  forVectors(width, [&](int64_t at, auto access) {
    access.save(combine<Op>(kMovesX ? access.load(x + at) : splat(*x),
                            kMovesY ? access.load(y + at) : splat(*y)),
                out + at);
  });
}

template <class Op, bool kMovesX, bool kMovesY>
void combineAll(const Op &op, const Walk &walk) {
  const float *x = op.x.template as<float>(), *y = op.y.template as<float>();
  auto *out = op.out.template as<float>();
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

template <class Op>
void binary(const Op &op) {
  const Dims &shape = op.out.shape;
  Walk walk(shape,
            {broadcastStrides(op.x.shape, shape),
             broadcastStrides(op.y.shape, shape), rowMajorStrides(shape)});
  if (walk.step(0) == 0)
    combineAll<Op, false, true>(op, walk);
  else if (walk.step(1) == 0)
    combineAll<Op, true, false>(op, walk);
  else
    combineAll<Op, true, true>(op, walk);
}

template <class... Ops>
void addActivations(KernelRegistry &registry) {
  (add<Ops, activation<Ops>>(registry), ...);
}

template <class... Ops>
void addBinaries(KernelRegistry &registry) {
  (add<Ops, binary<Ops>>(registry), ...);
}

void addElementwise(KernelRegistry &registry) {
  using namespace ops;
  addActivations<Relu, Relu6, LeakyRelu, Sigmoid, Tanh, Hardsigmoid, Hardswish,
                 Swish, Silu, Gelu>(registry);
  addBinaries<Add, Subtract, Multiply, Divide>(registry);
  add<Scale, scale>(registry);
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
