#include "pirc/Support/Memory.h"

#include "pirc/Support/Message.h"

#include <cstdlib>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

using namespace pirc;

static constexpr size_t kHugePage = size_t{2} << 20;

/// Large blocks bypass malloc: they go back to the system when freed, and huge
/// pages make their first touch several times cheaper.
static std::shared_ptr<void> mapPages(size_t size) {
  size_t length = size + kHugePage;
  void *base = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED)
    return nullptr;
  void *start = base;
  size_t space = length;
  std::align(kHugePage, size, start, space);
  madvise(start, size, MADV_HUGEPAGE);
  return {start, [base, length](void *) { munmap(base, length); }};
}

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
  std::shared_ptr<void> memory =
      size >= kHugePage ? mapPages(size) : fromMalloc(size);
  require(memory != nullptr, "out of memory: cannot allocate ", size, " bytes");
  return memory;
}
