#include "Machine.h"

#include <cstring>
#include <dlfcn.h>
#include <ucontext.h>

using namespace pirc;

namespace {

struct Index {
  unsigned x, y;
};
struct ThreadExit {};

constexpr size_t kWarp = 32, kMaxTeam = 512, kStackBytes = 64 << 10;

/// All that a kernel may touch beside device memory and its own constants.
struct {
  alignas(64) std::array<std::array<char, kStackBytes>, kMaxTeam> stacks;
  alignas(64) std::array<char, 4096> parameters;
  std::array<std::array<unsigned, 3 * kWarp>, 2> shared;
  gpu::Fault fault;
} local;

ucontext_t scheduler;
std::array<ucontext_t, kMaxTeam> fibers;
std::array<unsigned, kMaxTeam> mailbox;
std::function<void()> fiberBody;

} // namespace

extern "C" {
PIRC_API Index threadIdx, blockIdx, blockDim, gridDim;

/// A team's threads take turns, so each has come this far when this returns.
PIRC_API void pircSyncThreads() {
  swapcontext(&fibers[threadIdx.x], &scheduler);
}

PIRC_API unsigned pircExchange(unsigned word, int distance) {
  mailbox[threadIdx.x] = word;
  pircSyncThreads();
  word = mailbox[threadIdx.x ^ distance];
  pircSyncThreads();
  return word;
}

/// Gives all the words of a warp. Two tables take turns, so it waits only once.
PIRC_API const unsigned *pircShare(const unsigned *threeWords) {
  static std::array<bool, kWarp> turns;
  unsigned *table = local.shared[turns[threadIdx.x] ^= true].data();
  std::copy_n(threeWords, 3, table + size_t{3} * threadIdx.x);
  pircSyncThreads();
  return table;
}

PIRC_API void pircExitThread() { throw ThreadExit(); }
}

static void checkAccess(const void *address, size_t bytes) {
  static uintptr_t knownPage = 1;
  auto at = reinterpret_cast<uintptr_t>(address);
  auto isIn = [&](const auto &object) {
    return at - reinterpret_cast<uintptr_t>(&object) < sizeof object;
  };
  if (isIn(local) || test::isOnDevice(address, bytes) ||
      at / 4096 == knownPage || isIn(threadIdx) || isIn(blockIdx) ||
      isIn(blockDim) || isIn(gridDim))
    return;
  if (Dl_info module; !dladdr(address, &module))
    test::expectOnDevice(address, bytes);
  knownPage = at / 4096;
}

// clang calls these for each load and store of a kernel.
#define PIRC_CHECK_ACCESSES(bytes)                                             \
  extern "C" PIRC_API void __sanitizer_cov_load##bytes(void *address) {        \
    checkAccess(address, bytes);                                               \
  }                                                                            \
  extern "C" PIRC_API void __sanitizer_cov_store##bytes(void *address) {       \
    checkAccess(address, bytes);                                               \
  }
// NOLINTBEGIN(bugprone-reserved-identifier)
PIRC_CHECK_ACCESSES(1)
PIRC_CHECK_ACCESSES(2)
PIRC_CHECK_ACCESSES(4)
PIRC_CHECK_ACCESSES(8)
PIRC_CHECK_ACCESSES(16)
// NOLINTEND(bugprone-reserved-identifier)

static void runTeam(unsigned size, const std::function<void()> &body) {
  std::vector<bool> isDone(size);
  fiberBody = [&] {
    body();
    isDone[threadIdx.x] = true;
  };
  for (unsigned i = 0; i < size; ++i) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack = {local.stacks[i].data(), 0, kStackBytes};
    fibers[i].uc_link = &scheduler;
    makecontext(&fibers[i], [] { fiberBody(); }, 0);
  }
  while (std::ranges::count(isDone, false) > 0)
    for (threadIdx.x = 0; threadIdx.x < size; ++threadIdx.x)
      if (!isDone[threadIdx.x])
        swapcontext(&scheduler, &fibers[threadIdx.x]);
}

void test::runThreads(Entry *entry, const gpu::Launch &launch,
                      gpu::Fault &fault, uint64_t origin) {
  // Few blocks, so that they have to loop, and the last one first, as a GPU
  // promises no order.
  constexpr unsigned kMaxBlocks = 2;
  std::memcpy(local.parameters.data(), launch.body, launch.size);
  local.fault = fault;
  blockDim = {launch.blockShape()[0], launch.blockShape()[1]};
  gridDim = {std::min(launch.blocks(), kMaxBlocks), 1};

  auto runThread = [&] {
    try {
      entry(local.parameters.data(), launch.count, &local.fault, origin);
    } catch (ThreadExit) { // NOLINT(bugprone-empty-catch): the fault is stored.
    }
  };
  auto forTeams = [&](const std::function<void()> &body) {
    for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;)
      for (threadIdx.y = std::min<int64_t>(blockDim.y, launch.count);
           threadIdx.y-- > 0;)
        body();
  };
  if (launch.team == 1)
    runTeam(1, [&] { forTeams(runThread); });
  else
    forTeams([&] { runTeam(launch.team, runThread); });
  fault = local.fault;
}
