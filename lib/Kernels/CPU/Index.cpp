#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/IndexOps.h"

#include <cstring>

using namespace pirc;
using namespace pirc::ops;

/// Fills `out` with rows of `width` elements; row i starts at x[offsetOf(i)],
/// or is zero where that is negative.
template <class OffsetOf>
static void gatherRows(const OpView &op, const TensorView &x,
                       const TensorView &out, int64_t width,
                       OffsetOf offsetOf) {
  size_t size = sizeOf(x.dtype);
  forEach(op, out.numElements() / width, 8 + width, [&](int64_t row) {
    char *target = out.as<char>() + row * width * size;
    if (int64_t offset = offsetOf(row); offset >= 0)
      std::memcpy(target, x.as<char>() + offset * size, width * size);
    else
      std::memset(target, 0, width * size);
  });
}

static void embedding(const Embedding &op) {
  int64_t width = op.weight.shape[1];
  gatherRows(op, op.weight, op.out, width, [&](int64_t row) {
    int64_t id = op.x.as<int64_t>()[row];
    if (op.paddingIdx != -1 && id == op.paddingIdx)
      return int64_t{-1};
    return checkIndex(id, op.weight.shape[0]) * width;
  });
}

static void gather(const Gather &op) {
  AxisSplit split(op.x.shape, loadInt(op.axis));
  int64_t count = op.index.numElements();
  gatherRows(op, op.x, op.out, split.inner, [&](int64_t row) {
    int64_t at = wrapIndex(op.index.as<int64_t>()[row % count], split.size);
    return (row / count * split.size + at) * split.inner;
  });
}

static void gatherNd(const GatherNd &op) {
  int64_t depth = op.index.shape.back();
  Dims strides = rowMajorStrides(op.x.shape);
  int64_t width = op.x.shape.dropFront(depth).product();
  gatherRows(op, op.x, op.out, width, [&](int64_t row) {
    const int64_t *at = op.index.as<int64_t>() + row * depth;
    int64_t offset = 0;
    for (int64_t axis = 0; axis < depth; ++axis)
      offset += wrapIndex(at[axis], op.x.shape[axis]) * strides[axis];
    return offset;
  });
}

/// A function from a position in `indices` to the element of `arr` it names.
template <class Op>
static auto positionsAlongAxis(const Op &op) {
  AxisSplit split(op.arr.shape, op.axis);
  Dims strides = rowMajorStrides(op.arr.shape);
  strides[normalizeAxis(op.axis, op.arr.rank())] = 0;
  return [split, walk = Walk(op.indices.shape, {strides}),
          indices = op.indices.template as<int64_t>()](int64_t i) {
    return walk.offsetsAt(i)[0] +
           wrapIndex(indices[i], split.size) * split.inner;
  };
}

template <class T>
static T combine(std::string_view reduce, T old, T value) {
  if (reduce == "add" || reduce == "mean")
    return old + value;
  if (reduce == "amax")
    return kLarger(old, value);
  if (reduce == "amin")
    return kSmaller(old, value);
  return reduce == "assign" ? value : old * value;
}

template <class T>
static void putAlongAxis(const PutAlongAxis &op) {
  copyElements(op, op.arr, op.out);
  T *out = op.out.as<T>();
  int64_t size = op.out.numElements();
  auto *writes = op.call.context->scratch<int64_t>(size);
  std::fill_n(writes, size, op.includeSelf);
  auto positionOf = positionsAlongAxis(op);
  Walk values(op.indices.shape, {op.values.numElements() == 1
                                     ? Dims::filled(op.arr.rank(), 0)
                                     : rowMajorStrides(op.values.shape)});
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t at = positionOf(i);
    T value = op.values.as<T>()[values.offsetsAt(i)[0]];
    out[at] = writes[at]++ ? combine(op.reduce, out[at], value) : value;
  }
  if (op.reduce == "mean")
    for (int64_t at = 0; at < size; ++at)
      out[at] /= static_cast<T>(std::max<int64_t>(writes[at], 1));
}

/// The positions of the nonzero elements, in scratch memory.
static TensorView findNonzero(const OpView &op, const TensorView &tensor) {
  int64_t size = tensor.numElements(), count = 0;
  auto *positions = op.call.context->scratch<int64_t>(size);
  visitReal(tensor.dtype, [&]<class T>() {
    for (int64_t i = 0; i < size; ++i)
      if (convert<Bool8>(tensor.as<T>()[i]))
        positions[count++] = i;
  });
  return {DType::I64, {count}, positions};
}

/// Turns the indices into one tensor of row numbers, and counts their axes.
static TensorView indexedRows(const IndexPut &op, int64_t &axes) {
  KernelContext &context = *op.call.context;
  TensorView rows = context.scratchTensor(DType::I64, {});
  *rows.as<int64_t>() = 0;
  for (const TensorView &given : op.indices) {
    TensorView index;
    int64_t size = given.numElements();
    if (given.dtype == DType::Bool) {
      index = findNonzero(op, given);
      axes += given.rank();
    } else {
      index = context.scratchTensor(DType::I64, given.shape);
      convertElements(given, index, 0, size);
      size = op.x.shape[axes++];
    }
    TensorView next = context.scratchTensor(
        DType::I64, broadcastShapes(rows.shape, index.shape));
    mapElements(
        op, next,
        [size](int64_t row, int64_t at) {
          return row * size + wrapIndex(at, size);
        },
        In<int64_t>{rows}, In<int64_t>{index});
    rows = next;
  }
  return rows;
}

template <class T>
static void indexPut(const IndexPut &op) {
  int64_t axes = 0;
  TensorView rows = indexedRows(op, axes);
  int64_t width = op.x.shape.dropFront(axes).product();
  Dims shape = rows.shape;
  shape.append(op.x.shape.dropFront(axes));
  requireBroadcastable(op.value.shape, shape);
  copyElements(op, op.x, op.out);
  Walk values(shape, {broadcastStrides(op.value.shape, shape)});
  for (int64_t i = 0; i < values.size(); ++i) {
    T &target =
        op.out.as<T>()[rows.as<int64_t>()[i / width] * width + i % width];
    T value = op.value.as<T>()[values.offsetsAt(i)[0]];
    target = op.accumulate ? target + value : value;
  }
}

static void oneHot(const OneHot &op) {
  int64_t classes = op.out.shape.back();
  forEach(op, op.x.numElements(), classes, [&](int64_t i) {
    float *row = op.out.as<float>() + i * classes;
    std::fill_n(row, classes, 0.0F);
    row[checkIndex(op.x.as<int64_t>()[i], classes)] = 1;
  });
}

static void nonzero(const Nonzero &op) {
  TensorView found = findNonzero(op, op.condition);
  int64_t rank = op.condition.rank();
  op.call.context->allocate(op.out, {found.shape[0], rank});
  forEach(op, found.shape[0], 20 * rank, [&](int64_t i) {
    int64_t rest = found.as<int64_t>()[i];
    for (int64_t axis = rank - 1; axis >= 0; rest /= op.condition.shape[axis--])
      op.out.as<int64_t>()[i * rank + axis] = rest % op.condition.shape[axis];
  });
}

static void maskedSelect(const MaskedSelect &op) {
  Dims shape = broadcastShapes(op.x.shape, op.mask.shape);
  TensorView mask = op.call.context->scratchTensor(DType::Bool, shape);
  copyStrided(op, shape, mask.dtype, Strided::broadcast(op.mask, shape),
              Strided::of(mask));
  TensorView found = findNonzero(op, mask);
  op.call.context->allocate(op.out, found.shape);
  Walk x(shape, {broadcastStrides(op.x.shape, shape)});
  gatherRows(op, op.x, op.out, 1,
             [&](int64_t i) { return x.offsetsAt(found.as<int64_t>()[i])[0]; });
}

void pirc::addIndexKernels(KernelRegistry &r) {
  addPortable<Embedding>(r, kFloat, [](const auto &op) { embedding(op); });
  addPortable<Gather>(r, kAnyDType, [](const auto &op) { gather(op); });
  addPortable<GatherNd>(r, kAnyDType, [](const auto &op) { gatherNd(op); });
  addPortable<TakeAlongAxis>(r, kAnyDType, [](const auto &op) {
    gatherRows(op, op.arr, op.out, 1, positionsAlongAxis(op));
  });
  addPortable<PutAlongAxis>(r, Numbers(), PIRC_TYPED(putAlongAxis));
  addPortable<IndexPut>(r, Numbers(), PIRC_TYPED(indexPut));
  addPortable<OneHot>(r, kFloat, [](const auto &op) { oneHot(op); });
  addPortable<Nonzero>(r, kIndex, [](const auto &op) { nonzero(op); });
  addPortable<MaskedSelect>(r, kAnyDType,
                            [](const auto &op) { maskedSelect(op); });
}
