// Contracts an einsum's operands from left to right, each pair with one matmul.

#include "Parts.h"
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
struct Term {
  Dims axesOf(StringRef wanted) const {
    Dims axes;
    for (char label : wanted)
      axes.append(int64_t(labels.find(label)));
    return axes;
  }

  void arrange(Parts &parts, const std::string &order) {
    value = parts.transpose(value, axesOf(order));
    labels = order;
  }

  void sumAllBut(Parts &parts, StringRef needed) {
    value = parts.sum(value, axesOf(among(labels, needed, false)));
    labels = among(labels, needed);
  }

  /// Leaves each label once.
  void takeDiagonals(Parts &parts) {
    for (size_t second = 1; second < labels.size(); ++second) {
      size_t first = labels.find(labels[second]);
      if (first == second)
        continue;
      Dims order{int64_t(first), int64_t(second)};
      for (int64_t axis = 0; axis < std::ssize(labels); ++axis)
        if (!order.contains(axis))
          order.append(axis);
      value = parts.transpose(value, order);
      Value step =
          parts.make<AddOp>({parts.sizes(value, 0, 1), parts.ints({1})});
      value = parts.make<StridedSliceOp>({parts.flatten(value, 0, 2),
                                          parts.ints({0}),
                                          parts.ints({INT64_MAX}), step},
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
static Term contract(Parts &parts, Term x, Term y, const std::string &needed) {
  x.sumAllBut(parts, needed + y.labels);
  y.sumAllBut(parts, needed + x.labels);
  std::string shared = among(x.labels, y.labels), batch = among(shared, needed),
              inner = among(shared, needed, false),
              rows = among(x.labels, shared, false),
              columns = among(y.labels, shared, false);
  x.arrange(parts, batch + rows + inner);
  y.arrange(parts, batch + inner + columns);
  int64_t b = std::ssize(batch), m = std::ssize(rows), k = std::ssize(inner),
          n = std::ssize(columns);

  // A matmul broadcasts its batch, but not the axes that it sums.
  Dims left = typeOf(x.value).shape.dropFront(b + m);
  if (left.contains(kDynamic) ||
      left != typeOf(y.value).shape.slice(b, b + k)) {
    Value first = parts.sizes(x.value, b + m, b + m + k),
          second = parts.sizes(y.value, b, b + k);
    Value common = parts.make<WhereOp>(
        {parts.make<EqualOp>({first, parts.ints({1})}), second, first});
    x.value = parts.make<ExpandOp>(
        {x.value,
         parts.concat({parts.ints(Dims::filled(b + m, -1)), common}, 0)});
    y.value = parts.make<ExpandOp>(
        {y.value, parts.concat({parts.ints(Dims::filled(b, -1)), common,
                                parts.ints(Dims::filled(n, -1))},
                               0)});
  }
  Value product = parts.matmul(
      parts.flatten(parts.flatten(x.value, b + m, k), b, m), false,
      parts.flatten(parts.flatten(y.value, b + k, n), b, k), false);
  return {parts.reshape(product, {parts.sizes(product, 0, b),
                                  parts.sizes(x.value, b, b + m),
                                  parts.sizes(y.value, b + k, b + k + n)}),
          batch + rows + columns};
}

static Results expand(EinsumOp op, Parts &parts) {
  EinsumLabels labels(
      op.getEquation(),
      llvm::map_to_vector(op.getX(), [](Value x) { return typeOf(x); }));
  Term total;
  for (auto [index, operand] : llvm::enumerate(op.getX())) {
    Term term{operand, labels.operands[index]};
    term.takeDiagonals(parts);
    total = index ? contract(parts, total, term,
                             labels.result +
                                 llvm::join(llvm::drop_begin(labels.operands,
                                                             index + 1),
                                            ""))
                  : term;
  }
  total.sumAllBut(parts, labels.result);
  total.arrange(parts, labels.result);
  return {total.value};
}

void pd::addEinsumDecomposition(RewritePatternSet &patterns) {
  addDecompositions<EinsumOp>(patterns, Width::Widened, expand);
}
