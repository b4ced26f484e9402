// Contracts an einsum's operands from left to right, each pair with one matmul.

#include "GraphBuilder.h"
#include "pirc/Meta/Einsum.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static std::string among(std::string labels, StringRef wanted,
                         bool isIn = true) {
  std::erase_if(labels,
                [&](char label) { return wanted.contains(label) != isIn; });
  return labels;
}

namespace {
/// A tensor with a label for each axis.
struct Factor {
  Dims axesOf(StringRef wanted) const {
    Dims axes;
    for (char label : wanted)
      axes.append(int64_t(labels.find(label)));
    return axes;
  }

  void arrange(GraphBuilder &graph, const std::string &order) {
    value = graph.transpose(value, axesOf(order));
    labels = order;
  }

  void sumAllBut(GraphBuilder &graph, StringRef needed) {
    value = graph.sum(value, axesOf(among(labels, needed, false)));
    labels = among(labels, needed);
  }

  /// Leaves each label once.
  void takeDiagonals(GraphBuilder &graph) {
    for (size_t second = 1; second < labels.size(); ++second) {
      size_t first = labels.find(labels[second]);
      if (first == second)
        continue;
      Dims order{int64_t(first), int64_t(second)};
      for (int64_t axis = 0; axis < std::ssize(labels); ++axis)
        if (!order.contains(axis))
          order.append(axis);
      value = graph.transpose(value, order);
      Value step =
          graph.make<AddOp>({graph.sizes(value, 0, 1), graph.ints({1})});
      value = graph.make<StridedSliceOp>({graph.flatten(value, 0, 2),
                                          graph.ints({0}),
                                          graph.ints({INT64_MAX}), step},
                                         {{"axes", std::vector<int64_t>{0}}});
      labels.erase(second--, 1);
      std::rotate(labels.begin(), labels.begin() + int64_t(first),
                  labels.begin() + int64_t(first) + 1);
    }
  }

  Value value;
  std::string labels;
};
} // namespace

/// `needed` holds the labels that later operands or the result have.
static Factor contract(GraphBuilder &graph, Factor x, Factor y,
                       const std::string &needed) {
  x.sumAllBut(graph, needed + y.labels);
  y.sumAllBut(graph, needed + x.labels);
  std::string shared = among(x.labels, y.labels), batch = among(shared, needed),
              inner = among(shared, needed, false),
              rows = among(x.labels, shared, false),
              columns = among(y.labels, shared, false);
  x.arrange(graph, batch + rows + inner);
  y.arrange(graph, batch + inner + columns);
  int64_t b = std::ssize(batch), m = std::ssize(rows), k = std::ssize(inner),
          n = std::ssize(columns);

  // A matmul broadcasts its batch, but not the axes that it sums.
  Dims left = typeOf(x.value).shape.dropFront(b + m);
  if (left.contains(kDynamic) ||
      left != typeOf(y.value).shape.slice(b, b + k)) {
    Value first = graph.sizes(x.value, b + m, b + m + k),
          second = graph.sizes(y.value, b, b + k);
    Value common = graph.make<WhereOp>(
        {graph.make<EqualOp>({first, graph.ints({1})}), second, first});
    x.value = graph.make<ExpandOp>(
        {x.value,
         graph.concat({graph.ints(Dims::filled(b + m, -1)), common}, 0)});
    y.value = graph.make<ExpandOp>(
        {y.value, graph.concat({graph.ints(Dims::filled(b, -1)), common,
                                graph.ints(Dims::filled(n, -1))},
                               0)});
  }
  Value product = graph.matmul(
      graph.flatten(graph.flatten(x.value, b + m, k), b, m), false,
      graph.flatten(graph.flatten(y.value, b + k, n), b, k), false);
  return {graph.reshape(product, {graph.sizes(product, 0, b),
                                  graph.sizes(x.value, b, b + m),
                                  graph.sizes(y.value, b + k, b + k + n)}),
          batch + rows + columns};
}

static Results expandEinsum(EinsumOp op, GraphBuilder &graph) {
  EinsumLabels labels(
      op.getEquation(),
      llvm::map_to_vector(op.getX(), [](Value x) { return typeOf(x); }));
  Factor total;
  for (auto [index, operand] : llvm::enumerate(op.getX())) {
    Factor term{operand, labels.operands[index]};
    term.takeDiagonals(graph);
    total = index ? contract(graph, total, term,
                             labels.result +
                                 llvm::join(llvm::drop_begin(labels.operands,
                                                             index + 1),
                                            ""))
                  : term;
  }
  total.sumAllBut(graph, labels.result);
  total.arrange(graph, labels.result);
  return {total.value};
}

void pd::addEinsumDecomposition(RewritePatternSet &patterns) {
  addDecompositions<EinsumOp>(patterns, Width::Widened, expandEinsum);
}
