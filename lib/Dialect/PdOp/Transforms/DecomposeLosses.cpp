// Losses that are formulas.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/LossOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Value sumOfAll(GraphBuilder &graph, Value x) {
  return graph.make<SumOp>({x, graph.ints({})});
}

static Results expand(LabelSmoothOp op, GraphBuilder &graph) {
  Value label = op.getLabel();
  TensorView type = typeOf(label);
  Value prior = op.getPriorDist() ? graph.alongAxis(op.getPriorDist(), 0, 1)
                                  : graph.make<ReciprocalOp>({graph.sizeAlong(
                                        label, type.rank() - 1, type.dtype)});
  return {graph.add(graph.scale(label, 1 - op.getEpsilon()),
                    graph.scale(prior, op.getEpsilon()))};
}

static Results expand(LogLossOp op, GraphBuilder &graph) {
  DType dtype = typeOf(op.getInput()).dtype;
  auto term = [&](Value x, Value label) {
    return graph.multiply(
        label, graph.make<LogOp>(
                   {graph.add(x, graph.number(op.getEpsilon(), dtype))}));
  };
  auto rest = [&](Value x) {
    return graph.subtract(graph.number(1, dtype), x);
  };
  Value hit = term(op.getInput(), op.getLabel()), other = rest(op.getInput());
  return {graph.scale(graph.add(hit, term(other, rest(op.getLabel()))), -1)};
}

static Results expand(AccuracyOp op, GraphBuilder &graph) {
  Value indices = graph.cast(op.getIndices(), DType::I64),
        labels = graph.alongAxis(graph.cast(op.getLabel(), DType::I64), 0, 2);
  Value correct = sumOfAll(
            graph, graph.make<AnyOp>({graph.make<EqualOp>({indices, labels})},
                                     {{"axis", std::vector<int64_t>{1}}})),
        total = graph.sizeAlong(indices, 0, DType::F64);
  return {
      graph.divide(graph.cast(correct, DType::F64),
                   graph.make<MaximumOp>({total, graph.number(1, DType::F64)})),
      correct, total};
}

static Results expand(KldivLossOp op, GraphBuilder &graph) {
  Value x = op.getX(), label = op.getLabel(), loss;
  TensorView type = typeOf(x);
  if (op.getLogTarget()) {
    loss = graph.multiply(graph.make<ExpOp>({label}), graph.subtract(label, x));
  } else {
    Value zero = graph.number(0, type.dtype);
    // A logarithm that is not finite would spoil the gradient, even unused.
    Value isEmpty = graph.make<LessEqualOp>({label, zero}),
          share = graph.make<WhereOp>(
              {isEmpty, graph.number(1, type.dtype), label});
    loss = graph.make<WhereOp>(
        {isEmpty, zero,
         graph.multiply(share, graph.subtract(graph.make<LogOp>({share}), x))});
  }
  if (op.getReduction() == "none" || type.rank() == 0)
    return {loss};
  if (op.getReduction() == "mean")
    return {graph.make<MeanOp>({loss, graph.ints({})})};
  loss = sumOfAll(graph, loss);
  return {op.getReduction() == "sum"
              ? loss
              : graph.divide(loss, graph.sizeAlong(x, 0, type.dtype))};
}

static Results expand(NllLossOp op, GraphBuilder &graph) {
  Value x = op.getInput(), label = graph.cast(op.getLabel(), DType::I64),
        table = op.getWeight();
  TensorView type = typeOf(x);
  Value counts = graph.make<NotEqualOp>(
      {label, graph.pick(graph.ints({op.getIgnoreIndex()}), 0, 0)});
  label = graph.whereElse(counts, label, 0);
  // Even without weights, looking them up refuses a negative label.
  if (!table)
    table = graph.make<ExpandOp>(
        {graph.number(1, type.dtype), graph.sizes(x, 1, 2)});
  Value weights =
      graph.make<EmbeddingOp>({label, graph.alongAxis(table, 0, 2)});
  weights = graph.whereElse(counts, graph.pick(weights, type.rank() - 1, 0), 0);
  Value picked = graph.make<TakeAlongAxisOp>({x, graph.flatten(label, 1, 0)},
                                             {{"axis", int64_t{1}}});
  picked =
      graph.whereElse(counts, graph.scale(graph.pick(picked, 1, 0), -1), 0);
  Value loss = graph.multiply(picked, weights),
        zero = graph.number(0, type.dtype);
  if (op.getReduction() == "none")
    return {loss, zero};
  Value total = sumOfAll(graph, weights);
  loss = sumOfAll(graph, loss);
  if (op.getReduction() == "mean")
    loss = graph.divide(
        loss, graph.whereElse(graph.make<NotEqualOp>({total, zero}), total, 1));
  return {loss, total};
}

void pd::addLossDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, GraphBuilder &graph) {
    return expand(op, graph);
  };
  addDecompositions<LabelSmoothOp, KldivLossOp, NllLossOp, LogLossOp,
                    AccuracyOp>(patterns, Width::Widened, expander);
}
