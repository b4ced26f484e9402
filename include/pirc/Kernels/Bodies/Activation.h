#ifndef PIRC_KERNELS_BODIES_ACTIVATION_H
#define PIRC_KERNELS_BODIES_ACTIVATION_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// NaN stays NaN.
template <class T>
T clampFromZero(T x, int high) {
  return x < 0 ? 0 : x > high ? high : x;
}

/// The tanh form of GELU is x * sigmoid(linear * x + cubic * x^3).
inline constexpr double kGeluLinear =
    2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluCubic = 0.044715 * kGeluLinear;

PIRC_UNARY(Relu, x < 0 ? 0 : x);
PIRC_UNARY(Relu6, clampFromZero(x, 6));
PIRC_UNARY(LeakyRelu, x < 0 ? x * T(a) : x);
PIRC_UNARY(Sigmoid, 1 / (1 + std::exp(-x)));
PIRC_UNARY(Tanh, std::tanh(x));
PIRC_UNARY(Hardsigmoid, clampFromZero(T(a) * x + T(b), 1));
PIRC_UNARY(Hardswish, clampFromZero(x + 3, 6) * x / 6);
PIRC_UNARY(Swish, x / (1 + std::exp(-x)));
using Silu = Swish;
PIRC_UNARY(Gelu, a != 0 ? x / (1 + std::exp(-x * (T(kGeluLinear) +
                                                  T(kGeluCubic) * x * x)))
                        : x * std::erfc(-x / std::numbers::sqrt2_v<T>) / 2);
PIRC_UNARY(Elu, x > 0 ? x : T(a) * std::expm1(x));
PIRC_UNARY(Selu, T(a) * (x > 0 ? x : T(b) * std::expm1(x)));
PIRC_UNARY(Celu, x > 0 ? x : T(a) * std::expm1(x / T(a)));
PIRC_UNARY(Softsign, x / (1 + std::abs(x)));
PIRC_UNARY(Mish, (x * std::tanh(x > a ? x : std::log1p(std::exp(x)))));
PIRC_UNARY(Hardtanh, x<T(a) ? T(a) : x> T(b) ? T(b) : x);
PIRC_UNARY(Logsigmoid, std::min(x, T(0)) - std::log1p(std::exp(-std::abs(x))));
PIRC_UNARY(ThresholdedRelu, x > T(a) ? x : T(b));
PIRC_UNARY(Softplus, x *a > b ? x : T(std::log1p(std::exp(x * a)) / a));
PIRC_UNARY(Softshrink, x - std::clamp(x, -T(a), T(a)));
PIRC_UNARY(Hardshrink, std::abs(x) < T(a) ? T(0) : x);
// Near 0 the difference would cancel, so its series stands in.
PIRC_UNARY(TanhShrink,
           std::abs(x) < T(1) / 128
               ? x * x * x *
                     (T(1) / 3 - x * x * (T(2) / 15 - x * x * (T(17) / 315)))
               : x - std::tanh(x));
PIRC_UNARY(Stanh, T(b) * std::tanh(T(a) * x));

struct Logit {
  template <class T>
  T operator()(T x) const {
    T p = a == 0 ? x : std::max(std::min(x, T(1 - a)), T(a));
    return std::log(p / (1 - p));
  }
  double a, b, c;
};

} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_ACTIVATION_H
