#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Finish.cpp"
#include <hwy/foreach_target.h>

#include "Finish-inl.h"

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
    if (!epilogue.hasAffine())
      return mapPatch(from, to, patch, function);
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

template <class Residual, class Out>
static void finishAs(float *sums, Patch patch, const Target &target) {
  const Residual *residual = target.residual.as<Residual>();
  QuickFinish quick(*target.epilogue);
  auto addAndSave = [&](auto *to, int64_t stride) {
    for (int64_t row = 0; row < patch.rows; ++row)
      forVectors(patch.width, [&](int64_t at, auto access) {
        Vec sum[] = {access.load(sums + row * patch.stride + at)};
        if (residual)
          sum[0] =
              hn::Add(sum[0], access.load(residual + row * target.stride + at));
        quick.apply(sum);
        access.save(sum[0], to + row * stride + at);
      });
  };
  if (!quick.isAll) {
    if (residual)
      addAndSave(sums, patch.stride);
    residual = nullptr;
    activate(*target.epilogue, sums, sums, patch);
  }
  addAndSave(target.out.as<Out>(), target.stride);
}

void finish(float *sums, Patch patch, const Target &target) {
  if (patch.width == patch.stride && patch.width == target.stride)
    patch = {1, patch.rows * patch.width, 0};
  target.residual.visit([&]<class Residual>(Residual *) {
    target.out.visit([&]<class Out>(Out *) {
      finishAs<Residual, Out>(sums, patch, target);
    });
  });
}

const float *widened(KernelContext &context, Data data, int64_t count) {
  if (!data.isHalf)
    return data.as<float>();
  auto *wide = context.scratch<float>(count);
  context.threads.forRanges(count, /*cost=*/1, [&](int64_t begin, int64_t end) {
    copyRow(data.as<BFloat16>() + begin, wide + begin, end - begin);
  });
  return wide;
}

void runFused(const OpView &op, const Epilogue &epilogue, const Dims &sumsShape,
              int64_t channels, FunctionRef<void(const Target &)> compute) {
  const TensorView &out = op.call.results[0];
  if (!epilogue.broadcastsWith(sumsShape))
    return compute(Target::of(epilogue, out, channels));
  TensorView sums = op.call.context->scratchTensor(DType::F32, sumsShape);
  compute(Target::plain(sums, channels));
  applyEpilogue(op, epilogue, sums, sums.rank() - 1, out);
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
