#ifndef PIRC_META_STEP_H
#define PIRC_META_STEP_H

#include <array>
#include <cstdint>

namespace pirc {

/// One for each `Pd_Fusible` op. Steps.h lists them.
enum class StepKind : uint8_t;

/// An elementwise op inside a fusion, as kernels take it. A bool is 0 or 1.
struct Step {
  static constexpr int kMaxSteps = 16, kMaxInputs = 7;
  /// An epilogue leaves room for its layer's sums, bias and residual.
  static constexpr int kMaxEpilogueSteps = kMaxSteps - 2,
                       kMaxEpilogueInputs = kMaxInputs - 3;

  template <class Form, class Number = double>
  Form as() const {
    return {Number(constants[0]), Number(constants[1]), Number(constants[2])};
  }

  StepKind kind;
  /// Values are numbered from 0: the inputs, and then each step's result. An
  /// epilogue's first input is its layer's result. A unary step has y = x.
  int x, y;
  std::array<double, 3> constants;
  /// The third operand, which only `where` has.
  int z = 0;
};

} // namespace pirc

#endif // PIRC_META_STEP_H
