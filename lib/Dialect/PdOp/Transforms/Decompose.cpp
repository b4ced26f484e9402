// The ops that are flagged `Decomposed`, in terms of others.

#include "Parts.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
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
  Value epsilon = parts.number(op.getEpsilon(), typeOf(sum).dtype);
  Value spread =
      parts.make<RsqrtOp>({parts.make<AddOp>({norm->getResult(2), epsilon})});
  return {norm->getResult(0), sum,
          parts.make<ReshapeOp>({norm->getResult(1), parts.ints({-1})}),
          parts.make<ReshapeOp>({spread, parts.ints({-1})})};
}

static Results expand(BmmOp op, Parts &parts) {
  return {parts.matmul(op.getX(), false, op.getY(), false)};
}

static Results expand(DotOp op, Parts &parts) {
  return {parts.sum(parts.make<MultiplyOp>({op.getX(), op.getY()}), {-1})};
}

static Results expand(AmaxOp op, Parts &parts) {
  return {parts.make<MaxOp>({op.getX(), parts.ints(Ints(op.getAxis()))},
                            {{"keepdim", op.getKeepdim()}})};
}

static Results expand(AminOp op, Parts &parts) {
  return {parts.make<MinOp>({op.getX(), parts.ints(Ints(op.getAxis()))},
                            {{"keepdim", op.getKeepdim()}})};
}

static Results expand(MeanAllOp op, Parts &parts) {
  return {parts.make<MeanOp>({op.getX(), parts.ints({})})};
}

static Results expand(MaskedFillOp op, Parts &parts) {
  return {parts.make<WhereOp>(
      {op.getMask(), parts.cast(op.getValue(), typeOf(op.getX()).dtype),
       op.getX()})};
}

static Results expand(PreluOp op, Parts &parts) {
  Value x = op.getX();
  int64_t rank = typeOf(x).rank();
  Dims shape = Dims::filled(op.getMode() == "all"               ? 0
                            : op.getDataFormat().ends_with('C') ? 1
                                                                : rank - 1,
                            1);
  if (!shape.empty())
    shape[0] = -1;
  Value alpha = parts.make<ReshapeOp>(
      {op.getAlpha(), op.getMode() == "element" ? parts.sizes(x, 1, rank)
                                                : parts.ints(shape)});
  Value negative = parts.make<MinimumOp>({x, parts.number(0, typeOf(x).dtype)});
  return {parts.make<AddOp>(
      {parts.make<ReluOp>({x}), parts.make<MultiplyOp>({negative, alpha})})};
}

static Results expand(SwigluOp op, Parts &parts) {
  Value x = op.getX(), y = op.getY();
  if (!y) {
    int64_t last = typeOf(x).rank() - 1;
    Value halves = parts.unflatten(x, last, {2}, {});
    x = parts.pick(halves, last, 0);
    y = parts.pick(halves, last, 1);
  }
  return {parts.make<MultiplyOp>({parts.make<SiluOp>({x}), y})};
}

static Results expand(PixelShuffleOp op, Parts &parts) {
  bool isLast = op.getDataFormat() == "NHWC";
  int64_t side = op.getUpscaleFactor(), rows = isLast ? 1 : 2;
  Value squares = parts.unflatten(op.getX(), isLast ? 3 : 1, {}, {side, side});
  squares = parts.transpose(squares, {0, 1, 4, 2, 5, 3});
  return {parts.flatten(parts.flatten(squares, rows + 2, 2), rows, 2)};
}

static Results expand(PixelUnshuffleOp op, Parts &parts) {
  bool isLast = op.getDataFormat() == "NHWC";
  int64_t side = op.getDownscaleFactor(), rows = isLast ? 1 : 2;
  Value squares = parts.unflatten(
      parts.unflatten(op.getX(), rows + 1, {}, {side}), rows, {}, {side});
  return {parts.flatten(parts.transpose(squares, {0, 1, 3, 5, 2, 4}),
                        isLast ? 3 : 1, 3)};
}

static Results expand(ChannelShuffleOp op, Parts &parts) {
  int64_t axis = op.getDataFormat() == "NHWC" ? 3 : 1;
  Dims order{0, 1, 2, 3, 4};
  std::swap(order[axis], order[axis + 1]);
  return {parts.flatten(
      parts.transpose(parts.unflatten(op.getX(), axis, {op.getGroups()}, {}),
                      order),
      axis, 2)};
}

static Results expand(DeformableConvOp op, Parts &parts) {
  Value taps =
      createOp(parts.builder, parts.loc, DeformableUnfoldOp::getSchema(),
               groupsOf(op), op->getAttrs())
          ->getResult(0);
  Value filter = parts.unflatten(parts.flatten(op.getFilter(), 1, 3), 0,
                                 {op.getGroups()}, {});
  Value sums = parts.matmul(filter, false, parts.flatten(taps, 3, 2), false);
  return {parts.reshape(sums, {parts.sizes(taps, 0, 1),
                               parts.sizes(op.getFilter(), 0, 1),
                               parts.sizes(taps, 3, 5)})};
}

LogicalResult pd::decompose(func::FuncOp program) {
  if (failed(inferTypesIfDeclared(program)))
    return failure();
  auto isDue = [](SchemaOp op) {
    const OpSchema &schema = op.getSchema();
    return (schema.has(OpFlag::Decomposed) && !schema.has(OpFlag::Quantizes)) ||
           isVolumeLayer(op);
  };
  if (!hasOp(program, isDue))
    return success();
  RewritePatternSet patterns(program.getContext());
  auto expander = [](auto op, Parts &parts) { return expand(op, parts); };
  addDecompositions<SetValueOp, LinearV2Op, BmmOp, AmaxOp, AminOp, MeanAllOp,
                    MaskedFillOp, PreluOp, PixelShuffleOp, PixelUnshuffleOp,
                    ChannelShuffleOp>(patterns, Width::AsGiven, expander);
  addDecompositions<FusedBiasResidualLayernormOp, DotOp, SwigluOp,
                    DeformableConvOp>(patterns, Width::Widened, expander);
  addArithmeticDecompositions(patterns);
  addLayerDecompositions(patterns);
  addQuantizationDecompositions(patterns);
  addEinsumDecomposition(patterns);
  addGradientDecompositions(patterns);
  addRnnDecomposition(patterns);
  if (failed(applyPatterns(program, std::move(patterns))))
    return failure();
  return decomposeVolumes(program);
}

namespace {
struct DecomposePass : pd::impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    if (failed(decompose(getOperation())))
      signalPassFailure();
  }
};
} // namespace
