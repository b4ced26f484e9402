// Work without Python's lock, which a daemon thread may still be doing when
// the interpreter ends.

#ifndef PIRC_TOOLS_PYTHON_UNLOCKED_H
#define PIRC_TOOLS_PYTHON_UNLOCKED_H

#include <Python.h>

#include <atomic>
#include <chrono>
#include <pthread.h>
#include <thread>
#include <unistd.h>

namespace pirc {

/// Releases the lock for as long as it lives.
class Unlocked {
public:
  Unlocked() {
    ++working;
    thread = PyEval_SaveThread();
  }
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;
  ~Unlocked() {
    --working;
    relock(thread);
  }

  /// Makes the process stop such work before it destroys what the work uses.
  static void watchForExit() {
    isExiting = false;
    pthread_atfork(nullptr, nullptr, [] { working = 0; });
    Py_AtExit([] {
      isExiting = true;
      // Not for ever: a thread may be reading from a pipe.
      constexpr int kMostMilliseconds = 10000;
      for (int i = 0; working > 0 && i < kMostMilliseconds; ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  }
  static bool mustStop() { return isExiting; }

private:
  /// An interpreter that is ending unwinds a thread that asks for its lock,
  /// which aborts in a destructor. Such a thread sleeps here instead.
  [[gnu::noinline]] static void relock(PyThreadState *thread) {
    struct Trap {
      ~Trap() {
        while (isSet)
          pause();
      }
      bool isSet = true;
    } trap;
    // Nothing is left of the thread's state.
    if (isExiting)
      return;
    PyEval_RestoreThread(thread);
    trap.isSet = false;
  }

  static inline std::atomic<int> working = 0;
  static inline std::atomic<bool> isExiting = false;
  PyThreadState *thread;
};

} // namespace pirc

#endif // PIRC_TOOLS_PYTHON_UNLOCKED_H
