// The long vector forms. Highway's functions hold only on a range, so the C
// library takes any lane outside it.

#include "pirc/Kernels/Bodies/Binary.h"
#include "pirc/Meta/RandomOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Functions.cpp"
#include <hwy/foreach_target.h>

#include "Forms-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace form {

using Mask = hn::Mask<decltype(kTag)>;
constexpr hn::ScalableTag<double> kWideTag;
constexpr float kLeast = std::numeric_limits<float>::min(),
                kMost = std::numeric_limits<float>::max(), kMostAngle = 39000;

static HWY_INLINE Mask isWithin(Vec x, float low, float high) {
  return hn::And(hn::Ge(x, splat(low)), hn::Le(x, splat(high)));
}

static HWY_NOINLINE Vec byLane(Vec isValid, Vec fast, Vec x, Vec y,
                               FunctionRef<float(float, float)> exact) {
  float valid[kLanes], results[kLanes], xs[kLanes], ys[kLanes];
  save(isValid, valid);
  save(fast, results);
  save(x, xs);
  save(y, ys);
  for (int i = 0; i < kLanes; ++i)
    results[i] = valid[i] != 0 ? results[i] : exact(xs[i], ys[i]);
  return load(results);
}

static HWY_INLINE Vec mended(Mask isValid, Vec fast, Vec x, Vec y,
                             float (*exact)(float, float)) {
  return hn::AllTrue(kTag, isValid)
             ? fast
             : byLane(truth(isValid), fast, x, y,
                      [=](float a, float b) { return exact(a, b); });
}

#define PIRC_FUNCTION(name, fast, low, high)                                   \
  Vec name(Vec x) {                                                            \
    return mended(isWithin(x, low, high), fast, x, x,                          \
                  [](float one, float) { return std::name(one); });            \
  }
PIRC_FUNCTION(log, hn::Log(kTag, x), kLeast, kMost)
PIRC_FUNCTION(log2, hn::Log2(kTag, x), kLeast, kMost)
PIRC_FUNCTION(log10, hn::Log10(kTag, x), kLeast, kMost)
PIRC_FUNCTION(log1p, hn::Log1p(kTag, x), -0.999F, 1e30F)
PIRC_FUNCTION(expm1, hn::Expm1(kTag, atLeast(x, -30)), -INFINITY, 88)
PIRC_FUNCTION(sin, hn::Sin(kTag, x), -kMostAngle, kMostAngle)
PIRC_FUNCTION(cos, hn::Cos(kTag, x), -kMostAngle, kMostAngle)
// Near a pole, the cosine's small error would be all there is.
PIRC_FUNCTION(tan, hn::Div(hn::Sin(kTag, x), hn::Cos(kTag, x)), -100, 100)
PIRC_FUNCTION(asin, hn::Asin(kTag, x), -1, 1)
PIRC_FUNCTION(acos, hn::Acos(kTag, x), -1, 1)
PIRC_FUNCTION(atan, hn::Atan(kTag, x), -kMost, kMost)
PIRC_FUNCTION(sinh, hn::Sinh(kTag, x), -87, 87)
PIRC_FUNCTION(asinh, hn::Asinh(kTag, x), -kMost, kMost)
PIRC_FUNCTION(acosh, hn::Acosh(kTag, x), 1, kMost)
PIRC_FUNCTION(atanh, hn::Atanh(kTag, x), -0.999F, 0.999F)
#undef PIRC_FUNCTION

Vec atan2(Vec y, Vec x) {
  return mended(hn::And(isWithin(hn::Abs(x), 1e-18F, 1e18F),
                        isWithin(hn::Abs(y), 1e-18F, 1e18F)),
                hn::Atan2(kTag, y, x), y, x, atan2f);
}

/// Applies `function` in f64, to each half of the lanes.
template <class Function>
static HWY_INLINE Vec inDoubles(Vec x, Vec y, Function function) {
  constexpr hn::Half<hn::ScalableTag<float>> kHalf;
  auto lower = function(hn::PromoteLowerTo(kWideTag, x),
                        hn::PromoteLowerTo(kWideTag, y)),
       upper = function(hn::PromoteUpperTo(kWideTag, x),
                        hn::PromoteUpperTo(kWideTag, y));
  return hn::Combine(kTag, hn::DemoteTo(kHalf, upper),
                     hn::DemoteTo(kHalf, lower));
}

/// In f32, the exponent's rounding error would grow with its size.
Vec pow(Vec x, Vec y) {
  Vec fast = inDoubles(x, y, [](auto base, auto power) HWY_ATTR {
    auto limit = hn::Set(kWideTag, 110);
    return hn::Exp(kWideTag, hn::Clamp(hn::Mul(hn::Log(kWideTag, base), power),
                                       hn::Neg(limit), limit));
  });
  return mended(hn::And(isWithin(x, kLeast, kMost), isWithin(y, -kMost, kMost)),
                fast, x, y, powf);
}

/// In f64, such a quotient is never rounded to a whole number, and its product
/// with the divisor is exact.
static HWY_INLINE Mask dividesExactly(Vec x, Vec y) {
  return hn::And(isWithin(hn::Abs(y), kLeast, kMost),
                 hn::Lt(hn::Abs(x), hn::Mul(hn::Abs(y), splat(0x1p22F))));
}

Vec floorDivide(Vec x, Vec y) {
  Vec fast = inDoubles(
      x, y, [](auto a, auto b) HWY_ATTR { return hn::Floor(hn::Div(a, b)); });
  return mended(dividesExactly(x, y), fast, x, y, body::floorDivide<float>);
}

Vec modulo(Vec x, Vec y) {
  Vec fast = inDoubles(x, y, [](auto a, auto b) HWY_ATTR {
    return hn::NegMulAdd(hn::Floor(hn::Div(a, b)), b, a);
  });
  return mended(dividesExactly(x, y), fast, x, y, body::modulo<float>);
}

} // namespace form

namespace {

/// The portable kernel's numbers, to within rounding.
template <class T>
void gaussian(const ops::Gaussian &op) {
  uint64_t seed = op.seed ? op.seed : op.call.context->nextSeed();
  op.call.context->threads.forRanges(
      op.out.numElements(), /*cost=*/12, [&](int64_t begin, int64_t end) {
        for (; begin < end; begin += kLanes) {
          // The logarithm needs all the digits of whichever end its argument is
          // near.
          float near[kLanes], far[kLanes], turns[kLanes];
          for (int i = 0; i < kLanes; ++i) {
            double drawn = uniformAt(seed, 2 * (begin + i));
            near[i] = float(-std::min(drawn, 0.5));
            far[i] = float(1 - drawn);
            turns[i] = float(2 * std::numbers::pi *
                             (uniformAt(seed, 2 * (begin + i) + 1) - 0.5));
          }
          Vec logarithm =
              hn::IfThenElse(hn::Gt(load(far), splat(0.5F)),
                             form::log1p(load(near)), form::log(load(far)));
          Vec unit = hn::Mul(hn::Sqrt(hn::Mul(logarithm, splat(-2))),
                             form::cos(load(turns)));
          save(hn::NegMulAdd(unit, splat(float(op.std)), splat(float(op.mean))),
               near);
          copyRow(near, op.out.as<T>() + begin, std::min(kLanes, end - begin));
        }
      });
}

void addFunctions(KernelRegistry &registry) {
  add<ops::Gaussian>(registry, PIRC_TYPED(gaussian));
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addFunctionsKernels, addFunctions)
#endif
