#ifndef PIRC_RUNTIME_DEADLINE_H
#define PIRC_RUNTIME_DEADLINE_H

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

namespace pirc {

/// Stops a run that is past its deadline, or that its caller has cancelled.
class Deadline {
public:
  /// 0 seconds means no deadline. `isCancelled` must outlive the run.
  void start(double timeoutSeconds, const std::function<bool()> &isCancelled);

  /// Throws an `Error` if the run must stop. Any of its threads may call this.
  void check() {
    if (isActive)
      poll();
  }

private:
  using Clock = std::chrono::steady_clock;
  void poll();

  bool isActive = false;
  double timeout = 0, nextQuestion = 0;
  Clock::time_point startTime;
  std::thread::id caller;
  const std::function<bool()> *asksCaller = nullptr;
  std::atomic<bool> wasCancelled = false;
};

} // namespace pirc

#endif // PIRC_RUNTIME_DEADLINE_H
