// Ops that read or write the diagonals and the triangles of matrices.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Results expand(TraceOp op, GraphBuilder &graph) {
  return {
      graph.sum(graph.make<DiagonalOp>({op.getX()}, {{"offset", op.getOffset()},
                                                     {"axis1", op.getAxis1()},
                                                     {"axis2", op.getAxis2()}}),
                {-1})};
}

/// In flattened matrices, a diagonal is a slice with a step of a row and one.
static Value withDiagonal(GraphBuilder &graph, Value matrices, Value values,
                          int64_t offset) {
  int64_t rank = typeOf(matrices).rank(), last = typeOf(values).rank() - 1;
  Value row = graph.sizes(matrices, rank - 1, rank),
        step = graph.add(row, graph.ints({1})),
        start = offset >= 0 ? graph.ints({offset})
                            : graph.multiply(row, graph.ints({-offset})),
        end = graph.add(
            start, graph.multiply(step, graph.sizes(values, last, last + 1)));
  return graph.reshapeLike(
      graph.make<SetValueWithTensorOp>(
          {graph.flatten(matrices, rank - 2, 2), values, start, end, step},
          {{"axes", std::vector{rank - 2}}}),
      matrices);
}

static Results expand(FillDiagonalTensorOp op, GraphBuilder &graph) {
  Value x = op.getX(), y = op.getY();
  if (typeOf(y).rank() == typeOf(x).rank())
    y = graph.flatten(y, 0, 2);
  Dims axes{op.getDim1(), op.getDim2()};
  return {graph.moveBack(
      withDiagonal(graph, graph.moveLast(x, axes), y, op.getOffset()), axes)};
}

static Results expand(DiagEmbedOp op, GraphBuilder &graph) {
  Value x = op.getInput();
  int64_t last = typeOf(x).rank() - 1;
  Value side = graph.add(graph.sizes(x, last, last + 1),
                         graph.ints({std::abs(op.getOffset())}));
  Value zeros = graph.zeros(
      graph.concat({graph.sizes(x, 0, last), side, side}, 0), typeOf(x).dtype);
  return {graph.moveBack(withDiagonal(graph, zeros, x, op.getOffset()),
                         {op.getDim1(), op.getDim2()})};
}

static Results expand(FillDiagonalOp op, GraphBuilder &graph) {
  Value x = op.getX(), row = graph.positionsAlong(x, 0);
  int64_t last = typeOf(x).rank() - 1;
  Value columns = graph.sizes(x, last, last + 1);
  if (op.getWrap() && last == 1)
    row = graph.make<RemainderOp>({row, graph.add(columns, graph.ints({1}))});
  Value isOff = graph.make<GreaterEqualOp>({row, columns});
  for (int64_t axis = 1; axis <= last; ++axis) {
    Value own = graph.add(row, graph.ints({axis == last ? op.getOffset() : 0}));
    isOff = graph.make<LogicalOrOp>(
        {isOff, graph.make<NotEqualOp>({graph.positionsAlong(x, axis), own})});
  }
  return {graph.whereElse(isOff, x, op.getValue())};
}

template <class Triangle>
static Value indicesOf(GraphBuilder &graph, const Dims &shape, int64_t offset) {
  Value all =
      graph.make<LogicalNotOp>({graph.zeros(graph.ints(shape), DType::Bool)});
  return graph.transpose(graph.make<NonzeroOp>({graph.make<Triangle>(
                             {all}, {{"diagonal", offset}})}),
                         {1, 0});
}

static Results expand(TrilIndicesOp op, GraphBuilder &graph) {
  return {
      indicesOf<TrilOp>(graph, {op.getRows(), op.getCols()}, op.getOffset())};
}

static Results expand(TriuIndicesOp op, GraphBuilder &graph) {
  return {indicesOf<TriuOp>(graph, {op.getRow(), op.getCol()}, op.getOffset())};
}

void pd::addDiagonalDecompositions(RewritePatternSet &patterns) {
  addDecompositions<TraceOp, FillDiagonalTensorOp, DiagEmbedOp, FillDiagonalOp,
                    TrilIndicesOp, TriuIndicesOp>(
      patterns, Width::AsGiven,
      [](auto op, GraphBuilder &graph) { return expand(op, graph); });
}
