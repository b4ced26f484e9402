#include "pirc/Interpreter/ArenaLayout.h"

#include "pirc/Support/Memory.h"

#include <algorithm>

using namespace pirc;
using interp::ArenaLayout;

/// Even an empty buffer gets an address of its own.
static size_t padded(size_t bytes) {
  return roundUp(std::max<size_t>(bytes, 1), kAlignment);
}

void ArenaLayout::addGap(size_t offset, size_t bytes) {
  gaps.emplace(offset, bytes);
  gapsBySize.emplace(bytes, offset);
}

size_t ArenaLayout::removeGap(Gaps::iterator gap) {
  auto [offset, bytes] = *gap;
  gaps.erase(gap);
  gapsBySize.erase({bytes, offset});
  return bytes;
}

size_t ArenaLayout::allocate(size_t bytes) {
  bytes = padded(bytes);
  if (auto best = gapsBySize.lower_bound({bytes, 0});
      best != gapsBySize.end()) {
    size_t offset = best->second;
    if (size_t rest = removeGap(gaps.find(offset)) - bytes)
      addGap(offset + bytes, rest);
    return offset;
  }
  if (!gaps.empty() && gaps.rbegin()->first + gaps.rbegin()->second == end)
    end -= removeGap(std::prev(gaps.end()));
  end += bytes;
  return end - bytes;
}

void ArenaLayout::release(size_t offset, size_t bytes) {
  bytes = padded(bytes);
  if (auto next = gaps.find(offset + bytes); next != gaps.end())
    bytes += removeGap(next);
  if (auto next = gaps.upper_bound(offset); next != gaps.begin()) {
    auto previous = std::prev(next);
    if (previous->first + previous->second == offset) {
      offset = previous->first;
      bytes += removeGap(previous);
    }
  }
  addGap(offset, bytes);
}
