// Linear layers that follow one another, or stand side by side, as one.

#include "Restructure.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// Succeeds if only `user` reads `layer`, whose bias is a constant.
static LogicalResult feedsLinearly(const FusedLayer &layer, Operation *user,
                                   PatternRewriter &rewriter) {

  if (!layer.result().hasOneUse() || layer.op->getBlock() != user->getBlock())
    return rewriter.notifyMatchFailure(
        user, "the other layer has other readers, or is outside its region");
  if (layer.bias && !isConstant(layer.bias))
    return rewriter.notifyMatchFailure(user, "a bias is not a constant");
  return success();
}

static Value addBiases(GraphBuilder &graph, Value a, Value b) {
  auto flat = [&](Value bias) {
    return reshapeTo(graph.builder, graph.loc, bias,
                     {typeOf(bias).numElements()});
  };
  return a && b ? graph.make<AddOp>({flat(a), flat(b)}) : a ? a : b;
}

/// Succeeds if [in, middle] times [middle, out] is cheaper as one matrix.
static LogicalResult composingPays(Operation *op, PatternRewriter &rewriter,
                                   int64_t in, int64_t middle, int64_t out) {
  double before = double(middle) * (double(in + out) + cost::kMove),
         after = double(in) * double(out);
  if (after >= before)
    return declineForCost(op, rewriter, before, after);
  if (after * double(middle) > cost::kMostFolding)
    return rewriter.notifyMatchFailure(op, "loading would take too long");
  remarkOnSaving(op, "composes two linear layers", before, after);
  return success();
}

/// Any convolution, and a pointwise one after it.
static LogicalResult composeConvs(SchemaOp op, PatternRewriter &rewriter) {
  std::optional<ConstantConv> second = ConstantConv::of(op->getResult(0));
  std::optional<ConstantConv> first =
      second ? ConstantConv::of(second->input) : std::nullopt;
  if (!first || !second || !second->isPointwise() ||
      failed(feedsLinearly(*first, op, rewriter)))
    return failure();
  if (first->shape.groups != 1 || first->residual)
    return rewriter.notifyMatchFailure(
        op, "the layer before it is grouped, or has a residual");
  if (second->bias && !isConstant(second->bias))
    return rewriter.notifyMatchFailure(op, "a bias is not a constant");
  Dims filter = typeOf(first->weights).shape;
  int64_t in = filter.dropFront(1).product(), middle = filter[0],
          out = second->shape.outChannels;
  if (failed(composingPays(op, rewriter, in, middle, out)))
    return failure();

  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  Value matrix = reshapeTo(rewriter, graph.loc, second->weights, {out, middle});
  auto map = [&](Value constant, const Dims &shape) {
    return graph.matmul(matrix, false,
                        reshapeTo(rewriter, graph.loc, constant, shape), false);
  };
  filter[0] = out;
  second->input = first->input;
  second->weights =
      reshapeTo(rewriter, graph.loc, map(first->weights, {middle, in}), filter);
  if (first->bias)
    second->bias = addBiases(graph, map(first->bias, {middle}), second->bias);
  for (StringRef name :
       {"strides", "paddings", "padding_algorithm", "dilations"})
    second->attrs.set(name, first->attrs.get(name));
  rewriter.replaceOp(op, second->create(rewriter, op.getLoc()));
  rewriter.eraseOp(first->op);
  return success();
}

static std::optional<FusedLayer> constantMatmul(Value result) {
  std::optional<FusedLayer> layer = FusedLayer::of(result);
  if (layer && isa<MatmulOp, FusedMatmulOp>(layer->op) &&
      typeOf(result).dtype == DType::F32 && isConstant(layer->weights) &&
      typeOf(layer->weights).rank() == 2 &&
      (!layer->bias || isConstant(layer->bias)))
    return layer;
  return std::nullopt;
}

static LogicalResult composeMatmuls(SchemaOp op, PatternRewriter &rewriter) {
  std::optional<FusedLayer> second = constantMatmul(op->getResult(0));
  std::optional<FusedLayer> first =
      second ? constantMatmul(second->input) : std::nullopt;
  if (!first || !second || failed(feedsLinearly(*first, op, rewriter)))
    return failure();
  if (first->residual)
    return rewriter.notifyMatchFailure(op,
                                       "the layer before it has a residual");
  if (second->isSet("transpose_x"))
    return rewriter.notifyMatchFailure(op, "it transposes its input");
  bool flipsFirst = first->isSet("transpose_y"),
       flipsSecond = second->isSet("transpose_y");
  if (failed(composingPays(op, rewriter,
                           typeOf(first->weights).shape[flipsFirst],
                           first->channels, second->channels)))
    return failure();

  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  if (first->bias)
    second->bias =
        addBiases(graph,
                  graph.matmul(reshapeTo(rewriter, graph.loc, first->bias,
                                         {first->channels}),
                               false, second->weights, flipsSecond),
                  second->bias);
  second->input = first->input;
  second->weights =
      graph.matmul(first->weights, flipsFirst, second->weights, flipsSecond);
  second->attrs.set("transpose_x", first->attrs.get("transpose_x"));
  second->set("transpose_y", false);
  rewriter.replaceOp(op, second->create(rewriter, op.getLoc()));
  rewriter.eraseOp(first->op);
  return success();
}

/// Whether `inner`'s taps are some of `outer`'s, for the same results.
static bool covers(const Window &outer, const Window &inner) {
  int64_t before = outer.padBefore - inner.padBefore,
          after = outer.padAfter - inner.padAfter;
  return outer.stride == inner.stride && outer.dilation == 1 &&
         inner.dilation == 1 && before >= 0 && after >= 0 &&
         before + inner.size + after == outer.size;
}

/// Two convolutions of one image, of which one is the other's residual.
static LogicalResult mergeBranches(SchemaOp op, PatternRewriter &rewriter) {
  std::optional<ConstantConv> last = ConstantConv::of(op->getResult(0));
  std::optional<ConstantConv> branch =
      last && last->residual ? ConstantConv::of(last->residual) : std::nullopt;
  auto isExplicit = [](const FusedLayer &layer) {
    return cast<StringAttr>(layer.attrs.get("padding_algorithm")) != "SAME";
  };
  if (!last || !branch || branch->input != last->input ||
      failed(feedsLinearly(*branch, op, rewriter)))
    return failure();
  if (branch->shape.groups != last->shape.groups ||
      branch->shape.outChannels != last->shape.outChannels)
    return rewriter.notifyMatchFailure(op, "their groups or channels differ");
  if (last->bias && !isConstant(last->bias))
    return rewriter.notifyMatchFailure(op, "a bias is not a constant");
  if (!isExplicit(*last) || !isExplicit(*branch))
    return rewriter.notifyMatchFailure(op, "a padding is SAME");
  ConstantConv &large = last->taps() >= branch->taps() ? *last : *branch,
               &small = &large == &*last ? *branch : *last;
  if (!covers(large.shape.h, small.shape.h) ||
      !covers(large.shape.w, small.shape.w))
    return rewriter.notifyMatchFailure(op, "neither window covers the other");
  auto depth = double(typeOf(last->weights).shape[1]);
  remarkOnSaving(op, "merges two parallel convolutions",
                 depth * double(large.taps() + small.taps()) + cost::kMove,
                 depth * double(large.taps()));

  Tensor addend =
      toTensor(small.weights.getDefiningOp<ConstantOp>().getValue());
  Tensor sum = Tensor::copyOf(
      toTensor(large.weights.getDefiningOp<ConstantOp>().getValue()));
  const Window &h = small.shape.h, &w = small.shape.w;
  int64_t top = large.shape.h.padBefore - h.padBefore,
          left = large.shape.w.padBefore - w.padBefore;
  for (int64_t i = 0; i < addend.numElements(); ++i)
    sum.as<float>()[i / small.taps() * large.taps() +
                    (top + i / w.size % h.size) * large.shape.w.size + left +
                    i % w.size] += addend.as<float>()[i];
  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  for (StringRef name : {"paddings", "padding_algorithm"})
    last->attrs.set(name, large.attrs.get(name));
  last->weights = createConstant(rewriter, graph.loc, sum);
  last->bias = addBiases(graph, last->bias, branch->bias);
  last->residual = branch->residual;
  rewriter.replaceOp(op, last->create(rewriter, op.getLoc()));
  rewriter.eraseOp(branch->op);
  return success();
}

/// Drops the taps at either end that meet only padding, and returns how many
/// went from the start.
static int64_t crop(Window &window) {
  if (window.in <= 0 || window.out <= 0)
    return 0;
  int64_t before = std::clamp<int64_t>(-window.origin(window.out - 1) /
                                           window.dilation,
                                       0, window.size - 1),
          after = std::clamp<int64_t>(
              std::min(window.origin(0) + window.extent() - window.in,
                       window.padAfter) /
                  window.dilation,
              0, window.size - 1 - before);
  window.size -= before + after;
  window.padBefore -= before * window.dilation;
  window.padAfter -= after * window.dilation;
  return before;
}

/// A filter that is larger than its image.
static LogicalResult cropFilter(SchemaOp op, PatternRewriter &rewriter) {
  std::optional<ConstantConv> conv = ConstantConv::of(op->getResult(0));
  if (!conv ||
      cast<StringAttr>(conv->attrs.get("padding_algorithm")) != "EXPLICIT")
    return failure();
  int64_t taps = conv->taps(), top = crop(conv->shape.h),
          left = crop(conv->shape.w);
  if (conv->taps() == taps)
    return failure();
  remarkOnSaving(op, "drops the taps that meet only padding", double(taps),
                 double(conv->taps()));
  const Window &h = conv->shape.h, &w = conv->shape.w;
  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  conv->weights = graph.slice(graph.slice(conv->weights, 2, top, top + h.size),
                              3, left, left + w.size);
  conv->attrs.set("paddings",
                  rewriter.getDenseI64ArrayAttr(
                      {h.padBefore, h.padAfter, w.padBefore, w.padAfter}));
  rewriter.replaceOp(op, conv->create(rewriter, op.getLoc()));
  return success();
}

static bool averagesImages(SchemaOp op) {
  Dims shape = typeOf(op->getResult(0)).shape;
  if (shape.size() != 4 || shape[1] != 1 || shape[2] != 1)
    return false;
  if (auto pool = dyn_cast<Pool2dOp>(*op))
    return pool.getAdaptive() && pool.getPoolingType() == "avg" &&
           pool.getDataFormat() == "NHWC";
  auto mean = dyn_cast<MeanOp>(*op);
  std::optional<Tensor> axes = mean ? contentsOf(mean.getAxis()) : std::nullopt;
  return axes && reducedAxes(readDims(*axes, "axis"), 4) == 0b0110;
}

/// The mean of a widened image is the widened mean. The wide image then has one
/// reader less, and may not have to be made at all.
static LogicalResult averageFirst(SchemaOp op, PatternRewriter &rewriter) {
  if (!isa<Pool2dOp, MeanOp>(op) || !averagesImages(op))
    return failure();
  std::optional<ConstantConv> conv = ConstantConv::of(op->getOperand(0));
  if (!conv || !conv->isPointwise() || conv->residual)
    return failure();
  double rows = cost::rowsOf(conv->input), in = double(conv->shape.inChannels),
         out = double(conv->shape.outChannels);
  double before = rows * out * cost::kAdd,
         after = (rows + out) * in * cost::kAdd;
  if (after >= before)
    return declineForCost(op, rewriter, before, after);
  remarkOnSaving(op, "averages an image before widening it", before, after);
  SmallVector<Value> operands(op->getOperands());
  operands.front() = conv->input;
  conv->input =
      recreate(rewriter, helperLoc(op.getLoc()), op, operands)->getResult(0);
  rewriter.replaceOp(op, conv->create(rewriter, op.getLoc()));
  return success();
}

void pd::addCompositionPatterns(RewritePatternSet &patterns) {
  addPattern(patterns, "compose-convs", composeConvs);
  addPattern(patterns, "compose-matmuls", composeMatmuls);
  addPattern(patterns, "merge-branches", mergeBranches);
}

void pd::addShrinkingPatterns(RewritePatternSet &patterns) {
  addPattern(patterns, "average-first", averageFirst);
  addPattern(patterns, "crop-filter", cropFilter);
}
