// The ops that are flagged `Decomposed`, in terms of others.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/Gradients.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SampleOps.h"

namespace pirc::pd {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Results expand(SetValueOp op, GraphBuilder &graph) {
  Value values =
      graph.make<AssignValueOp>({}, {{"shape", op.getShape().vec()},
                                     {"dtype", typeOf(op.getX()).dtype},
                                     {"values", op.getValues().vec()}});
  return {
      createOp(graph.builder, graph.loc, SetValueWithTensorOp::getSchema(),
               {op.getX(), values, op.getStarts(), op.getEnds(), op.getSteps()},
               op->getAttrs())
          ->getResult(0)};
}

static Results expand(LinearV2Op op, GraphBuilder &graph) {
  // A bias that is not one value per column broadcasts, as a residual does.
  Dims sums = typeOf(op.getOut()).shape;
  bool isPerColumn =
      typeOf(op.getWeight()).rank() == 2 && sums.back() > 1 &&
      typeOf(op.getWeight()).shape[!op.getTransposeWeight()] == sums.back() &&
      typeOf(op.getBias()).shape == Dims{sums.back()};
  Value bias = op.getBias(), none;
  return {graph.make<FusedMatmulOp>(
      {op.getInput(), op.getWeight(), isPerColumn ? bias : none,
       isPerColumn ? none : bias},
      {{"transpose_y", op.getTransposeWeight()}})};
}

static Results expand(FusedBiasResidualLayernormOp op, GraphBuilder &graph) {
  Value sum = op.getX();
  if (op.getResidual())
    sum = graph.make<AddOp>(
        {sum, graph.scale(op.getResidual(), op.getResidualAlpha())});
  if (op.getBias()) {
    Value shape = graph.make<SliceOp>({graph.make<Shape64Op>({sum}),
                                       graph.ints({op.getBeginNormAxis()}),
                                       graph.ints({kMaxRank})},
                                      {{"axes", std::vector<int64_t>{0}}});
    sum =
        graph.make<AddOp>({sum, graph.make<ReshapeOp>({op.getBias(), shape})});
  }
  if (op.getResidual() && !op.getNormWeight() && !op.getNormBias())
    return {sum, nullptr, nullptr, nullptr};
  SchemaOp norm = createOp(graph.builder, graph.loc, LayerNormOp::getSchema(),
                           {sum, op.getNormWeight(), op.getNormBias()},
                           op->getAttrs(), SmallVector<Type>(3, sum.getType()));
  Value epsilon = graph.number(op.getEpsilon(), typeOf(sum).dtype);
  Value spread =
      graph.make<RsqrtOp>({graph.make<AddOp>({norm->getResult(2), epsilon})});
  return {norm->getResult(0), sum,
          graph.make<ReshapeOp>({norm->getResult(1), graph.ints({-1})}),
          graph.make<ReshapeOp>({spread, graph.ints({-1})})};
}

static Results expand(BmmOp op, GraphBuilder &graph) {
  return {graph.matmul(op.getX(), false, op.getY(), false)};
}

static Results expand(DotOp op, GraphBuilder &graph) {
  return {graph.sum(graph.make<MultiplyOp>({op.getX(), op.getY()}), {-1})};
}

static Results expand(AmaxOp op, GraphBuilder &graph) {
  return {graph.make<MaxOp>({op.getX(), graph.ints(Ints(op.getAxis()))},
                            {{"keepdim", op.getKeepdim()}})};
}

static Results expand(AminOp op, GraphBuilder &graph) {
  return {graph.make<MinOp>({op.getX(), graph.ints(Ints(op.getAxis()))},
                            {{"keepdim", op.getKeepdim()}})};
}

static Results expand(MeanAllOp op, GraphBuilder &graph) {
  return {graph.make<MeanOp>({op.getX(), graph.ints({})})};
}

static Results expand(MaskedFillOp op, GraphBuilder &graph) {
  return {graph.make<WhereOp>(
      {op.getMask(), graph.cast(op.getValue(), typeOf(op.getX()).dtype),
       op.getX()})};
}

static Results expand(PreluOp op, GraphBuilder &graph) {
  Value x = op.getX();
  int64_t rank = typeOf(x).rank();
  Dims shape = Dims::filled(op.getMode() == "all"               ? 0
                            : op.getDataFormat().ends_with('C') ? 1
                                                                : rank - 1,
                            1);
  if (!shape.empty())
    shape[0] = -1;
  Value alpha = graph.make<ReshapeOp>(
      {op.getAlpha(), op.getMode() == "element" ? graph.sizes(x, 1, rank)
                                                : graph.ints(shape)});
  return {graph.make<ElementwisePreluOp>({x, alpha})};
}

static Results expand(SwigluOp op, GraphBuilder &graph) {
  Value x = op.getX(), y = op.getY();
  if (!y) {
    int64_t last = typeOf(x).rank() - 1;
    Value halves = graph.unflatten(x, last, {2}, {});
    x = graph.pick(halves, last, 0);
    y = graph.pick(halves, last, 1);
  }
  return {graph.make<MultiplyOp>({graph.make<SiluOp>({x}), y})};
}

static Results expand(PixelShuffleOp op, GraphBuilder &graph) {
  bool isLast = op.getDataFormat() == "NHWC";
  int64_t side = op.getUpscaleFactor(), rows = isLast ? 1 : 2;
  Value squares = graph.unflatten(op.getX(), isLast ? 3 : 1, {}, {side, side});
  squares = graph.transpose(squares, {0, 1, 4, 2, 5, 3});
  return {graph.flatten(graph.flatten(squares, rows + 2, 2), rows, 2)};
}

static Results expand(PixelUnshuffleOp op, GraphBuilder &graph) {
  bool isLast = op.getDataFormat() == "NHWC";
  int64_t side = op.getDownscaleFactor(), rows = isLast ? 1 : 2;
  Value squares = graph.unflatten(
      graph.unflatten(op.getX(), rows + 1, {}, {side}), rows, {}, {side});
  return {graph.flatten(graph.transpose(squares, {0, 1, 3, 5, 2, 4}),
                        isLast ? 3 : 1, 3)};
}

static Results expand(ChannelShuffleOp op, GraphBuilder &graph) {
  int64_t axis = op.getDataFormat() == "NHWC" ? 3 : 1;
  Dims order{0, 1, 2, 3, 4};
  std::swap(order[axis], order[axis + 1]);
  return {graph.flatten(
      graph.transpose(graph.unflatten(op.getX(), axis, {op.getGroups()}, {}),
                      order),
      axis, 2)};
}

static Results expand(DeformableConvOp op, GraphBuilder &graph) {
  Value taps =
      createOp(graph.builder, graph.loc, DeformableUnfoldOp::getSchema(),
               groupsOf(op), op->getAttrs())
          ->getResult(0);
  Value filter = graph.unflatten(graph.flatten(op.getFilter(), 1, 3), 0,
                                 {op.getGroups()}, {});
  Value sums = graph.matmul(filter, false, graph.flatten(taps, 3, 2), false);
  return {graph.reshape(sums, {graph.sizes(taps, 0, 1),
                               graph.sizes(op.getFilter(), 0, 1),
                               graph.sizes(taps, 3, 5)})};
}

LogicalResult pd::decompose(func::FuncOp program, Keep keep) {
  if (failed(inferTypesIfDeclared(program)))
    return failure();
  auto isDue = [](SchemaOp op) {
    const OpSchema &schema = op.getSchema();
    return (schema.has(OpFlag::Decomposed) && !schema.has(OpFlag::Quantizes)) ||
           isVolumeLayer(op) || hasComplexValues(op);
  };
  if (!hasOp(program, isDue))
    return success();
  RewritePatternSet patterns(program.getContext());
  auto expander = [](auto op, GraphBuilder &graph) {
    return expand(op, graph);
  };
  addDecompositions<SetValueOp, LinearV2Op, BmmOp, AmaxOp, AminOp, MeanAllOp,
                    MaskedFillOp, PreluOp, PixelShuffleOp, PixelUnshuffleOp,
                    ChannelShuffleOp>(patterns, Width::AsGiven, expander);
  addDecompositions<FusedBiasResidualLayernormOp, DotOp, SwigluOp,
                    DeformableConvOp>(patterns, Width::Widened, expander);
  addArithmeticDecompositions(patterns);
  addDiagonalDecompositions(patterns);
  addMatrixDecompositions(patterns);
  addMessageDecompositions(patterns);
  addLayerDecompositions(patterns);
  addQuantizationDecompositions(patterns);
  addEinsumDecomposition(patterns);
  addGradientDecompositions(patterns);
  addTrainingDecompositions(patterns);
  addRnnDecomposition(patterns, /*unrolls=*/keep == Keep::Differentiable);
  addLossDecompositions(patterns);
  addStatisticsDecompositions(patterns);
  addTransformerDecompositions(patterns);
  addComplexDecompositions(patterns);
  if (keep == Keep::Differentiable)
    keepDifferentiable(patterns, OpFlag::Decomposed);
  if (failed(applyPatterns(program, std::move(patterns))))
    return failure();
  return decomposeVolumes(program);
}

namespace {
struct DecomposePass : pd::impl::DecomposePassBase<DecomposePass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerGradientRules(registry);
  }
  void runOnOperation() override {
    if (failed(decompose(getOperation())))
      signalPassFailure();
  }
};
} // namespace
