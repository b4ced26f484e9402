#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/SortOps.h"

#include <numeric>

using namespace pirc;
using namespace pirc::ops;

/// A total order, in which NaN is above every number and equal to itself.
template <class T>
static std::weak_ordering compare(T a, T b) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) <=> std::isnan(b);
  return (a > b) <=> (a < b);
}

/// Fills `order` with positions, of which the first `count` are sorted. Equal
/// items keep their order.
static void
sortPositions(std::span<int64_t> order, int64_t count,
              FunctionRef<std::weak_ordering(int64_t, int64_t)> by) {
  std::iota(order.begin(), order.end(), 0);
  auto precedes = [&](int64_t a, int64_t b) {
    std::weak_ordering result = by(a, b);
    return result != 0 ? result < 0 : a < b;
  };
  if (count < std::ssize(order))
    std::nth_element(order.begin(), order.begin() + count, order.end(),
                     precedes);
  std::sort(order.begin(), order.begin() + count, precedes);
}

/// Calls `body(line, order, valueAt)` with the first `count` positions of each
/// line along the axis, sorted.
template <class T, class Op, class Body>
static void forSortedLines(const Op &op, int64_t count, bool descending,
                           Body body) {
  AxisSplit split(op.x.shape, op.axis);
  auto *orders = op.call.context->template scratch<int64_t>(op.x.numElements());
  forEach(op, split.lines(), 64 * split.size, [&](int64_t line) {
    auto valueAt = [x = op.x.template as<T>() + split.start(line),
                    step = split.inner](int64_t i) { return x[i * step]; };
    std::span order(orders + line * split.size, split.size);
    sortPositions(order, count, [&](int64_t a, int64_t b) {
      return compare(valueAt(descending ? b : a), valueAt(descending ? a : b));
    });
    body(line, order.first(count), valueAt);
  });
}

template <class T, class Op>
static void sortInto(const Op &op, bool descending) {
  AxisSplit out(op.out.shape, op.axis);
  forSortedLines<T>(op, out.size, descending,
                    [&](int64_t line, Ints order, auto valueAt) {
                      int64_t at = out.start(line);
                      for (int64_t position : order) {
                        op.out.template as<T>()[at] = valueAt(position);
                        op.indices.template as<int64_t>()[at] = position;
                        at += out.inner;
                      }
                    });
}

template <class T>
static void mode(const Mode &op) {
  int64_t size = AxisSplit(op.x.shape, op.axis).size;
  require(size > 0, "has no elements to choose from in ", op.x);
  forSortedLines<T>(
      op, size, false, [&](int64_t line, Ints order, auto valueAt) {
        int64_t best = 0, longest = 0;
        for (int64_t i = 0, run = 0; i < size; ++i) {
          bool continues = i > 0 && valueAt(order[i]) == valueAt(order[i - 1]);
          run = continues ? run + 1 : 1;
          if (run > longest) {
            longest = run;
            best = order[i];
          }
        }
        op.out.as<T>()[line] = valueAt(best);
        op.indices.as<int64_t>()[line] = best;
      });
}

template <class T>
static void unique(const Unique &op) {
  KernelContext &context = *op.call.context;
  bool isFlat = op.axis.empty() || op.x.rank() == 0;
  Dims shape = isFlat ? Dims{op.x.numElements()} : op.x.shape;
  int64_t axis = isFlat ? 0 : normalizeAxis(op.axis[0], op.x.rank());
  AxisSplit split(shape, axis);
  auto elementOf = [&](int64_t item, int64_t line) {
    return op.x.as<T>()[split.start(line) + item * split.inner];
  };
  auto compareItems = [&](int64_t a, int64_t b) {
    std::weak_ordering result = std::weak_ordering::equivalent;
    for (int64_t line = 0; result == 0 && line < split.lines(); ++line)
      result = compare(elementOf(a, line), elementOf(b, line));
    return result;
  };
  std::span order(context.scratch<int64_t>(split.size), split.size);
  sortPositions(order, split.size, compareItems);

  auto *starts = context.scratch<int64_t>(split.size + 1);
  int64_t groups = 0;
  for (int64_t i = 0; i < split.size; ++i)
    if (i == 0 || compareItems(order[i - 1], order[i]) != 0)
      starts[groups++] = i;
  starts[groups] = split.size;

  shape[axis] = groups;
  context.allocate(op.out, shape);
  for (TensorView *list : {op.indices, op.inverse, op.counts})
    if (list)
      context.allocate(*list, {list == op.inverse ? split.size : groups});
  for (int64_t group = 0; group < groups; ++group) {
    int64_t first = order[starts[group]];
    for (int64_t line = 0; line < split.lines(); ++line)
      op.out.as<T>()[split.start(line, groups) + group * split.inner] =
          elementOf(first, line);
    if (op.indices)
      store(*op.indices, group, first);
    if (op.counts)
      store(*op.counts, group, starts[group + 1] - starts[group]);
    for (int64_t i = starts[group]; op.inverse && i < starts[group + 1]; ++i)
      store(*op.inverse, order[i], group);
  }
}

static void bincount(const Bincount &op) {
  Ints values(op.x.as<int64_t>(), op.x.numElements());
  int64_t length = loadInt(op.minlength);
  require(length >= 0, "does not support minlength = ", length);
  for (int64_t value : values) {
    require(value >= 0 && value < INT64_MAX, "cannot count the value ", value);
    length = std::max(length, value + 1);
  }
  op.call.context->allocate(op.out, {length});
  TensorView totals = op.call.context->scratchTensor(DType::F64, {length});
  std::fill_n(totals.as<double>(), length, 0.0);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    totals.as<double>()[values[i]] +=
        op.weights ? loadFloat(*op.weights, i) : 1;
  convertElements(totals, op.out, 0, length);
}

void pirc::addSortKernels(KernelRegistry &r) {
  addPortable<Argsort>(r, Numbers(), []<class T>(const Argsort &op) {
    sortInto<T>(op, op.descending);
  });
  addPortable<Topk>(r, Numbers(), []<class T>(const Topk &op) {
    sortInto<T>(op, op.largest);
  });
  addPortable<Mode>(r, Numbers(), PIRC_TYPED(mode));
  addPortable<Unique>(r, Numbers(), PIRC_TYPED(unique));
  addPortable<Bincount>(r, kNumber, [](const auto &op) { bincount(op); });
}
