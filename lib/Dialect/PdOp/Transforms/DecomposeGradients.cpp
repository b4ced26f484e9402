#include "Parts.h"
#include "pirc/Dialect/PdOp/GradientOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// The gradient of an operand that was broadcast.
static Value sumLike(Parts &parts, Value gradient, Value operand) {
  return parts.make<SumLikeOp>({gradient, operand});
}

static Results expand(AddGradOp op, Parts &parts) {
  return {sumLike(parts, op.getOutGrad(), op.getX()),
          sumLike(parts, op.getOutGrad(), op.getY())};
}

static Results expand(SubtractGradOp op, Parts &parts) {
  return {sumLike(parts, op.getOutGrad(), op.getX()),
          parts.scale(sumLike(parts, op.getOutGrad(), op.getY()), -1)};
}

static Results expand(MultiplyGradOp op, Parts &parts) {
  auto times = [&](Value v) {
    return parts.make<MultiplyOp>({op.getOutGrad(), v});
  };
  return {sumLike(parts, times(op.getY()), op.getX()),
          sumLike(parts, times(op.getX()), op.getY())};
}

static Results expand(DivideGradOp op, Parts &parts) {
  Value share = parts.make<DivideOp>({op.getOutGrad(), op.getY()});
  Value product = parts.make<MultiplyOp>({share, op.getOut()});
  return {sumLike(parts, share, op.getX()),
          parts.scale(sumLike(parts, product, op.getY()), -1)};
}

static Results expand(MatmulGradOp op, Parts &parts) {
  Value x = op.getX(), y = op.getY(), gradient = op.getOutGrad();
  bool transposeX = op.getTransposeX(), transposeY = op.getTransposeY();
  auto addAxis = [&](Value &operand, bool &transpose, int64_t axis) {
    if (typeOf(operand).rank() > 1)
      return;
    operand = parts.make<UnsqueezeOp>({operand, parts.ints({axis})});
    gradient = parts.make<UnsqueezeOp>({gradient, parts.ints({axis})});
    transpose = false;
  };
  addAxis(y, transposeY, -1);
  addAxis(x, transposeX, -2);
  auto finish = [&](Value product, Value matrix, Value operand) {
    if (typeOf(gradient).rank() > 2)
      product = sumLike(parts, product, matrix);
    return matrix == operand ? product : parts.reshapeLike(product, operand);
  };
  return {finish(transposeX ? parts.matmul(y, transposeY, gradient, true)
                            : parts.matmul(gradient, false, y, !transposeY),
                 x, op.getX()),
          finish(transposeY ? parts.matmul(gradient, true, x, transposeX)
                            : parts.matmul(x, !transposeX, gradient, false),
                 y, op.getY())};
}

static Results expand(ReshapeGradOp op, Parts &parts) {
  return {parts.reshapeLike(op.getOutGrad(), op.getX())};
}

static Results expand(TransposeGradOp op, Parts &parts) {
  Dims inverse =
      inversePermutation(op.getPerm(), typeOf(op.getOutGrad()).rank());
  return {parts.transpose(op.getOutGrad(), inverse)};
}

void pd::addGradientDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, Parts &parts) { return expand(op, parts); };
  addDecompositions<ReshapeGradOp, TransposeGradOp>(patterns, Width::AsGiven,
                                                    expander);
  addDecompositions<AddGradOp, SubtractGradOp, MultiplyGradOp, DivideGradOp,
                    MatmulGradOp>(patterns, Width::Widened, expander);
}
