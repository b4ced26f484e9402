// Layers of older vision models.

#include "Parts.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/BoxOps.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Results expand(MaxoutOp op, Parts &parts) {
  int64_t axis = normalizeAxis(op.getAxis(), 4);
  return {
      parts.make<MaxOp>({parts.unflatten(op.getX(), axis, {}, {op.getGroups()}),
                         parts.ints({axis + 1})})};
}

static Results expand(ShuffleChannelOp op, Parts &parts) {
  return {
      parts.make<ChannelShuffleOp>({op.getX()}, {{"groups", op.getGroup()}})};
}

static Results expand(UnpoolOp op, Parts &parts) {
  Value x = op.getX(), lead = parts.sizes(x, 0, 2),
        size = parts.cast(op.getOutputSize(), DType::I64);
  Value shape = parts.concat({lead, parts.reshape(size, parts.ints({2}))}, 0);
  Value zeros = parts.make<FullWithTensorOp>(
      {parts.number(0, DType::F64), shape}, {{"dtype", typeOf(x).dtype}});
  Value filled = parts.make<PutAlongAxisOp>(
      {parts.flatten(zeros, 2, 2), parts.flatten(op.getIndices(), 2, 2),
       parts.flatten(x, 2, 2)},
      {{"axis", int64_t{2}}});
  return {parts.reshape(filled, shape)};
}

/// The window of channels slides down the rows of a pool's image.
static Results expand(LrnOp op, Parts &parts) {
  Value x = op.getX();
  int64_t axis = op.getDataFormat() == "NHWC" ? 3 : 1, n = op.getN();
  Value rows = parts.flatten(parts.make<SquareOp>({x}), axis + 1, 3 - axis);
  Value means = parts.make<Pool2dOp>(
      {parts.flatten(parts.flatten(rows, 0, axis), 2, 0), parts.ints({n, 1})},
      {{"paddings", std::vector<int64_t>{n / 2, 0}},
       {"exclusive", false},
       {"data_format", std::string("NHWC")},
       {"pooling_type", std::string("avg")}});
  Value base = parts.make<ScaleOp>(
      {parts.reshapeLike(means, x),
       createScalar(parts.builder, parts.loc, op.getAlpha() * double(n))},
      {{"bias", op.getK()}});
  Value factor = parts.make<PowOp>({base}, {{"y", -op.getBeta()}});
  return {parts.make<MultiplyOp>({x, factor}), base};
}

static Results expand(AffineChannelOp op, Parts &parts) {
  TensorView x = typeOf(op.getX());
  auto perChannel = [&](Value values) {
    return parts.alongAxis(parts.cast(values, x.dtype),
                           op.getDataLayout() == "NCHW" ? 1 : x.rank() - 1,
                           x.rank());
  };
  Value scaled = parts.make<MultiplyOp>({op.getX(), perChannel(op.getScale())});
  return {parts.make<AddOp>({scaled, perChannel(op.getBias())})};
}

static Results expand(NormOp op, Parts &parts) {
  Value x = op.getX(), epsilon = parts.number(op.getEpsilon(), typeOf(x).dtype);
  Value sums =
      parts.make<SumOp>({parts.make<SquareOp>({x}), parts.ints({op.getAxis()})},
                        {{"keepdim", true}});
  Value length = parts.make<SqrtOp>({parts.make<AddOp>({sums, epsilon})});
  return {parts.make<DivideOp>({x, length}), length};
}

static Results expand(BoxClipOp op, Parts &parts) {
  Value info = op.getImInfo(), height = parts.slice(info, 1, 0, 1),
        width = parts.slice(info, 1, 1, 2);
  TensorView boxes = typeOf(op.getInput());
  Value sizes = parts.make<RoundAwayOp>(
      {parts.make<DivideOp>({parts.concat({width, height, width, height}, 1),
                             parts.slice(info, 1, 2, 3)})});
  Value limits = parts.make<SubtractOp>({sizes, parts.number(1, boxes.dtype)});
  if (boxes.rank() == 3)
    limits = parts.flatten(limits, 1, 0);
  return {parts.make<ReluOp>({parts.make<MinimumOp>({op.getInput(), limits})})};
}

static Results expand(AnchorGeneratorOp op, Parts &parts) {
  DType dtype = computeType(typeOf(op.getInput()).dtype);
  auto boxes = [&](std::vector<double> values) {
    TensorView list{DType::F64, {std::ssize(values) / 4, 4}, values.data()};
    return createConstant(parts.builder, parts.loc, convertTensor(list, dtype));
  };
  double across = op.getStride()[0], down = op.getStride()[1];
  double x = op.getOffset() * (across - 1), y = op.getOffset() * (down - 1);
  std::vector<double> first;
  for (double ratio : op.getAspectRatios()) {
    double width = std::round(std::sqrt(across * down / ratio)),
           height = std::round(float(width) * float(ratio));
    for (double size : op.getAnchorSizes()) {
      double dx = (size / across * width - 1) / 2,
             dy = (size / down * height - 1) / 2;
      llvm::append_values(first, x - dx, y - dy, x + dx, y + dy);
    }
  }
  auto shifts = [&](int64_t axis, const std::vector<double> &step) {
    Value pixels =
        parts.positions(parts.sizes(op.getInput(), axis + 2, axis + 3), dtype);
    return parts.make<MultiplyOp>(
        {parts.alongAxis(pixels, axis, 4), boxes(step)});
  };
  Value row =
      parts.make<AddOp>({boxes(first), shifts(1, {across, 0, across, 0})});
  Value anchors = parts.make<AddOp>({row, shifts(0, {0, down, 0, down})});
  return {anchors,
          parts.make<ExpandAsOp>({boxes(op.getVariances().vec()), anchors})};
}

void pd::addLayerDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, Parts &parts) { return expand(op, parts); };
  addDecompositions<MaxoutOp, ShuffleChannelOp, UnpoolOp, AnchorGeneratorOp>(
      patterns, Width::AsGiven, expander);
  addDecompositions<LrnOp, AffineChannelOp, NormOp, BoxClipOp>(
      patterns, Width::Widened, expander);
}
