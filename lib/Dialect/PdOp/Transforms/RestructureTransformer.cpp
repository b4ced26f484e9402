// What surrounds attention: its projections, and the layer norms.

#include "Restructure.h"
#include "pirc/Dialect/PdOp/NormOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

/// x * weights + bias, cut into heads, for one operand of attention.
struct Projection {
  static std::optional<Projection> of(OpOperand &operand);

  FusedLayer layer;
  ReshapeOp split;
};

} // namespace

std::optional<Projection> Projection::of(OpOperand &operand) {
  auto split = operand.get().getDefiningOp<ReshapeOp>();
  std::optional<FusedLayer> layer =
      split && split->hasOneUse()
          ? FusedLayer::feeding(split.getX(), operand.getOwner())
          : std::nullopt;
  if (!layer || !isa<MatmulOp, FusedMatmulOp>(layer->op) || layer->residual ||
      !isConstant(layer->weights) || typeOf(layer->weights).rank() != 2 ||
      (layer->bias && !isConstant(layer->bias)) ||
      layer->isSet("transpose_x") || layer->channels <= 0 ||
      typeOf(split).shape.dropFront(2).product() != layer->channels)
    return std::nullopt;
  return Projection{*layer, split};
}

/// Attention reads its heads where they are, so nothing has to be split again.
template <bool kOnGpu>
static LogicalResult mergeProjections(FusedAttentionOp op,
                                      PatternRewriter &rewriter) {
  if (!op.getFirstHeads().empty())
    return failure();
  if (op.getLayout() != "BSHD")
    return rewriter.notifyMatchFailure(op, "its heads are not read in place");
  // Keys and values always share their input; queries do in self-attention.
  SmallVector<Projection> merged;
  for (OpOperand &operand : llvm::reverse(op->getOpOperands().take_front(3))) {
    std::optional<Projection> next = Projection::of(operand);
    Projection *last = merged.empty() ? nullptr : &merged.front();
    if (!next || (last && (next->layer.input != last->layer.input ||
                           next->split.getShape() != last->split.getShape() ||
                           next->layer.channels != last->layer.channels)))
      break;
    merged.insert(merged.begin(), *next);
  }
  Dims shape = typeOf(op.getV()).shape;
  auto count = std::ssize(merged);
  if (count < 2)
    return rewriter.notifyMatchFailure(
        op, "its keys and values are not like projections of one input, with "
            "constant weights");
  if (typeOf(op.getQ()).shape[2] != shape[2])
    return rewriter.notifyMatchFailure(op, "its queries share heads of keys");
  FusedLayer layer = merged.front().layer;
  // Large weights gain too little to be worth copying when the model loads.
  constexpr double kLeastGain = 0.02;
  auto weights = double(typeOf(layer.weights).numElements());
  double work = double(count) * weights,
         saved = double(count - 1) *
                 (cost::kMove * weights / double(layer.channels) +
                  cost::kLaunch / cost::rowsOf(layer.input));
  if (!kOnGpu && saved < kLeastGain * work)
    return rewriter.notifyMatchFailure(op, "it would save less than 2%");
  remarkOnSaving(op, message("merges ", count, " projections"), work + saved,
                 work);

  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  SmallVector<Value> matrices, biases;
  for (const Projection &each : merged) {
    const FusedLayer &own = each.layer;
    matrices.push_back(own.isSet("transpose_y")
                           ? graph.transpose(own.weights, {1, 0})
                           : own.weights);
    DType dtype = computeType(typeOf(own.weights).dtype);
    biases.push_back(own.bias
                         ? graph.cast(reshapeTo(rewriter, graph.loc, own.bias,
                                                {own.channels}),
                                      dtype)
                         : graph.make<ExpandOp>({graph.number(0, dtype),
                                                 graph.ints({own.channels})}));
  }
  layer.weights = graph.concat(matrices, 1);
  layer.bias = graph.concat(biases, 0);
  layer.set("transpose_y", false);
  Value outer = graph.cast(
      graph.slice(merged.front().split.getShape(), 0, 0, 2), DType::I64);
  Value heads =
      graph.reshape(layer.create(rewriter, graph.loc),
                    {outer, graph.ints({count * shape[2], shape[3]})});
  SmallVector<Value> operands(op->getOperands());
  std::vector<int64_t> firstHeads(3);
  for (int64_t i = 0; i < count; ++i) {
    operands[3 - count + i] = heads;
    firstHeads[3 - count + i] = i * shape[2];
  }
  rewriter.replaceOp(
      op, recreate(rewriter, op.getLoc(), cast<SchemaOp>(*op), operands,
                   {{"heads", shape[2]}, {"first_heads", firstHeads}}));
  return success();
}

/// A sum that no product has taken as its residual.
static LogicalResult normalizeSum(LayerNormOp op, PatternRewriter &rewriter) {
  auto add = op.getX().getDefiningOp<AddOp>();
  Dims shape = typeOf(op.getX()).shape;
  auto hasRows = [&](Value addend) {
    Dims own = typeOf(addend).shape;
    return !own.empty() && own.back() == shape.back() && own.back() != kDynamic;
  };
  // The new op stands where the sum did.
  auto isReady = [&](Value parameter) {
    Operation *maker = parameter.getDefiningOp();
    return !maker || maker->getBlock() != op->getBlock() ||
           maker->isBeforeInBlock(add);
  };
  if (!add || add->getBlock() != op->getBlock())
    return failure();
  if (op.getBeginNormAxis() != shape.size() - 1)
    return rewriter.notifyMatchFailure(op, "it normalises several axes");
  if (!op->getResults().drop_front().use_empty())
    return rewriter.notifyMatchFailure(op, "its other results are read");
  if (!llvm::all_of(add->getOperands(), hasRows))
    return rewriter.notifyMatchFailure(
        op, "an addend's last size is unknown, or is broadcast");
  if (!llvm::all_of(op->getOperands().drop_front(), isReady))
    return rewriter.notifyMatchFailure(op, "a parameter is made after the sum");

  bool keepsSum = !add->hasOneUse();
  remarkOnSaving(op, "adds a residual inside its layer norm", 2 * cost::kMove,
                 (keepsSum ? 1.5 : 1) * cost::kMove);
  rewriter.setInsertionPoint(add);
  SchemaOp fused = createOp(
      rewriter, op.getLoc(), FusedAddLayerNormOp::getSchema(),
      {add.getX(), add.getY(), op.getScale(), op.getBias()}, op->getAttrs(),
      {add.getType(), keepsSum ? Type(add.getType()) : rewriter.getNoneType()});
  rewriter.replaceAllUsesWith(op.getOut(), fused->getResult(0));
  rewriter.eraseOp(op);
  rewriter.replaceAllUsesWith(add, fused->getResult(1));
  rewriter.eraseOp(add);
  return success();
}

void pd::addTransformerPatterns(RewritePatternSet &patterns, bool onGpu) {
  addPattern(patterns, "merge-projections",
             onGpu ? mergeProjections<true> : mergeProjections<false>);
  addPattern(patterns, "add-layer-norm", normalizeSum);
}
