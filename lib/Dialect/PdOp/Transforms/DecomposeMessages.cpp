// Message passing on graphs, as gathers and scatters of rows.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Value asList(GraphBuilder &graph, Value rows) {
  return graph.flatten(graph.cast(rows, DType::I64), 0, typeOf(rows).rank());
}

static Value rowsAt(GraphBuilder &graph, Value x, Value rows) {
  return graph.make<IndexSelectOp>({x, asList(graph, rows)});
}

/// The rows' own axes broadcast from the last.
static Value join(GraphBuilder &graph, Value x, Value y, StringRef how) {
  int64_t rank = std::max(typeOf(x).rank(), typeOf(y).rank());
  for (Value *rows : {&x, &y})
    while (typeOf(*rows).rank() < rank)
      *rows = graph.flatten(*rows, 1, 0);
  return how == "ADD" ? graph.add(x, y) : graph.multiply(x, y);
}

/// `count` rows, and how many messages each of them got.
static Results receive(GraphBuilder &graph, Value messages, Value destinations,
                       Value count, StringRef how) {
  TensorView type = typeOf(messages);
  Value rows = asList(graph, destinations), column = graph.flatten(rows, 1, 0),
        one = graph.number(1, DType::I64);
  Value zeros = graph.zeros(
      graph.concat({count, graph.sizes(messages, 1, type.rank())}, 0),
      type.dtype);
  Value counts =
      graph.make<ScatterNdAddOp>({graph.zeros(count, DType::I64), column,
                                  graph.make<ExpandAsOp>({one, rows})});
  auto perRow = [&](Value list) {
    return graph.reshape(list, {graph.sizes(list, 0, 1),
                                graph.ints(Dims::filled(type.rank() - 1, 1))});
  };
  if (how == "MAX" || how == "MIN")
    return {
        graph.make<PutAlongAxisOp>(
            {zeros, graph.make<ExpandAsOp>({perRow(rows), messages}), messages},
            {{"axis", int64_t{0}},
             {"reduce", "a" + how.lower()},
             {"include_self", false}}),
        counts};
  Value sums = graph.make<ScatterNdAddOp>({zeros, column, messages});
  if (how == "MEAN")
    sums = graph.divide(
        sums,
        graph.cast(perRow(graph.make<MaximumOp>({counts, one})), type.dtype));
  return {sums, counts};
}

template <class Op>
static Results send(Op op, GraphBuilder &graph, Value messages) {
  Value given =
      graph.reshape(graph.cast(op.getOutSize(), DType::I64), graph.ints({1}));
  Value count =
      graph.make<WhereOp>({graph.make<GreaterThanOp>({given, graph.ints({0})}),
                           given, graph.sizes(op.getX(), 0, 1)});
  return receive(graph, messages, op.getDstIndex(), count, op.getReduceOp());
}

static Results expand(SegmentPoolOp op, GraphBuilder &graph) {
  Value ids = asList(graph, op.getSegmentIds());
  Value last = graph.make<MaxOp>(
      {graph.concat({ids, graph.ints({-1})}, 0), graph.ints({0})},
      {{"keepdim", true}});
  Results pooled = receive(graph, op.getX(), ids,
                           graph.add(last, graph.ints({1})), op.getPooltype());
  return {pooled[0], graph.flatten(pooled[1], 1, 0)};
}

static Results expand(SendURecvOp op, GraphBuilder &graph) {
  return send(op, graph, rowsAt(graph, op.getX(), op.getSrcIndex()));
}

static Results expand(SendUeRecvOp op, GraphBuilder &graph) {
  return send(op, graph,
              join(graph, rowsAt(graph, op.getX(), op.getSrcIndex()), op.getY(),
                   op.getMessageOp()));
}

static Results expand(SendUvOp op, GraphBuilder &graph) {
  Value from = rowsAt(graph, op.getX(), op.getSrcIndex());
  return {join(graph, from, rowsAt(graph, op.getY(), op.getDstIndex()),
               op.getMessageOp())};
}

void pd::addMessageDecompositions(RewritePatternSet &patterns) {
  addDecompositions<SegmentPoolOp, SendURecvOp, SendUeRecvOp, SendUvOp>(
      patterns, Width::Widened,
      [](auto op, GraphBuilder &graph) { return expand(op, graph); });
}
