#include "pirc/Runtime/Heap.h"
#include "pirc/Support/Memory.h"
#include "pirc/Support/Platform.h"

using namespace pirc;

size_t Heap::defaultLimit() {
  static const size_t limit = platform::availableMemory() / 4 * 3;
  return limit;
}

Heap::Block Heap::allocate(size_t bytes) {
  bytes = std::max(bytes, kAlignment);
  require(hasRoomFor(bytes), "out of memory: ", bytes, " bytes on top of ",
          used, " would pass the memory limit of ", limit);
  std::shared_ptr<void> memory =
      stream ? stream->allocate(bytes) : allocateBytes(bytes);
  used += bytes;
  return {std::move(memory), {this, {bytes}}};
}
