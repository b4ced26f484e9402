#include "Restructure.h"

#include "Fusing.h"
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

LogicalResult pd::declineForCost(Operation *op, PatternRewriter &rewriter,
                                 double before, double after) {
  return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
    reason << llvm::formatv("it would be about {0:f0}% more work",
                            100 * (after / before - 1))
                  .str();
  });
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
  if (!layer || !conv)
    return failure();
  if (layer->residual)
    return rewriter.notifyMatchFailure(op, "it has a residual");
  auto tiles = [&](const Window &window) {
    return window.size == window.stride && window.dilation == 1 &&
           isUnpadded(*layer, window);
  };
  ArrayRef<int64_t> extra =
      op->getAttrOfType<DenseI64ArrayAttr>("output_padding");
  if (!conv->channelsLast || conv->groups != 1)
    return rewriter.notifyMatchFailure(op, "it is grouped, or not in NHWC");
  if (!tiles(conv->h) || !tiles(conv->w) ||
      typeOf(layer->weights).shape.contains(kDynamic) ||
      typeOf(layer->outputSize).numElements() != 0 ||
      !llvm::all_of(extra, std::logical_not()))
    return rewriter.notifyMatchFailure(op,
                                       "its windows do not tile its result");

  // In general, products are stored and then added into the result.
  remarkOnSaving(op, "computes a transposed convolution as a matmul",
                 double(conv->inChannels) + cost::kMove,
                 double(conv->inChannels));
  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  Value bias = layer->bias;
  if (bias)
    bias = graph.concat(
        SmallVector<Value>(conv->w.size, reshapeTo(rewriter, graph.loc, bias,
                                                   {conv->outChannels})),
        0);
  Value rows =
      createOp(
          rewriter, graph.loc, FusedMatmulOp::getSchema(),
          {graph.flatten(layer->input, 2, 0),
           graph.flatten(graph.transpose(layer->weights, {2, 0, 3, 1}), 2, 2),
           bias, Value()},
          layer->attrs)
          ->getResult(0);
  // Unary steps move up too, so that they can become the product's epilogue.
  SmallVector<Operation *> replaced{op};
  while (replaced.back()->hasOneUse()) {
    Operation *user = *replaced.back()->user_begin();
    if (!isStep(user) || stepOperandsOf(user).size() != 1 ||
        user->getBlock() != op->getBlock() ||
        !llvm::all_of(user->getOperands().drop_front(), isConstant))
      break;
    rewriter.setInsertionPoint(user);
    SmallVector<Value> operands(user->getOperands());
    operands.front() = rows;
    rows = recreate(rewriter, helperLoc(user->getLoc()), cast<SchemaOp>(user),
                    operands)
               ->getResult(0);
    replaced.push_back(user);
  }
  // The -1 makes each 0 copy a size, even in an empty batch.
  Value pixels =
      graph.reshape(rows, graph.ints({0, 0, 0, 0, conv->w.size, -1}));
  pixels = graph.flatten(pixels, 3, 2);
  Operation *last = replaced.back();
  rewriter.replaceOp(
      last, GraphBuilder{rewriter, last->getLoc()}.flatten(pixels, 1, 2));
  for (Operation *old : llvm::drop_begin(llvm::reverse(replaced)))
    rewriter.eraseOp(old);
  return success();
}

namespace {
struct RestructurePass : pd::impl::RestructurePassBase<RestructurePass> {
  using Base::Base;
  LogicalResult checkNames(MutableArrayRef<RewritePatternSet> stages);
  void runOnOperation() override;
};
} // namespace

LogicalResult
RestructurePass::checkNames(MutableArrayRef<RewritePatternSet> stages) {
  SmallVector<StringRef> names;
  for (RewritePatternSet &patterns : stages)
    for (const auto &pattern : patterns.getNativePatterns())
      names.push_back(pattern->getDebugName());
  llvm::append_range(names, distributionSteps());
  for (const std::string &name : disabled)
    if (!llvm::is_contained(names, name))
      return emitError(getOperation().getLoc())
             << "pd-restructure has no rewrite named '" << name << "'; it has "
             << llvm::join(names, ", ");
  return success();
}

void RestructurePass::runOnOperation() {
  // Each stage changes what the next would gain.
  FailureOr<Target> target = parseTarget(getOperation(), device, "host");
  bool onGpu = target.value_or(Target()).place == Place::Gpu;
  MLIRContext *context = &getContext();
  std::array<RewritePatternSet, 3> stages{context, context, context};
  addCompositionPatterns(stages[0]);
  addShrinkingPatterns(stages[1]);
  addDistributionPattern(stages[2], *disabled, forIntegers);
  addTransformerPatterns(stages[2], onGpu);
  addPattern(stages[2], "transposed-conv-as-matmul", transposedConvAsMatmul);
  if (failed(target) || failed(checkNames(stages)))
    return signalPassFailure();
  auto apply = [&](RewritePatternSet &patterns) {
    llvm::erase_if(patterns.getNativePatterns(), [&](const auto &pattern) {
      // The others trade work as a CPU counts it.
      return llvm::is_contained(*disabled, pattern->getDebugName()) ||
             (onGpu && pattern->getDebugName() != "merge-projections");
    });
    addFoldingPattern(patterns, getOperation());
    return succeeded(applyPatterns(getOperation(), std::move(patterns)));
  };
  if (failed(withoutFusions(getOperation(), [&] {
        return success(llvm::all_of(stages, apply));
      })))
    signalPassFailure();
}
