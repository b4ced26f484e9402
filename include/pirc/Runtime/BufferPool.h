#ifndef PIRC_RUNTIME_BUFFERPOOL_H
#define PIRC_RUNTIME_BUFFERPOOL_H

#include "pirc/Runtime/Heap.h"

#include <vector>

#include <unordered_set>

namespace pirc {

/// Memory for what outlives a segment: outputs, state, and values that control
/// flow passes on. A buffer is free again once the pool alone refers to it.
class BufferPool {
public:
  explicit BufferPool(Heap &heap) : heap(heap) {}

  std::shared_ptr<void> acquire(size_t bytes);
  /// Whether `tensor` is the only way to reach its memory, but for `others`.
  bool isExclusive(const Tensor &tensor, int others = 0) const;
  /// Lets such a tensor have `bytes` where it is, if its buffer has the room.
  bool grow(const Tensor &tensor, size_t bytes) const;
  /// Forgets the buffers that the last few runs have not asked for.
  void endRun();
  void clear();

private:
  struct Entry {
    Heap::Block block;
    uint64_t lastRun;
  };

  template <class Predicate>
  void dropIf(Predicate isUnwanted);

  Heap &heap;
  std::vector<Entry> entries;
  std::unordered_set<const void *> addresses;
  /// Where the next search starts.
  size_t cursor = 0;
  uint64_t run = 0;
  bool hasMissed = false;
};

} // namespace pirc

#endif // PIRC_RUNTIME_BUFFERPOOL_H
