#include "pirc/Kernels/Bodies/Collectives.h"
#include "pirc/Kernels/Collectives.h"

#include <numeric>

using namespace pirc;

template <class T>
static const int64_t *sortAs(const OpView &op, const T *x,
                             const AxisSplit &split, int64_t count,
                             bool descending) {
  using Key = typename body::MakeKeys<T>::Key;
  int64_t size = split.size, total = split.lines() * size;
  auto *keys = scratchFor<Key>(op, total);
  auto *positions = scratchFor<int64_t>(op, total);
  forEach(op, total, /*cost=*/16,
          body::MakeKeys<T>{x, keys, positions, split, descending});
  if (gpu::Stream *stream = streamOf(op); stream && total > 0) {
    auto *sorted = scratchFor<int64_t>(op, total);
    stream->collectives().sortRows({sizeof(Key) == 8 ? DType::I64 : DType::I32,
                                    {split.lines(), size},
                                    keys},
                                   positions, scratchFor<Key>(op, total),
                                   sorted, scratchOf(op));
    return sorted;
  }
  forHostRanges(
      op, total ? split.lines() : 0, 64 * size,
      [&](int64_t begin, int64_t end) {
        constexpr int64_t kBatch = 1 << 12;
        int64_t comparisons = 0;
        for (int64_t line = begin; line < end; ++line) {
          int64_t *order = positions + line * size;
          auto precedes = [&, own = keys + line * size](int64_t a, int64_t b) {
            if (++comparisons % kBatch == 0)
              countWork(8 * kBatch);
            return own[a] != own[b] ? own[a] < own[b] : a < b;
          };
          std::nth_element(order, order + count, order + size, precedes);
          std::sort(order, order + count, precedes);
        }
      });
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
    for (int64_t i = 0; i < size; ++i)
      if (flags.as<Bool8>()[i])
        positions[count++] = i;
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
