#ifndef PIRC_RUNTIME_EXECUTOR_H
#define PIRC_RUNTIME_EXECUTOR_H

#include "pirc/Support/FunctionRef.h"
#include "pirc/Support/Memory.h"

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace pirc {

/// Owns worker threads, and lends them to the callers that are running. Callers
/// and lent workers together never exceed its capacity, unless the callers
/// alone do. Workers start when they are first needed, and again in the child
/// of a fork.
class Executor {
public:
  class Team;

  explicit Executor(int capacity);
  ~Executor();
  Executor(const Executor &) = delete;
  Executor &operator=(const Executor &) = delete;

  /// The process's own, which lasts while anyone holds it. Its capacity is the
  /// available cores, or the most `threads` that were asked for.
  static std::shared_ptr<Executor> shared(int threads);

private:
  struct Worker;
  using Job = FunctionRef<void(int)>;

  void serve(Worker &worker) const;
  /// In the child of a fork, which has none of the workers.
  void forgetWorkers();

  std::mutex mutex;
  std::list<Worker> workers;
  /// A stack, so that a lone caller gets the same workers in the same order.
  std::vector<Worker *> idle;
  /// These change at most a few times a run, so reading them is cheap. A caller
  /// is starved if it wants more workers, and has less than its share.
  alignas(kAlignment) std::atomic<int> capacity, callers = 0, lent = 0,
                                                 starved = 0;
};

/// One caller, and the workers that it has on loan.
class Executor::Team {
public:
  Team(std::shared_ptr<Executor> executor, int limit);

  /// Between these two, the caller counts against the capacity, and keeps its
  /// workers unless another caller needs them.
  void enter();
  void leave();
  bool hasEntered() const { return isIn; }

  /// Borrows or returns workers, and says how many threads, of those `wanted`,
  /// the next job can have. The caller is one.
  int recruit(int wanted);
  /// Calls `job(0)`, and offers `job(i)` to each of the other `count` threads.
  /// One that has not begun when the caller is done is not waited for. The job
  /// may not throw.
  void run(int count, Job job);

private:
  void resize(int count);

  std::shared_ptr<Executor> executor;
  std::vector<Worker *> workers;
  bool isIn = false, isStarved = false;
};

} // namespace pirc

#endif // PIRC_RUNTIME_EXECUTOR_H
