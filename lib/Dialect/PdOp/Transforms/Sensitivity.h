#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_SENSITIVITY_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_SENSITIVITY_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"

namespace pirc::pd {

/// Finds what 16 bits would spoil, from where values come from and what reads
/// them: masks, positions, coordinates, and the arguments of steep functions.
class Sensitivity {
public:
  struct Need {
    /// Why the op should stay in f32, or null.
    const char *reason = nullptr;
    /// For a layer: it may still run low if its input already is.
    bool isSoft = false;
  };

  Sensitivity(mlir::func::FuncOp program, DType low);
  Need needOf(mlir::Operation *op) const { return needs.lookup(op); }

private:
  double magnitudeOf(mlir::Value value);
  double estimateLayer(LayerOp layer);
  double estimate(SchemaOp op);
  /// Below the normal numbers of f16, and not zero.
  bool isTiny(double size) const {
    return low == DType::F16 && size > 0 && size < 0x1p-14;
  }
  bool losesWeights(LayerOp layer);
  Need ownNeed(SchemaOp op, bool leadsToLayer);
  void visitBackwards(mlir::Operation *op);

  DType low;
  /// The largest finite number of the low dtype.
  double range;
  /// How large elements may be, where an activation counts as 1.
  llvm::DenseMap<mlir::Value, double> magnitudes;
  /// Values that depend on a layer, and values that a layer depends on.
  llvm::DenseSet<mlir::Value> afterLayers, beforeLayers;
  /// Values that only an epsilon, too small for the low dtype, keeps from zero.
  llvm::DenseSet<mlir::Value> nearZero;
  /// Values whose readers need all their digits, and why.
  llvm::DenseMap<mlir::Value, const char *> exact;
  llvm::DenseMap<mlir::Operation *, Need> needs;
};

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_SENSITIVITY_H
