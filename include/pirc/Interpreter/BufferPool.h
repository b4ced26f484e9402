#ifndef PIRC_INTERPRETER_BUFFERPOOL_H
#define PIRC_INTERPRETER_BUFFERPOOL_H

#include "pirc/Support/Tensor.h"

#include <vector>

namespace pirc::interp {

/// Memory for what outlives a segment: outputs, state, and values that control
/// flow passes on. A buffer is free again once the pool alone refers to it.
class BufferPool {
public:
  std::shared_ptr<void> acquire(size_t bytes);
  /// Whether `tensor` is the only way to reach its memory.
  bool isExclusive(const Tensor &tensor) const;
  /// Forgets the buffers that the last few runs have not asked for.
  void endRun();

private:
  struct Entry {
    std::shared_ptr<void> memory;
    size_t capacity;
    uint64_t lastRun;
  };
  std::vector<Entry> entries;
  uint64_t run = 0;
};

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_BUFFERPOOL_H
