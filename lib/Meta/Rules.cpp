#include "pirc/Meta/Rules.h"

#include "pirc/Support/Elements.h"

using namespace pirc;
using std::string_view;

DType pirc::requireDType(DType dtype, DTypeSet allowed) {
  require(allowed.contains(dtype), "does not support dtype = ", dtype,
          ", only ", allowed);
  return dtype;
}

void pirc::requireRank(const TensorView &tensor, int64_t rank,
                       string_view name) {
  require(tensor.rank() == rank, "needs '", name, "' to have rank ", rank,
          ", but it is ", tensor);
}

void pirc::requireElements(const TensorView *tensor, int64_t count,
                           string_view name) {
  if (!tensor || count == kDynamic || tensor->numElements() == kDynamic)
    return;
  require(tensor->numElements() == count, "needs '", name, "' to have ", count,
          count == 1 ? " element" : " elements", ", but it is ", *tensor);
}

int64_t pirc::mergeSizes(int64_t a, int64_t b, string_view what) {
  require(a == b || a == kDynamic || b == kDynamic, what, " differ: ", a,
          " and ", b);
  return std::max(a, b);
}

Dims pirc::mergeShapes(const Dims &a, const Dims &b, string_view what) {
  require(areCompatible({DType::None, a}, {DType::None, b}), what,
          " differ: ", a, " and ", b);
  Dims merged = a;
  for (int64_t i = 0; i < a.size(); ++i)
    merged[i] = std::max(a[i], b[i]);
  return merged;
}

Dims pirc::broadcastShapes(const Dims &a, const Dims &b) {
  if (a.size() < b.size())
    return broadcastShapes(b, a);
  Dims shape = a;
  for (int64_t i = 0; i < b.size(); ++i) {
    int64_t &size = shape[a.size() - b.size() + i];
    if (size == 1 || (size == kDynamic && b[i] != 1))
      size = b[i];
    require(b[i] == size || b[i] == 1 || b[i] == kDynamic,
            "cannot broadcast the shapes ", a, " and ", b);
  }
  return shape;
}

void pirc::requireBroadcastable(const Dims &from, const Dims &to) {
  bool fits = from.size() <= to.size();
  for (int64_t i = 0; fits && i < from.size(); ++i) {
    int64_t size = to[to.size() - from.size() + i];
    fits = from[i] == size || from[i] == 1 || from[i] == kDynamic ||
           size == kDynamic;
  }
  require(fits, "cannot broadcast the shape ", from, " to ", to);
}

std::optional<int64_t> pirc::broadcastAxis(const Dims &operand,
                                           const Dims &target) {
  if (operand.size() > target.size())
    return std::nullopt;
  int64_t found = -1;
  for (int64_t i = 0; i < operand.size(); ++i) {
    int64_t axis = target.size() - operand.size() + i;
    if (operand[i] == 1)
      continue;
    if (found >= 0 || operand[i] <= 0 || operand[i] != target[axis])
      return std::nullopt;
    found = axis;
  }
  return found;
}

int64_t pirc::normalizeAxis(int64_t axis, int64_t rank) {
  int64_t limit = std::max<int64_t>(rank, 1);
  require(axis >= -limit && axis < limit, "has the axis ", axis,
          ", which is out of range for rank ", rank);
  return axis < 0 ? axis + limit : axis;
}

static int64_t elementOf(const TensorView &tensor, int64_t index) {
  return tensor.data ? loadInt(tensor, index) : kUnknown;
}

std::optional<std::vector<int64_t>> pirc::readList(const TensorView &tensor) {
  if (tensor.numElements() == kDynamic)
    return std::nullopt;
  constexpr int64_t kMaxLength = 1 << 20;
  require(tensor.numElements() <= kMaxLength, "cannot take ", tensor,
          " as a list of sizes");
  std::vector<int64_t> list(tensor.numElements());
  for (int64_t i = 0; i < std::ssize(list); ++i)
    list[i] = elementOf(tensor, i);
  return list;
}

Dims pirc::readDims(const TensorView &tensor, string_view name) {
  int64_t count = tensor.numElements();
  require(count != kDynamic && count <= kMaxRank, "needs '", name,
          "' to have a fixed length of at most ", kMaxRank, ", but it is ",
          tensor);
  Dims dims;
  for (int64_t i = 0; i < count; ++i)
    dims.append(elementOf(tensor, i));
  return dims;
}

int64_t pirc::readInt(const TensorView &tensor, string_view name) {
  requireElements(&tensor, 1, name);
  return elementOf(tensor, 0);
}

int64_t pirc::readSize(const TensorView &tensor, string_view name) {
  int64_t size = readInt(tensor, name);
  require(size >= 0 || size == kUnknown, "does not support ", name, " = ",
          size);
  return std::max(size, kDynamic);
}

TensorView pirc::unknownSizes(DType dtype, int64_t rank) {
  require(rank >= 0 && rank <= kMaxRank, "does not support rank = ", rank);
  return {requireDType(dtype, kReal), Dims::filled(rank, kDynamic)};
}

void pirc::requireAtLeast(Ints values, int64_t least, string_view name) {
  for (int64_t value : values)
    require(value >= least && value <= INT32_MAX, "does not support ", name,
            " = ", value);
}

int64_t pirc::divideSize(int64_t size, int64_t parts, string_view what) {
  require(parts > 0 && (size == kDynamic || size % parts == 0),
          "cannot divide ", size, " ", what, " by ", parts);
  return size == kDynamic ? size : size / parts;
}

Dims pirc::readShape(const TensorView &tensor, const TensorView &declared) {
  if (tensor.numElements() == kDynamic)
    return Dims::filled(declared.rank(), kDynamic);
  Dims shape = readDims(tensor, "shape");
  for (int64_t &size : shape) {
    require(size >= 0 || size == kUnknown, "has the negative size ", size);
    size = std::max(size, kDynamic);
  }
  return shape;
}

Dims pirc::staticShape(Ints sizes) {
  for (int64_t size : sizes)
    require(size >= 0, "has a negative size in the shape ", sizes);
  return sizes;
}

Dims pirc::rowMajorStrides(const Dims &shape) {
  Dims strides = shape;
  for (int64_t axis = shape.size() - 1, stride = 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Dims pirc::broadcastStrides(const Dims &from, const Dims &to) {
  Dims strides = Dims::filled(to.size(), 0);
  Dims own = rowMajorStrides(from);
  for (int64_t i = 1; i <= std::min(from.size(), to.size()); ++i)
    if (from[from.size() - i] != 1)
      strides[to.size() - i] = own[from.size() - i];
  return strides;
}

Dims pirc::permute(const Dims &dims, Ints permutation) {
  Dims permuted;
  for (int64_t axis : permutation)
    permuted.append(dims[normalizeAxis(axis, dims.size())]);
  return permuted;
}

Dims pirc::inversePermutation(Ints permutation, int64_t rank) {
  require(std::ssize(permutation) == rank &&
              reducedAxes(permutation, rank) == reducedAxes({}, rank),
          "needs a permutation of ", rank, " axes, not ", permutation);
  Dims inverse = permutation;
  for (int64_t i = 0; i < rank; ++i)
    inverse[normalizeAxis(permutation[i], rank)] = i;
  return inverse;
}

AxisSplit::AxisSplit(const Dims &shape, int64_t axis) {
  axis = normalizeAxis(axis, shape.size());
  if (shape.empty())
    return;
  outer = shape.slice(0, axis).product();
  size = shape[axis];
  inner = shape.dropFront(axis + 1).product();
}

unsigned pirc::reducedAxes(Ints axes, int64_t rank) {
  unsigned mask = axes.empty() ? (1U << rank) - 1 : 0;
  for (int64_t axis : axes)
    mask |= 1U << normalizeAxis(axis, rank);
  return mask;
}

Dims pirc::reducedShape(const Dims &shape, Ints axes, bool keepDims) {
  int64_t rank = shape.size();
  if (std::ranges::count(axes, kUnknown))
    return Dims::filled(keepDims ? rank : rank - std::ssize(axes), kDynamic);
  unsigned mask = reducedAxes(axes, rank);
  Dims reduced;
  for (int64_t axis = 0; axis < rank; ++axis)
    if (!(mask >> axis & 1))
      reduced.append(shape[axis]);
    else if (keepDims)
      reduced.append(1);
  return reduced;
}
