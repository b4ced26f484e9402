// What fused convolutions and matmuls do to their sums.

#ifndef PIRC_META_EPILOGUE_H
#define PIRC_META_EPILOGUE_H

#include "pirc/Meta/Rules.h"
#include "pirc/Meta/Steps.h"

namespace pirc {

/// steps(sum + bias + residual).
struct Epilogue {
  template <class Op>
  static Epilogue of(const Op &op) {
    Epilogue epilogue{.steps = op.call.steps, .inputs = op.call.stepInputs()};
    if constexpr (requires { op.residual; }) {
      epilogue.bias = op.bias;
      epilogue.residual = op.residual;
    }
    return epilogue;
  }

  /// Whether the residual does not line up with sums of this shape. Tuned
  /// kernels then store plain sums, and leave the rest to `applyEpilogue`.
  bool broadcastsWith(const Dims &sums) const {
    return residual && residual->shape != sums;
  }
  bool isEmpty() const { return !bias && !residual && steps.empty(); }
  /// Whether each step reads only the value before it.
  bool isSequence() const {
    for (int i = 0; i < std::ssize(steps); ++i)
      if (steps[i].x != i || steps[i].y != i)
        return false;
    return inputs.empty();
  }
  bool isSequenceOf(std::initializer_list<StepKind> kinds) const {
    return std::ranges::equal(steps, kinds, {}, &Step::kind) && isSequence();
  }

  /// One value per output channel.
  const TensorView *bias = nullptr;
  /// Broadcasts with the sums, in either direction.
  const TensorView *residual = nullptr;
  std::span<const Step> steps;
  /// What else the steps read. Each has one value, or one per output channel.
  std::span<const TensorView> inputs;
};

/// The result of a fused op whose sums have the shape `sums`.
template <class Op>
TensorView inferWithAddends(const Op &op, const Dims &sums, int64_t channels) {
  requireElements(op.bias, channels, "bias");
  return {requireDType(op.call.keyType(), kFloat),
          op.residual ? broadcastShapes(sums, op.residual->shape) : sums};
}

} // namespace pirc

#endif // PIRC_META_EPILOGUE_H
