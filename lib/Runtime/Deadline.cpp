#include "pirc/Runtime/Deadline.h"
#include "pirc/Support/Message.h"

using namespace pirc;

/// Asking may be slow: Python has to take its lock.
static constexpr double kSecondsBetweenQuestions = 0.02;

void Deadline::start(double timeoutSeconds,
                     const std::function<bool()> &isCancelled) {
  require(timeoutSeconds >= 0, "the timeout is a number of seconds, not ",
          timeoutSeconds);
  isActive = timeoutSeconds > 0 || isCancelled;
  if (!isActive)
    return;
  timeout = timeoutSeconds;
  nextQuestion = kSecondsBetweenQuestions;
  startTime = Clock::now();
  caller = std::this_thread::get_id();
  asksCaller = isCancelled ? &isCancelled : nullptr;
  wasCancelled = false;
}

void Deadline::poll() {
  double elapsed =
      std::chrono::duration<double>(Clock::now() - startTime).count();
  require(timeout == 0 || elapsed < timeout,
          "was stopped: the run passed its deadline of ", timeout, " s");
  if (asksCaller && std::this_thread::get_id() == caller &&
      elapsed >= nextQuestion && !wasCancelled) {
    nextQuestion = elapsed + kSecondsBetweenQuestions;
    wasCancelled = (*asksCaller)();
  }
  require(!wasCancelled, "was stopped: the run was cancelled");
}
