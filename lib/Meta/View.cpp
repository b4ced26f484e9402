#include "pirc/Meta/Rules.h"
#include "pirc/Meta/Squeeze.h"
#include "pirc/Meta/ViewOps.h"

#include <bit>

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

static SqueezeOutcome lowestBits(int64_t count) {
  return (int64_t{1} << count) - 1;
}

static int64_t countOf(SqueezeOutcome outcome) {
  return std::popcount(static_cast<uint64_t>(outcome));
}

/// Those of `axes`, or of all if there are none, that have this size.
static SqueezeOutcome axesOfSize(const Dims &shape, const Dims &axes,
                                 int64_t size) {
  SqueezeOutcome found = 0;
  for (int64_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] == size)
      found |= int64_t{1} << axis;
  return found & reducedAxes(axes, shape.size());
}

Dims pirc::squeezedShape(const Dims &shape, const Dims &axes,
                         SqueezeOutcome outcome) {
  Dims kept;
  for (int64_t axis = 0; axis < shape.size(); ++axis)
    if (!(outcome >> axis & 1))
      kept.append(axes.contains(kUnknown) ? kDynamic : shape[axis]);
  return kept;
}

std::vector<SqueezeOutcome> pirc::possibleOutcomes(const Dims &shape,
                                                   const Dims &axes,
                                                   const TensorView &stated) {
  std::vector<SqueezeOutcome> outcomes;
  if (axes.contains(kUnknown)) {
    for (int64_t n = std::min(axes.size(), shape.size()); n >= 0; --n)
      outcomes.push_back(lowestBits(n));
  } else {
    // An unknown size is likely to be 1 only if its axis is listed.
    SqueezeOutcome open = axesOfSize(shape, axes, kDynamic),
                   likeliest =
                       axesOfSize(shape, axes, 1) | (axes.empty() ? 0 : open);
    for (SqueezeOutcome surprises = 0; surprises <= open; ++surprises)
      if ((surprises & ~open) == 0)
        outcomes.push_back(likeliest ^ surprises);
  }
  if (outcomes.size() > 1)
    std::ranges::stable_partition(outcomes, [&](SqueezeOutcome outcome) {
      return stated.dtype != DType::None &&
             areCompatible(stated,
                           {stated.dtype, squeezedShape(shape, axes, outcome)});
    });
  return outcomes;
}

void ops::Squeeze::infer() const {
  Dims axes = readDims(axis, "axis");
  // In a run all is known, and a list of outcomes would have to be allocated.
  bool isKnown = !axes.contains(kUnknown) && !x.shape.contains(kDynamic);
  out = {x.dtype,
         squeezedShape(x.shape, axes,
                       isKnown ? axesOfSize(x.shape, axes, 1)
                               : possibleOutcomes(x.shape, axes, out)[0])};
}

void ops::GuardedSqueeze::infer() const {
  Dims axes = readDims(axis, "axis");
  require(dropped >= 0 && dropped <= lowestBits(x.rank()),
          "drops an axis that ", x, " does not have");
  // The compiler holds to the guess even where it has come to know better.
  if (!call.context) {
    out = {x.dtype,
           squeezedShape(x.shape, byCount ? Dims{kUnknown} : Dims(), dropped)};
    return;
  }
  SqueezeOutcome ones = axesOfSize(x.shape, axes, 1),
                 outcome = byCount ? lowestBits(countOf(ones)) : ones;
  out = {x.dtype, squeezedShape(x.shape, axes, ones)};
  if (outcome != dropped)
    throw WrongGuess(
        message("gives ", out, " for ", x,
                ", but the program was compiled to drop other axes"),
        site, outcome);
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
