#include "pirc/Interpreter/ArenaLayout.h"

#include "pirc/Support/Memory.h"

#include <algorithm>

using namespace pirc;
using interp::ArenaLayout;

/// Even an empty buffer gets an address of its own.
static size_t padded(size_t bytes) {
  return roundUp(std::max<size_t>(bytes, 1), kAlignment);
}

size_t ArenaLayout::allocate(size_t bytes) {
  bytes = padded(bytes);
  auto best = gaps.end();
  for (auto gap = gaps.begin(); gap != gaps.end(); ++gap)
    if (gap->bytes >= bytes && (best == gaps.end() || gap->bytes < best->bytes))
      best = gap;
  if (best != gaps.end()) {
    size_t offset = best->offset;
    *best = {offset + bytes, best->bytes - bytes};
    if (best->bytes == 0)
      gaps.erase(best);
    return offset;
  }
  if (!gaps.empty() && gaps.back().offset + gaps.back().bytes == end) {
    end = gaps.back().offset;
    gaps.pop_back();
  }
  end += bytes;
  return end - bytes;
}

void ArenaLayout::release(size_t offset, size_t bytes) {
  auto gap =
      gaps.insert(std::ranges::upper_bound(gaps, offset, {}, &Gap::offset),
                  {offset, padded(bytes)});
  auto mergeWithNext = [&](auto first) {
    auto second = first + 1;
    if (second != gaps.end() &&
        first->offset + first->bytes == second->offset) {
      first->bytes += second->bytes;
      gaps.erase(second);
    }
  };
  mergeWithNext(gap);
  if (gap != gaps.begin())
    mergeWithNext(gap - 1);
}
