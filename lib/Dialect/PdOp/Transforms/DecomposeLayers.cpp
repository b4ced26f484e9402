// Layers of older vision models.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/BoxOps.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Results expand(MaxoutOp op, GraphBuilder &graph) {
  int64_t axis = normalizeAxis(op.getAxis(), 4);
  return {
      graph.make<MaxOp>({graph.unflatten(op.getX(), axis, {}, {op.getGroups()}),
                         graph.ints({axis + 1})})};
}

static Results expand(ShuffleChannelOp op, GraphBuilder &graph) {
  return {
      graph.make<ChannelShuffleOp>({op.getX()}, {{"groups", op.getGroup()}})};
}

template <class Op>
static Results unpool(Op op, GraphBuilder &graph, Value size) {
  Value x = op.getX(), shape = graph.concat({graph.sizes(x, 0, 2), size}, 0);
  auto inLines = [&](Value all) {
    return graph.flatten(all, 2, typeOf(x).rank() - 2);
  };
  Value filled =
      graph.make<PutAlongAxisOp>({inLines(graph.zeros(shape, typeOf(x).dtype)),
                                  inLines(op.getIndices()), inLines(x)},
                                 {{"axis", int64_t{2}}});
  return {graph.reshape(filled, shape)};
}

static Results expand(UnpoolOp op, GraphBuilder &graph) {
  Value size = graph.cast(op.getOutputSize(), DType::I64);
  return unpool(op, graph, graph.reshape(size, graph.ints({2})));
}

static Results expand(Unpool3dOp op, GraphBuilder &graph) {
  return unpool(op, graph, graph.ints(Ints(op.getOutputSize())));
}

/// Unfolding an image of its pixels' numbers, from 1, tells where each element
/// belongs. Padding comes to 0, which is then cut off.
static Results expand(FoldOp op, GraphBuilder &graph) {
  Dims size = Ints(op.getOutputSizes());
  int64_t end = size.product() + 1;
  Value numbers =
      graph.slice(graph.positions(graph.ints({end}), DType::I64), 0, 1, end);
  Value pixels =
      createOp(graph.builder, graph.loc, UnfoldOp::getSchema(),
               {graph.reshape(numbers, graph.ints({1, 1, size[0], size[1]}))},
               op->getAttrs())
          ->getResult(0);
  Value columns = graph.flatten(
      graph.unflatten(op.getX(), 1, {}, {typeOf(pixels).shape[1]}), 2, 2);
  Value lead = graph.sizes(columns, 0, 2),
        zeros = graph.zeros(graph.concat({lead, graph.ints({end})}, 0),
                            typeOf(columns).dtype);
  Value sums = graph.make<IndexAddOp>(
      {zeros, graph.flatten(pixels, 0, 3), columns}, {{"axis", int64_t{2}}});
  return {
      graph.reshape(graph.slice(sums, 2, 1, end), {lead, graph.ints(size)})};
}

/// Once the padding is in the image, every mean is of as many elements.
static Results expand(LpPool2dOp op, GraphBuilder &graph) {
  int64_t rows = op.getDataFormat() == "NHWC" ? 1 : 2;
  PoolGeometry pool = PoolGeometry::of(ops::LpPool2d(StaticCall(op).get()));
  std::vector<int64_t> paddings(8);
  for (int64_t at = 2 * rows; const Window &window : {pool.h, pool.w}) {
    paddings[at++] = window.padBefore;
    paddings[at++] =
        window.padAfter + (op.getCeilMode() ? window.stride - 1 : 0);
  }
  Value powers = graph.make<PadOp>(
            {graph.make<PowOp>({op.getX()}, {{"y", op.getNormType()}}),
             graph.ints({0})},
            {{"paddings", paddings}}),
        window = graph.ints(Ints(op.getKernelSize()));
  Value means = graph.make<Pool2dOp>({powers, window},
                                     {{"strides", op.getStrides().vec()},
                                      {"data_format", op.getDataFormat().str()},
                                      {"pooling_type", std::string("avg")}});
  // A window may overhang a small image.
  Value count = graph.make<ProdOp>(
      {graph.make<MinimumOp>({window, graph.sizes(powers, rows, rows + 2)}),
       graph.ints({})});
  return {graph.make<PowOp>(
      {graph.multiply(means, graph.cast(count, typeOf(means).dtype))},
      {{"y", 1 / op.getNormType()}})};
}

/// The window of channels slides down the rows of a pool's image.
static Results expand(LrnOp op, GraphBuilder &graph) {
  Value x = op.getX();
  int64_t axis = op.getDataFormat() == "NHWC" ? 3 : 1, n = op.getN();
  Value rows = graph.flatten(graph.make<SquareOp>({x}), axis + 1, 3 - axis);
  Value means = graph.make<Pool2dOp>(
      {graph.flatten(graph.flatten(rows, 0, axis), 2, 0), graph.ints({n, 1})},
      {{"paddings", std::vector<int64_t>{n / 2, 0}},
       {"exclusive", false},
       {"data_format", std::string("NHWC")},
       {"pooling_type", std::string("avg")}});
  Value base = graph.make<ScaleOp>(
      {graph.reshapeLike(means, x),
       createScalar(graph.builder, graph.loc, op.getAlpha() * double(n))},
      {{"bias", op.getK()}});
  Value factor = graph.make<PowOp>({base}, {{"y", -op.getBeta()}});
  return {graph.make<MultiplyOp>({x, factor}), base};
}

static Results expand(AffineChannelOp op, GraphBuilder &graph) {
  TensorView x = typeOf(op.getX());
  auto perChannel = [&](Value values) {
    return graph.alongAxis(graph.cast(values, x.dtype),
                           op.getDataLayout() == "NCHW" ? 1 : x.rank() - 1,
                           x.rank());
  };
  Value scaled = graph.make<MultiplyOp>({op.getX(), perChannel(op.getScale())});
  return {graph.make<AddOp>({scaled, perChannel(op.getBias())})};
}

static Results expand(NormOp op, GraphBuilder &graph) {
  Value x = op.getX(), epsilon = graph.number(op.getEpsilon(), typeOf(x).dtype);
  Value sums =
      graph.make<SumOp>({graph.make<SquareOp>({x}), graph.ints({op.getAxis()})},
                        {{"keepdim", true}});
  Value length = graph.make<SqrtOp>({graph.make<AddOp>({sums, epsilon})});
  return {graph.make<DivideOp>({x, length}), length};
}

static Results expand(BoxClipOp op, GraphBuilder &graph) {
  Value info = op.getImInfo(), height = graph.slice(info, 1, 0, 1),
        width = graph.slice(info, 1, 1, 2);
  TensorView boxes = typeOf(op.getInput());
  Value sizes = graph.make<RoundAwayOp>(
      {graph.make<DivideOp>({graph.concat({width, height, width, height}, 1),
                             graph.slice(info, 1, 2, 3)})});
  Value limits = graph.make<SubtractOp>({sizes, graph.number(1, boxes.dtype)});
  if (boxes.rank() == 3)
    limits = graph.flatten(limits, 1, 0);
  return {graph.make<ReluOp>({graph.make<MinimumOp>({op.getInput(), limits})})};
}

static Results expand(AnchorGeneratorOp op, GraphBuilder &graph) {
  DType dtype = computeType(typeOf(op.getInput()).dtype);
  auto boxes = [&](std::vector<double> values) {
    TensorView list{DType::F64, {std::ssize(values) / 4, 4}, values.data()};
    return createConstant(graph.builder, graph.loc, convertTensor(list, dtype));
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
        graph.positions(graph.sizes(op.getInput(), axis + 2, axis + 3), dtype);
    return graph.make<MultiplyOp>(
        {graph.alongAxis(pixels, axis, 4), boxes(step)});
  };
  Value row =
      graph.make<AddOp>({boxes(first), shifts(1, {across, 0, across, 0})});
  Value anchors = graph.make<AddOp>({row, shifts(0, {0, down, 0, down})});
  return {anchors,
          graph.make<ExpandAsOp>({boxes(op.getVariances().vec()), anchors})};
}

void pd::addLayerDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, GraphBuilder &graph) {
    return expand(op, graph);
  };
  addDecompositions<MaxoutOp, ShuffleChannelOp, UnpoolOp, Unpool3dOp,
                    AnchorGeneratorOp>(patterns, Width::AsGiven, expander);
  addDecompositions<LrnOp, AffineChannelOp, NormOp, BoxClipOp, FoldOp,
                    LpPool2dOp>(patterns, Width::Widened, expander);
}
