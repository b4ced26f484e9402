// Making and dissolving `pd_op.fusion`, and compiling its region for a kernel.

#ifndef PIRC_DIALECT_PDOP_FUSION_H
#define PIRC_DIALECT_PDOP_FUSION_H

#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Runtime/Target.h"

namespace pirc::pd {

/// Whether a fusion's kernel can compute the op as one of its steps.
bool isStep(mlir::Operation *op);
/// Whether the op can end a fusion, by reducing what the steps compute.
bool isReduction(mlir::Operation *op);
/// The operands of either kind that are not just numbers.
mlir::ValueRange stepOperandsOf(mlir::Operation *op);

/// Moves `ops`, which are in order, into a fusion where the last of them stood.
/// Only the last one's result may be read elsewhere.
FusionOp fuse(llvm::ArrayRef<mlir::Operation *> ops);
/// Replaces the fusion with its ops, and returns them.
llvm::SmallVector<mlir::Operation *> dissolve(FusionOp fusion);

/// What would be one kernel call.
struct CallSite {
  explicit CallSite(SchemaOp op);
  /// For the ops of a fusion: steps, perhaps after a layer or before a
  /// reduction.
  explicit CallSite(llvm::ArrayRef<mlir::Operation *> ops);

  StaticCall describe() const;
  const OperandSpec &specOf(size_t operand) const {
    return Call{.schema = schema, .groupSizes = groupSizes}.specOf(operand);
  }
  /// Whether the best kernel of the layer, or of the reduction, does not take
  /// these steps.
  bool slowsLayer(const Target &target) const;

  /// Why the ops are no one call, or null. If it is set, nothing else holds.
  const char *fault = nullptr;
  const OpSchema *schema;
  mlir::DictionaryAttr attrs;
  llvm::SmallVector<int32_t> groupSizes;
  llvm::SmallVector<mlir::Value> operands;
  std::vector<Step> steps;
  /// The op whose results the call gives.
  mlir::Operation *last;

private:
  const char *compile(llvm::ArrayRef<mlir::Operation *> ops);
};

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_FUSION_H
