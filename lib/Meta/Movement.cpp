#include "pirc/Meta/MovementOps.h"
#include "pirc/Meta/Slice.h"

using namespace pirc;

static TensorView withUnknownSizes(const TensorView &x) {
  return {x.dtype, Dims::filled(x.rank(), kDynamic)};
}

void ops::Transpose::infer() const {
  inversePermutation(perm, x.rank());
  out = {x.dtype, permute(x.shape, perm)};
}

void ops::Concat::infer() const {
  require(!x.empty() && x.front().rank() > 0,
          "needs at least one input, of rank 1 or more");
  out = withUnknownSizes(x.front());
  int64_t along = readInt(axis, "axis");
  if (along == kUnknown)
    return;
  along = normalizeAxis(along, out.rank());
  int64_t total = 0;
  for (const TensorView &part : x) {
    requireRank(part, out.rank(), "x");
    Dims others = part.shape;
    int64_t size = std::exchange(others[along], kDynamic);
    require(areCompatible(out, {part.dtype, others}), "cannot join ", x.front(),
            " and ", part, " along axis ", along);
    out.shape = mergeShapes(out.shape, others, "shapes");
    total = total == kDynamic || size == kDynamic ? kDynamic : total + size;
  }
  out.shape[along] = total;
}

void ops::Stack::infer() const {
  require(!x.empty(), "needs at least one input");
  out = like(x.front());
  for (const TensorView &part : x)
    out.shape = mergeShapes(out.shape, part.shape, "has inputs whose shapes");
  out.shape.insert(normalizeAxis(axis, out.rank() + 1), std::ssize(x));
}

/// Gives every part x's type, and returns the axis unless it is unknown.
static std::optional<int64_t> startSplit(const TensorView &x,
                                         const TensorView &axis,
                                         std::span<TensorView> parts) {
  require(x.rank() > 0, "cannot split a tensor of rank 0");
  int64_t along = readInt(axis, "axis");
  std::ranges::fill(parts, along == kUnknown ? withUnknownSizes(x) : like(x));
  if (along == kUnknown)
    return std::nullopt;
  return normalizeAxis(along, x.rank());
}

void ops::Split::infer() const {
  requireElements(&sections, std::ssize(out), "sections");
  std::optional<int64_t> along = startSplit(x, axis, out);
  if (!along)
    return;
  // A loop may apply this rule on every turn, so the usual case allocates
  // nothing.
  bool areFew = sections.data && out.size() <= kMaxRank;
  Dims few = areFew ? readDims(sections, "sections") : Dims();
  std::vector<int64_t> many;
  if (!areFew)
    many = readList(sections).value_or(std::vector(out.size(), kUnknown));
  Ints sizes = areFew ? Ints(few) : Ints(many);
  int64_t rest =
      std::ranges::count(sizes, kUnknown) ? kDynamic : x.shape[*along];
  auto check = [&](bool condition) {
    require(condition, "cannot split axis ", *along, " of ", x, " into ",
            sizes);
  };
  int64_t open = std::ranges::count(sizes, -1);
  check(open <= 1);
  for (int64_t size : sizes) {
    check(size >= -1 || size == kUnknown);
    if (rest != kDynamic && size > 0) {
      check(size <= rest);
      rest -= size;
    }
  }
  check(open == 1 || rest <= 0);
  for (size_t i = 0; i < out.size(); ++i)
    out[i].shape[*along] = sizes[i] == -1 ? rest : std::max(sizes[i], kDynamic);
}

void ops::SplitWithNum::infer() const {
  require(num > 0 && num == std::ssize(out), "has num = ", num, " but ",
          out.size(), " results");
  std::optional<int64_t> along = startSplit(x, axis, out);
  if (!along || x.shape[*along] == kDynamic)
    return;
  require(x.shape[*along] % num == 0, "cannot split axis ", *along, " of ", x,
          " into ", num, " equal parts");
  for (TensorView &part : out)
    part.shape[*along] /= num;
}

void ops::Slice::infer() const {
  pirc::Slice slice(input.shape, axes, starts, ends, nullptr, decreaseAxis);
  slice.reshape(decreaseAxis);
  out = {input.dtype, slice.shape};
}

void ops::StridedSlice::infer() const {
  out = {x.dtype, pirc::Slice(x.shape, axes, starts, ends, &strides).shape};
}

void ops::Expand::infer() const {
  Dims target = shape.numElements() == kDynamic
                    ? Dims::filled(out.rank(), kUnknown)
                    : readDims(shape, "shape");
  require(target.size() >= x.rank(), "cannot expand ", x, " to ", target);
  for (int64_t axis = 0; axis < target.size(); ++axis) {
    int64_t own = axis - (target.size() - x.rank());
    int64_t &size = target[axis];
    require(size >= (own < 0 ? 0 : -1) || size == kUnknown, "cannot expand ", x,
            " to a size of ", size);
    if (size == -1 || (size == kUnknown && own >= 0 && x.shape[own] != 1))
      size = x.shape[own];
    size = std::max(size, kDynamic);
  }
  requireBroadcastable(x.shape, target);
  out = {x.dtype, target};
}

void ops::Tile::infer() const {
  Dims repeats = readShape(repeatTimes, out);
  out = like(x);
  while (out.rank() < repeats.size())
    out.shape.insert(0, 1);
  for (int64_t i = 0; i < repeats.size(); ++i) {
    int64_t &size = out.shape[out.rank() - repeats.size() + i];
    size = Dims{size, repeats[i]}.product();
  }
}

static void giveEach(std::span<TensorView> results, size_t count,
                     const TensorView &type) {
  require(results.size() == count, "needs ", count, " results, not ",
          results.size());
  std::ranges::fill(results, type);
}

void ops::BroadcastTensors::infer() const {
  Dims shape;
  for (const TensorView &part : input)
    shape = broadcastShapes(shape, part.shape);
  giveEach(out, input.size(), {call.keyType(), shape});
}

void ops::Meshgrid::infer() const {
  Dims shape;
  for (const TensorView &part : inputs) {
    require(part.rank() <= 1, "needs vectors, not ", part);
    shape.append(part.numElements());
  }
  giveEach(out, inputs.size(), {call.keyType(), shape});
}

static void giveSlices(std::span<TensorView> results, const TensorView &x,
                       int64_t axis) {
  require(x.rank() > 0, "cannot split a tensor of rank 0");
  TensorView slice = like(x);
  axis = normalizeAxis(axis, x.rank());
  slice.shape.erase(axis);
  giveEach(results, x.shape[axis] == kDynamic ? results.size() : x.shape[axis],
           slice);
}

void ops::Unbind::infer() const { giveSlices(out, input, axis); }

void ops::Unstack::infer() const {
  require(num == 0 || num == std::ssize(out), "has num = ", num, " but ",
          out.size(), " results");
  giveSlices(out, x, axis);
}

void ops::Crop::infer() const {
  auto read = [&](const TensorView &list, std::string_view name) {
    requireElements(&list, x.rank(), name);
    return list.data ? readDims(list, name) : Dims::filled(x.rank(), kUnknown);
  };
  Dims sizes = read(shape, "shape"), starts = read(offsets, "offsets");
  out = withUnknownSizes(x);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    int64_t size = sizes[axis], start = starts[axis];
    bool fits =
        (size >= -1 || size == kUnknown) && (start >= 0 || start == kUnknown);
    if (fits && start != kUnknown && x.shape[axis] != kDynamic) {
      int64_t rest = x.shape[axis] - start;
      fits = rest >= 0 && size <= rest;
      size = size == -1 ? rest : size;
    }
    require(fits, "cannot take a size of ", sizes[axis], " at ", start,
            " from the axis ", axis, " of ", x);
    out.shape[axis] = std::max(size, kDynamic);
  }
}

/// The columns that the op takes of each matrix.
template <class Op>
static TensorView partOf(const Op &op) {
  require(!op.x.empty(), "needs at least one input");
  requireAtLeast(Dims{op.startIndex, op.length}, INT32_MIN,
                 "start_index or length");
  Dims shape{kDynamic, kDynamic};
  for (const TensorView &x : op.x)
    shape = mergeShapes(shape, x.shape, "needs equal matrices, but the shapes");
  int64_t rest = kDynamic;
  if (shape[1] != kDynamic) {
    rest = op.startIndex < 0 ? -op.startIndex : shape[1] - op.startIndex;
    require(rest > 0 && rest <= shape[1] && op.length <= rest, "cannot take ",
            op.length, " columns from ", op.startIndex, " of ", shape[1]);
  }
  return {op.x[0].dtype, {shape[0], op.length < 0 ? rest : op.length}};
}

void ops::PartialConcat::infer() const {
  out = partOf(*this);
  out.shape[1] = Dims{out.shape[1], std::ssize(x)}.product();
}

void ops::PartialSum::infer() const { out = partOf(*this); }
