#ifndef PIRC_RUNTIME_THREADPOOL_H
#define PIRC_RUNTIME_THREADPOOL_H

#include "pirc/Runtime/Executor.h"

#include <exception>
#include <utility>

namespace pirc {

/// One caller's way to an executor's threads, for all its kernels, oneDNN's
/// included. Work is divided by `size()` alone, so results do not depend on how
/// many threads are free.
class ThreadPool {
public:
  /// Keeps the caller's threads from one job to the next, while it lives.
  class Turn {
  public:
    explicit Turn(ThreadPool &pool)
        : team(pool.team.hasEntered() ? nullptr : &pool.team) {
      if (team)
        team->enter();
    }
    ~Turn() {
      if (team)
        team->leave();
    }
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;

  private:
    Executor::Team *team;
  };

  /// Of jobs: the seconds of all their tasks, and how long they would take if
  /// there were a core for each thread.
  struct Timing {
    double work = 0, span = 0;
  };

  /// `count` is the most threads, the calling one included.
  ThreadPool(int count, std::shared_ptr<Executor> executor)
      : team(std::move(executor), count), shares(count) {}
  /// With an executor of its own.
  explicit ThreadPool(int count)
      : ThreadPool(count, std::make_shared<Executor>(count)) {}

  int size() const { return static_cast<int>(shares.size()); }

  /// Calls `body(task, thread)` for each task in [0, count), and rethrows the
  /// first exception. Thread t starts on the t-th share of the tasks, so that
  /// consecutive kernels find their rows in its cache, and then helps the
  /// others. A job within a task runs on that thread alone, as thread 0.
  void run(int64_t count, FunctionRef<void(int64_t, int)> body);

  /// Calls `body(begin, end)` on ranges that cover [0, count). `cost` estimates
  /// the cycles per item; cheap loops stay on this thread.
  void forRanges(int64_t count, int64_t cost,
                 FunctionRef<void(int64_t, int64_t)> body);
  /// The same, for `body(begin, end, thread)`.
  void forRanges(int64_t count, int64_t cost,
                 FunctionRef<void(int64_t, int64_t, int)> body);

  /// If set, tasks run one after the other, and their times are added to it.
  Timing *timing = nullptr;

private:
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void timeTasks(int64_t count, FunctionRef<void(int64_t, int)> body);

  Executor::Team team;
  std::vector<Share> shares;
  std::atomic_flag busy;
};

} // namespace pirc

#endif // PIRC_RUNTIME_THREADPOOL_H
