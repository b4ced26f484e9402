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

static constexpr const char *kNotLinear =
    "the layer already ends in an activation or a scale";

/// Why `user` cannot move into `layer`, whatever it computes; or null.
static const char *whyNotFeeding(const FusedLayer &layer, Operation *user) {
  if (!layer.result().hasOneUse())
    return "the layer's result has other readers";
  if (layer.op->getBlock() != user->getBlock())
    return "the layer is outside its region";
  return nullptr;
}

static const char *whyNotIntoWeights(const FusedLayer &layer,
                                     const ChannelAffine &map) {
  if (!layer.isLinear())
    return kNotLinear;
  if (layer.channels <= 0)
    return "the layer's channels are not known";
  if (!map.isUniform() && map.axis != layer.channelAxis)
    return "the constant varies along another axis than the channels";
  if (layer.bias && !isConstant(layer.bias))
    return "the layer's bias is not a constant";
  if (layer.residual)
    return "the layer has a residual";
  if (map.isShift())
    return nullptr;
  if (!isConstant(layer.weights))
    return "the layer's weights are not a constant";
  if (kHalf.contains(typeOf(layer.weights).dtype))
    return "16-bit weights would be rounded a second time";
  return nullptr;
}

static LogicalResult foldAffine(SchemaOp op, PatternRewriter &rewriter) {
  if (llvm::none_of(op->getOperands(), FusedLayer::of))
    return failure();
  FailureOr<ChannelAffine> map = ChannelAffine::match(op, rewriter);
  std::optional<FusedLayer> layer =
      succeeded(map) ? FusedLayer::of(map->input) : std::nullopt;
  if (!layer)
    return failure();
  if (const char *reason = whyNotFeeding(*layer, op))
    return rewriter.notifyMatchFailure(op, reason);

  if (const char *reason = whyNotIntoWeights(*layer, *map); !reason) {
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
    return rewriter.notifyMatchFailure(op, reason);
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
    auto decline = [&](const char *reason) {
      // `foldAffine` speaks for constants.
      if (!isConstant(addend))
        (void)rewriter.notifyMatchFailure(op, reason);
    };
    std::optional<FusedLayer> layer = FusedLayer::of(values[first]);
    if (!layer)
      continue;
    if (const char *reason = !layer->isLinear() ? kNotLinear
                             : layer->residual  ? "the layer has a residual"
                                                : whyNotFeeding(*layer, op)) {
      decline(reason);
      continue;
    }
    Dims sums = typeOf(layer->result()).shape, shape = typeOf(addend).shape;
    if (broadcastAxis(shape, sums) == layer->channelAxis && !layer->bias) {
      if (isConstant(addend))
        return failure();
      layer->bias = reshapeTo(rewriter, helperLoc(op.getLoc()), addend,
                              {layer->channels});
    } else if (shape == sums) {
      layer->residual = addend;
    } else {
      decline("the addend is neither a first bias, nor of the result's shape");
      continue;
    }
    return layer->absorb(op, rewriter);
  }
  return failure();
}

static LogicalResult fuseActivation(SchemaOp op, PatternRewriter &rewriter) {
  // `foldAffine` and `fuseAddend` speak for the others.
  bool isCandidate = op.getSchema().has(OpFlag::Elementwise) &&
                     !isa<ScaleOp, AddOp, SubtractOp, MultiplyOp, DivideOp>(op);
  std::optional<FusedLayer> layer =
      isCandidate ? FusedLayer::of(op->getOperand(0)) : std::nullopt;
  if (!layer)
    return failure();
  std::optional<Activation> activation = Activation::of(StaticCall(op).get());
  if (!activation || op->getNumOperands() != 1)
    return rewriter.notifyMatchFailure(op, "no epilogue computes it");
  if (const char *reason =
          layer->isLinear() ? whyNotFeeding(*layer, op) : kNotLinear)
    return rewriter.notifyMatchFailure(op, reason);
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
    addPattern(patterns, "fold-affine", foldAffine);
    addPattern(patterns, "fuse-activation", fuseActivation);
    addPattern(patterns, "fuse-addend", fuseAddend);
    addPattern(patterns, "factor-residual", factorGatedResidual);
    if (failed(applyPatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
