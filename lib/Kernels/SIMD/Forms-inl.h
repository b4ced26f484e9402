// The vector form of each `Pd_Fusible` op. As in the scalar forms, a, b and c
// are the call's `constants`.

#if defined(PIRC_SIMD_FORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_FORMS_INL_H
#undef PIRC_SIMD_FORMS_INL_H
#else
#define PIRC_SIMD_FORMS_INL_H
#endif

#include "Vector-inl.h"
#include "pirc/Kernels/Bodies/Activation.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace form {

#define PIRC_FORM(Name, parameters, ...)                                       \
  struct Name {                                                                \
    HWY_INLINE Vec operator() parameters const { return __VA_ARGS__; }         \
    float a, b, c;                                                             \
  }
#define PIRC_UNARY_FORM(Name, ...) PIRC_FORM(Name, (Vec x), __VA_ARGS__)
#define PIRC_BINARY_FORM(Name, ...) PIRC_FORM(Name, (Vec x, Vec y), __VA_ARGS__)

HWY_INLINE Vec hardSigmoid(Vec x, float slope, float offset) {
  return atMost(atLeast(hn::MulAdd(x, splat(slope), splat(offset)), 0), 1);
}

HWY_INLINE Vec geluTanh(Vec x) {
  return timesSigmoid(
      x, hn::Mul(x, polynomial(hn::Mul(x, x), {float(body::kGeluLinear),
                                               float(body::kGeluCubic)})));
}

/// tanh(softplus(x)) is n / (n + 2), where n = e^x (e^x + 2).
HWY_INLINE Vec mish(Vec x, float threshold) {
  Vec e = exp(atMost(x, 20)), n = hn::Mul(e, hn::Add(e, splat(2)));
  Vec factor = hn::Div(n, hn::Add(n, splat(2)));
  // From 9 on, both sides of the threshold round to 1.
  if (threshold < 9)
    factor = hn::IfThenElse(hn::Gt(x, splat(threshold)), tanh(x), factor);
  return hn::Mul(x, factor);
}

/// Squaring reaches the whole range, subnormal numbers included.
HWY_INLINE Vec fullRangeExp(Vec x) {
  Vec root = exp(hn::Mul(x, splat(0.5F)));
  return hn::Mul(root, root);
}

HWY_INLINE Vec byLane(Vec x, float (*function)(float)) {
  float lanes[kLanes];
  save(x, lanes);
  std::ranges::transform(lanes, lanes, function);
  return load(lanes);
}

PIRC_UNARY_FORM(Relu, atLeast(x, 0));
PIRC_UNARY_FORM(Relu6, atMost(atLeast(x, 0), 6));
PIRC_UNARY_FORM(LeakyRelu, hn::IfNegativeThenElse(x, hn::Mul(x, splat(a)), x));
PIRC_UNARY_FORM(Sigmoid, timesSigmoid(splat(1), x));
PIRC_UNARY_FORM(Tanh, tanh(x));
PIRC_UNARY_FORM(Hardsigmoid, hardSigmoid(x, a, b));
PIRC_UNARY_FORM(Hardswish, hn::Mul(x, hardSigmoid(x, 1.0F / 6, 0.5F)));
PIRC_UNARY_FORM(Swish, timesSigmoid(x, x));
using Silu = Swish;
PIRC_UNARY_FORM(Gelu, a != 0 ? geluTanh(x) : gelu(x));
PIRC_UNARY_FORM(Mish, mish(x, a));

PIRC_BINARY_FORM(Add, hn::Add(x, y));
PIRC_BINARY_FORM(Subtract, hn::Sub(x, y));
PIRC_BINARY_FORM(Multiply, hn::Mul(x, y));
PIRC_BINARY_FORM(Divide, hn::Div(x, y));
PIRC_BINARY_FORM(Maximum, larger(x, y));
PIRC_BINARY_FORM(Minimum, hn::IfThenElse(hn::IsNaN(x), x, hn::Min(x, y)));
PIRC_BINARY_FORM(ElementwisePrelu,
                 hn::IfThenElse(hn::Gt(x, splat(0)), x, hn::Mul(x, y)));

PIRC_UNARY_FORM(Abs, hn::Abs(x));
PIRC_UNARY_FORM(Square, hn::Mul(x, x));
PIRC_UNARY_FORM(Sqrt, hn::Sqrt(x));
PIRC_UNARY_FORM(Rsqrt, hn::Div(splat(1), hn::Sqrt(x)));
PIRC_UNARY_FORM(Reciprocal, hn::Div(splat(1), x));
PIRC_UNARY_FORM(Exp, fullRangeExp(x));
PIRC_UNARY_FORM(Log, byLane(x, logf));
PIRC_UNARY_FORM(Erf, byLane(x, erff));
PIRC_UNARY_FORM(Scale, c != 0 ? hn::MulAdd(x, splat(a), splat(b))
                              : hn::Mul(hn::Add(x, splat(b)), splat(a)));
PIRC_UNARY_FORM(Clip, atMost(atLeast(x, a), b));
PIRC_UNARY_FORM(Cast, x);
PIRC_UNARY_FORM(Round, hn::Round(x));
PIRC_UNARY_FORM(RoundToU8, hn::Add(hn::Round(atMost(hn::Max(x, splat(a)), b)),
                                   splat(128)));
// Adding a whole half would carry the float just below one half up to 1.
PIRC_UNARY_FORM(RoundAway,
                hn::Trunc(hn::Add(x, hn::CopySignToAbs(splat(0x1.fffffeP-2F),
                                                       x))));

} // namespace form

template <class Form>
inline constexpr bool kIsUnary = requires(Form form, Vec x) { form(x); };

/// Calls `visitor.operator()<Form>()`.
template <class Visitor>
void visitForm(StepKind kind, Visitor visitor) {
  switch (kind) {
#define PIRC_FUSIBLE(Name)                                                     \
  case StepKind::Name:                                                         \
    return visitor.template operator()<form::Name>();
#include "pirc/Meta/Fusible.inc"
  }
}

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
