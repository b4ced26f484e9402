// The steps of `pd_op.fused_elementwise`.

#ifndef PIRC_META_CHAIN_H
#define PIRC_META_CHAIN_H

#include "pirc/Meta/Epilogue.h"

namespace pirc {

// Shared with the GPU {

/// Values are numbered from 0: the op's inputs, and then each step's result.
struct ChainStep {
  /// `Activate` plus an `Activation::Kind` is one too.
  enum Kind : uint8_t {
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    Scale,
    Clip,
    Abs,
    Square,
    Sqrt,
    Rsqrt,
    Reciprocal,
    Exp,
    Log,
    Erf,
    Round,
    RoundAway,
    Activate
  };
  static constexpr int kMaxSteps = 16, kMaxInputs = 7;

  int kind, x, y;
};

// } Shared with the GPU

/// The kind of the step that is named after an op, or -1.
int chainStepNamed(std::string_view name);

/// Reads steps such as "add 0 1, relu 2", and checks them.
std::vector<ChainStep> parseChain(std::string_view steps, size_t inputs);

} // namespace pirc

#endif // PIRC_META_CHAIN_H
