#include "pirc/Interpreter/BufferPool.h"

#include "pirc/Support/Memory.h"

#include <bit>

using namespace pirc;
using interp::BufferPool;

std::shared_ptr<void> BufferPool::acquire(size_t bytes) {
  // Four sizes for each power of two, so that a growing tensor reuses buffers.
  size_t capacity =
      roundUp(bytes, std::max(std::bit_floor(bytes) / 4, kAlignment));
  for (Entry &entry : entries) {
    if (entry.capacity == capacity && entry.memory.use_count() == 1) {
      entry.lastRun = run;
      return entry.memory;
    }
  }
  entries.push_back({allocateBytes(capacity), capacity, run});
  return entries.back().memory;
}

bool BufferPool::isExclusive(const Tensor &tensor) const {
  return tensor.owner &&
         tensor.owner.use_count() ==
             1 + std::ranges::count(entries, tensor.owner, &Entry::memory);
}

void BufferPool::endRun() {
  // A caller who holds one result while asking for the next alternates between
  // two buffers, so each must survive a run in which it is not asked for.
  std::erase_if(entries,
                [&](const Entry &entry) { return entry.lastRun + 1 < run; });
  ++run;
}
