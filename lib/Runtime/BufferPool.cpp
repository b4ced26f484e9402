#include "pirc/Runtime/BufferPool.h"
#include "pirc/Support/Memory.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <sanitizer/asan_interface.h>
#include <utility>

using namespace pirc;

template <class Predicate>
void BufferPool::dropIf(Predicate isUnwanted) {
  std::erase_if(entries, [&](const Entry &entry) {
    return isUnwanted(entry) && addresses.erase(entry.block.data());
  });
}

void BufferPool::clear() {
  entries.clear();
  addresses.clear();
}

/// Four sizes for each power of two, so that a growing tensor reuses buffers.
static size_t capacityFor(size_t bytes) {
  return roundUp(std::max<size_t>(bytes, 1),
                 std::max(std::bit_floor(bytes) / 4, kAlignment));
}

bool BufferPool::grow(const Tensor &tensor, size_t bytes) const {
  if (bytes <= tensor.numBytes())
    return true;
  if (tensor.data != tensor.owner.get() || !addresses.contains(tensor.data) ||
      bytes > capacityFor(tensor.numBytes()))
    return false;
  ASAN_UNPOISON_MEMORY_REGION(tensor.data, heap.isOnHost() ? bytes : 0);
  return true;
}

std::shared_ptr<void> BufferPool::acquire(size_t bytes) {
  size_t capacity = capacityFor(bytes);
  auto isFree = [](const Entry &entry) {
    return entry.block.memory.use_count() == 1;
  };
  auto lend = [&](const Heap::Block &block) {
    ASAN_POISON_MEMORY_REGION(block.data(), heap.isOnHost() ? capacity : 0);
    ASAN_UNPOISON_MEMORY_REGION(block.data(), heap.isOnHost() ? bytes : 0);
    return block.memory;
  };
  // A very large pool is searched in part, from the last hit on: runs ask for
  // their buffers in the same order.
  constexpr size_t kMostTries = 1024;
  size_t count = entries.size(), at = count > kMostTries ? cursor % count : 0;
  for (size_t tries = std::min(count, kMostTries); tries > 0; --tries) {
    Entry &entry = entries[at];
    at = at + 1 == count ? 0 : at + 1;
    if (entry.block.size() == capacity && isFree(entry)) {
      // Another thread may have held it last.
      std::atomic_thread_fence(std::memory_order_acquire);
      entry.lastRun = run;
      cursor = at;
      return lend(entry.block);
    }
  }
  // Shapes have changed, so what `endRun` would drop only adds to the peak.
  if (!std::exchange(hasMissed, true))
    dropIf([&](const Entry &entry) {
      return entry.lastRun + 1 < run && isFree(entry);
    });
  if (!heap.hasRoomFor(capacity))
    dropIf(isFree);
  entries.push_back({heap.allocate(capacity), run});
  addresses.insert(entries.back().block.data());
  return lend(entries.back().block);
}

bool BufferPool::isExclusive(const Tensor &tensor, int others) const {
  return tensor.owner && tensor.owner.use_count() - others ==
                             (addresses.contains(tensor.owner.get()) ? 2 : 1);
}

void BufferPool::endRun() {
  // A caller who holds one result while asking for the next alternates between
  // two buffers, so each must survive a run in which it is not asked for.
  dropIf([&](const Entry &entry) { return entry.lastRun + 1 < run; });
  ++run;
  hasMissed = false;
}
