#include "pirc/Runtime/ThreadPool.h"

#include "pirc/Support/Message.h"

#include <chrono>
#include <fstream>
#include <mutex>
#include <pthread.h>
#include <sched.h>
#include <set>

using namespace pirc;

/// Waits without sleeping, for a while; returns whether `done` came true.
template <class Predicate>
static bool spinUntil(Predicate done) {
  // Longer than the gaps between kernels, and than what a wake-up costs.
  constexpr std::chrono::microseconds kPatience(500);
  constexpr int kPausesPerYield = 256;
  auto start = std::chrono::steady_clock::now();
  do {
    for (int i = 0; i < kPausesPerYield; ++i) {
      if (done())
        return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() - start < kPatience);
  return false;
}

int ThreadPool::availableCores() {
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

static std::mutex poolsMutex;
/// Never destroyed, as a model may be made or freed outside `main`.
static std::set<ThreadPool *> &pools() {
  static auto *all = new std::set<ThreadPool *>;
  return *all;
}

ThreadPool::ThreadPool(int count) : shares(count) {
  [[maybe_unused]] static int registered =
      pthread_atfork([] { poolsMutex.lock(); }, [] { poolsMutex.unlock(); },
                     [] {
                       for (ThreadPool *pool : pools())
                         pool->forgetWorkers();
                       poolsMutex.unlock();
                     });
  std::lock_guard lock(poolsMutex);
  pools().insert(this);
}

void ThreadPool::forgetWorkers() {
  // Their handles can be neither joined nor destroyed.
  std::construct_at(&workers);
  busy.clear();
  failed.clear();
  epoch = 0;
  helping = 0;
}

void ThreadPool::start() {
  try {
    for (int thread = int(workers.size()) + 1; thread < size(); ++thread)
      workers.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error &error) {
    busy.clear();
    fail("cannot start ", size(), " threads: ", error.what());
  }
}

ThreadPool::~ThreadPool() {
  std::lock_guard lock(poolsMutex);
  pools().erase(this);
  stopping.test_and_set();
  epoch += 2;
  epoch.notify_all();
  for (std::thread &worker : workers)
    worker.join();
}

void ThreadPool::serve(int thread) {
  for (uint32_t seen = 0; !stopping.test();) {
    if (!spinUntil([&] { return epoch != seen; }))
      epoch.wait(seen);
    seen = epoch;
    if (seen % 2 == 0)
      continue;
    // The caller does not wait for a worker that wakes late, so the job may
    // have closed by now.
    ++helping;
    if (epoch == seen)
      work(thread);
    --helping;
  }
}

void ThreadPool::work(int thread) {
  try {
    for (int i = 0; i < size(); ++i) {
      Share &share = shares[(thread + i) % size()];
      for (int64_t task = share.next++; task < share.end; task = share.next++)
        (*job)(task, thread);
    }
  } catch (...) {
    if (!failed.test_and_set())
      failure = std::current_exception();
  }
}

void ThreadPool::run(int64_t count, FunctionRef<void(int64_t, int)> body) {
  if (count <= 1 || size() == 1 || busy.test_and_set()) {
    for (int64_t task = 0; task < count; ++task)
      body(task, 0);
    return;
  }
  start();
  for (int thread = 0; thread < size(); ++thread) {
    shares[thread].next = count * thread / size();
    shares[thread].end = count * (thread + 1) / size();
  }
  job = &body;
  ++epoch;
  epoch.notify_all();
  work(0);
  ++epoch;
  while (!spinUntil([&] { return helping == 0; })) {
  }
  std::exception_ptr thrown = std::exchange(failure, nullptr);
  failed.clear();
  busy.clear();
  if (thrown)
    std::rethrow_exception(thrown);
}

void ThreadPool::forRanges(int64_t count, int64_t cost,
                           FunctionRef<void(int64_t, int64_t)> body) {
  forRanges(count, cost,
            [&](int64_t begin, int64_t end, int) { body(begin, end); });
}

void ThreadPool::forRanges(int64_t count, int64_t cost,
                           FunctionRef<void(int64_t, int64_t, int)> body) {
  constexpr int64_t kCyclesPerTask = 8192, kTasksPerThread = 8;
  int64_t grain = ceilDiv(kCyclesPerTask, std::max<int64_t>(cost, 1));
  int64_t tasks = std::min(count / grain, size() * kTasksPerThread);
  if (tasks > 1 && size() > 1) {
    int64_t length = ceilDiv(count, tasks);
    run(ceilDiv(count, length), [&](int64_t task, int thread) {
      body(task * length, std::min((task + 1) * length, count), thread);
    });
  } else if (count > 0) {
    body(0, count, 0);
  }
}
