#include "pirc/Kernels/Bodies/Sort.h"
#include "OnHost.h"
#include "Rows.h"
#include "pirc/Kernels/Collectives.h"
#include "pirc/Meta/SortOps.h"

#include <hwy/contrib/sort/vqsort.h>

using namespace pirc;
using namespace pirc::ops;

template <class T, class Op>
static void sortInto(const Op &op, bool descending) {
  AxisSplit split(op.x.shape, op.axis);
  int64_t count = AxisSplit(op.out.shape, op.axis).size;
  forEach(op, op.out.numElements(), /*cost=*/32,
          body::TakeSorted<T>{op.x.template as<T>(),
                              sortLines(op, op.x, split, count, descending),
                              op.out.template as<T>(),
                              op.indices.template as<int64_t>(), split, count});
}

template <class T>
static void mode(const Mode &op) {
  AxisSplit split(op.x.shape, op.axis);
  require(split.size > 0, "has no elements to choose from in ", op.x);
  forEachLine(op, {split.lines(), split.size}, 16,
              body::Mode<T>{op.x.as<T>(),
                            sortLines(op, op.x, split, split.size, false),
                            op.out.as<T>(), op.indices.as<int64_t>(), split});
}

/// Orders the slices along an axis, by one stable sort for each of their
/// elements, from the last to the first.
static body::Ordered sortSlices(const OpView &op, const TensorView &x,
                                const AxisSplit &split) {
  TensorView keys = scratchFor(op, x.dtype, {split.size});
  body::Ordered item{};
  for (int64_t line = split.lines() - 1; line >= 0; --line) {
    gatherRows(op, x, keys, 1,
               body::Ordered{item.order, split.start(line), split.inner});
    body::Ordered moves{
        sortLines(op, keys, AxisSplit(keys.shape, 0), split.size, false)};
    if (item.order) {
      TensorView order = scratchFor(op, DType::I64, keys.shape);
      gatherRows(op,
                 {DType::I64, keys.shape, const_cast<int64_t *>(item.order)},
                 order, 1, moves);
      moves.order = order.as<int64_t>();
    }
    item = moves;
  }
  return item;
}

/// Groups equal items, or equal neighbours, for `unique_consecutive`.
template <class T, class Op>
static void group(const Op &op, TensorView *indices, TensorView *inverse) {
  constexpr bool kSorts = std::is_same_v<Op, Unique>;
  KernelContext &context = *op.call.context;
  bool isFlat = op.axis.empty() || op.x.rank() == 0;
  Dims shape = isFlat ? Dims{op.x.numElements()} : op.x.shape;
  int64_t axis = isFlat ? 0 : normalizeAxis(op.axis[0], op.x.rank());
  AxisSplit split(shape, axis);
  body::Ordered item = kSorts ? sortSlices(op, op.x, split) : body::Ordered{};
  TensorView flags = scratchFor(op, DType::Bool, {split.size});
  forEach(op, split.size, 8 * (split.lines() + 1),
          body::FlagNewItems<T>{op.x.template as<T>(), item, flags.as<Bool8>(),
                                split, kSorts});
  TensorView starts = findNonzero(op, flags);

  int64_t groups = shape[axis] = starts.shape[0];
  context.allocate(op.out, shape);
  for (TensorView *list : {indices, inverse, op.counts})
    if (list)
      context.allocate(*list, {list == inverse ? split.size : groups});
  forEach(op, groups, 32 * (split.lines() + 1),
          body::TakeGroups<T>{op.x.template as<T>(), starts.as<int64_t>(), item,
                              op.out.template as<T>(), viewOf(indices),
                              viewOf(inverse), viewOf(op.counts), split,
                              groups});
}

/// Without positions, the values themselves can be sorted.
template <class T>
static void uniqueIntegers(const Unique &op) {
  int64_t size = op.x.numElements();
  T *values = scratchFor<T>(op, size);
  std::span<const T> given(op.x.as<T>(), size);
  auto [least, most] =
      size ? std::ranges::minmax(given) : std::ranges::minmax_result<T>{};
  int64_t count = 0;
  if (uint64_t range = uint64_t(most) - uint64_t(least);
      range < uint64_t(size)) {
    // Labels and ids are dense, so it is enough to tick them off.
    auto *isSeen = scratchFor<bool>(op, size);
    std::fill_n(isSeen, range + 1, false);
    for (T value : given)
      isSeen[value - least] = true;
    for (uint64_t i = 0; i <= range; ++i)
      if (isSeen[i])
        values[count++] = T(least + i);
  } else {
    std::ranges::copy(given, values);
    hwy::VQSort(values, size, hwy::SortAscending());
    count = std::unique(values, values + size) - values;
  }
  op.call.context->allocate(op.out, {count});
  std::copy_n(values, count, op.out.as<T>());
}

static void bincount(const Bincount &op) {
  int64_t length = loadInt(op.minlength), size = op.x.numElements();
  require(length >= 0, "does not support minlength = ", length);
  if (size > 0) {
    auto [least, most] = rangeOf(op, op.x);
    require(least >= 0 && most < INT64_MAX, "cannot count the value ",
            least < 0 ? least : most);
    length = std::max(length, most + 1);
  }
  op.call.context->allocate(op.out, {length});
  // CUB keeps a copy of all the bins for each block.
  constexpr int64_t kFewBins = 1 << 14;
  if (gpu::Stream *stream = streamOf(op); stream && !op.weights && size > 0 &&
                                          size <= INT32_MAX &&
                                          length <= kFewBins)
    return stream->collectives().histogram(op.x.as<int64_t>(), int(size),
                                           int(length), op.out.as<int64_t>(),
                                           scratchOf(op));
  TensorView totals = scratchFor(op, DType::F64, {length});
  fill(op, totals, 0);
  forEach(op, size, kInOrder,
          body::CountValues{op.x.as<int64_t>(), totals.as<double>(),
                            viewOf(op.weights)});
  copyElements(op, totals, op.out);
}

template <class T>
static void searchsorted(const Searchsorted &op) {
  const TensorView &sorted = op.sortedSequence;
  int64_t count = op.out.numElements();
  auto search = [&]<class Index>(Index *out) {
    forEach(op, count, /*cost=*/64,
            body::SearchRows<T, Index>{
                sorted.as<T>(), op.values.as<T>(), out, sorted.shape.back(),
                sorted.rank() == 1 ? count : op.out.shape.back(), op.right});
  };
  if (op.outInt32)
    search(op.out.as<int32_t>());
  else
    search(op.out.as<int64_t>());
}

template <class T>
static void histogram(const Histogram &op) {
  // Paddle finds a float's bin in its own width, which decides at the edges.
  using Real = std::conditional_t<std::is_integral_v<T>, double, T>;
  Tensor input = readAll(op, op.input, kDTypeOf<Real>),
         weights = op.weight ? readAll(op, *op.weight, DType::F64) : Tensor();
  std::span values(input.as<Real>(), input.numElements());
  auto low = Real(convert<T>(op.min)), high = Real(convert<T>(op.max));
  if (low == high && !values.empty()) {
    low = std::accumulate(values.begin(), values.end(), values[0], Smaller());
    high = std::accumulate(values.begin(), values.end(), values[0], Larger());
  }
  if (low == high)
    --low, ++high;
  Real width = high - low;
  require(std::isfinite(width) && width > 0, "cannot divide the range from ",
          double(low), " to ", double(high), " into bins");
  std::vector<double> totals(op.bins);
  for (size_t i = 0; i < values.size(); ++i)
    if (values[i] >= low && values[i] <= high) {
      double bin = (values[i] - low) * Real(op.bins) / width;
      totals[size_t(std::min(bin, double(op.bins - 1)))] +=
          op.weight ? weights.as<double>()[i] : 1;
    }
  if (op.density) {
    double area = std::reduce(totals.begin(), totals.end()) * width;
    for (double &total : totals)
      total *= double(op.bins) / area;
  }
  storeAll(op, op.out, totals);
}

void pirc::addSortKernels(KernelRegistry &r) {
  addPortable<Argsort>(r, AllNumbers(), []<class T>(const Argsort &op) {
    sortInto<T>(op, op.descending);
  });
  addPortable<Topk>(r, AllNumbers(), []<class T>(const Topk &op) {
    sortInto<T>(op, op.largest);
  });
  addPortable<Mode>(r, AllNumbers(), PIRC_TYPED(mode));
  addPortable<Unique>(r, Numbers(), []<class T>(const Unique &op) {
    if constexpr (std::is_integral_v<T>)
      if (!streamOf(op) && op.axis.empty() && !op.indices && !op.inverse &&
          !op.counts)
        return uniqueIntegers<T>(op);
    group<T>(op, op.indices, op.inverse);
  });
  addPortable<UniqueConsecutive>(r, Numbers(),
                                 []<class T>(const UniqueConsecutive &op) {
                                   group<T>(op, nullptr, op.index);
                                 });
  addPortable<Bincount>(r, kNumber, PIRC_UNTYPED(bincount));
  addPortable<Searchsorted>(r, Numbers(), PIRC_TYPED(searchsorted));
  addPortable<Histogram>(r, Numbers(), PIRC_TYPED(histogram));
}
