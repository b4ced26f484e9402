// What decompositions are written with.

#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_GRAPHBUILDER_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_GRAPHBUILDER_H

#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/CreationOps.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"

namespace pirc::pd {

/// Builds the parts of one op. Sizes may be unknown everywhere.
struct GraphBuilder {
  using Value = mlir::Value;

  template <class Op>
  Value make(llvm::ArrayRef<OperandGroup> operands,
             llvm::ArrayRef<NamedValue> attrs = {}) {
    return Op::create(builder, loc, operands, attrs)->getResult(0);
  }

  Value ints(const Dims &values) { return createInts(builder, loc, values); }
  /// A constant of rank 0.
  Value number(double value, DType dtype);
  Value zeros(Value shape, DType dtype);
  Value cast(Value x, DType dtype) { return castTo(builder, loc, x, dtype); }
  Value scale(Value x, double factor);
  Value add(Value x, Value y) { return make<AddOp>({x, y}); }
  Value subtract(Value x, Value y) { return make<SubtractOp>({x, y}); }
  Value multiply(Value x, Value y) { return make<MultiplyOp>({x, y}); }
  Value divide(Value x, Value y) { return make<DivideOp>({x, y}); }
  /// x where the condition holds, and else the number.
  Value whereElse(Value condition, Value x, double other) {
    return make<WhereOp>({condition, x, number(other, typeOf(x).dtype)});
  }
  Value matmul(Value x, bool transposeX, Value y, bool transposeY);
  Value sum(Value x, const Dims &axes);

  /// The sizes of x's axes [from, to), as a list.
  Value sizes(Value x, int64_t from, int64_t to);
  /// The size of one axis, as a number.
  Value sizeAlong(Value x, int64_t axis, DType dtype) {
    return cast(pick(sizes(x, axis, axis + 1), 0, 0), dtype);
  }
  Value concat(mlir::ValueRange graph, int64_t axis);
  /// The shape is these lists, one after the other.
  Value reshape(Value x, mlir::ValueRange sizes);
  Value reshapeLike(Value x, Value target);
  Value transpose(Value x, const Dims &order);
  /// Moves these axes to the end, in this order; and back from there.
  Value moveLast(Value x, const Dims &axes);
  Value moveBack(Value x, const Dims &axes);
  /// Makes one axis of `count`, which may be none.
  Value flatten(Value x, int64_t first, int64_t count);
  /// Splits an axis into the sizes `before`, what is left, and the sizes
  /// `after`.
  Value unflatten(Value x, int64_t axis, const Dims &before, const Dims &after);
  Value slice(Value x, int64_t axis, int64_t from, int64_t to);
  /// One position of an axis, without that axis.
  Value pick(Value x, int64_t axis, int64_t position);
  /// Shapes a list so that it broadcasts along one of `rank` axes.
  Value alongAxis(Value list, int64_t axis, int64_t rank);
  /// 0, 1, and so on, up to `count`.
  Value positions(Value count, DType dtype);
  /// The positions along one of x's axes, as i64 that broadcasts against x.
  Value positionsAlong(Value x, int64_t axis);

  mlir::OpBuilder &builder;
  mlir::Location loc;
};

/// One per result of the op. Those that are null or missing are empty tensors.
using Results = llvm::SmallVector<mlir::Value>;

/// `Widened` takes 16-bit data through the parts in f32, so that it is rounded
/// once.
enum class Width : uint8_t { AsGiven, Widened };

void replaceWithExpansion(SchemaOp op, Width width,
                          mlir::PatternRewriter &rewriter,
                          llvm::function_ref<Results(GraphBuilder &)> expand);

/// `expand(op, graph)` gives the results of each of `Ops`.
template <class... Ops, class Expand>
void addDecompositions(mlir::RewritePatternSet &patterns, Width width,
                       Expand expand) {
  auto add = [&]<class Op>() {
    struct Pattern : mlir::OpRewritePattern<Op> {
      Pattern(mlir::MLIRContext *context, Width width, Expand expand)
          : mlir::OpRewritePattern<Op>(context), width(width), expand(expand) {}
      mlir::LogicalResult
      matchAndRewrite(Op op, mlir::PatternRewriter &rewriter) const override {
        replaceWithExpansion(op, width, rewriter, [&](GraphBuilder &graph) {
          return expand(op, graph);
        });
        return mlir::success();
      }
      Width width;
      Expand expand;
    };
    patterns.add<Pattern>(patterns.getContext(), width, expand);
  };
  (add.template operator()<Ops>(), ...);
}

/// Drops the patterns that expand an op with `flag` and a gradient rule.
void keepDifferentiable(mlir::RewritePatternSet &patterns, OpFlag flag);

bool hasOp(mlir::func::FuncOp program,
           llvm::function_ref<bool(SchemaOp)> matches);

/// The convolutions and pools that `decomposeVolumes` rewrites.
bool isVolumeLayer(mlir::Operation *op);
mlir::LogicalResult decomposeVolumes(mlir::func::FuncOp program);

void addArithmeticDecompositions(mlir::RewritePatternSet &patterns);
void addDiagonalDecompositions(mlir::RewritePatternSet &patterns);
void addMatrixDecompositions(mlir::RewritePatternSet &patterns);
void addMessageDecompositions(mlir::RewritePatternSet &patterns);
void addLayerDecompositions(mlir::RewritePatternSet &patterns);
void addQuantizationDecompositions(mlir::RewritePatternSet &patterns);
void addEinsumDecomposition(mlir::RewritePatternSet &patterns);
void addGradientDecompositions(mlir::RewritePatternSet &patterns);
void addTrainingDecompositions(mlir::RewritePatternSet &patterns);
void addRnnDecomposition(mlir::RewritePatternSet &patterns, bool unrolls);
void addLossDecompositions(mlir::RewritePatternSet &patterns);
void addStatisticsDecompositions(mlir::RewritePatternSet &patterns);
void addTransformerDecompositions(mlir::RewritePatternSet &patterns);

/// Whether an op takes or gives complex numbers.
bool hasComplexValues(mlir::Operation *op);
void addComplexDecompositions(mlir::RewritePatternSet &patterns);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_GRAPHBUILDER_H
