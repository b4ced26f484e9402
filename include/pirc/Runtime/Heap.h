#ifndef PIRC_RUNTIME_HEAP_H
#define PIRC_RUNTIME_HEAP_H

#include "pirc/Runtime/Device.h"

#include <limits>

namespace pirc {

/// A session's memory in one place, up to a limit.
class Heap {
public:
  /// Counts towards the limit for as long as it lives, though its memory may be
  /// shared and live longer.
  struct Block {
    struct Refund {
      void operator()(Heap *heap) const { heap->used -= bytes; }
      size_t bytes;
    };
    size_t size() const { return memory ? charge.get_deleter().bytes : 0; }
    char *data() const { return static_cast<char *>(memory.get()); }

    std::shared_ptr<void> memory;
    std::unique_ptr<Heap, Refund> charge;
  };

  /// Without a stream, the memory is the host's.
  Heap(gpu::Stream *stream, size_t limit) : stream(stream), limit(limit) {}
  Heap(const Heap &) = delete;
  Heap &operator=(const Heap &) = delete;

  /// Three quarters of what the machine or the container has.
  static size_t defaultLimit();

  bool isOnHost() const { return !stream; }
  bool hasRoomFor(size_t bytes) const { return bytes <= limit - used; }
  Block allocate(size_t bytes);

private:
  gpu::Stream *stream;
  size_t limit, used = 0;
};

} // namespace pirc

#endif // PIRC_RUNTIME_HEAP_H
