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

static Results expand(HeavisideOp op, GraphBuilder &graph) {
  Value x = op.getX(), zero = graph.number(0, typeOf(x).dtype);
  return {graph.make<WhereOp>(
      {graph.make<EqualOp>({x, zero}), op.getY(),
       graph.cast(graph.make<GreaterThanOp>({x, zero}), typeOf(x).dtype)})};
}

static Results expand(TruncDivideOp op, GraphBuilder &graph) {
  return {graph.make<TruncOp>({graph.divide(op.getX(), op.getY())})};
}

/// Products of integers wrap, so this is 1 << exponent, and 0 from 64 on.
static Value twoToThe(GraphBuilder &graph, Value exponent) {
  return graph.make<ElementwisePowOp>({graph.number(2, DType::I64), exponent});
}

/// Counts from 0 to `bits`, which shifts everything out.
static Value shiftCounts(GraphBuilder &graph, Value y, Value bits) {
  y = graph.cast(y, DType::I64);
  return graph.make<WhereOp>(
      {graph.make<LessThanOp>({y, graph.number(0, DType::I64)}), bits,
       graph.make<MinimumOp>({y, bits})});
}

static Results expand(BitwiseLeftShiftOp op, GraphBuilder &graph) {
  Value counts = shiftCounts(graph, op.getY(), graph.number(64, DType::I64));
  return {graph.multiply(graph.cast(op.getX(), DType::I64),
                         twoToThe(graph, counts))};
}

static Results expand(BitwiseRightShiftOp op, GraphBuilder &graph) {
  Value x = graph.cast(op.getX(), DType::I64),
        bits = graph.number(8.0 * double(sizeOf(typeOf(op.getX()).dtype)),
                            DType::I64),
        counts = shiftCounts(graph, op.getY(), bits);
  // In two steps, as 2^63 is beyond i64.
  Value half = graph.make<FloorDivideOp>({counts, graph.number(2, DType::I64)});
  for (Value step : {half, graph.subtract(counts, half)})
    x = graph.make<FloorDivideOp>({x, twoToThe(graph, step)});
  if (op.getIsArithmetic())
    return {x};
  Value mask = graph.subtract(twoToThe(graph, graph.subtract(bits, counts)),
                              graph.number(1, DType::I64));
  return {graph.make<BitwiseAndOp>({x, mask})};
}

static Results expand(FillOp op, GraphBuilder &graph) {
  return {graph.make<FullLikeOp>({op.getX(), op.getValue()})};
}

static Results expand(LogspaceOp op, GraphBuilder &graph) {
  auto scalar = [&](Value x) {
    x = graph.cast(graph.cast(x, typeOf(op.getOut()).dtype), DType::F64);
    return graph.reshape(x, graph.ints({}));
  };
  Value exponents = graph.make<LinspaceOp>(
      {scalar(op.getStart()), scalar(op.getStop()), op.getNum()},
      {{"dtype", DType::F64}});
  return {graph.make<ElementwisePowOp>({scalar(op.getBase()), exponents})};
}

static Results expand(RangeV2Op op, GraphBuilder &graph) {
  DType dtype = computeType(typeOf(op.getOut()).dtype);
  auto scalar = [&](Value x) {
    return graph.reshape(graph.cast(x, dtype), graph.ints({1}));
  };
  Value start = scalar(op.getStart()), step = scalar(op.getStep()),
        steps = graph.divide(graph.subtract(scalar(op.getEnd()), start), step),
        count = graph.add(graph.cast(steps, DType::I64), graph.ints({1}));
  return {
      graph.add(graph.multiply(graph.positions(count, dtype), step), start)};
}

static Results expand(ReduceAsOp op, GraphBuilder &graph) {
  Value x = graph.cast(op.getX(), computeType(typeOf(op.getOut()).dtype));
  return {graph.make<SumLikeOp>({x, op.getTarget()})};
}

static Results expand(RenormOp op, GraphBuilder &graph) {
  Value x = op.getX(), slices = graph.moveLast(x, {op.getAxis()});
  TensorView type = typeOf(x);
  Value norms =
            graph.make<PNormOp>({graph.flatten(slices, 0, type.rank() - 1)},
                                {{"porder", op.getP()}, {"axis", int64_t{0}}}),
        most = graph.number(op.getMaxNorm(), type.dtype),
        isLong = graph.make<GreaterThanOp>({norms, most});
  Value factors = graph.whereElse(
      isLong, graph.divide(most, graph.whereElse(isLong, norms, 1)), 1);
  return {graph.multiply(
      x, graph.alongAxis(factors, normalizeAxis(op.getAxis(), type.rank()),
                         type.rank()))};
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

template <class Op>
  requires llvm::is_one_of<Op, AddmmOp, BaddbmmOp>::value
static Results expand(Op op, GraphBuilder &graph) {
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

static Results expand(MultiplexOp op, GraphBuilder &graph) {
  Value index = graph.cast(op.getIndex(), DType::I64);
  return {graph.make<GatherNdOp>(
      {graph.make<StackOp>({op.getInputs()}),
       graph.concat({index, graph.positionsAlong(index, 0)}, 1)})};
}

static Results expand(ShardIndexOp op, GraphBuilder &graph) {
  Value x = op.getInput(),
        size = graph.number(
            double(llvm::divideCeil(op.getIndexNum(), op.getNshards())),
            typeOf(x).dtype),
        shard = graph.number(double(op.getShardId()), typeOf(x).dtype);
  return {graph.whereElse(
      graph.make<EqualOp>({graph.make<FloorDivideOp>({x, size}), shard}),
      graph.make<RemainderOp>({x, size}), double(op.getIgnoreValue()))};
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
                    SequenceMaskOp, IscloseOp, AllcloseOp, HeavisideOp,
                    BitwiseLeftShiftOp, BitwiseRightShiftOp, FillOp, LogspaceOp,
                    RangeV2Op, ReduceAsOp, MultiplexOp, ShardIndexOp>(
      patterns, Width::AsGiven, expander);
  addDecompositions<LerpOp, FrobeniusNormOp, DistOp, AddmmOp, PartialSumOp,
                    IndexAddOp, BilinearOp, SpectralNormOp, BaddbmmOp,
                    TruncDivideOp, RenormOp>(patterns, Width::Widened,
                                             expander);
}
