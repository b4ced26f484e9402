#ifndef PIRC_KERNELS_BODIES_MATH_H
#define PIRC_KERNELS_BODIES_MATH_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
PIRC_UNARY(Abs, std::abs(x));
PIRC_UNARY(Square, (x * x));
PIRC_UNARY(Sqrt, std::sqrt(x));
PIRC_UNARY(Rsqrt, 1 / std::sqrt(x));
PIRC_UNARY(Reciprocal, 1 / x);
PIRC_UNARY(Exp, std::exp(x));
PIRC_UNARY(Log, std::log(x));
PIRC_UNARY(Sin, std::sin(x));
PIRC_UNARY(Cos, std::cos(x));
PIRC_UNARY(Tan, std::tan(x));
PIRC_UNARY(Asin, std::asin(x));
PIRC_UNARY(Acos, std::acos(x));
PIRC_UNARY(Atan, std::atan(x));
PIRC_UNARY(Sinh, std::sinh(x));
PIRC_UNARY(Cosh, std::cosh(x));
PIRC_UNARY(Asinh, std::asinh(x));
PIRC_UNARY(Acosh, std::acosh(x));
PIRC_UNARY(Atanh, std::atanh(x));
PIRC_UNARY(Expm1, std::expm1(x));
PIRC_UNARY(Log1p, std::log1p(x));
PIRC_UNARY(Log2, std::log2(x));
PIRC_UNARY(Log10, std::log10(x));
PIRC_UNARY(Sign, T((x > 0) - (x < 0)));
PIRC_UNARY(Increment, x + convert<T>(a));
PIRC_UNARY(Isinf, std::isinf(x));
PIRC_UNARY(Isfinite, std::isfinite(x));
PIRC_UNARY(Erf, std::erf(x));
// An integer is already whole, and may not fit a double.
PIRC_UNARY(Floor, std::is_integral_v<T> ? x : T(std::floor(double(x))));
PIRC_UNARY(Ceil, std::is_integral_v<T> ? x : T(std::ceil(double(x))));
PIRC_UNARY(Trunc, std::is_integral_v<T> ? x : T(std::trunc(double(x))));
PIRC_UNARY(RoundAway, std::round(x));
PIRC_UNARY(Pow, convert<T>(std::pow(double(x), a)));
PIRC_UNARY(BitwiseNot, ~x);
PIRC_UNARY(Isnan, std::isnan(x));
PIRC_UNARY(LogicalNot, x == 0);

// The scalar forms of these ops. The bodies below also take integers.
PIRC_UNARY(Cast, x);
PIRC_UNARY(Round, std::rint(x));
PIRC_UNARY(RoundToU8, std::rint(x > T(b) ? T(b) : x > T(a) ? x : T(a)) + 128);
PIRC_UNARY(Scale, c != 0 ? x * T(a) + T(b) : (x + T(b)) * T(a));
PIRC_UNARY(Clip, (x < T(a)) ? T(a) : (x > T(b)) ? T(b) : x);

template <class T>
struct RoundNumber {
  T operator()(T x) const {
    using Real = std::conditional_t<std::is_integral_v<T>, double, T>;
    if (std::is_integral_v<T> && !isCoarse)
      return x;
    return convert<T>(isCoarse ? std::rint(Real(x) / Real(unit)) * Real(unit)
                               : std::rint(Real(x) * Real(unit)) / Real(unit));
  }
  double unit;
  bool isCoarse;
};

template <class T>
struct ScaleNumber {
  T operator()(T x) const {
    return isBiasAfter ? x * factor + bias : (x + bias) * factor;
  }
  T factor, bias;
  bool isBiasAfter;
};

template <class T>
struct ClipNumber {
  T operator()(T x) const { return x < least ? least : x > most ? most : x; }
  T least, most;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_MATH_H
