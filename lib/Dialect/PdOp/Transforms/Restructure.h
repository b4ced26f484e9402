// Rewrites that remove work, and the cost model that chooses them.

#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_RESTRUCTURE_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_RESTRUCTURE_H

#include "FusedLayer.h"
#include "GraphBuilder.h"
#include "pirc/Meta/Window.h"

namespace pirc::pd {

/// The unit is one multiply-add of a matrix product.
namespace cost {
/// Storing an element of a tensor, and loading it again.
inline constexpr double kMove = 16;
/// Adding an element that is in cache.
inline constexpr double kAdd = 4;
/// Starting a kernel on all threads.
inline constexpr double kLaunch = 1 << 18;
/// The pixels of an image, or the rows of a matrix, whose size is not known.
inline constexpr double kUnknownRows = 1024;
/// The most that computing one new weight tensor may add to loading.
inline constexpr double kMostFolding = 1 << 26;

/// The product of all sizes but the last, for one sample.
double rowsOf(mlir::Value value);
} // namespace cost

/// Says what a rewrite did and, from the costs, what it is expected to gain.
void remarkOnSaving(mlir::Operation *op, llvm::StringRef what, double before,
                    double after);
/// Tells `rewriter` that a rewrite would gain nothing.
mlir::LogicalResult declineForCost(mlir::Operation *op,
                                   mlir::PatternRewriter &rewriter,
                                   double before, double after);

/// An f32 convolution in NHWC, with a constant filter.
struct ConstantConv : FusedLayer {
  static std::optional<ConstantConv> of(mlir::Value result);

  int64_t taps() const { return shape.h.size * shape.w.size; }
  /// Whether it maps each pixel on its own, with one matrix.
  bool isPointwise() const;

  ConvGeometry shape;
};

void addShrinkingPatterns(mlir::RewritePatternSet &patterns);
void addCompositionPatterns(mlir::RewritePatternSet &patterns);
/// One pattern, each of whose steps has a name by which it can be `disabled`.
void addDistributionPattern(mlir::RewritePatternSet &patterns,
                            llvm::ArrayRef<std::string> disabled,
                            bool forIntegers);
llvm::ArrayRef<llvm::StringLiteral> distributionSteps();
void addTransformerPatterns(mlir::RewritePatternSet &patterns, bool onGpu);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_RESTRUCTURE_H
