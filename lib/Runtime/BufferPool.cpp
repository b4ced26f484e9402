#include "pirc/Runtime/BufferPool.h"
#include "pirc/Support/Memory.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <sanitizer/asan_interface.h>

using namespace pirc;

std::shared_ptr<void> BufferPool::acquire(size_t bytes) {
  // Four sizes for each power of two, so that a growing tensor reuses buffers.
  size_t capacity = roundUp(std::max<size_t>(bytes, 1),
                            std::max(std::bit_floor(bytes) / 4, kAlignment));
  auto isFree = [](const Entry &entry) {
    return entry.block.memory.use_count() == 1;
  };
  auto lend = [&](const Heap::Block &block) {
    ASAN_POISON_MEMORY_REGION(block.data(), heap.isOnHost() ? capacity : 0);
    ASAN_UNPOISON_MEMORY_REGION(block.data(), heap.isOnHost() ? bytes : 0);
    return block.memory;
  };
  for (Entry &entry : entries) {
    if (entry.block.size() == capacity && isFree(entry)) {
      // Another thread may have held it last.
      std::atomic_thread_fence(std::memory_order_acquire);
      entry.lastRun = run;
      return lend(entry.block);
    }
  }
  if (!heap.hasRoomFor(capacity))
    std::erase_if(entries, isFree);
  entries.push_back({heap.allocate(capacity), run});
  return lend(entries.back().block);
}

bool BufferPool::isExclusive(const Tensor &tensor) const {
  auto holdsIt = [&](const Entry &entry) {
    return entry.block.memory == tensor.owner;
  };
  return tensor.owner && tensor.owner.use_count() ==
                             1 + std::ranges::count_if(entries, holdsIt);
}

void BufferPool::endRun() {
  // A caller who holds one result while asking for the next alternates between
  // two buffers, so each must survive a run in which it is not asked for.
  std::erase_if(entries,
                [&](const Entry &entry) { return entry.lastRun + 1 < run; });
  ++run;
}
