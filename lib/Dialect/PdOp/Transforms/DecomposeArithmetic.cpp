// Small formulas, and the indexing that other ops already do.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Results expand(LerpOp op, GraphBuilder &graph) {
  Value distance = graph.make<SubtractOp>({op.getY(), op.getX()});
  return {graph.make<AddOp>(
      {op.getX(), graph.make<MultiplyOp>({op.getWeight(), distance})})};
}

static Results expand(FrobeniusNormOp op, GraphBuilder &graph) {
  Value axes = op.getReduceAll() ? graph.ints({}) : op.getAxis();
  return {graph.make<SqrtOp>(
      {graph.make<SumOp>({graph.make<SquareOp>({op.getX()}), axes},
                         {{"keepdim", op.getKeepDim()}})})};
}

static Results expand(DistOp op, GraphBuilder &graph) {
  return {graph.make<PNormOp>({graph.make<SubtractOp>({op.getX(), op.getY()})},
                              {{"porder", op.getP()}, {"asvector", true}})};
}

static Results expand(MvOp op, GraphBuilder &graph) {
  return {graph.matmul(op.getX(), false, op.getVec(), false)};
}

static Results expand(AddmmOp op, GraphBuilder &graph) {
  Value product = graph.matmul(op.getX(), false, op.getY(), false);
  return {graph.make<AddOp>({graph.scale(product, op.getAlpha()),
                             graph.scale(op.getInput(), op.getBeta())})};
}

static Results expand(BilinearOp op, GraphBuilder &graph) {
  Value halves = graph.matmul(op.getX(), false, op.getWeight(), false);
  Value sums = graph.transpose(
      graph.sum(graph.multiply(halves, op.getY()), {2}), {1, 0});
  return {op.getBias() ? graph.add(sums, graph.alongAxis(op.getBias(), 1, 2))
                       : sums};
}

static Results expand(SpectralNormOp op, GraphBuilder &graph) {
  Value weight = op.getWeight();
  TensorView type = typeOf(weight);
  int64_t axis = normalizeAxis(op.getDim(), type.rank());
  Dims order = Ints(llvm::to_vector(llvm::seq(type.rank())));
  order.erase(axis);
  order.insert(0, axis);
  Value matrix =
      graph.flatten(graph.transpose(weight, order), 1, type.rank() - 1);
  auto iterate = [&](Value from, bool transposes) {
    Value to = graph.matmul(matrix, transposes, from, false);
    return graph.divide(
        to, graph.add(graph.make<PNormOp>({to}, {{"asvector", true}}),
                      graph.number(op.getEps(), type.dtype)));
  };
  Value u = graph.alongAxis(op.getU(), 0, 2),
        v = graph.alongAxis(op.getV(), 0, 2);
  for (int64_t i = 0; i < op.getPowerIters(); ++i) {
    v = iterate(u, true);
    u = iterate(v, false);
  }
  Value terms = graph.multiply(u, graph.matmul(matrix, false, v, false));
  return {graph.divide(weight, graph.sum(terms, {0, 1}))};
}

template <class Op>
static Value areClose(Op op, GraphBuilder &graph) {
  auto tolerance = [&](Value given) {
    return graph.reshape(graph.cast(given, DType::F64), graph.ints({}));
  };
  Value x = graph.cast(op.getX(), DType::F64),
        y = graph.cast(op.getY(), DType::F64);
  Value distance = graph.make<AbsOp>({graph.subtract(x, y)});
  Value limit = graph.add(
      tolerance(op.getAtol()),
      graph.multiply(tolerance(op.getRtol()), graph.make<AbsOp>({y})));
  Value close = graph.make<LogicalOrOp>(
      {graph.make<EqualOp>({x, y}),
       graph.make<LogicalAndOp>({graph.make<LessEqualOp>({distance, limit}),
                                 graph.make<IsfiniteOp>({distance})})});
  if (!op.getEqualNan())
    return close;
  return graph.make<LogicalOrOp>(
      {close, graph.make<LogicalAndOp>(
                  {graph.make<IsnanOp>({x}), graph.make<IsnanOp>({y})})});
}

static Results expand(IscloseOp op, GraphBuilder &graph) {
  return {areClose(op, graph)};
}

static Results expand(AllcloseOp op, GraphBuilder &graph) {
  return {graph.make<AllOp>({areClose(op, graph)})};
}

static Results expand(IsEmptyOp op, GraphBuilder &graph) {
  return {graph.make<LogicalNotOp>({graph.make<NumelOp>({op.getX()})})};
}

static Results expand(EqualAllOp op, GraphBuilder &graph) {
  Value x = op.getX(), y = op.getY();
  int64_t rank = typeOf(x).rank();
  if (rank != typeOf(y).rank())
    return {graph.number(0, DType::Bool)};
  auto agree = [&](Value a, Value b) {
    return graph.make<AllOp>({graph.make<EqualOp>({a, b})});
  };
  if (rank == 0)
    return {agree(x, y)};
  // Cut to one length, tensors of different shapes can be compared too.
  auto cut = [&](Value a, Value b) {
    Value count = graph.flatten(graph.make<NumelOp>({b}), 0, 0);
    return graph.make<SliceOp>(
        {graph.flatten(a, 0, rank), graph.ints({0}), count},
        {{"axes", std::vector<int64_t>{0}}});
  };
  return {graph.make<LogicalAndOp>(
      {agree(graph.sizes(x, 0, rank), graph.sizes(y, 0, rank)),
       agree(cut(x, y), cut(y, x))})};
}

static Results expand(ReverseOp op, GraphBuilder &graph) {
  std::optional<Tensor> listed = contentsOf(op.getAxis());
  if (!listed)
    fail("needs 'axis' to be a constant");
  Dims axes = readDims(*listed, "axis");
  return {graph.make<FlipOp>(
      {op.getX()}, {{"axis", std::vector(axes.begin(), axes.end())}})};
}

template <class Op>
static SmallVector<Value> columnsOf(Op op, GraphBuilder &graph) {
  int64_t start = op.getStartIndex(), end = start + op.getLength();
  if (op.getLength() < 0 || (start < 0 && end == 0))
    end = INT32_MAX;
  return llvm::map_to_vector(
      op.getX(), [&](Value x) { return graph.slice(x, 1, start, end); });
}

static Results expand(PartialConcatOp op, GraphBuilder &graph) {
  return {graph.concat(columnsOf(op, graph), 1)};
}

static Results expand(PartialSumOp op, GraphBuilder &graph) {
  return {graph.make<AddNOp>({ValueRange(columnsOf(op, graph))})};
}

static Results expand(IndexAddOp op, GraphBuilder &graph) {
  int64_t rank = typeOf(op.getX()).rank();
  Dims swap = Ints(llvm::to_vector(llvm::seq(rank)));
  std::swap(swap[0], swap[normalizeAxis(op.getAxis(), rank)]);
  Value sums = graph.make<ScatterNdAddOp>(
      {graph.transpose(op.getX(), swap), graph.flatten(op.getIndex(), 1, 0),
       graph.transpose(op.getAddValue(), swap)});
  return {graph.transpose(sums, swap)};
}

static Results expand(SequenceMaskOp op, GraphBuilder &graph) {
  Value x = op.getX(), count = graph.cast(op.getMaxLen(), DType::I64);
  TensorView lengths = typeOf(x);
  if (std::optional<Tensor> known = contentsOf(op.getMaxLen());
      !known || loadInt(*known) < 0) {
    Value longest = graph.make<MaxOp>({x, graph.ints({})});
    count = graph.make<WhereOp>(
        {graph.make<LessThanOp>({count, graph.number(0, DType::I64)}),
         graph.cast(longest, DType::I64), count});
  }
  DType dtype = kFloat.contains(lengths.dtype) ? DType::F32 : DType::I64;
  return {graph.make<LessThanOp>(
      {graph.positions(count, dtype),
       graph.flatten(graph.cast(x, dtype), lengths.rank(), 0)})};
}

void pd::addArithmeticDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, GraphBuilder &graph) {
    return expand(op, graph);
  };
  addDecompositions<MvOp, IsEmptyOp, EqualAllOp, ReverseOp, PartialConcatOp,
                    SequenceMaskOp, IscloseOp, AllcloseOp>(
      patterns, Width::AsGiven, expander);
  addDecompositions<LerpOp, FrobeniusNormOp, DistOp, AddmmOp, PartialSumOp,
                    IndexAddOp, BilinearOp, SpectralNormOp>(
      patterns, Width::Widened, expander);
}
