#include "pirc/Support/Memory.h"

#include "pirc/Support/Message.h"
#include "pirc/Support/Platform.h"

#include <cstdlib>
#include <sanitizer/asan_interface.h>

using namespace pirc;

/// glibc's `aligned_alloc` may not reuse a freed block for a request of the
/// same size, so its heap would keep growing.
static std::shared_ptr<void> fromMalloc(size_t size) {
  size_t room = size + kAlignment - alignof(std::max_align_t);
  void *start = std::malloc(room);
  if (!start)
    return nullptr;
  std::shared_ptr<void> block(start, std::free);
  ASAN_POISON_MEMORY_REGION(start, room);
  std::align(kAlignment, size, start, room);
  ASAN_UNPOISON_MEMORY_REGION(start, size);
  return {std::move(block), start};
}

std::shared_ptr<void> pirc::allocateBytes(size_t size) {
  size = roundUp(std::max<size_t>(size, 1), kAlignment);
  // Huge pages make the first touch of a large block several times cheaper.
  std::shared_ptr<void> memory =
      size >= platform::kHugePage ? platform::mapPages(size) : fromMalloc(size);
  require(memory != nullptr, "out of memory: cannot allocate ", size, " bytes");
  return memory;
}
