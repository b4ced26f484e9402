#ifndef PIRC_KERNELS_BODIES_BINARY_H
#define PIRC_KERNELS_BODIES_BINARY_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
T divide(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    require(y != 0, "divides an integer by zero");
    if (y == -1) // The lowest integer over -1 would trap.
      return -x;
  }
  return x / y;
}

template <class T>
T modulo(T x, T y) {
  T rest;
  if constexpr (std::is_integral_v<T>)
    rest = x - divide(x, y) * y;
  else
    rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

template <class T>
T floorDivide(T x, T y) {
  T quotient = divide(x, y);
  if constexpr (std::is_integral_v<T>)
    return quotient - (quotient * y != x && (x < 0) != (y < 0));
  else // The rounded quotient may be whole although the true one is just below.
    return std::isfinite(quotient) && std::isfinite(y)
               ? std::round((x - modulo(x, y)) / y)
               : std::floor(quotient);
}

template <class T>
T power(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (y < 0 && x != 1 && x != -1)
      return 0;
    T result = 1;
    for (; y != 0; y /= 2, x *= x)
      result *= y % 2 ? x : 1;
    return result;
  } else {
    return std::pow(x, y);
  }
}

PIRC_BINARY(Add, x + y);
PIRC_BINARY(Subtract, x - y);
PIRC_BINARY(Multiply, (x * y));
PIRC_BINARY(Divide, divide(x, y));
PIRC_BINARY(Maximum, Larger()(x, y));
PIRC_BINARY(Minimum, Smaller()(x, y));
PIRC_BINARY(ElementwisePrelu, x > 0 ? x : x * y);
PIRC_BINARY(FloorDivide, floorDivide(x, y));
PIRC_BINARY(Remainder, modulo(x, y));
PIRC_BINARY(ElementwisePow, power(x, y));
PIRC_BINARY(BitwiseAnd, (x & y));
PIRC_BINARY(BitwiseOr, x | y);
PIRC_BINARY(BitwiseXor, x ^ y);
PIRC_BINARY(LogicalXor, (x != 0) != (y != 0));
PIRC_BINARY(Fmax, x > y || std::isnan(y) ? x : y);
PIRC_BINARY(Fmin, x < y || std::isnan(y) ? x : y);
PIRC_BINARY(Atan2, std::atan2(x, y));
PIRC_BINARY(Copysign, std::is_integral_v<T> ? ((x < 0) == (y < 0) ? x : -x)
                                            : T(std::copysign(x, y)));
PIRC_BINARY(Equal, x == y);
PIRC_BINARY(NotEqual, x != y);
PIRC_BINARY(LessThan, x < y);
PIRC_BINARY(LessEqual, x <= y);
PIRC_BINARY(GreaterThan, x > y);
PIRC_BINARY(GreaterEqual, x >= y);
PIRC_BINARY(LogicalAnd, x != 0 && y != 0);
PIRC_BINARY(LogicalOr, x != 0 || y != 0);

struct Where {
  template <class T>
  T operator()(Bool8 holds, T x, T y) const {
    return holds ? x : y;
  }
  double a, b, c;
};

struct AddAll {
  template <class T, class... Ts>
  auto operator()(T first, Ts... others) const {
    return (Sum<T>(first) + ... + others);
  }
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_BINARY_H
