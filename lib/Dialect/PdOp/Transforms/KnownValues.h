#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_KNOWNVALUES_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_KNOWNVALUES_H

#include "pirc/Dialect/PdOp/StaticCall.h"

namespace pirc::pd {

/// What is known, before a run, of the small tensors that shapes are computed
/// from. A shape such as [?, 3, ?, ?] is known in part, and stays so as it is
/// sliced and stacked into the operand of a reshape.
class KnownValues {
public:
  /// Gives the call's host operands what is known of them.
  void fillIn(SchemaOp op, StaticCall &call) const;
  /// Works out the op's results. `call` has been through the rule.
  void update(SchemaOp op, StaticCall &call);
  /// Whether a condition holds, if that is known.
  std::optional<bool> truthOf(mlir::Value condition) const;

private:
  struct Partial {
    Tensor values;
    /// Of the same type, and nonzero where the value is known. Moving both
    /// tensors with the same kernel keeps the two in step.
    Tensor known;
    bool isComplete() const;
  };

  std::optional<Partial> lookup(mlir::Value value) const;
  std::vector<Partial> compute(SchemaOp op, StaticCall &call) const;

  llvm::DenseMap<mlir::Value, Partial> partials;
};

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_KNOWNVALUES_H
