#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/GradientOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// The gradient of an operand that was broadcast.
static Value sumLike(GraphBuilder &graph, Value gradient, Value operand) {
  return graph.make<SumLikeOp>({gradient, operand});
}

static Results expand(AddGradOp op, GraphBuilder &graph) {
  return {sumLike(graph, op.getOutGrad(), op.getX()),
          sumLike(graph, op.getOutGrad(), op.getY())};
}

static Results expand(SubtractGradOp op, GraphBuilder &graph) {
  return {sumLike(graph, op.getOutGrad(), op.getX()),
          graph.scale(sumLike(graph, op.getOutGrad(), op.getY()), -1)};
}

static Results expand(MultiplyGradOp op, GraphBuilder &graph) {
  auto times = [&](Value v) {
    return graph.make<MultiplyOp>({op.getOutGrad(), v});
  };
  return {sumLike(graph, times(op.getY()), op.getX()),
          sumLike(graph, times(op.getX()), op.getY())};
}

static Results expand(DivideGradOp op, GraphBuilder &graph) {
  Value share = graph.make<DivideOp>({op.getOutGrad(), op.getY()});
  Value product = graph.make<MultiplyOp>({share, op.getOut()});
  return {sumLike(graph, share, op.getX()),
          graph.scale(sumLike(graph, product, op.getY()), -1)};
}

static Results expand(MatmulGradOp op, GraphBuilder &graph) {
  Value x = op.getX(), y = op.getY(), gradient = op.getOutGrad();
  bool transposeX = op.getTransposeX(), transposeY = op.getTransposeY();
  auto addAxis = [&](Value &operand, bool &transpose, int64_t axis) {
    if (typeOf(operand).rank() > 1)
      return;
    operand = graph.make<UnsqueezeOp>({operand, graph.ints({axis})});
    gradient = graph.make<UnsqueezeOp>({gradient, graph.ints({axis})});
    transpose = false;
  };
  addAxis(y, transposeY, -1);
  addAxis(x, transposeX, -2);
  auto finish = [&](Value product, Value matrix, Value operand) {
    if (typeOf(gradient).rank() > 2)
      product = sumLike(graph, product, matrix);
    return matrix == operand ? product : graph.reshapeLike(product, operand);
  };
  return {finish(transposeX ? graph.matmul(y, transposeY, gradient, true)
                            : graph.matmul(gradient, false, y, !transposeY),
                 x, op.getX()),
          finish(transposeY ? graph.matmul(gradient, true, x, transposeX)
                            : graph.matmul(x, !transposeX, gradient, false),
                 y, op.getY())};
}

static Results expand(ReshapeGradOp op, GraphBuilder &graph) {
  return {graph.reshapeLike(op.getOutGrad(), op.getX())};
}

static Results expand(TransposeGradOp op, GraphBuilder &graph) {
  Dims inverse =
      inversePermutation(op.getPerm(), typeOf(op.getOutGrad()).rank());
  return {graph.transpose(op.getOutGrad(), inverse)};
}

void pd::addGradientDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, GraphBuilder &graph) {
    return expand(op, graph);
  };
  addDecompositions<ReshapeGradOp, TransposeGradOp>(patterns, Width::AsGiven,
                                                    expander);
  addDecompositions<AddGradOp, SubtractGradOp, MultiplyGradOp, DivideGradOp,
                    MatmulGradOp>(patterns, Width::Widened, expander);
}
