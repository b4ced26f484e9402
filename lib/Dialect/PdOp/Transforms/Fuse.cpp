// Folds what is linear into the convolution or matmul that feeds it.

#include "FusedLayer.h"
#include "Fusing.h"
#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

namespace pirc::pd {
#define GEN_PASS_DEF_FUSEPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// Why `user` cannot move into the layer that gives `result`; or null.
static const char *whyNotFeeding(Value result, Operation *user) {
  if (!result.hasOneUse())
    return "the layer's result has other readers";
  if (result.getParentBlock() != user->getBlock())
    return "the layer is outside its region";
  return nullptr;
}

static const char *whyNotIntoWeights(const FusedLayer &layer,
                                     const ChannelAffine &map) {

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
  if (isHuge(typeOf(layer.weights)))
    return "the layer's weights are too large to copy";
  return nullptr;
}

/// The layer that gives `value`, perhaps through unary steps that will be its
/// epilogue.
static std::optional<FusedLayer> layerBehind(Value value) {
  for (int i = 0; i < Step::kMaxEpilogueSteps; ++i) {
    auto op = value.getDefiningOp<SchemaOp>();
    if (!op || !op.getSchema().fuses || stepOperandsOf(op).size() != 1 ||
        !op->getOperand(0).hasOneUse())
      break;
    value = op->getOperand(0);
  }
  return FusedLayer::of(value);
}

/// Makes one `scale` of `op` and of any that it reads. Its numbers are never
/// rounded to 16 bits, and some kernels apply it in registers.
static LogicalResult replaceWithScale(Operation *op, const ChannelAffine &map,
                                      PatternRewriter &rewriter) {
  Value x = map.input;
  Location loc = op->getLoc();
  double scale = map.scaleAt(0), shift = map.shiftAt(0);
  FailureOr<ChannelAffine> inner = failure();
  if (auto before = x.getDefiningOp<ScaleOp>();
      before && isConstant(before.getScale()))
    inner = ChannelAffine::match(before, rewriter);
  if (succeeded(inner)) {
    loc = rewriter.getFusedLoc({x.getLoc(), loc});
    x = inner->input;
    shift += inner->shiftAt(0) * scale;
    scale *= inner->scaleAt(0);
  } else if (isa<ScaleOp>(op)) {
    return failure();
  }
  Value scaled = ScaleOp::create(
      rewriter, loc, {x, createScalar(rewriter, helperLoc(loc), scale)},
      {{"bias", shift}});
  rewriter.replaceAllUsesWith(op->getResult(0), scaled);
  rewriter.eraseOp(op);
  return success();
}

static LogicalResult foldAffine(SchemaOp op, PatternRewriter &rewriter) {
  if (llvm::none_of(op->getOperands(), layerBehind))
    return failure();
  FailureOr<ChannelAffine> map = ChannelAffine::match(op, rewriter);
  std::optional<FusedLayer> layer =
      succeeded(map) ? layerBehind(map->input) : std::nullopt;
  if (!layer)
    return failure();
  if (const char *reason = whyNotFeeding(map->input, op))
    return rewriter.notifyMatchFailure(op, reason);
  if (const char *reason = layer->result() == map->input
                               ? whyNotIntoWeights(*layer, *map)
                               : "an activation or a scale comes between")
    return map->isUniform() ? replaceWithScale(op, *map, rewriter)
                            : rewriter.notifyMatchFailure(op, reason);

  std::vector<double> bias =
      layer->bias ? valuesOf(layer->bias) : std::vector(layer->channels, 0.0);
  for (int64_t c = 0; c < layer->channels; ++c)
    bias[c] = bias[c] * map->scaleAt(c) + map->shiftAt(c);
  layer->bias =
      createConstant(rewriter, op.getLoc(),
                     convertTensor({DType::F64, {layer->channels}, bias.data()},
                                   computeType(typeOf(map->input).dtype)));
  if (!map->isShift())
    layer->scaleWeights(rewriter, *map);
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
    if (const char *reason = layer->residual
                                 ? "the layer has a residual"
                                 : whyNotFeeding(layer->result(), op)) {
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

/// x + x * scale, where the scale is smaller than x, is x * (scale + 1): one
/// pass over x instead of two.
static LogicalResult factorScaledResidual(AddOp op, PatternRewriter &rewriter) {
  for (auto [x, other] :
       {std::pair(op.getX(), op.getY()), {op.getY(), op.getX()}}) {
    auto product = other.getDefiningOp<MultiplyOp>();
    if (!product || !other.hasOneUse() ||
        !llvm::is_contained(product->getOperands(), x))
      continue;
    Value scale = product.getX() == x ? product.getY() : product.getX();
    DType dtype = typeOf(x).dtype;
    if (llvm::count(typeOf(scale).shape, 1) <=
            llvm::count(typeOf(x).shape, 1) ||
        (dtype != DType::F32 && dtype != DType::F64))
      continue;
    Location loc = helperLoc(op.getLoc());
    scale =
        ScaleOp::create(rewriter, loc, {scale, createScalar(rewriter, loc, 1)},
                        {{"bias", 1.0}});
    rewriter.replaceOp(op,
                       MultiplyOp::create(rewriter, op.getLoc(), {x, scale}));
    rewriter.eraseOp(product);
    return success();
  }
  return failure();
}

namespace {
struct FusePass : pd::impl::FusePassBase<FusePass> {
  using Base::Base;
  void runOnOperation() override {
    func::FuncOp program = getOperation();
    RewritePatternSet patterns(&getContext());
    addPattern(patterns, "fold-affine", foldAffine);
    addPattern(patterns, "fuse-addend", fuseAddend);
    addPattern(patterns, "factor-residual", factorScaledResidual);
    if (failed(inferTypesIfDeclared(program)))
      return signalPassFailure();
    Dissolved had = dissolveFusions(program);
    if (failed(applyPatterns(program, std::move(patterns))))
      return signalPassFailure();
    Target target{&builtinKernels(), Place::Gpu};
    if (epilogues)
      fuseEpilogues(program, target);
    if (epilogues && had.chains)
      fuseChains(program, target);
  }
};
} // namespace
