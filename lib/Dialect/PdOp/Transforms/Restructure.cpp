#include "Restructure.h"

#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Meta/ConvOps.h"

#include "llvm/Support/FormatVariadic.h"

namespace pirc::pd {
#define GEN_PASS_DEF_RESTRUCTUREPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

double cost::rowsOf(Value value) {
  Dims shape = typeOf(value).shape.dropBack(1);
  if (shape.size() > 1)
    shape = shape.dropFront(1);
  return shape.contains(kDynamic)
             ? kUnknownRows
             : std::max(static_cast<double>(shape.product()), 1.0);
}

void pd::remarkOnSaving(Operation *op, StringRef what, double before,
                        double after) {
  emitRemark(op->getLoc()) << llvm::formatv("{0}, for about {1:f0}% less work",
                                            what, 100 * (1 - after / before));
}

/// For an op that is one of `Ops`.
template <class... Ops>
static std::optional<ConvGeometry> geometryAs(Operation *op) {
  StaticCall call(cast<SchemaOp>(op));
  std::optional<ConvGeometry> conv;
  ((&call.schema == &Ops::kSchema &&
    (conv = ConvGeometry::of(Ops(call.get())))),
   ...);
  return conv;
}

std::optional<ConstantConv> ConstantConv::of(Value result) {
  std::optional<FusedLayer> layer = FusedLayer::of(result);
  if (!layer || !isConstant(layer->weights) ||
      typeOf(result).dtype != DType::F32)
    return std::nullopt;
  std::optional<ConvGeometry> conv =
      geometryAs<ops::Conv2d, ops::DepthwiseConv2d, ops::FusedConv2d>(
          layer->op);
  if (!conv || !conv->channelsLast)
    return std::nullopt;
  return ConstantConv{*layer, *conv};
}

/// SAME is left out, as its padding follows from sizes that may be unknown.
static bool isUnpadded(const FusedLayer &layer, const Window &window) {
  return cast<StringAttr>(layer.attrs.get("padding_algorithm")) != "SAME" &&
         window.padBefore == 0 && window.padAfter == 0;
}

bool ConstantConv::isPointwise() const {
  return shape.groups == 1 && taps() == 1 && shape.h.stride == 1 &&
         shape.w.stride == 1 && isUnpadded(*this, shape.h) &&
         isUnpadded(*this, shape.w);
}

/// Where the windows of a transposed convolution tile its result, row i of each
/// tile is the pixel times a matrix. With those matrices as a batch, between
/// the image's rows and its columns, every product lands where it belongs.
static LogicalResult transposedConvAsMatmul(SchemaOp op,
                                            PatternRewriter &rewriter) {
  if (!isa<Conv2dTransposeOp, FusedConv2dTransposeOp>(op))
    return failure();
  std::optional<FusedLayer> layer = FusedLayer::of(op->getResult(0));
  std::optional<ConvGeometry> conv =
      geometryAs<ops::Conv2dTranspose, ops::FusedConv2dTranspose>(op);
  if (!layer || !conv || layer->residual)
    return failure();
  auto tiles = [&](const Window &window) {
    return window.size == window.stride && window.dilation == 1 &&
           isUnpadded(*layer, window);
  };
  ArrayRef<int64_t> extra =
      op->getAttrOfType<DenseI64ArrayAttr>("output_padding");
  if (!conv->channelsLast || conv->groups != 1 || !tiles(conv->h) ||
      !tiles(conv->w) || typeOf(layer->weights).shape.contains(kDynamic) ||
      typeOf(layer->outputSize).numElements() != 0 ||
      !llvm::all_of(extra, std::logical_not()))
    return failure();

  // In general, products are stored and then added into the result.
  remarkOnSaving(op, "computes a transposed convolution as a matmul",
                 double(conv->inChannels) + cost::kMove,
                 double(conv->inChannels));
  Parts parts{rewriter, helperLoc(op.getLoc())};
  Value bias = layer->bias;
  if (bias)
    bias = parts.concat(
        SmallVector<Value>(conv->w.size, reshapeTo(rewriter, parts.loc, bias,
                                                   {conv->outChannels})),
        0);
  Value rows =
      createOp(
          rewriter, parts.loc, FusedMatmulOp::getSchema(),
          {parts.flatten(layer->input, 2, 0),
           parts.flatten(parts.transpose(layer->weights, {2, 0, 3, 1}), 2, 2),
           bias, Value()},
          layer->attrs)
          ->getResult(0);
  // The -1 makes each 0 copy a size, even in an empty batch.
  Value pixels =
      parts.reshape(rows, parts.ints({0, 0, 0, 0, conv->w.size, -1}));
  pixels = parts.flatten(pixels, 3, 2);
  rewriter.replaceOp(op, Parts{rewriter, op.getLoc()}.flatten(pixels, 1, 2));
  return success();
}

namespace {
struct RestructurePass : pd::impl::RestructurePassBase<RestructurePass> {
  void runOnOperation() override {
    // Each stage changes what the next would gain.
    auto addOthers = [](RewritePatternSet &patterns) {
      addDistributionPattern(patterns);
      addTransformerPatterns(patterns);
      addSchemaPattern(patterns, transposedConvAsMatmul);
    };
    for (auto *addStage :
         {addCompositionPatterns, addAveragingPattern, +addOthers}) {
      RewritePatternSet patterns(&getContext());
      addStage(patterns);
      addFoldingPattern(patterns, getOperation());
      if (failed(applyPatterns(getOperation(), std::move(patterns))))
        return signalPassFailure();
    }
  }
};
} // namespace
