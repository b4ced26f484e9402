// For Linux.

#include "pirc/Support/Platform.h"

#include "pirc/Support/Memory.h"

#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

using namespace pirc;

int platform::availableCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : std::thread::hardware_concurrency();
  int64_t quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0)
    cores = std::min(cores, ceilDiv(quota, period));
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

size_t platform::availableMemory() {
  size_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char *file : {"/sys/fs/cgroup/memory.max",
                           "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
    if (size_t quota = 0; std::ifstream(file) >> quota)
      bytes = std::min(bytes, quota);
  return bytes;
}

std::shared_ptr<void> platform::mapPages(size_t size) {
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

void platform::dropPages(void *start, size_t size) {
  if (size_t page = sysconf(_SC_PAGESIZE); std::align(page, page, start, size))
    madvise(start, size / page * page, MADV_DONTNEED);
}

void platform::returnFreePages() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::string platform::ownFile() {
  Dl_info self;
  dladdr(reinterpret_cast<void *>(ownFile), &self);
  // For an executable, that is only the name by which it was started.
  return std::string_view(self.dli_fname).ends_with(".so")
             ? self.dli_fname
             : std::filesystem::read_symlink("/proc/self/exe");
}

platform::ArmFeatures platform::armFeatures() {
#ifdef __aarch64__
  // Old C libraries have no names for these bits.
  constexpr unsigned long kDot = 1 << 20, kI8mm = 1 << 13, kBf16 = 1 << 14;
  return {bool(getauxval(AT_HWCAP) & kDot), bool(getauxval(AT_HWCAP2) & kI8mm),
          bool(getauxval(AT_HWCAP2) & kBf16)};
#else
  return {};
#endif
}
