#include "pirc/Kernels/Bodies/Index.h"
#include "Rows.h"
#include "pirc/Kernels/Collectives.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/IndexOps.h"

using namespace pirc;
using namespace pirc::ops;

static void embedding(const Embedding &op) {
  int64_t width = op.weight.shape[1];
  gatherRows(op, op.weight, op.out, width,
             body::EmbeddingRows{op.x.as<int64_t>(), op.paddingIdx,
                                 op.weight.shape[0], width});
}

/// Single numbers would spend most of their time on finding their row, so the
/// host takes `count` from each row in one loop. The rows' lists of positions
/// are `step` apart. Returns false for anything else.
static bool takeNumbers(const OpView &op, const TensorView &x,
                        const AxisSplit &split, const int64_t *lists,
                        int64_t count, int64_t step, const TensorView &out) {
  if (streamOf(op) || split.inner * sizeOf(x.dtype) != sizeof(float))
    return false;
  forHostRanges(op, split.outer, 2 * count, [&](int64_t begin, int64_t end) {
    using Word = body::Word<sizeof(float)>;
    for (int64_t row = begin; row < end; ++row)
      std::transform(lists + row * step, lists + row * step + count,
                     out.as<Word>() + row * count,
                     [from = x.as<Word>() + row * split.size,
                      size = split.size](int64_t at) {
                       return from[wrapIndex(at, size)];
                     });
  });
  return true;
}

static void gatherListed(const OpView &op, const TensorView &x,
                         const TensorView &index, int64_t axis,
                         const TensorView &out) {
  AxisSplit split(x.shape, axis);
  if (!takeNumbers(op, x, split, index.as<int64_t>(), index.numElements(), 0,
                   out))
    gatherRows(
        op, x, out, split.inner,
        body::ListedRows{index.as<int64_t>(), index.numElements(), split});
}

static body::CoordinateRows coordinatesInto(const Dims &shape,
                                            const TensorView &index) {
  int64_t depth = index.shape.back();
  return {index.as<int64_t>(), shape.slice(0, depth),
          shape.dropFront(depth).product()};
}

static void gatherNd(const GatherNd &op) {
  body::CoordinateRows rows = coordinatesInto(op.x.shape, op.index);
  gatherRows(op, op.x, op.out, rows.width, rows);
}

static body::PositionsAlongAxis
positionsIn(const TensorView &x, const TensorView &indices, int64_t axis) {
  Dims strides = rowMajorStrides(x.shape);
  if (x.rank() > 0)
    strides[normalizeAxis(axis, x.rank())] = 0;
  return {indices.as<int64_t>(), Addressing::of(indices.shape, strides),
          AxisSplit(x.shape, axis)};
}

static void takeAlongAxis(const TakeAlongAxis &op) {
  body::PositionsAlongAxis positions = positionsIn(op.arr, op.indices, op.axis);
  const Dims &shape = op.arr.shape, &taken = op.indices.shape;
  int64_t last = op.arr.rank() - 1;
  bool hasListForEachRow = last >= 0 &&
                           normalizeAxis(op.axis, last + 1) == last &&
                           taken.slice(0, last) == shape.slice(0, last);
  if (!hasListForEachRow ||
      !takeNumbers(op, op.arr, positions.split, positions.indices, taken.back(),
                   taken.back(), op.out))
    gatherRows(op, op.arr, op.out, 1, positions);
}

template <class T>
static void putAlongAxis(const PutAlongAxis &op) {
  using body::Combine;
  std::string_view name = op.reduce;
  Combine how = name == "assign" ? Combine::Assign
                : name == "add"  ? Combine::Add
                : name == "mean" ? Combine::Mean
                : name == "amax" ? Combine::Max
                : name == "amin" ? Combine::Min
                                 : Combine::Multiply;
  copyElements(op, op.arr, op.out);
  TensorView writes = scratchFor(op, DType::I64, op.out.shape);
  fill(op, writes, op.includeSelf);
  Dims strides = op.values.numElements() == 1
                     ? Dims::filled(op.arr.rank(), 0)
                     : rowMajorStrides(op.values.shape);
  AxisSplit lines(op.indices.shape, op.axis);
  forEach(op, lines.lines(), 64 * (lines.size + 1),
          body::PutAlongAxis<T>{
              op.values.as<T>(), op.out.as<T>(), writes.as<int64_t>(),
              positionsIn(op.arr, op.indices, op.axis),
              Addressing::of(op.indices.shape, strides), lines, how});
}

/// A GPU thread that meets a bad index stores nothing, and later kernels still
/// run. So row numbers start as none.
static void clearRows(const OpView &op, const TensorView &rows) {
  if (streamOf(op))
    fill(op, rows, -1);
}

/// Turns indices into x's first axes into one tensor of row numbers, and counts
/// those axes.
static TensorView indexedRows(const OpView &op, const Dims &shape,
                              std::span<const TensorView> indices,
                              int64_t &axes) {
  TensorView rows = scratchFor(op, DType::I64, {});
  fill(op, rows, 0);
  for (const TensorView &given : indices) {
    TensorView index;
    int64_t size = given.numElements();
    if (given.dtype == DType::Bool) {
      index = findNonzero(op, given);
      axes += given.rank();
    } else {
      index = scratchFor(op, DType::I64, given.shape);
      copyElements(op, given, index);
      size = shape[axes++];
    }
    TensorView next =
        scratchFor(op, DType::I64, broadcastShapes(rows.shape, index.shape));
    clearRows(op, next);
    mapElements(op, next, body::NextRow{size}, In<int64_t>{rows},
                In<int64_t>{index});
    rows = next;
  }
  return rows;
}

/// out[rows] = values, where the last of equal rows wins; or += values. A row
/// spans the axes from `axes` on.
template <class T>
static void putRows(const OpView &op, const TensorView &out, int64_t axes,
                    const TensorView &rows, const TensorView &values,
                    bool adds) {
  Dims shape = rows.shape;
  shape.append(out.shape.dropFront(axes));
  requireBroadcastable(values.shape, shape);
  int64_t width = out.shape.dropFront(axes).product();
  // In order on one thread, the sums need not be atomic.
  if (adds && !streamOf(op) && values.shape == shape)
    return forHostRanges(
        op, rows.numElements(), kInOrder, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            T *to = out.as<T>() + rows.as<int64_t>()[i] * width;
            std::transform(to, to + width, values.as<T>() + i * width, to,
                           std::plus());
          }
        });
  TensorView lastWrites;
  if (!adds) {
    lastWrites = scratchFor(op, DType::I64, out.shape.slice(0, axes));
    fill(op, lastWrites, -1);
    forEach(op, rows.numElements(), kInOrder,
            body::FindLastWrite{rows.as<int64_t>(), lastWrites.as<int64_t>()});
  }
  forEach(op, shape.product(), adds ? kInOrder : 32,
          body::PutRows<T>{
              rows.as<int64_t>(), lastWrites.as<int64_t>(), values.as<T>(),
              out.as<T>(),
              Addressing::of(shape, broadcastStrides(values.shape, shape)),
              width});
}

template <class T>
static void indexPut(const IndexPut &op) {
  int64_t axes = 0;
  TensorView rows = indexedRows(op, op.x.shape, op.indices, axes);
  copyElements(op, op.x, op.out);
  putRows<T>(op, op.out, axes, rows, op.value, op.accumulate);
}

template <class T>
static void scatter(const Scatter &op) {
  int64_t axes = 0;
  TensorView rows = indexedRows(op, op.x.shape, {&op.index, 1}, axes),
             zero = scratchFor(op, op.x.dtype, {}),
             updates{op.x.dtype, op.x.shape, op.updates.data};
  rows.shape = {updates.shape[0] = rows.numElements()};
  copyElements(op, op.x, op.out);
  if (!op.overwrite) {
    fill(op, zero, 0);
    putRows<T>(op, op.out, axes, rows, zero, /*adds=*/false);
  }
  putRows<T>(op, op.out, axes, rows, updates, /*adds=*/!op.overwrite);
}

template <class T>
static void scatterNdAdd(const ScatterNdAdd &op) {
  TensorView rows = scratchFor(op, DType::I64, op.index.shape.dropBack(1));
  body::CoordinateRows rowOf = coordinatesInto(op.x.shape, op.index);
  rowOf.width = 1;
  clearRows(op, rows);
  forEach(op, rows.numElements(), /*cost=*/16,
          body::NumberRows{rowOf, rows.as<int64_t>()});
  copyElements(op, op.x, op.out);
  putRows<T>(op, op.out, op.index.shape.back(), rows, op.updates,
             /*adds=*/true);
}

static void repeatEach(const RepeatInterleaveWithTensorIndex &op) {
  AxisSplit split(op.x.shape, op.axis);
  std::vector<int64_t> ends{0}, positions;
  for (int64_t i = 0; i < split.size; ++i) {
    requireAtLeast(Dims{loadInt(op.repeats, i)}, 0, "repeats");
    ends.push_back(ends.back() + loadInt(op.repeats, i));
  }
  Dims shape = op.out.shape;
  int64_t &size = shape[normalizeAxis(op.axis, shape.size())];
  size = mergeSizes(size, ends.back(),
                    "has repeats and an output_size whose totals");
  op.call.context->allocate(op.out, shape);
  for (int64_t i = 0; i < split.size && op.out.numElements() > 0; ++i)
    positions.resize(ends[i + 1], i);
  gatherRows(
      op, op.x, op.out, split.inner,
      body::ListedRows{uploadScratch<int64_t>(op, positions), size, split});
}

static void oneHot(const OneHot &op) {
  fill(op, op.out, 0);
  forEach(op, op.x.numElements(), /*cost=*/4,
          body::OneHot{op.x.as<int64_t>(), op.out.as<float>(),
                       op.out.shape.back()});
}

static void nonzero(const Nonzero &op) {
  TensorView found = findNonzero(op, op.condition);
  op.call.context->allocate(op.out, {found.shape[0], op.condition.rank()});
  forEach(op, found.shape[0], /*cost=*/64,
          body::Unravel{found.as<int64_t>(), op.out.as<int64_t>(),
                        op.condition.shape});
}

static void maskedSelect(const MaskedSelect &op) {
  Dims shape = broadcastShapes(op.x.shape, op.mask.shape);
  TensorView mask = scratchFor(op, DType::Bool, shape);
  copyStrided(op, shape, mask.dtype, Strided::broadcast(op.mask, shape),
              Strided::of(mask));
  TensorView found = findNonzero(op, mask);
  op.call.context->allocate(op.out, found.shape);
  gatherRows(op, op.x, op.out, 1,
             body::FoundRows{
                 found.as<int64_t>(),
                 Addressing::of(shape, broadcastStrides(op.x.shape, shape))});
}

void pirc::addIndexKernels(KernelRegistry &r) {
  addPortable<Embedding>(r, kFloat, PIRC_UNTYPED(embedding));
  addPortable<Gather>(r, kAnyDType, [](const auto &op) {
    gatherListed(op, op.x, op.index, loadInt(op.axis), op.out);
  });
  addPortable<IndexSelect>(r, kAnyDType, [](const auto &op) {
    gatherListed(op, op.x, op.index, op.axis, op.out);
  });
  addPortable<IndexSample>(r, kAnyDType, [](const auto &op) {
    gatherRows(op, op.x, op.out, 1, positionsIn(op.x, op.index, 1));
  });
  addPortable<RepeatInterleaveWithTensorIndex>(r, kAnyDType,
                                               PIRC_UNTYPED(repeatEach));
  addPortable<Scatter>(r, Numbers(), PIRC_TYPED(scatter));
  addPortable<ScatterNdAdd>(r, Numbers(), PIRC_TYPED(scatterNdAdd));
  addPortable<GatherNd>(r, kAnyDType, PIRC_UNTYPED(gatherNd));
  addPortable<TakeAlongAxis>(r, kAnyDType, PIRC_UNTYPED(takeAlongAxis));
  addPortable<PutAlongAxis>(r, Numbers(), PIRC_TYPED(putAlongAxis));
  addPortable<IndexPut>(r, Numbers(), PIRC_TYPED(indexPut));
  addPortable<OneHot>(r, kFloat, PIRC_UNTYPED(oneHot));
  addPortable<Nonzero>(r, kIndex, PIRC_UNTYPED(nonzero));
  addPortable<MaskedSelect>(r, kAnyDType, PIRC_UNTYPED(maskedSelect));
}
