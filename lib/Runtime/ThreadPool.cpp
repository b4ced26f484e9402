#include "pirc/Runtime/ThreadPool.h"

#include <algorithm>
#include <chrono>

using namespace pirc;

/// Each task goes to the thread that would be free first.
void ThreadPool::timeTasks(int64_t count,
                           FunctionRef<void(int64_t, int)> body) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> ends(size());
  for (int64_t task = 0; task < count; ++task) {
    Clock::time_point start = Clock::now();
    body(task, 0);
    double seconds =
        std::chrono::duration<double>(Clock::now() - start).count();
    *std::ranges::min_element(ends) += seconds;
    timing->work += seconds;
  }
  timing->span += std::ranges::max(ends);
}

void ThreadPool::run(int64_t count, FunctionRef<void(int64_t, int)> body) {
  if (count <= 1 || size() == 1 || busy.test_and_set()) {
    for (int64_t task = 0; task < count; ++task)
      body(task, 0);
    return;
  }
  auto clear = [](std::atomic_flag *flag) { flag->clear(); };
  std::unique_ptr<std::atomic_flag, decltype(clear)> isBusy(&busy);
  if (timing)
    return timeTasks(count, body);
  Turn turn(*this);
  int threads = team.recruit(int(std::min<int64_t>(count, size())));
  for (int thread = 0; thread < threads; ++thread) {
    shares[thread].next.store(count * thread / threads,
                              std::memory_order_relaxed);
    shares[thread].end = count * (thread + 1) / threads;
  }
  std::atomic_flag hasFailed;
  std::exception_ptr failure;
  team.run(threads, [&](int thread) {
    try {
      for (int i = 0; i < threads; ++i) {
        Share &share = shares[(thread + i) % threads];
        // A share that is used up is only read, so all caches can hold it.
        while (share.next < share.end)
          if (int64_t task = share.next++; task < share.end)
            body(task, thread);
      }
    } catch (...) {
      if (!hasFailed.test_and_set())
        failure = std::current_exception();
    }
  });
  if (failure)
    std::rethrow_exception(failure);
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
