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

/// Transposes 4 x 4 words of four bytes in registers.
static void transposeBlock(const char *from, int64_t fromStride, char *to,
                           int64_t toStride) {
  using Row [[gnu::vector_size(16)]] = uint32_t;
  Row rows[4];
  for (int i = 0; i < 4; ++i)
    std::memcpy(&rows[i], from + 4 * i * fromStride, sizeof(Row));
  auto low = [](Row a, Row b) {
    return __builtin_shufflevector(a, b, 0, 4, 1, 5);
  };
  auto high = [](Row a, Row b) {
    return __builtin_shufflevector(a, b, 2, 6, 3, 7);
  };
  Row a = low(rows[0], rows[2]), b = low(rows[1], rows[3]),
      c = high(rows[0], rows[2]), d = high(rows[1], rows[3]);
  Row columns[] = {low(a, b), high(a, b), low(c, d), high(c, d)};
  for (int i = 0; i < 4; ++i)
    std::memcpy(to + 4 * i * toStride, &columns[i], sizeof(Row));
}

/// Takes its arguments by value, as a store of bytes could change anything
/// else.
template <class Word>
static void transposeTile(const Word *source, int64_t columnStride,
                          Word *target, int64_t rowStride, int64_t tall,
                          int64_t wide) {
  if (sizeof(Word) == 4 && std::min(tall, wide) >= 4) {
    // A last block overlaps the one before it.
    for (int64_t down = 0; down < tall; down += 4)
      for (int64_t across = 0; across < wide; across += 4) {
        int64_t row = std::min(down, tall - 4),
                column = std::min(across, wide - 4);
        transposeBlock(source[column * columnStride + row].data(), columnStride,
                       target[row * rowStride + column].data(), rowStride);
      }
  } else if (tall > wide) {
    for (int64_t column = 0; column < wide; ++column)
      for (int64_t row = 0; row < tall; ++row)
        target[row * rowStride + column] = source[column * columnStride + row];
  } else {
    for (int64_t row = 0; row < tall; ++row)
      for (int64_t column = 0; column < wide; ++column)
        target[row * rowStride + column] = source[column * columnStride + row];
  }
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
    transposeTile(from + at[0] + top + left * columnStride, columnStride,
                  to + at[1] + top * rowStride + left, rowStride,
                  std::min(height, rows - top),
                  std::min(width, columns - left));
  };
  threads.forRanges(planes.size() * down * across, kTile * kTile,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t tile = begin; tile < end; ++tile)
                        copyTile(tile);
                    });
  return true;
}

/// The compiler vectorises the common steps, once they are constants.
template <class Word>
static void copyRun(const Word *__restrict from, int64_t fromStep,
                    Word *__restrict to, int64_t toStep, int64_t length) {
  auto copy = [=](int64_t readStep,
                  int64_t writeStep) __attribute__((always_inline)) {
    for (int64_t i = 0; i < length; ++i)
      std::memcpy(to + i * writeStep, from + i * readStep, sizeof(Word));
  };
  if (toStep != 1)
    copy(fromStep, toStep);
  else if (fromStep == 1)
    std::memcpy(to, from, length * sizeof(Word));
  else if (fromStep == 0)
    copy(0, 1);
  else if (fromStep == -1)
    copy(-1, 1);
  else
    copy(fromStep, 1);
}

template <size_t kSize>
static void copyWords(ThreadPool &threads, const Walk &walk,
                      const Strided &source, const Strided &target) {
  using Word = std::array<char, kSize>;
  const Word *from = static_cast<const Word *>(source.data) + source.offset;
  Word *to = static_cast<Word *>(target.data) + target.offset;
  if (copyTransposed(threads, walk, from, to))
    return;
  // Runs are walked in runs too, as they may be short.
  int64_t width = walk.shape.back(), fromStep = walk.step(0),
          toStep = walk.step(1);
  if (walk.shape.size() == 1 || width > 256)
    return threads.forRanges(
        walk.size(), /*cost=*/1, [&](int64_t begin, int64_t end) {
          walk.forRuns(
              begin, end, [&](const Walk::Offsets &at, int64_t length) {
                copyRun(from + at[0], fromStep, to + at[1], toStep, length);
              });
        });
  Walk rows(walk.shape.dropBack(1), {walk.strides[0], walk.strides[1]});
  threads.forRanges(rows.size(), width, [&](int64_t begin, int64_t end) {
    rows.forRuns(begin, end, [&](const Walk::Offsets &at, int64_t count) {
      for (int64_t row = 0; row < count; ++row)
        copyRun(from + at[0] + row * rows.step(0), fromStep,
                to + at[1] + row * rows.step(1), toStep, width);
    });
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
