#include "pirc/Runtime/Heap.h"
#include "pirc/Support/Memory.h"

#include <fstream>
#include <unistd.h>

using namespace pirc;

size_t Heap::defaultLimit() {
  static const size_t limit = [] {
    size_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const char *file : {"/sys/fs/cgroup/memory.max",
                             "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
      if (size_t quota = 0; std::ifstream(file) >> quota)
        bytes = std::min(bytes, quota);
    return bytes / 4 * 3;
  }();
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
