// The ops that are flagged `Internal`, in terms of those that Paddle has.

#include "Parts.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/ChainOps.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/GradientOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SampleOps.h"
#include "pirc/Meta/Chain.h"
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
static Value unfused(Parts &parts, Operation *fused,
                     ArrayRef<OperandGroup> operands,
                     ArrayRef<NamedAttribute> changes = {}) {
  SmallVector<NamedAttribute> attrs(fused->getAttrs());
  llvm::append_range(attrs, changes);
  return createOp(parts.builder, parts.loc, Plain::getSchema(), operands, attrs)
      ->getResult(0);
}

/// A step of a chain or of an epilogue. `a` and `b` are its op's attributes.
static Value applyStep(Parts &parts, StringRef name, Value x, Value y, double a,
                       double b) {
  auto scalar = [&](double value) {
    return createScalar(parts.builder, parts.loc, value);
  };
  if (name == "identity")
    return x;
  if (name == "scale")
    return parts.make<ScaleOp>({x, scalar(a)}, {{"bias", b}});
  if (name == "clip")
    return parts.make<ClipOp>({x, scalar(a), scalar(b)});
  if (name == "gelu_tanh")
    return parts.make<GeluOp>({x}, {{"approximate", true}});
  const OpSchema &schema = *lookupSchema(x.getContext(), name);
  SmallVector<NamedAttribute> attrs;
  for (auto [spec, value] : llvm::zip(schema.attrs, std::array{a, b}))
    if (spec.kind == AttrKind::Float)
      attrs.emplace_back(StringRef(spec.name),
                         parts.builder.getF64FloatAttr(value));
  OperandGroups operands{x, y};
  operands.resize(schema.operands.size());
  return createOp(parts.builder, parts.loc, schema, operands, attrs)
      ->getResult(0);
}

/// `trailing` axes of the sums follow their channels.
template <class Op>
static Results applyEpilogue(Op op, Parts &parts, Value sums,
                             int64_t trailing = 0) {
  if (Value bias = op.getBias()) {
    Dims shape = Dims::filled(typeOf(sums).rank() ? trailing + 1 : 0, 1);
    if (!shape.empty())
      shape[0] = typeOf(bias).numElements();
    bias = reshapeTo(parts.builder, parts.loc,
                     parts.cast(bias, typeOf(sums).dtype), shape);
    sums = parts.make<AddOp>({sums, bias});
  }
  if (op.getResidual())
    sums = parts.make<AddOp>({sums, op.getResidual()});
  StringRef activation = op.getActivation();
  if (activation == "gelu" && op.getAlpha() != 0)
    activation = "gelu_tanh";
  sums = applyStep(parts, activation, sums, {}, op.getAlpha(), op.getBeta());
  if (op.getPostScale() != 1 || op.getPostShift() != 0)
    sums = applyStep(parts, "scale", sums, {}, op.getPostScale(),
                     op.getPostShift());
  return {sums};
}

static Results expand(FusedMatmulOp op, Parts &parts) {
  return applyEpilogue(op, parts,
                       unfused<MatmulOp>(parts, op, {op.getX(), op.getY()}));
}

static Results expand(FusedConv2dOp op, Parts &parts) {
  Value x = op.getInput(), filter = op.getFilter();
  // On a GPU, Paddle has a faster kernel under this name.
  bool isDepthwise = op.getGroups() > 1 && typeOf(filter).shape[1] == 1;
  Value sums = isDepthwise ? unfused<DepthwiseConv2dOp>(parts, op, {x, filter})
                           : unfused<Conv2dOp>(parts, op, {x, filter});
  return applyEpilogue(op, parts, sums, op.getDataFormat() == "NCHW" ? 2 : 0);
}

static Results expand(FusedConv2dTransposeOp op, Parts &parts) {
  Value sums = unfused<Conv2dTransposeOp>(
      parts, op, {op.getX(), op.getFilter(), op.getOutputSize()});
  return applyEpilogue(op, parts, sums, op.getDataFormat() == "NCHW" ? 2 : 0);
}

/// Applies a convolution of the kind `Conv` with a filter that gives each tap
/// of each channel a channel of its own. `window` is [channels, h, w].
template <class Conv>
static Value gatherTaps(Parts &parts, Operation *fused, OperandGroups operands,
                        size_t filterAt, const Dims &window,
                        SmallVector<NamedAttribute> attrs = {}) {
  require(!window.contains(kDynamic),
          "cannot be expanded, as its filter has unknown sizes");
  int64_t taps = window[1] * window[2];
  Value positions = parts.positions(parts.ints({taps}), DType::I64);
  Value identity = parts.make<EqualOp>(
      {parts.reshape(positions, parts.ints({taps, 1, 1, 1})),
       parts.reshape(positions, parts.ints({window[1], window[2]}))});
  operands[filterAt] =
      parts.make<TileOp>({parts.cast(identity, typeOf(operands[0][0]).dtype),
                          parts.ints({window[0], 1, 1, 1})});
  attrs.emplace_back("groups", parts.builder.getI64IntegerAttr(window[0]));
  return unfused<Conv>(parts, fused, operands, attrs);
}

/// The [batch, height, width] to which the inputs are enlarged or stretched.
static Value commonSize(FusedConv2dSumOp op, Parts &parts) {
  Dims unit{1, 1, 1};
  for (auto [index, scale] : llvm::enumerate(op.getScales()))
    unit[1 + index % 2] = std::lcm(unit[1 + index % 2], scale);
  Value size = parts.ints(unit);
  for (auto [i, x, filter] : llvm::enumerate(op.getInputs(), op.getFilters())) {
    Value scales =
        parts.ints({1, op.getScales()[2 * i], op.getScales()[2 * i + 1]});
    size = parts.make<MaximumOp>(
        {size, parts.make<MultiplyOp>({parts.sizes(x, 0, 3), scales})});
    if (typeOf(filter).rank() == 5)
      size = parts.make<MaximumOp>(
          {size,
           parts.concat({parts.sizes(filter, 0, 1), parts.ints({1, 1})}, 0)});
  }
  return size;
}

/// One of the convolutions that the op sums, on an input of the common size.
static Value convolve(FusedConv2dSumOp op, Parts &parts, Value x,
                      Value filter) {
  NamedAttribute nhwc("data_format", parts.builder.getStringAttr("NHWC"));
  Dims shape = typeOf(filter).shape;
  if (shape.size() == 4)
    return unfused<Conv2dOp>(parts, op,
                             {x, parts.transpose(filter, {2, 3, 0, 1})}, nhwc);
  // With a filter for each image, it is a batch of matrix products.
  Value taps = gatherTaps<DepthwiseConv2dOp>(
      parts, op, {x, {}}, 1, {shape[4], shape[1], shape[2]}, {nhwc});
  Value rows = parts.flatten(parts.transpose(filter, {0, 3, 4, 1, 2}), 2, 3);
  return parts.matmul(taps, false, parts.flatten(rows, 1, 0), true);
}

static Results expand(FusedConv2dSumOp op, Parts &parts) {
  Value sums, size = op.getBroadcasts() ? commonSize(op, parts) : Value();
  for (auto [i, input, filter] :
       llvm::enumerate(op.getInputs(), op.getFilters())) {
    Dims scales{1, op.getScales()[2 * i], op.getScales()[2 * i + 1]};
    Value x = input;
    if (size) {
      Value own = parts.make<FloorDivideOp>({size, parts.ints(scales)});
      x = parts.make<ExpandOp>(
          {x, parts.concat({own, parts.sizes(x, 3, 4)}, 0)});
    }
    for (int64_t axis : {1, 2})
      if (scales[axis] > 1)
        x = parts.make<RepeatInterleaveOp>(
            {x}, {{"repeats", scales[axis]}, {"axis", axis}});
    Value term = convolve(op, parts, x, filter);
    sums = sums ? parts.make<AddOp>({sums, term}) : term;
  }
  return applyEpilogue(op, parts, sums);
}

static Results expand(DeformableUnfoldOp op, Parts &parts) {
  Dims window = typeOf(op.getFilter()).shape.dropFront(1);
  window[0] = Dims{window[0], op.getGroups()}.product();
  Value taps = gatherTaps<DeformableConvOp>(parts, op, groupsOf(op), 2, window);
  return {parts.unflatten(taps, 1, {op.getGroups()}, {})};
}

static Results expand(FusedAttentionOp op, Parts &parts) {
  auto inOrder = [&](Value x) {
    return op.getLayout() == "BHSD" ? x : parts.transpose(x, {0, 2, 1, 3});
  };
  std::array qkv{inOrder(op.getQ()), inOrder(op.getK()), inOrder(op.getV())};
  for (auto [x, first] : llvm::zip(qkv, op.getFirstHeads()))
    x = parts.slice(x, 1, first, first + op.getHeads());
  Value scores =
      parts.scale(parts.matmul(qkv[0], false, qkv[1], true), op.getScale());
  if (op.getMask())
    scores = parts.make<AddOp>({scores, op.getMask()});
  return {inOrder(
      parts.matmul(parts.make<SoftmaxOp>({scores}), false, qkv[2], false))};
}

static Results expand(FusedAddLayerNormOp op, Parts &parts) {
  Value sum = parts.make<AddOp>({op.getX(), op.getY()});
  NamedAttribute axis("begin_norm_axis",
                      parts.builder.getI64IntegerAttr(typeOf(sum).rank() - 1));
  return {
      unfused<LayerNormOp>(parts, op, {sum, op.getScale(), op.getBias()}, axis),
      sum};
}

static Results expand(FusedElementwiseOp op, Parts &parts) {
  DType dtype = computeType(toDType(op.getDtype()));
  SmallVector<Value> values;
  for (Value input : op.getInputs())
    values.push_back(parts.cast(input, dtype));
  SmallVector<StringRef> texts;
  op.getSteps().split(texts, ',');
  std::vector<ChainStep> steps = parseChain(op.getSteps(), values.size());
  for (auto [i, step, text] : llvm::enumerate(steps, texts))
    values.push_back(applyStep(
        parts, llvm::getToken(text).first, values[step.x], values[step.y],
        op.getConstants()[2 * i], op.getConstants()[2 * i + 1]));
  // An input that the result does not depend on still lends it its shape.
  llvm::BitVector isRead(values.size());
  isRead.set(values.size() - 1);
  for (size_t i = steps.size(); i-- > 0;)
    if (isRead[op.getInputs().size() + i])
      isRead.set(steps[i].x)
          .set(steps[i].kind <= ChainStep::Minimum ? steps[i].y : steps[i].x);
  Value result = values.back();
  for (auto [i, input] : llvm::enumerate(op.getInputs()))
    if (!isRead[i])
      result = parts.make<AddOp>(
          {result, parts.make<FullLikeOp>({input, parts.ints({0})},
                                          {{"dtype", dtype}})});
  return {result};
}

/// Twice the fraction is exact, and at least 1 from a half on.
static Results expand(RoundAwayOp op, Parts &parts) {
  Value x = op.getX(), whole = parts.make<TruncOp>({x});
  Value carry =
      parts.make<TruncOp>({parts.scale(parts.make<SubtractOp>({x, whole}), 2)});
  // An infinity has no fraction.
  return {parts.make<WhereOp>(
      {parts.make<EqualOp>({x, whole}), x, parts.make<AddOp>({whole, carry})})};
}

static Results expand(GuardedSqueezeOp op, Parts &parts) {
  return {createOp(parts.builder, parts.loc, SqueezeOp::getSchema(),
                   groupsOf(op), {}, op->getResultTypes())
              ->getResult(0)};
}

/// Only a gradient undoes a broadcast whose sizes are unknown.
static Results expand(SumLikeOp op, Parts &parts) {
  Value x = op.getX(), target = parts.cast(op.getTarget(), typeOf(x).dtype);
  SmallVector<mlir::Type> wanted{target.getType(), parts.builder.getNoneType()};
  return {createOp(parts.builder, parts.loc, AddGradOp::getSchema(),
                   {target, x, x}, {}, wanted)
              ->getResult(0)};
}

LogicalResult pd::expandFused(func::FuncOp program) {
  if (!hasOp(program,
             [](SchemaOp op) { return op.getSchema().has(OpFlag::Internal); }))
    return success();
  RewritePatternSet patterns(program.getContext());
  addDecompositions<FusedMatmulOp, FusedConv2dOp, FusedConv2dTransposeOp,
                    FusedConv2dSumOp, DeformableUnfoldOp, FusedAttentionOp,
                    FusedAddLayerNormOp, FusedElementwiseOp, RoundAwayOp,
                    GuardedSqueezeOp, SumLikeOp>(
      patterns, Width::AsGiven,
      [](auto op, Parts &parts) { return expand(op, parts); });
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
