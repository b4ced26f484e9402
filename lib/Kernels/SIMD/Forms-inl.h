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

HWY_INLINE Vec truth(hn::Mask<decltype(kTag)> holds) {
  return hn::IfThenElseZero(holds, splat(1));
}
HWY_INLINE auto isPositive(Vec x) { return hn::Gt(x, splat(0)); }

// These are too long to inline. They are in Functions.cpp.
Vec log(Vec x), log2(Vec x), log10(Vec x), log1p(Vec x), expm1(Vec x),
    sin(Vec x), cos(Vec x), tan(Vec x), asin(Vec x), acos(Vec x), atan(Vec x),
    sinh(Vec x), asinh(Vec x), acosh(Vec x), atanh(Vec x), atan2(Vec y, Vec x),
    pow(Vec x, Vec y), modulo(Vec x, Vec y), floorDivide(Vec x, Vec y);

/// A minimax ratio of polynomials, to a relative error of 4e-7.
HWY_INLINE Vec erf(Vec x) {
  x = atMost(atLeast(x, -3.92F), 3.92F);
  Vec square = hn::Mul(x, x);
  Vec ratio = hn::Div(
      polynomial(square, {1.12837915F, 0.190407406F, 0.0527488519F,
                          0.00376565872F, 0.000284883917F, 2.05008319e-06F}),
      polynomial(square, {1, 0.502076911F, 0.114109504F, 0.0149692997F,
                          0.00116254613F, 3.80917354e-05F}));
  return atMost(atLeast(hn::Mul(x, ratio), -1), 1);
}

/// Small whole powers are products.
HWY_INLINE Vec raise(Vec x, float power) {
  if (power == 2)
    return hn::Mul(x, x);
  if (power == 3)
    return hn::Mul(hn::Mul(x, x), x);
  if (!(std::abs(power) <= 16) || power != float(int(power)))
    return pow(x, splat(power));
  Vec product = splat(1);
  x = power < 0 ? hn::Div(product, x) : x;
  for (int rest = std::abs(int(power)); rest > 0; rest /= 2, x = hn::Mul(x, x))
    product = rest % 2 ? hn::Mul(product, x) : product;
  return product;
}

/// `scale * expm1(x * rate)` where x is not positive.
HWY_INLINE Vec elu(Vec x, float scale, float rate = 1) {
  return hn::IfThenElse(
      isPositive(x), x,
      hn::Mul(splat(scale), expm1(hn::Mul(atMost(x, 0), splat(rate)))));
}

/// log(1 + e^x).
HWY_INLINE Vec softplus(Vec x) {
  return hn::Add(atLeast(x, 0), log1p(fullRangeExp(hn::Neg(hn::Abs(x)))));
}

HWY_INLINE Vec cosh(Vec x) {
  Vec root = exp(hn::Mul(hn::Abs(x), splat(0.5F))),
      half = hn::Mul(hn::Mul(root, splat(0.5F)), root);
  return hn::Add(half, hn::Div(splat(0.25F), half));
}

/// Near 0 the difference would cancel, so its series stands in.
HWY_INLINE Vec tanhShrink(Vec x) {
  Vec square = hn::Mul(x, x),
      series = polynomial(square,
                          {1.0F / 3, -2.0F / 15, 17.0F / 315, -62.0F / 2835});
  return hn::IfThenElse(hn::Lt(square, splat(1.0F / 16)),
                        hn::Mul(hn::Mul(x, square), series),
                        hn::Sub(x, tanh(x)));
}

HWY_INLINE Vec logit(Vec x, float epsilon) {
  x = epsilon == 0 ? x : atLeast(atMost(x, 1 - epsilon), epsilon);
  return log(hn::Div(x, hn::Sub(splat(1), x)));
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
PIRC_UNARY_FORM(Elu, elu(x, a));
PIRC_UNARY_FORM(Selu, hn::Mul(elu(x, b), splat(a)));
PIRC_UNARY_FORM(Celu, elu(x, a, 1 / a));
PIRC_UNARY_FORM(Softsign, hn::Div(x, hn::Add(hn::Abs(x), splat(1))));
PIRC_UNARY_FORM(Hardtanh,
                hn::IfThenElse(hn::Lt(x, splat(a)), splat(a), atMost(x, b)));
PIRC_UNARY_FORM(Logsigmoid, hn::Neg(softplus(hn::Neg(x))));
PIRC_UNARY_FORM(ThresholdedRelu,
                hn::IfThenElse(hn::Gt(x, splat(a)), x, splat(b)));
PIRC_UNARY_FORM(Softplus,
                hn::IfThenElse(hn::Gt(hn::Mul(x, splat(a)), splat(b)), x,
                               hn::Div(softplus(hn::Mul(x, splat(a))),
                                       splat(a))));
PIRC_UNARY_FORM(Softshrink, hn::Sub(x, atMost(atLeast(x, -a), a)));
PIRC_UNARY_FORM(Hardshrink,
                hn::IfThenZeroElse(hn::Lt(hn::Abs(x), splat(a)), x));
PIRC_UNARY_FORM(TanhShrink, tanhShrink(x));
PIRC_UNARY_FORM(Stanh, hn::Mul(tanh(hn::Mul(x, splat(a))), splat(b)));
PIRC_UNARY_FORM(Logit, logit(x, a));

PIRC_BINARY_FORM(Add, hn::Add(x, y));
PIRC_BINARY_FORM(Subtract, hn::Sub(x, y));
PIRC_BINARY_FORM(Multiply, hn::Mul(x, y));
PIRC_BINARY_FORM(Divide, hn::Div(x, y));
PIRC_BINARY_FORM(Maximum, larger(x, y));
PIRC_BINARY_FORM(Minimum, smaller(x, y));
PIRC_BINARY_FORM(ElementwisePrelu,
                 hn::IfThenElse(isPositive(x), x, hn::Mul(x, y)));
PIRC_BINARY_FORM(FloorDivide, floorDivide(x, y));
PIRC_BINARY_FORM(Remainder, modulo(x, y));
PIRC_BINARY_FORM(ElementwisePow, pow(x, y));
PIRC_BINARY_FORM(Atan2, atan2(x, y));
PIRC_BINARY_FORM(Fmax,
                 hn::IfThenElse(hn::Or(hn::Gt(x, y), hn::IsNaN(y)), x, y));
PIRC_BINARY_FORM(Fmin,
                 hn::IfThenElse(hn::Or(hn::Lt(x, y), hn::IsNaN(y)), x, y));

PIRC_BINARY_FORM(Equal, truth(hn::Eq(x, y)));
PIRC_BINARY_FORM(NotEqual, truth(hn::Not(hn::Eq(x, y))));
PIRC_BINARY_FORM(LessThan, truth(hn::Lt(x, y)));
PIRC_BINARY_FORM(LessEqual, truth(hn::Le(x, y)));
PIRC_BINARY_FORM(GreaterThan, truth(hn::Gt(x, y)));
PIRC_BINARY_FORM(GreaterEqual, truth(hn::Ge(x, y)));
PIRC_BINARY_FORM(LogicalAnd, hn::And(x, y));
PIRC_BINARY_FORM(LogicalOr, hn::Or(x, y));
PIRC_BINARY_FORM(LogicalXor, hn::Xor(x, y));
PIRC_UNARY_FORM(LogicalNot, hn::Sub(splat(1), x));
PIRC_UNARY_FORM(Isnan, truth(hn::IsNaN(x)));
PIRC_UNARY_FORM(Isinf, truth(hn::Eq(hn::Abs(x), splat(INFINITY))));
PIRC_UNARY_FORM(Isfinite, truth(hn::Lt(hn::Abs(x), splat(INFINITY))));
PIRC_FORM(Where, (Vec x, Vec y, Vec z), hn::IfThenElse(isPositive(x), y, z));

PIRC_UNARY_FORM(Abs, hn::Abs(x));
PIRC_UNARY_FORM(Square, hn::Mul(x, x));
PIRC_UNARY_FORM(Sqrt, hn::Sqrt(x));
PIRC_UNARY_FORM(Rsqrt, hn::Div(splat(1), hn::Sqrt(x)));
PIRC_UNARY_FORM(Reciprocal, hn::Div(splat(1), x));
PIRC_UNARY_FORM(Exp, fullRangeExp(x));
PIRC_UNARY_FORM(Log, log(x));
PIRC_UNARY_FORM(Log2, log2(x));
PIRC_UNARY_FORM(Log10, log10(x));
PIRC_UNARY_FORM(Log1p, log1p(x));
PIRC_UNARY_FORM(Expm1, expm1(x));
PIRC_UNARY_FORM(Erf, erf(x));
PIRC_UNARY_FORM(Sin, sin(x));
PIRC_UNARY_FORM(Cos, cos(x));
PIRC_UNARY_FORM(Tan, tan(x));
PIRC_UNARY_FORM(Asin, asin(x));
PIRC_UNARY_FORM(Acos, acos(x));
PIRC_UNARY_FORM(Atan, atan(x));
PIRC_UNARY_FORM(Sinh, sinh(x));
PIRC_UNARY_FORM(Cosh, cosh(x));
PIRC_UNARY_FORM(Asinh, asinh(x));
PIRC_UNARY_FORM(Acosh, acosh(x));
PIRC_UNARY_FORM(Atanh, atanh(x));
PIRC_UNARY_FORM(Pow, raise(x, a));
PIRC_UNARY_FORM(Floor, hn::Floor(x));
PIRC_UNARY_FORM(Ceil, hn::Ceil(x));
PIRC_UNARY_FORM(Trunc, hn::Trunc(x));
PIRC_UNARY_FORM(Sign,
                hn::Sub(truth(isPositive(x)), truth(hn::Lt(x, splat(0)))));
PIRC_UNARY_FORM(Increment, hn::Add(x, splat(a)));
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
template <class Form>
inline constexpr bool kIsBinary = requires(Form form, Vec x) { form(x, x); };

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
