// What the code that writes, lowers and simulates quantisation shares.

#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_QUANTIZATION_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_QUANTIZATION_H

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/QuantizeOps.h"

namespace pirc::pd {

/// These have the levels of a signed integer of `bits` bits. A scale is the
/// value of the highest one.
mlir::Value makeQuantize(GraphBuilder &graph, mlir::Value x, mlir::Value scale,
                         int64_t axis, int64_t bits = 8, int64_t roundType = 0);
mlir::Value makeDequantize(GraphBuilder &graph, mlir::Value x,
                           mlir::Value scale, int64_t axis, int64_t bits = 8);

/// The levels that the op would give `x`, before they are rounded.
mlir::Value scaleToLevels(QuantizeLinearOp op, mlir::Value x,
                          GraphBuilder &graph);
int64_t lowestLevel(QuantizeLinearOp op);
/// Replaces each `quantize_linear` of constants with its levels.
mlir::LogicalResult foldQuantizedConstants(mlir::func::FuncOp program);

/// A constant of these numbers, along the axis that `trailing` others follow.
mlir::Value makeList(GraphBuilder &graph, llvm::ArrayRef<double> numbers,
                     DType dtype = DType::F32, int64_t trailing = 0);

/// A convolution or a matmul of the kinds that have integer forms.
struct DenseLayer {
  static std::optional<DenseLayer> of(mlir::Operation *op);

  LayerOp op;
  bool isConv;
  /// Of the weights.
  int64_t inAxis, outAxis;
  int64_t inChannels, outChannels, groups;
};

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_QUANTIZATION_H
