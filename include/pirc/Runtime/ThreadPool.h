#ifndef PIRC_RUNTIME_THREADPOOL_H
#define PIRC_RUNTIME_THREADPOOL_H

#include "pirc/Support/FunctionRef.h"
#include "pirc/Support/Memory.h"

#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

namespace pirc {

/// The threads that all kernels of a model share, oneDNN's included. They start
/// when there is first work for them, and again in the child of a fork.
class ThreadPool {
public:
  /// `count` includes the calling thread.
  explicit ThreadPool(int count);
  ~ThreadPool();
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;

  /// The cores that affinity and the container's quota leave this process.
  static int availableCores();

  int size() const { return static_cast<int>(shares.size()); }

  /// Calls `body(task, thread)` for each task in [0, count), and rethrows the
  /// first exception. Thread t starts on the t-th share of the tasks, so that
  /// consecutive kernels find their rows in its cache, and then helps the
  /// others. While the pool is busy, another caller works alone, as thread 0.
  void run(int64_t count, FunctionRef<void(int64_t, int)> body);

  /// Calls `body(begin, end)` on ranges that cover [0, count). `cost` estimates
  /// the cycles per item; cheap loops stay on this thread.
  void forRanges(int64_t count, int64_t cost,
                 FunctionRef<void(int64_t, int64_t)> body);
  /// The same, for `body(begin, end, thread)`.
  void forRanges(int64_t count, int64_t cost,
                 FunctionRef<void(int64_t, int64_t, int)> body);

private:
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void serve(int thread);
  void work(int thread);
  void start();
  /// In the child of a fork, which has none of the workers.
  void forgetWorkers();

  std::vector<Share> shares;
  std::vector<std::thread> workers;
  const FunctionRef<void(int64_t, int)> *job = nullptr;
  std::exception_ptr failure;
  std::atomic_flag busy, failed, stopping;
  /// Odd while a job is open.
  alignas(kAlignment) std::atomic<uint32_t> epoch = 0;
  alignas(kAlignment) std::atomic<int> helping = 0;
};

} // namespace pirc

#endif // PIRC_RUNTIME_THREADPOOL_H
