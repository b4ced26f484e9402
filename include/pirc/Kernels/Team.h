// What differs between the host and the GPU inside a body. NVRTC is given
// lib/Kernels/CUDA/Device/Team.cuh in place of this header.

#ifndef PIRC_KERNELS_TEAM_H
#define PIRC_KERNELS_TEAM_H

#include "pirc/Support/Elements.h"

#include <atomic>

namespace pirc {

/// What sums of T are accumulated in. On the GPU, that of f32 is f32, so it may
/// not be the type of a body's member.
template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

/// The threads that work on one item. On the host, that is one.
struct Team {
  static constexpr int rank = 0, size = 1;

  /// For code that is written for a team, in a body that has none.
  static Team alone() { return {}; }
  /// Waits for the others, and then sees what they have stored.
  void meet() const {}
  /// Gives each thread the combination of all their values.
  template <class T, class Combine>
  T reduce(T value, Combine) const {
    return value;
  }
  template <class T>
  T sum(T value) const {
    return value;
  }
  /// Calls `visit(i, x[i * step])` for this thread's share of [0, count).
  template <class T, class Visit>
  void forElements(const T *x, int64_t count, int64_t step, Visit visit) const {
    for (int64_t i = 0; i < count; ++i)
      visit(i, widen(x[i * step]));
  }
  /// As `forElements`, and stores what `map` returns in the same place of
  /// `out`.
  template <class T, class Map>
  void mapElements(const T *x, T *out, int64_t count, int64_t step,
                   Map map) const {
    for (int64_t i = 0; i < count; ++i)
      out[i * step] = convert<T>(map(i, widen(x[i * step])));
  }
};

/// For a body whose one item may take long: says how many cycles have gone by,
/// and throws if the run must stop. A GPU kernel cannot be stopped.
void countWork(int64_t cycles);

/// For bodies whose items may meet in one element.
template <class T>
void addAtomically(T &target, T value) {
  std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
}
/// Counts one more, for the threads of one team. Returns the count before.
inline int64_t takeTurn(int64_t &count) { return count++; }
inline void raiseAtomically(int64_t &target, int64_t value) {
  std::atomic_ref held(target);
  for (int64_t seen = held;
       seen < value && !held.compare_exchange_weak(seen, value);) {
  }
}

} // namespace pirc

#endif // PIRC_KERNELS_TEAM_H
