#include "pirc/Kernels/Bodies/Collectives.h"
#include "pirc/Kernels/Collectives.h"

#include <hwy/contrib/sort/vqsort.h>
#include <numeric>

using namespace pirc;

/// Sorts each key with its position as one number, which keeps equal ones in
/// order.
template <class T>
static const int64_t *sortOnHost(const OpView &op, const T *x,
                                 const AxisSplit &split, int64_t count,
                                 bool descending) {
  using Body = body::MakeKeys<T>;
  constexpr bool kIsWide = sizeof(T) == 8;
  using Item = std::conditional_t<kIsWide, hwy::uint128_t, uint64_t>;
  int64_t size = split.size, total = split.lines() * size;
  require(kIsWide || size <= UINT32_MAX, "cannot sort ", size, " elements");
  // To find the best few, it keeps some more, and then takes only better ones.
  int64_t room = std::min(size, 4 * count + 64);
  auto *positions = scratchFor<int64_t>(op, total);
  auto *lists = scratchFor<Item>(op, split.lines() * room);
  forHostRanges(op, total && count ? split.lines() : 0, 4 * size + 32 * room,
                [&](int64_t begin, int64_t end) {
                  for (int64_t line = begin; line < end; ++line) {
                    const T *own = x + split.start(line);
                    Item *items = lists + line * room;
                    int64_t held = 0;
                    bool isFiltered = false;
                    typename Body::Key limit = 0;
                    for (int64_t i = 0, step = split.inner; i < size; ++i) {
                      auto key = Body::keyOf(own[i * step], descending);
                      if (isFiltered && key >= limit)
                        continue;
                      if constexpr (kIsWide)
                        items[held++] = {uint64_t(i), key};
                      else
                        items[held++] = uint64_t{key} << 32 | i;
                      if (held < room || i + 1 == size)
                        continue;
                      hwy::VQSort(items, held, hwy::SortAscending());
                      countWork(32 * held);
                      held = count;
                      isFiltered = true;
                      if constexpr (kIsWide)
                        limit = items[count - 1].hi;
                      else
                        limit = items[count - 1] >> 32;
                    }
                    hwy::VQSort(items, held, hwy::SortAscending());
                    for (int64_t i = 0; i < count; ++i)
                      if constexpr (kIsWide)
                        positions[line * size + i] = int64_t(items[i].lo);
                      else
                        positions[line * size + i] = uint32_t(items[i]);
                  }
                });
  return positions;
}

template <class T>
static const int64_t *sortAs(const OpView &op, const T *x,
                             const AxisSplit &split, int64_t count,
                             bool descending) {
  using Key = typename body::MakeKeys<T>::Key;
  int64_t size = split.size, total = split.lines() * size;
  if (!streamOf(op))
    return sortOnHost(op, x, split, count, descending);
  auto *keys = scratchFor<Key>(op, total);
  auto *positions = scratchFor<int64_t>(op, total);
  forEach(op, total, /*cost=*/16,
          body::MakeKeys<T>{x, keys, positions, split, descending});
  if (gpu::Stream *stream = streamOf(op); total > 0) {
    auto *sorted = scratchFor<int64_t>(op, total);
    stream->collectives().sortRows({sizeof(Key) == 8 ? DType::I64 : DType::I32,
                                    {split.lines(), size},
                                    keys},
                                   positions, scratchFor<Key>(op, total),
                                   sorted, scratchOf(op));
    return sorted;
  }

  return positions;
}

const int64_t *pirc::sortLines(const OpView &op, const TensorView &x,
                               const AxisSplit &split, int64_t count,
                               bool descending) {
  return visitReal(x.dtype, [&]<class T>() -> const int64_t * {
    if constexpr (sizeof(Wide<T>) >= 4)
      return sortAs(op, x.as<T>(), split, count, descending);
    fail("cannot sort ", x);
  });
}

TensorView pirc::findNonzero(const OpView &op, const TensorView &tensor) {
  int64_t size = tensor.numElements(), count = 0;
  TensorView flags = tensor.dtype == DType::Bool
                         ? tensor
                         : scratchFor(op, DType::Bool, tensor.shape);
  copyElements(op, tensor, flags);
  auto *positions = scratchFor<int64_t>(op, size + 1);
  if (gpu::Stream *stream = streamOf(op); stream && size > 0) {
    stream->collectives().select(flags.as<uint8_t>(), size, positions,
                                 positions + size, scratchOf(op));
    count = readBack(op, positions + size);
  } else {
    for (int64_t i = 0; i < size; ++i) {
      positions[count] = i;
      count += flags.as<Bool8>()[i] ? 1 : 0;
    }
  }
  return {DType::I64, {count}, positions};
}

std::pair<int64_t, int64_t> pirc::rangeOf(const OpView &op,
                                          const TensorView &values) {
  using Fold = gpu::Collectives::Fold;
  gpu::Stream *stream = streamOf(op);
  if (!stream) {
    auto [least, most] =
        std::ranges::minmax(Ints(values.as<int64_t>(), values.numElements()));
    return {least, most};
  }
  auto *ends = scratchFor<std::array<int64_t, 2>>(op, 1);
  stream->collectives().fold(Fold::Min, values, ends->data(), scratchOf(op));
  stream->collectives().fold(Fold::Max, values, ends->data() + 1,
                             scratchOf(op));
  auto [least, most] = readBack(op, ends);
  return {least, most};
}
