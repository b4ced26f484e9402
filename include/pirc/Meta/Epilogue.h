// What fused convolutions and matmuls do to their sums.

#ifndef PIRC_META_EPILOGUE_H
#define PIRC_META_EPILOGUE_H

#include "pirc/Meta/Rules.h"

#include <cmath>
#include <numbers>

namespace pirc {

// Shared with the GPU {
struct Activation {
  enum Kind : uint8_t {
    Identity,
    Relu,
    Relu6,
    LeakyRelu,
    Sigmoid,
    Tanh,
    HardSigmoid,
    HardSwish,
    Swish,
    Gelu,
    GeluTanh,
  };

  static std::optional<Activation> named(std::string_view name, double alpha,
                                         double beta);
  /// The activation that an op is, if it can be fused.
  static std::optional<Activation> of(const Call &call);

  /// NaN stays NaN.
  template <class T>
  T operator()(T x) const {
    auto clamp = [](T v, T high) { return v < 0 ? 0 : v > high ? high : v; };
    switch (kind) {
    case Identity:
      return x;
    case Relu:
      return x < 0 ? 0 : x;
    case Relu6:
      return clamp(x, 6);
    case LeakyRelu:
      return x < 0 ? x * T(alpha) : x;
    case Sigmoid:
      return 1 / (1 + std::exp(-x));
    case Tanh:
      return std::tanh(x);
    case HardSigmoid:
      return clamp(x * T(alpha) + T(beta), 1);
    case HardSwish:
      return x * clamp(x + 3, 6) / 6;
    case Swish:
      return x / (1 + std::exp(-x));
    case Gelu:
      return x * std::erfc(-x / std::numbers::sqrt2_v<T>) / 2;
    case GeluTanh:
      return x / (1 + std::exp(-x * (T(kGeluLinear) + T(kGeluCubic) * x * x)));
    }
    return x;
  }

  /// The tanh form of GELU is x * sigmoid(linear * x + cubic * x^3).
  static constexpr double kGeluLinear =
      2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kGeluCubic = 0.044715 * kGeluLinear;

  Kind kind = Identity;
  double alpha = 0, beta = 0;
};

/// The part of an epilogue that follows its additions.
struct Finish {
  template <class T>
  T operator()(T sum) const {
    return activation(sum) * T(scale) + T(shift);
  }

  Activation activation;
  double scale = 1, shift = 0;
};
// } Shared with the GPU

/// activation(sum + bias + residual) * scale + shift.
struct Epilogue {
  /// An op that is not fused has the epilogue that does nothing.
  template <class Op>
  static Epilogue of(const Op &op) {
    if constexpr (requires { op.activation; })
      return {op.bias, op.residual,
              Activation::named(op.activation, op.alpha, op.beta)
                  .value_or(Activation()),
              op.postScale, op.postShift};
    else
      return {};
  }

  /// Whether the residual does not line up with sums of this shape. Tuned
  /// kernels then store plain sums, and leave the rest to `applyEpilogue`.
  bool broadcastsWith(const Dims &sums) const {
    return residual && residual->shape != sums;
  }
  bool hasAffine() const { return scale != 1 || shift != 0; }
  bool isEmpty() const {
    return !bias && !residual && activation.kind == Activation::Identity &&
           !hasAffine();
  }
  Finish finish() const { return {activation, scale, shift}; }

  /// One value per output channel.
  const TensorView *bias = nullptr;
  /// Broadcasts with the sums, in either direction.
  const TensorView *residual = nullptr;
  Activation activation;
  double scale = 1, shift = 0;
};

/// The result of a fused op whose sums have the shape `sums`.
template <class Op>
TensorView inferEpilogue(const Op &op, const Dims &sums, int64_t channels) {
  requireElements(op.bias, channels, "bias");
  return {requireDType(op.call.keyType(), kFloat),
          op.residual ? broadcastShapes(sums, op.residual->shape) : sums};
}

} // namespace pirc

#endif // PIRC_META_EPILOGUE_H
