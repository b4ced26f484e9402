// Each pattern moves one op into the convolution or matmul that feeds it.

#include "FusedLayer.h"
#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Support/Elements.h"

namespace pirc::pd {
#define GEN_PASS_DEF_FUSEPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static bool canFoldIntoWeights(const FusedLayer &layer,
                               const ChannelAffine &map) {
  // Scaling 16-bit weights would round them a second time.
  bool canScale = isConstant(layer.weights) && !layer.residual &&
                  !kHalf.contains(typeOf(layer.weights).dtype);
  return layer.isLinear() && layer.channels > 0 &&
         (map.isUniform() || map.axis == layer.channelAxis) &&
         (!layer.bias || isConstant(layer.bias)) &&
         (map.isShift() ? !layer.residual : canScale);
}

static LogicalResult foldAffine(SchemaOp op, PatternRewriter &rewriter) {
  if (llvm::none_of(op->getOperands(), [&](Value value) {
        return FusedLayer::feeding(value, op);
      }))
    return failure();
  std::optional<ChannelAffine> map = ChannelAffine::match(op);
  std::optional<FusedLayer> layer =
      map ? FusedLayer::feeding(map->input, op) : std::nullopt;
  if (!map || !layer)
    return failure();

  if (canFoldIntoWeights(*layer, *map)) {
    std::vector<double> bias =
        layer->bias ? valuesOf(layer->bias) : std::vector(layer->channels, 0.0);
    for (int64_t c = 0; c < layer->channels; ++c)
      bias[c] = bias[c] * map->scaleAt(c) + map->shiftAt(c);
    layer->bias = createConstant(
        rewriter, op.getLoc(),
        convertTensor({DType::F64, {layer->channels}, bias.data()},
                      computeType(typeOf(map->input).dtype)));
    if (!map->isShift())
      layer->scaleWeights(rewriter, *map);
  } else if (map->isUniform()) {
    double scale = map->scaleAt(0);
    layer->set("post_scale", layer->number("post_scale", 1) * scale);
    layer->set("post_shift",
               layer->number("post_shift", 0) * scale + map->shiftAt(0));
  } else {
    return failure();
  }
  return layer->absorb(op, rewriter);
}

/// A bias that is not a constant, or a residual.
static LogicalResult fuseAddend(AddOp op, PatternRewriter &rewriter) {
  // The later layer is tried first: the other addend exists by the time it
  // runs.
  std::array<Value, 2> values{op.getX(), op.getY()};
  if (Operation *x = values[0].getDefiningOp(), *y = values[1].getDefiningOp();
      x && y && x->getBlock() == y->getBlock() && x->isBeforeInBlock(y))
    std::swap(values[0], values[1]);
  for (int first : {0, 1}) {
    Value addend = values[1 - first];
    std::optional<FusedLayer> layer = FusedLayer::feeding(values[first], op);
    if (!layer || !layer->isLinear() || layer->residual)
      continue;
    Dims sums = typeOf(layer->result()).shape, shape = typeOf(addend).shape;
    if (broadcastAxis(shape, sums) == layer->channelAxis && !layer->bias) {
      if (isConstant(addend))
        return failure();
      layer->bias = reshapeTo(rewriter, helperLoc(op.getLoc()), addend,
                              {layer->channels});
    } else if (shape == sums) {
      layer->residual = addend;
    } else {
      continue;
    }
    return layer->absorb(op, rewriter);
  }
  return failure();
}

static LogicalResult fuseActivation(SchemaOp op, PatternRewriter &rewriter) {
  std::optional<FusedLayer> layer =
      op->getNumOperands() == 1 ? FusedLayer::feeding(op->getOperand(0), op)
                                : std::nullopt;
  if (!layer || !layer->isLinear())
    return failure();
  std::optional<Activation> activation = Activation::of(StaticCall(op).get());
  if (!activation)
    return failure();
  layer->set("activation", std::string(op.getSchema().name));
  layer->set("alpha", activation->alpha);
  layer->set("beta", activation->beta);
  return layer->absorb(op, rewriter);
}

/// x + x * gate, where the gate is smaller than x, is x * (gate + 1): one pass
/// over x instead of two.
static LogicalResult factorGatedResidual(AddOp op, PatternRewriter &rewriter) {
  for (auto [x, other] :
       {std::pair(op.getX(), op.getY()), {op.getY(), op.getX()}}) {
    auto product = other.getDefiningOp<MultiplyOp>();
    if (!product || !other.hasOneUse() ||
        !llvm::is_contained(product->getOperands(), x))
      continue;
    Value gate = product.getX() == x ? product.getY() : product.getX();
    DType dtype = typeOf(x).dtype;
    if (llvm::count(typeOf(gate).shape, 1) <= llvm::count(typeOf(x).shape, 1) ||
        (dtype != DType::F32 && dtype != DType::F64))
      continue;
    Location loc = helperLoc(op.getLoc());
    gate = ScaleOp::create(
        rewriter, loc, {gate, createScalar(rewriter, loc, 1)}, {{"bias", 1.0}});
    rewriter.replaceOp(op,
                       MultiplyOp::create(rewriter, op.getLoc(), {x, gate}));
    rewriter.eraseOp(product);
    return success();
  }
  return failure();
}

namespace {
struct FusePass : pd::impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    addSchemaPattern(patterns, foldAffine);
    addSchemaPattern(patterns, fuseActivation);
    patterns.add(fuseAddend).add(factorGatedResidual);
    if (failed(applyPatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
