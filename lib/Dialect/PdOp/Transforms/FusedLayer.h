#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FUSEDLAYER_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FUSEDLAYER_H

#include "ChannelAffine.h"

namespace pirc::pd {

/// A convolution or a matmul, fused or not, as something to fuse more into.
/// Changing the members changes nothing until `create` is called.
struct FusedLayer {
  static std::optional<FusedLayer> of(mlir::Value result);
  /// The layer that gives `value`, if `user` alone reads it, in the same block.
  static std::optional<FusedLayer> feeding(mlir::Value value,
                                           mlir::Operation *user);

  mlir::Value result() const { return op->getResult(0); }
  bool isSet(llvm::StringRef flag) const;
  void set(llvm::StringRef name, const AttrValue &value);
  /// Multiplies the weights of each output channel, which must be constant.
  void scaleWeights(mlir::OpBuilder &builder, const ChannelAffine &map);

  mlir::Value create(mlir::OpBuilder &builder, mlir::Location loc) const;
  /// Replaces this layer and `user`, its only reader, with the changed layer.
  mlir::LogicalResult absorb(mlir::Operation *user,
                             mlir::PatternRewriter &rewriter) const;

  mlir::Operation *op;
  mlir::Value input, weights, outputSize, bias, residual;
  mlir::NamedAttrList attrs;
  /// In the result.
  int64_t channelAxis, channels;
};

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FUSEDLAYER_H
