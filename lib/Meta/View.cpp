#include "pirc/Meta/Rules.h"
#include "pirc/Meta/ViewOps.h"

using namespace pirc;

void ops::Reshape::infer() const {
  if (shape.numElements() == kDynamic) {
    out = {x.dtype, readShape(shape, out)};
    return;
  }
  Dims asked = readDims(shape, "shape");
  auto check = [&](bool condition) {
    require(condition, "cannot give ", x, " the shape ", asked);
  };
  check(std::ranges::count(asked, -1) <= 1);
  // In an empty tensor a 0 means 0, unless a -1 depends on it.
  bool zeroCopies = x.numElements() != 0 || asked.contains(-1);

  // Copied sizes cancel, so the -1 may be known although they are not.
  Dims from = x.shape, to, result = asked;
  for (int64_t axis = 0; axis < asked.size(); ++axis) {
    check(asked[axis] >= -1 || asked[axis] == kUnknown);
    if (asked[axis] == 0 && zeroCopies && axis < x.rank()) {
      result[axis] = std::exchange(from[axis], 1);
    } else if (asked[axis] != -1) {
      result[axis] = std::max(asked[axis], kDynamic);
      to.append(result[axis]);
    }
  }
  out = {x.dtype, result};
  int64_t have = from.product(), taken = to.product();
  if (have == kDynamic || taken == kDynamic)
    return;
  if (const int64_t *rest = std::ranges::find(asked, -1); rest != asked.end()) {
    check(taken != 0 && have % taken == 0);
    out.shape[rest - asked.begin()] = have / taken;
  } else {
    check(have == taken);
  }
}

void ops::Flatten::infer() const {
  int64_t first = normalizeAxis(startAxis, x.rank());
  int64_t last = normalizeAxis(stopAxis, x.rank());
  require(first <= last, "has start_axis ", startAxis, " after stop_axis ",
          stopAxis);
  int64_t end = std::min(last + 1, x.rank());
  out = {x.dtype, x.shape.slice(0, first)};
  out.shape.append(x.shape.slice(first, end).product());
  out.shape.append(x.shape.dropFront(end));
}

void ops::Squeeze::infer() const {
  Dims axes = readDims(axis, "axis");
  if (axes.contains(kUnknown)) {
    out = {x.dtype, reducedShape(x.shape, axes, /*keepDims=*/false)};
    return;
  }
  unsigned listed = reducedAxes(axes, x.rank());
  out = {x.dtype, {}};
  // A rank cannot be unknown: a size that is, is taken to be 1 if it is listed.
  for (int64_t i = 0; i < x.rank(); ++i) {
    bool isOne = x.shape[i] == 1 || (x.shape[i] == kDynamic && !axes.empty());
    if (!(listed >> i & 1) || !isOne)
      out.shape.append(x.shape[i]);
  }
}

void ops::Unsqueeze::infer() const {
  Dims axes = readDims(axis, "axis");
  out = like(x);
  if (axes.contains(kUnknown))
    out.shape = Dims::filled(x.rank() + axes.size(), kDynamic);
  else
    for (int64_t at : axes)
      out.shape.insert(normalizeAxis(at, out.rank() + 1), 1);
}
