#include "pirc/Runtime/Executor.h"

#include "pirc/Support/Message.h"
#include "pirc/Support/Platform.h"

#include <chrono>
#include <pthread.h>
#include <set>
#include <utility>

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
      platform::relax();
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() - start < kPatience);
  return false;
}

/// Each waits on a cache line of its own, so a job wakes only those it needs.
struct alignas(kAlignment) Executor::Worker {
  // NOLINTNEXTLINE(performance-enum-size): a futex has 32 bits.
  enum State : uint32_t { Idle, Offered, Working, Stopped };

  std::atomic<uint32_t> state = Idle;
  const Job *job = nullptr;
  int index = 0;
  std::thread thread;
};

namespace {
struct Executors {
  /// Never destroyed, as a model may be made or freed outside `main`.
  static Executors &get() {
    static auto *all = new Executors;
    return *all;
  }

  std::recursive_mutex mutex;
  std::set<Executor *> living;
  std::weak_ptr<Executor> shared;
};
} // namespace

Executor::Executor(int capacity) : capacity(capacity) {
  [[maybe_unused]] static int registered =
      pthread_atfork([] { Executors::get().mutex.lock(); },
                     [] { Executors::get().mutex.unlock(); },
                     [] {
                       std::construct_at(&Executors::get().mutex);
                       for (Executor *executor : Executors::get().living)
                         executor->forgetWorkers();
                     });
  std::lock_guard lock(Executors::get().mutex);
  Executors::get().living.insert(this);
}

Executor::~Executor() {
  std::lock_guard lock(Executors::get().mutex);
  Executors::get().living.erase(this);
  for (Worker &worker : workers) {
    worker.state = Worker::Stopped;
    worker.state.notify_one();
  }
  for (Worker &worker : workers)
    worker.thread.join();
}

std::shared_ptr<Executor> Executor::shared(int threads) {
  threads = std::max(threads, platform::availableCores());
  std::lock_guard lock(Executors::get().mutex);
  std::shared_ptr<Executor> executor = Executors::get().shared.lock();
  if (!executor)
    Executors::get().shared = executor = std::make_shared<Executor>(threads);
  executor->capacity = std::max<int>(executor->capacity, threads);
  return executor;
}

void Executor::forgetWorkers() {
  // Their handles can be neither joined nor destroyed.
  std::construct_at(&workers);
  std::construct_at(&idle);
  std::construct_at(&mutex);
  callers = lent = starved = 0;
}

void Executor::serve(Worker &worker) const {
  while (true) {
    // Spinning would take a core from a caller.
    spinUntil(
        [&] { return worker.state != Worker::Idle || callers >= capacity; });
    worker.state.wait(Worker::Idle);
    uint32_t seen = Worker::Offered;
    if (worker.state.compare_exchange_strong(seen, Worker::Working)) {
      (*worker.job)(worker.index);
      worker.state = Worker::Idle;
    } else if (seen == Worker::Stopped) {
      return;
    }
  }
}

Executor::Team::Team(std::shared_ptr<Executor> executor, int limit)
    : executor(std::move(executor)) {
  workers.reserve(limit - 1);
}

void Executor::Team::enter() {
  isIn = true;
  ++executor->callers;
}

void Executor::Team::leave() {
  if (!workers.empty())
    resize(0);
  if (std::exchange(isStarved, false))
    --executor->starved;
  --executor->callers;
  isIn = false;
}

/// It stops growing when the capacity is reached.
void Executor::Team::resize(int count) {
  Executor &all = *executor;
  std::lock_guard lock(all.mutex);
  for (; std::ssize(workers) > count; --all.lent) {
    all.idle.push_back(workers.back());
    workers.pop_back();
  }
  for (; std::ssize(workers) < count && all.callers + all.lent < all.capacity;
       ++all.lent) {
    if (all.idle.empty()) {
      all.idle.reserve(all.workers.size() + 1);
      Worker &worker = all.workers.emplace_back();
      try {
        worker.thread = std::thread([&all, &worker] { all.serve(worker); });
      } catch (const std::system_error &error) {
        all.workers.pop_back();
        fail("cannot start ", count + 1, " threads: ", error.what());
      }
      all.idle.push_back(&worker);
    }
    workers.push_back(all.idle.back());
    all.idle.pop_back();
  }
}

/// Each caller has a right to an equal share. It may have more while no other
/// is starved.
int Executor::Team::recruit(int wanted) {
  Executor &all = *executor;
  int callers = std::max<int>(all.callers, 1),
      spare = std::max(all.capacity - callers, 0), share = spare / callers,
      held = int(workers.size());
  bool isContested = all.starved > int(isStarved) || all.lent > spare;
  int most = isContested ? share : spare;
  if (held > most)
    resize(most);
  else if (held < std::min(wanted - 1, most) && all.lent < spare)
    resize(std::min(wanted - 1, most));
  held = int(workers.size());
  if (bool now = held < std::min(wanted - 1, share); now != isStarved) {
    all.starved += now ? 1 : -1;
    isStarved = now;
  }
  return std::min(wanted, held + 1);
}

void Executor::Team::run(int count, Job job) {
  std::span helpers(workers.data(), count - 1);
  for (int index = 0; Worker *worker : helpers) {
    worker->job = &job;
    worker->index = ++index;
    worker->state = Worker::Offered;
    worker->state.notify_one();
  }
  job(0);
  for (Worker *worker : helpers)
    if (uint32_t seen = Worker::Offered;
        !worker->state.compare_exchange_strong(seen, Worker::Idle))
      while (!spinUntil([&] { return worker->state == Worker::Idle; })) {
      }
}
