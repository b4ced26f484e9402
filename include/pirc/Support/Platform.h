// What pirc asks of the operating system and the processor, beyond POSIX's
// files and threads. A port to another system starts here.

#ifndef PIRC_SUPPORT_PLATFORM_H
#define PIRC_SUPPORT_PLATFORM_H

#include <cstddef>
#include <memory>
#include <string>

namespace pirc::platform {

/// Those that the process may run on, within its container's quota.
int availableCores();
/// The machine's bytes of memory, or the container's if that has fewer.
size_t availableMemory();

/// The size of a huge page where ordinary ones have 4 KB.
inline constexpr size_t kHugePage = size_t{2} << 20;
/// Memory that goes back to the system when it is freed, on huge pages if there
/// are any. Null if there is not enough.
std::shared_ptr<void> mapPages(size_t size);
/// Drops the whole pages within a part of a mapped file, until they are read
/// again.
void dropPages(void *start, size_t size);
/// Gives the system the free pages inside malloc's heap, which glibc would keep
/// for as long as a later block is in use. It takes milliseconds.
void returnFreePages();

/// The executable or the shared library that holds this code.
std::string ownFile();

/// One turn of a loop that waits for another thread.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  // Most cores treat `yield` as no instruction at all.
  asm volatile("isb");
#endif
}

struct ArmFeatures {
  bool hasDot = false, hasI8mm = false, hasBf16 = false;
};
/// Only the system may read these. On other processors, there are none.
ArmFeatures armFeatures();

} // namespace pirc::platform

#endif // PIRC_SUPPORT_PLATFORM_H
