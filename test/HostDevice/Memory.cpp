#include "pirc/Support/Memory.h"
#include "Machine.h"

#include <cstring>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

using namespace pirc;

// Addresses are never used twice, so a stale one is caught too.
static constexpr size_t kSpace = size_t{1} << 38;
static const size_t kPage = getpagesize();
static char *const kBase = static_cast<char *>(
    mmap(nullptr, kSpace, PROT_NONE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
static size_t used = 0;
/// For each page, where the live allocation that covers it ends.
static std::vector<size_t> ends;
static std::recursive_mutex mutex;

std::shared_ptr<void> test::allocateOnDevice(size_t bytes) {
  std::lock_guard lock(mutex);
  const char *limit = std::getenv("PIRC_HOST_DEVICE_MAX_ALLOCATION");
  size_t length = roundUp(bytes, kPage) + kPage, start = used;
  require(length <= kSpace - used && (!limit || bytes <= std::stoull(limit)),
          "out of memory on the GPU");
  used += length;
  ends.resize(used / kPage, start + bytes);
  mprotect(kBase + start, length, PROT_READ | PROT_WRITE);
  std::memset(kBase + start, 0xff, bytes);
  mprotect(kBase + start, length, PROT_NONE);
  return {kBase + start, [=](void *address) {
            std::lock_guard lock(mutex);
            std::fill_n(&ends[start / kPage], length / kPage, 0);
            madvise(address, length, MADV_DONTNEED);
          }};
}

void test::withDeviceMemory(FunctionRef<void()> work) {
  std::lock_guard lock(mutex);
  mprotect(kBase, used, PROT_READ | PROT_WRITE);
  work();
  mprotect(kBase, used, PROT_NONE);
}

bool test::isOnDevice(const void *address, size_t bytes) {
  size_t offset =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(kBase);
  return offset < used && offset + bytes <= ends[offset / kPage];
}

void test::expectOnDevice(const void *address, size_t bytes, size_t alignment) {
  if (bytes == 0 || (isOnDevice(address, bytes) &&
                     reinterpret_cast<uintptr_t>(address) % alignment == 0))
    return;
  std::fprintf(
      stderr,
      "host device: %zu bytes at %p are not in device memory, or not aligned\n",
      bytes, address);
  std::abort();
}
