// The ops that are flagged `Decomposed`, in terms of others.

#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/CreationOps.h"
#include "pirc/Dialect/PdOp/GradientOps.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"

namespace pirc::pd {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

/// Builds the parts of one op.
struct Parts {
  template <class Op>
  Value make(ArrayRef<OperandGroup> operands, ArrayRef<NamedValue> attrs = {}) {
    return Op::create(builder, loc, operands, attrs)->getResult(0);
  }
  Value ints(const Dims &values) { return createInts(builder, loc, values); }
  Value cast(Value x, DType dtype) { return castTo(builder, loc, x, dtype); }
  Value scale(Value x, double factor) {
    return make<ScaleOp>({x, createScalar(builder, loc, factor)});
  }
  Value matmul(Value x, bool transposeX, Value y, bool transposeY) {
    return make<MatmulOp>(
        {x, y}, {{"transpose_x", transposeX}, {"transpose_y", transposeY}});
  }
  Value reshapeLike(Value x, Value target) {
    return make<ReshapeOp>({x, make<Shape64Op>({target})});
  }
  /// The gradient of an operand that was broadcast.
  Value sumLike(Value gradient, Value operand) {
    return make<SumLikeOp>({gradient, operand});
  }

  OpBuilder &builder;
  Location loc;
};

/// One per result of the op; null for one that it does not produce.
using Results = SmallVector<Value>;

} // namespace

static Results expand(SetValueOp op, Parts &parts) {
  Value values =
      parts.make<AssignValueOp>({}, {{"shape", op.getShape().vec()},
                                     {"dtype", typeOf(op.getX()).dtype},
                                     {"values", op.getValues().vec()}});
  return {
      createOp(parts.builder, parts.loc, SetValueWithTensorOp::getSchema(),
               {op.getX(), values, op.getStarts(), op.getEnds(), op.getSteps()},
               op->getAttrs())
          ->getResult(0)};
}

static Results expand(LinearV2Op op, Parts &parts) {
  // A bias that is not one value per column broadcasts, as a residual does.
  Dims sums = typeOf(op.getOut()).shape;
  bool isPerColumn =
      typeOf(op.getWeight()).rank() == 2 && sums.back() > 1 &&
      typeOf(op.getWeight()).shape[!op.getTransposeWeight()] == sums.back() &&
      typeOf(op.getBias()).shape == Dims{sums.back()};
  Value bias = op.getBias(), none;
  return {parts.make<FusedMatmulOp>(
      {op.getInput(), op.getWeight(), isPerColumn ? bias : none,
       isPerColumn ? none : bias},
      {{"transpose_y", op.getTransposeWeight()}})};
}

static Results expand(FusedBiasResidualLayernormOp op, Parts &parts) {
  Value sum = op.getX();
  if (op.getResidual())
    sum = parts.make<AddOp>(
        {sum, parts.scale(op.getResidual(), op.getResidualAlpha())});
  if (op.getBias()) {
    Value shape = parts.make<SliceOp>({parts.make<Shape64Op>({sum}),
                                       parts.ints({op.getBeginNormAxis()}),
                                       parts.ints({kMaxRank})},
                                      {{"axes", std::vector<int64_t>{0}}});
    sum =
        parts.make<AddOp>({sum, parts.make<ReshapeOp>({op.getBias(), shape})});
  }
  if (op.getResidual() && !op.getNormWeight() && !op.getNormBias())
    return {sum, nullptr, nullptr, nullptr};
  SchemaOp norm = createOp(parts.builder, parts.loc, LayerNormOp::getSchema(),
                           {sum, op.getNormWeight(), op.getNormBias()},
                           op->getAttrs(), SmallVector<Type>(3, sum.getType()));
  return {norm->getResult(0), sum,
          parts.make<ReshapeOp>({norm->getResult(1), parts.ints({-1})}),
          parts.make<ReshapeOp>({norm->getResult(2), parts.ints({-1})})};
}

static Results expand(AddGradOp op, Parts &parts) {
  return {parts.sumLike(op.getOutGrad(), op.getX()),
          parts.sumLike(op.getOutGrad(), op.getY())};
}

static Results expand(SubtractGradOp op, Parts &parts) {
  return {parts.sumLike(op.getOutGrad(), op.getX()),
          parts.scale(parts.sumLike(op.getOutGrad(), op.getY()), -1)};
}

static Results expand(MultiplyGradOp op, Parts &parts) {
  auto times = [&](Value v) {
    return parts.make<MultiplyOp>({op.getOutGrad(), v});
  };
  return {parts.sumLike(times(op.getY()), op.getX()),
          parts.sumLike(times(op.getX()), op.getY())};
}

static Results expand(DivideGradOp op, Parts &parts) {
  Value share = parts.make<DivideOp>({op.getOutGrad(), op.getY()});
  Value product = parts.make<MultiplyOp>({share, op.getOut()});
  return {parts.sumLike(share, op.getX()),
          parts.scale(parts.sumLike(product, op.getY()), -1)};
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
      product = parts.sumLike(product, matrix);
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
  return {parts.make<TransposeOp>(
      {op.getOutGrad()},
      {{"perm", std::vector(inverse.begin(), inverse.end())}})};
}

/// With `kWidens`, 16-bit data goes through the parts in f32, and so is rounded
/// once.
template <class Op, bool kWidens>
static LogicalResult rewrite(Op op, PatternRewriter &rewriter) {
  Parts parts{rewriter, op.getLoc()};
  for (OpOperand &operand : op->getOpOperands())
    if (kWidens && specOf(op, operand.getOperandNumber()).role == Role::Data)
      operand.set(
          parts.cast(operand.get(), computeType(typeOf(operand.get()).dtype)));
  Results results = expand(op, parts);
  for (auto [old, part] : llvm::zip_equal(op->getResults(), results))
    if (!isa<NoneType>(old.getType()))
      rewriter.replaceAllUsesWith(old, parts.cast(part, typeOf(old).dtype));
  rewriter.eraseOp(op);
  return success();
}

template <bool kWidens, class... Ops>
static void addDecompositions(RewritePatternSet &patterns) {
  (patterns.add(rewrite<Ops, kWidens>), ...);
}

LogicalResult pd::decompose(func::FuncOp program) {
  if (failed(inferTypesIfDeclared(program)))
    return failure();
  auto findOne = [](SchemaOp op) {
    return op.getSchema().has(OpFlag::Decomposed) ? WalkResult::interrupt()
                                                  : WalkResult::advance();
  };
  if (!program.walk(findOne).wasInterrupted())
    return success();
  RewritePatternSet patterns(program.getContext());
  addDecompositions<false, SetValueOp, LinearV2Op, ReshapeGradOp,
                    TransposeGradOp>(patterns);
  addDecompositions<true, FusedBiasResidualLayernormOp, AddGradOp,
                    SubtractGradOp, MultiplyGradOp, DivideGradOp, MatmulGradOp>(
      patterns);
  return applyPatterns(program, std::move(patterns));
}

namespace {
struct DecomposePass : pd::impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    if (failed(decompose(getOperation())))
      signalPassFailure();
  }
};
} // namespace
