#include "pirc/Meta/Slice.h"

using namespace pirc;

Slice::Slice(const Dims &whole, Ints axes, const TensorView &starts,
             const TensorView &ends, const TensorView *steps, Ints indexed)
    : Slice(whole) {
  int64_t count = std::ssize(axes);
  auto read = [&](const TensorView &list, std::string_view name) {
    requireElements(&list, count, name);
    return list.data ? readDims(list, name) : Dims::filled(count, kUnknown);
  };
  Dims from = read(starts, "starts"), to = read(ends, "ends");
  Dims by = steps ? read(*steps, "steps") : Dims::filled(count, 1);
  unsigned indexedMask =
      indexed.empty() ? 0 : reducedAxes(indexed, whole.size());
  for (int64_t i = 0; i < count; ++i) {
    require(!whole.empty(), "cannot slice a tensor of rank 0");
    int64_t axis = normalizeAxis(axes[i], whole.size());
    bool isLast =
        (indexedMask >> axis & 1) && from[i] == -1 && to[i] == 0 && by[i] == 1;
    narrow(axis, from[i], isLast ? INT64_MAX : to[i], by[i]);
  }
}

void Slice::narrow(int64_t axis, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "has a step of 0");
  int64_t size = std::exchange(shape[axis], kDynamic);
  if (size == kDynamic || Dims{start, end, step}.contains(kUnknown))
    return;
  int64_t lowest = step > 0 ? 0 : -1;
  auto clamp = [&](int64_t at) {
    return std::clamp(at < 0 ? at + size : at, lowest, size + lowest);
  };
  start = clamp(start);
  int64_t distance = step > 0 ? clamp(end) - start : start - clamp(end);
  shape[axis] = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
  if (shape[axis] > 0)
    offset += start * strides[axis];
  if (shape[axis] > 1)
    strides[axis] *= step;
}

void Slice::reshape(Ints dropped, Ints added) {
  int64_t rank = shape.size();
  unsigned droppedMask = dropped.empty() ? 0 : reducedAxes(dropped, rank);
  Dims newShape, newStrides;
  for (int64_t axis = 0; axis <= rank; ++axis) {
    for (int64_t before : added) {
      if (std::clamp<int64_t>(before, 0, rank) == axis) {
        newShape.append(1);
        newStrides.append(0);
      }
    }
    if (axis == rank)
      break;
    if (droppedMask >> axis & 1) {
      require(shape[axis] == 1 || shape[axis] == kDynamic,
              "has an index that is out of range on axis ", axis);
    } else {
      newShape.append(shape[axis]);
      newStrides.append(strides[axis]);
    }
  }
  shape = newShape;
  strides = newStrides;
}
