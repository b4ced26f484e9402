// Order statistics, and random draws.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/RandomOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SortOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Results expand(KthvalueOp op, GraphBuilder &graph) {
  int64_t rank = typeOf(op.getX()).rank(), k = op.getK(),
          axis = normalizeAxis(op.getAxis(), rank);
  auto least =
      TopkOp::create(graph.builder, graph.loc, {op.getX(), graph.ints({k})},
                     {{"axis", axis}, {"largest", false}});
  return llvm::map_to_vector(least->getResults(), [&](Value list) {
    return rank == 0         ? list
           : op.getKeepdim() ? graph.slice(list, axis, k - 1, k)
                             : graph.pick(list, axis, k - 1);
  });
}

template <class Op>
  requires llvm::is_one_of<Op, MedianOp, NanmedianOp>::value
static Results expand(Op op, GraphBuilder &graph) {
  TensorView type = typeOf(op.getX());
  Dims reduced;
  unsigned mask = reducedAxes(op.getAxis(), type.rank());
  for (int64_t axis = 0; axis < type.rank(); ++axis)
    if (mask >> axis & 1)
      reduced.append(axis);
  int64_t last = type.rank() - reduced.size();
  Value rows =
      graph.flatten(graph.moveLast(op.getX(), reduced), last, reduced.size());

  // NaNs sort last.
  Value nans = graph.make<SumOp>(
      {graph.make<IsnanOp>({rows}), graph.ints({last})}, {{"keepdim", true}});
  Value count = graph.subtract(graph.sizes(rows, last, last + 1), nans);
  Value ranks = graph.make<FloorDivideOp>(
      {graph.add(count, graph.ints({-1, 0})), graph.ints({2})});
  constexpr bool kSkipsNans = std::is_same_v<Op, NanmedianOp>;
  if (!kSkipsNans)
    ranks = graph.make<WhereOp>({graph.cast(nans, DType::Bool), count, ranks});
  auto sorted = ArgsortOp::create(graph.builder, graph.loc, {rows});
  Results results = llvm::map_to_vector(sorted->getResults(), [&](Value list) {
    return graph.make<TakeAlongAxisOp>({list, ranks}, {{"axis", last}});
  });
  if (kSkipsNans)
    results[1] =
        graph.whereElse(graph.cast(count, DType::Bool), results[1], -1);

  Value low = graph.pick(results[0], last, 0),
        high = graph.pick(results[0], last, 1);
  if (op.getMode() == "min")
    results = {low, graph.pick(results[1], last, 0)};
  else if (kFloat.contains(type.dtype))
    results[0] = graph.add(graph.scale(low, 0.5), graph.scale(high, 0.5));
  else
    results[0] = graph.divide(
        graph.add(graph.cast(low, DType::I64), graph.cast(high, DType::I64)),
        graph.number(2, DType::I64));
  if (op.getKeepdim() && !reduced.empty())
    for (Value &result : results)
      result = graph.make<UnsqueezeOp>({result, graph.ints(reduced)});
  return results;
}

/// Numbers that are above 0 and below 1, in f64.
static Value drawUniform(GraphBuilder &graph, Value shape) {
  return graph.make<UniformOp>(
      {shape, graph.number(std::numeric_limits<double>::min(), DType::F64),
       graph.number(1, DType::F64)},
      {{"dtype", DType::F64}});
}

static Results expand(RandpermOp op, GraphBuilder &graph) {
  Value keys = drawUniform(graph, graph.ints({op.getN()}));
  return {ArgsortOp::create(graph.builder, graph.loc, {keys}).getIndices()};
}

static Value drawLike(GraphBuilder &graph, Value x) {
  return drawUniform(graph, graph.sizes(x, 0, typeOf(x).rank()));
}

static Results expand(ExponentialOp op, GraphBuilder &graph) {
  return {graph.scale(graph.make<LogOp>({drawLike(graph, op.getX())}),
                      -1 / op.getLam())};
}

static Results expand(RreluOp op, GraphBuilder &graph) {
  Value x = op.getX();
  DType dtype = typeOf(x).dtype;
  Value share =
      op.getIsTest() ? graph.number(0.5, DType::F64) : drawLike(graph, x);
  Value slopes =
      graph.cast(graph.add(graph.scale(share, op.getUpper() - op.getLower()),
                           graph.number(op.getLower(), DType::F64)),
                 dtype);
  return {graph.make<ElementwisePreluOp>({x, slopes}),
          graph.whereElse(graph.make<LessThanOp>({x, graph.number(0, dtype)}),
                          slopes, 1)};
}

static Results expand(GumbelSoftmaxOp op, GraphBuilder &graph) {
  Value x = op.getX();
  TensorView type = typeOf(x);
  int64_t axis = normalizeAxis(op.getAxis(), type.rank());
  Value noise = drawLike(graph, x);
  for (int times = 0; times < 2; ++times)
    noise = graph.scale(graph.make<LogOp>({noise}), -1);
  Value noisy = graph.add(x, graph.cast(noise, type.dtype));
  if (!op.getHard() || type.rank() == 0)
    return {graph.make<SoftmaxOp>({graph.scale(noisy, 1 / op.getTemperature())},
                                  {{"axis", axis}})};
  return {graph.make<EqualOp>({graph.positionsAlong(x, axis),
                               graph.make<ArgmaxOp>({noisy, graph.ints({axis})},
                                                    {{"keepdims", true}})})};
}

void pd::addStatisticsDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, GraphBuilder &graph) {
    return expand(op, graph);
  };
  addDecompositions<KthvalueOp, RandpermOp, ExponentialOp>(
      patterns, Width::AsGiven, expander);
  addDecompositions<MedianOp, NanmedianOp, GumbelSoftmaxOp, RreluOp>(
      patterns, Width::Widened, expander);
}
