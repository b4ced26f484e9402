// The ops that are flagged `Internal`, in terms of those that Paddle has.

#include "Fusing.h"
#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/GradientOps.h"
#include "pirc/Dialect/PdOp/IntegerOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SampleOps.h"
#include "pirc/Dialect/PdOp/Upgrade.h"
#include "pirc/Support/Elements.h"

#include <numeric>

namespace pirc::pd {
#define GEN_PASS_DEF_EXPANDFUSEDPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// An op of the kind `Plain`, with those attributes of `fused` that it has.
template <class Plain>
static Value unfused(GraphBuilder &graph, Operation *fused,
                     ArrayRef<OperandGroup> operands,
                     ArrayRef<NamedAttribute> changes = {}) {
  SmallVector<NamedAttribute> attrs(fused->getAttrs());
  llvm::append_range(attrs, changes);
  return createOp(graph.builder, graph.loc, Plain::getSchema(), operands, attrs)
      ->getResult(0);
}

/// `trailing` axes of the sums follow their channels.
template <class Op>
static Results addAddends(Op op, GraphBuilder &graph, Value sums,
                          int64_t trailing = 0) {
  if (Value bias = op.getBias()) {
    Dims shape = Dims::filled(typeOf(sums).rank() ? trailing + 1 : 0, 1);
    if (!shape.empty())
      shape[0] = typeOf(bias).numElements();
    bias = reshapeTo(graph.builder, graph.loc,
                     graph.cast(bias, typeOf(sums).dtype), shape);
    sums = graph.make<AddOp>({sums, bias});
  }
  if (op.getResidual())
    sums = graph.make<AddOp>({sums, op.getResidual()});
  return {sums};
}

static Results expand(FusedMatmulOp op, GraphBuilder &graph) {
  return addAddends(op, graph,
                    unfused<MatmulOp>(graph, op, {op.getX(), op.getY()}));
}

static Results expand(FusedConv2dOp op, GraphBuilder &graph) {
  Value x = op.getInput(), filter = op.getFilter();
  // On a GPU, Paddle has a faster kernel under this name.
  bool isDepthwise = op.getGroups() > 1 && typeOf(filter).shape[1] == 1;
  Value sums = isDepthwise ? unfused<DepthwiseConv2dOp>(graph, op, {x, filter})
                           : unfused<Conv2dOp>(graph, op, {x, filter});
  return addAddends(op, graph, sums, op.getDataFormat() == "NCHW" ? 2 : 0);
}

static Results expand(FusedConv2dTransposeOp op, GraphBuilder &graph) {
  Value sums = unfused<Conv2dTransposeOp>(
      graph, op, {op.getX(), op.getFilter(), op.getOutputSize()});
  return addAddends(op, graph, sums, op.getDataFormat() == "NCHW" ? 2 : 0);
}

/// Applies a convolution of the kind `Conv` with a filter that gives each tap
/// of each channel a channel of its own. `window` is [channels, h, w].
template <class Conv>
static Value gatherTaps(GraphBuilder &graph, Operation *fused,
                        OperandGroups operands, size_t filterAt,
                        const Dims &window,
                        SmallVector<NamedAttribute> attrs = {}) {
  require(!window.contains(kDynamic),
          "cannot be expanded, as its filter has unknown sizes");
  int64_t taps = window[1] * window[2];
  Value positions = graph.positions(graph.ints({taps}), DType::I64);
  Value identity = graph.make<EqualOp>(
      {graph.reshape(positions, graph.ints({taps, 1, 1, 1})),
       graph.reshape(positions, graph.ints({window[1], window[2]}))});
  operands[filterAt] =
      graph.make<TileOp>({graph.cast(identity, typeOf(operands[0][0]).dtype),
                          graph.ints({window[0], 1, 1, 1})});
  attrs.emplace_back("groups", graph.builder.getI64IntegerAttr(window[0]));
  return unfused<Conv>(graph, fused, operands, attrs);
}

/// The [batch, height, width] to which the inputs are upsampled or stretched.
static Value commonSize(FusedConv2dSumOp op, GraphBuilder &graph) {
  Dims unit{1, 1, 1};
  for (auto [index, scale] : llvm::enumerate(op.getScales()))
    unit[1 + index % 2] = std::lcm(unit[1 + index % 2], scale);
  Value size = graph.ints(unit);
  for (auto [i, x, filter] : llvm::enumerate(op.getInputs(), op.getFilters())) {
    Value scales =
        graph.ints({1, op.getScales()[2 * i], op.getScales()[2 * i + 1]});
    size = graph.make<MaximumOp>(
        {size, graph.make<MultiplyOp>({graph.sizes(x, 0, 3), scales})});
    if (typeOf(filter).rank() == 5)
      size = graph.make<MaximumOp>(
          {size,
           graph.concat({graph.sizes(filter, 0, 1), graph.ints({1, 1})}, 0)});
  }
  return size;
}

/// One of the convolutions that the op sums, on an input of the common size.
static Value convolve(FusedConv2dSumOp op, GraphBuilder &graph, Value x,
                      Value filter) {
  NamedAttribute nhwc("data_format", graph.builder.getStringAttr("NHWC"));
  Dims shape = typeOf(filter).shape;
  if (shape.size() == 4)
    return unfused<Conv2dOp>(graph, op,
                             {x, graph.transpose(filter, {2, 3, 0, 1})}, nhwc);
  // With a filter for each image, it is a batch of matrix products.
  Value taps = gatherTaps<DepthwiseConv2dOp>(
      graph, op, {x, {}}, 1, {shape[4], shape[1], shape[2]}, {nhwc});
  Value rows = graph.flatten(graph.transpose(filter, {0, 3, 4, 1, 2}), 2, 3);
  return graph.matmul(taps, false, graph.flatten(rows, 1, 0), true);
}

static Results expand(FusedConv2dSumOp op, GraphBuilder &graph) {
  Value sums, size = op.getBroadcasts() ? commonSize(op, graph) : Value();
  for (auto [i, input, filter] :
       llvm::enumerate(op.getInputs(), op.getFilters())) {
    Dims scales{1, op.getScales()[2 * i], op.getScales()[2 * i + 1]};
    Value x = input;
    if (size) {
      Value own = graph.make<FloorDivideOp>({size, graph.ints(scales)});
      x = graph.make<ExpandOp>(
          {x, graph.concat({own, graph.sizes(x, 3, 4)}, 0)});
    }
    for (int64_t axis : {1, 2})
      if (scales[axis] > 1)
        x = graph.make<RepeatInterleaveOp>(
            {x}, {{"repeats", scales[axis]}, {"axis", axis}});
    Value term = convolve(op, graph, x, filter);
    sums = sums ? graph.make<AddOp>({sums, term}) : term;
  }
  return addAddends(op, graph, sums);
}

static Results expand(DeformableUnfoldOp op, GraphBuilder &graph) {
  Dims window = typeOf(op.getFilter()).shape.dropFront(1);
  window[0] = Dims{window[0], op.getGroups()}.product();
  Value taps = gatherTaps<DeformableConvOp>(graph, op, groupsOf(op), 2, window);
  return {graph.unflatten(taps, 1, {op.getGroups()}, {})};
}

static Results expand(FusedAttentionOp op, GraphBuilder &graph) {
  auto inOrder = [&](Value x) {
    return op.getLayout() == "BHSD" ? x : graph.transpose(x, {0, 2, 1, 3});
  };
  std::array qkv{inOrder(op.getQ()), inOrder(op.getK()), inOrder(op.getV())};
  for (auto [x, first] : llvm::zip(qkv, op.getFirstHeads()))
    x = graph.slice(x, 1, first, first + op.getHeads());
  Value scores =
      graph.scale(graph.matmul(qkv[0], false, qkv[1], true), op.getScale());
  DType dtype = typeOf(scores).dtype, wide = computeType(dtype);
  if (op.getMask())
    scores = graph.make<AddOp>(
        {graph.cast(scores, wide), graph.cast(op.getMask(), wide)});
  return {
      inOrder(graph.matmul(graph.cast(graph.make<SoftmaxOp>({scores}), dtype),
                           false, qkv[2], false))};
}

static Results expand(FusedAddLayerNormOp op, GraphBuilder &graph) {
  Value sum = graph.make<AddOp>({op.getX(), op.getY()});
  NamedAttribute axis("begin_norm_axis",
                      graph.builder.getI64IntegerAttr(typeOf(sum).rank() - 1));
  return {
      unfused<LayerNormOp>(graph, op, {sum, op.getScale(), op.getBias()}, axis),
      sum};
}

static Results expand(ElementwisePreluOp op, GraphBuilder &graph) {
  Value x = op.getX(),
        negative = graph.make<MinimumOp>({x, graph.number(0, typeOf(x).dtype)});
  return {graph.make<AddOp>({graph.make<ReluOp>({x}),
                             graph.make<MultiplyOp>({negative, op.getY()})})};
}

/// Twice the fraction is exact, and at least 1 from a half on.
static Results expand(RoundAwayOp op, GraphBuilder &graph) {
  Value x = op.getX(), whole = graph.make<TruncOp>({x});
  Value carry =
      graph.make<TruncOp>({graph.scale(graph.make<SubtractOp>({x, whole}), 2)});
  // An infinity has no fraction.
  return {graph.make<WhereOp>(
      {graph.make<EqualOp>({x, whole}), x, graph.make<AddOp>({whole, carry})})};
}

static Results expand(RoundToU8Op op, GraphBuilder &graph) {
  Value x = op.getX(), lowest = graph.number(double(op.getMin()), DType::F32);
  x = graph.make<WhereOp>({graph.make<GreaterThanOp>({x, lowest}), x, lowest});
  x = graph.make<MinimumOp>({graph.make<RoundOp>({x}),
                             graph.number(double(op.getMax()), DType::F32)});
  return {graph.subtract(x, graph.number(INT8_MIN, DType::F32))};
}

/// In floats. `sum(input, weights)` is the layer, whose channels `trailing`
/// axes follow.
template <class Op>
static Results expandQuantized(Op op, GraphBuilder &graph, int64_t trailing,
                               function_ref<Value(Value, Value)> sum) {
  auto byChannel = [&](Value list) {
    return graph.alongAxis(graph.cast(list, DType::F32), 0, trailing + 1);
  };
  Value x = graph.cast(op->getOperand(0), DType::F32),
        residual = op.getResidual();
  if (op.getZeroPoint())
    x = graph.subtract(x, byChannel(op.getZeroPoint()));
  x = graph.multiply(sum(x, graph.cast(op->getOperand(1), DType::F32)),
                     byChannel(op.getScale()));
  if (op.getBias())
    x = graph.add(x, byChannel(op.getBias()));
  if (op.getResidualScale())
    residual = graph.multiply(graph.cast(residual, DType::F32),
                              byChannel(op.getResidualScale()));
  return {residual ? graph.add(x, residual) : x};
}

static Results expand(QuantizedConv2dOp op, GraphBuilder &graph) {
  return expandQuantized(op, graph, op.getDataFormat() == "NCHW" ? 2 : 0,
                         [&](Value x, Value filter) {
                           return unfused<Conv2dOp>(graph, op, {x, filter});
                         });
}

static Results expand(QuantizedMatmulOp op, GraphBuilder &graph) {
  return expandQuantized(op, graph, 0, [&](Value x, Value y) {
    Value sums = graph.matmul(x, false, y, false);
    return op.getRowScale()
               ? graph.multiply(sums, graph.cast(op.getRowScale(), DType::F32))
               : sums;
  });
}

static Results expand(GuardedSqueezeOp op, GraphBuilder &graph) {
  return {createOp(graph.builder, graph.loc, SqueezeOp::getSchema(),
                   groupsOf(op), {}, op->getResultTypes())
              ->getResult(0)};
}

/// Only a gradient undoes a broadcast whose sizes are unknown.
static Results expand(SumLikeOp op, GraphBuilder &graph) {
  Value x = op.getX(), target = graph.cast(op.getTarget(), typeOf(x).dtype);
  SmallVector<mlir::Type> wanted{target.getType(), graph.builder.getNoneType()};
  return {createOp(graph.builder, graph.loc, AddGradOp::getSchema(),
                   {target, x, x}, {}, wanted)
              ->getResult(0)};
}

/// Paddle's op reads only the shape of its filter.
static Results expand(Conv2dFilterGradOp op, GraphBuilder &graph) {
  int64_t axis = op.getDataFormat() == "NHWC" ? 3 : 1;
  Value depth =
      graph.make<FloorDivideOp>({graph.sizes(op.getInput(), axis, axis + 1),
                                 graph.ints({op.getGroups()})});
  Value shape =
      graph.concat({graph.sizes(op.getOutGrad(), axis, axis + 1), depth,
                    graph.cast(op.getKernelSize(), DType::I64)},
                   0);
  Value filter = graph.make<FullWithTensorOp>(
      {graph.ints({0}), shape}, {{"dtype", typeOf(op.getOut()).dtype}});
  SmallVector<mlir::Type> wanted{graph.builder.getNoneType(), op.getType()};
  return {createOp(graph.builder, graph.loc, Conv2dGradOp::getSchema(),
                   {op.getInput(), filter, op.getOutGrad()}, op->getAttrs(),
                   wanted)
              ->getResult(1)};
}

LogicalResult pd::expandFused(func::FuncOp program, Keep keep) {
  if (failed(upgrade(program)))
    return failure();
  dissolveFusions(program);
  if (!hasOp(program,
             [](SchemaOp op) { return op.getSchema().has(OpFlag::Internal); }))
    return success();
  RewritePatternSet patterns(program.getContext());
  addDecompositions<FusedMatmulOp, FusedConv2dOp, FusedConv2dTransposeOp,
                    FusedConv2dSumOp, DeformableUnfoldOp, FusedAttentionOp,
                    FusedAddLayerNormOp, ElementwisePreluOp, RoundAwayOp,
                    GuardedSqueezeOp, SumLikeOp, RoundToU8Op, QuantizedConv2dOp,
                    QuantizedMatmulOp, Conv2dFilterGradOp>(
      patterns, Width::AsGiven,
      [](auto op, GraphBuilder &graph) { return expand(op, graph); });
  if (keep == Keep::Differentiable)
    keepDifferentiable(patterns, OpFlag::Internal);
  return applyPatterns(program, std::move(patterns));
}

namespace {
struct ExpandFusedPass : pd::impl::ExpandFusedPassBase<ExpandFusedPass> {
  void runOnOperation() override {
    if (failed(expandFused(getOperation())))
      signalPassFailure();
  }
};
} // namespace
