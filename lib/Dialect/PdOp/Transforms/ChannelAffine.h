#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_CHANNELAFFINE_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_CHANNELAFFINE_H

#include "pirc/Dialect/PdOp/Rewriting.h"

namespace pirc::pd {

/// x * scale + shift, with constants that vary along one axis at most: an
/// inference batch_norm, a scale, or arithmetic with a constant.
struct ChannelAffine {
  /// Tells `rewriter` why an op of those kinds is no such map.
  static mlir::FailureOr<ChannelAffine> match(mlir::Operation *op,
                                              mlir::PatternRewriter &rewriter);

  bool isUniform() const { return scales.size() == 1 && shifts.size() == 1; }
  bool isShift() const { return scales == std::vector<double>{1}; }
  double scaleAt(int64_t channel) const {
    return scales[channel % scales.size()];
  }
  double shiftAt(int64_t channel) const {
    return shifts[channel % shifts.size()];
  }

  mlir::Value input;
  /// Of the input; meaningless if the map is uniform.
  int64_t axis = 0;
  /// One value, or one per channel.
  std::vector<double> scales{1}, shifts{0};
};

std::vector<double> valuesOf(mlir::Value constant);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_CHANNELAFFINE_H
