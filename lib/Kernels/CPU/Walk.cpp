#include "pirc/Kernels/Walk.h"

#include <cstring>

using namespace pirc;

Walk::Walk(const Dims &space, std::span<const Dims> tensorStrides)
    : tensors(tensorStrides.size()), count(space.product()) {
  const Dims *given = tensorStrides.data();
  for (int64_t axis = 0; axis < space.size(); ++axis) {
    if (space[axis] == 1)
      continue;
    bool merges = !shape.empty();
    for (size_t t = 0; merges && t < tensors; ++t)
      merges = strides[t].back() == given[t][axis] * space[axis];
    if (merges)
      shape.back() *= space[axis];
    else
      shape.append(space[axis]);
    for (size_t t = 0; t < tensors; ++t) {
      if (!merges)
        strides[t].append(0);
      strides[t].back() = given[t][axis];
    }
  }
  if (shape.empty()) {
    shape = {1};
    std::fill_n(strides.begin(), tensors, Dims{1});
  }
}

Walk::Offsets Walk::offsetsAt(int64_t index) const {
  Offsets offsets{};
  for (int64_t axis = shape.size() - 1; index != 0; --axis) {
    for (size_t t = 0; t < tensors; ++t)
      offsets[t] += index % shape[axis] * strides[t][axis];
    index /= shape[axis];
  }
  return offsets;
}

void Walk::forRuns(int64_t begin, int64_t end,
                   FunctionRef<void(const Offsets &, int64_t)> body) const {
  if (begin >= end)
    return;
  int64_t last = shape.size() - 1;
  Offsets offsets = offsetsAt(begin);
  std::array<int64_t, kMaxRank> position{};
  for (int64_t axis = last, rest = begin; rest != 0; rest /= shape[axis--])
    position[axis] = rest % shape[axis];
  auto move = [&](int64_t axis, int64_t distance) {
    position[axis] += distance;
    for (size_t t = 0; t < tensors; ++t)
      offsets[t] += distance * strides[t][axis];
  };
  while (begin < end) {
    int64_t length = std::min(shape[last] - position[last], end - begin);
    body(offsets, length);
    begin += length;
    move(last, -position[last]);
    for (int64_t axis = last - 1; axis >= 0; --axis) {
      move(axis, 1);
      if (position[axis] < shape[axis])
        break;
      move(axis, -shape[axis]);
    }
  }
}

Addressing Addressing::of(const Dims &shape, const Dims &strides) {
  Walk walk(shape, {strides});
  return {walk.shape, walk.strides[0], walk.size()};
}

Reduction Reduction::over(const Dims &shape, unsigned axes) {
  Dims kept = shape, reduced = shape, strides = rowMajorStrides(shape);
  for (int64_t axis = 0; axis < shape.size(); ++axis)
    (axes >> axis & 1 ? kept : reduced)[axis] = 1;
  return {Addressing::of(kept, strides), Addressing::of(reduced, strides)};
}

/// Copies by tiles when the two sides are contiguous along different axes, so
/// that each cache line is fetched once. Returns false if they are not.
template <class Word>
static bool copyTransposed(ThreadPool &threads, const Walk &walk,
                           const Word *from, Word *to) {
  constexpr int64_t kTile = 32;
  int64_t last = walk.shape.size() - 1;
  int64_t axis =
      std::ranges::find(walk.strides[0], 1) - walk.strides[0].begin();
  if (axis >= last || walk.step(1) != 1)
    return false;
  int64_t rows = walk.shape[axis], columns = walk.shape[last];
  int64_t rowStride = walk.strides[1][axis], columnStride = walk.step(0);
  // Tiles keep their area where one side is short, as with three channels.
  int64_t height = kTile * kTile / std::min(columns, kTile);
  int64_t width = kTile * kTile / std::min(rows, kTile);
  int64_t down = ceilDiv(rows, height), across = ceilDiv(columns, width);
  Dims outer = walk.shape;
  outer[axis] = outer[last] = 1;
  Walk planes(outer, {walk.strides[0], walk.strides[1]});
  auto copyTile = [&](int64_t tile) {
    Walk::Offsets at = planes.offsetsAt(tile / (down * across));
    int64_t top = tile / across % down * height, left = tile % across * width;
    int64_t tall = std::min(height, rows - top);
    int64_t wide = std::min(width, columns - left);
    const Word *source = from + at[0] + top + left * columnStride;
    Word *target = to + at[1] + top * rowStride + left;
    if (tall > wide)
      for (int64_t column = 0; column < wide; ++column)
        for (int64_t row = 0; row < tall; ++row)
          target[row * rowStride + column] =
              source[column * columnStride + row];
    else
      for (int64_t row = 0; row < tall; ++row)
        for (int64_t column = 0; column < wide; ++column)
          target[row * rowStride + column] =
              source[column * columnStride + row];
  };
  threads.forRanges(planes.size() * down * across, kTile * kTile,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t tile = begin; tile < end; ++tile)
                        copyTile(tile);
                    });
  return true;
}

template <size_t kSize>
static void copyWords(ThreadPool &threads, const Walk &walk,
                      const Strided &source, const Strided &target) {
  using Word = std::array<char, kSize>;
  const Word *from = static_cast<const Word *>(source.data) + source.offset;
  Word *to = static_cast<Word *>(target.data) + target.offset;
  if (copyTransposed(threads, walk, from, to))
    return;
  auto copyRun = [=, fromStep = walk.step(0), toStep = walk.step(1)](
                     const Walk::Offsets &at, int64_t length) {
    if (fromStep == 1 && toStep == 1)
      std::memcpy(to + at[1], from + at[0], length * kSize);
    else
      for (int64_t i = 0; i < length; ++i)
        to[at[1] + i * toStep] = from[at[0] + i * fromStep];
  };
  threads.forRanges(walk.size(), /*cost=*/1, [&](int64_t begin, int64_t end) {
    walk.forRuns(begin, end, copyRun);
  });
}

void pirc::copyStrided(const OpView &op, const Dims &shape, DType dtype,
                       const Strided &from, const Strided &to) {
  if (shape.contains(0))
    return;
  if (streamOf(op))
    return launchCopy(op, shape, dtype, from, to);
  Walk walk(shape, {from.strides, to.strides});
  static constexpr std::array kCopiers{copyWords<1>, copyWords<2>, copyWords<4>,
                                       copyWords<8>, copyWords<16>};
  kCopiers[std::countr_zero(sizeOf(dtype))](op.call.context->threads, walk,
                                            from, to);
}
