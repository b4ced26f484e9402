// How a kernel's body is run: on the host's threads, or on a GPU.
//
// A body is a struct in the namespace `pirc::body`, with all that it needs as
// members. The build copies that namespace, and whatever stands between
// "shared with the GPU" marks, into the text that NVRTC compiles. There, `std`
// has only what lib/Kernels/CUDA/Device/Prelude.cuh defines. Code outside a
// body never touches the elements of a tensor, as they may be on the device.

#ifndef PIRC_KERNELS_LAUNCH_H
#define PIRC_KERNELS_LAUNCH_H

#include "pirc/Runtime/Kernel.h"
#include "pirc/Support/Elements.h"

#include <atomic>
#include <typeinfo>

namespace pirc {

/// What sums of T are accumulated in. On the GPU, that of f32 is f32, so it may
/// not be the type of a body's member.
template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

// Shared with the GPU {

/// Elements that the GPU loads or stores with one instruction.
template <class T, int kWidth>
struct alignas(kWidth * sizeof(T) < 16 ? kWidth * sizeof(T) : 16) Pack {
  T lanes[kWidth];
};

// } Shared with the GPU

/// The threads that work on one item. On the host, that is one.
struct Team {
  static constexpr int rank = 0, size = 1;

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

/// For bodies whose items may meet in one element.
template <class T>
void addAtomically(T &target, T value) {
  std::atomic_ref(target).fetch_add(value, std::memory_order_relaxed);
}
inline void raiseAtomically(int64_t &target, int64_t value) {
  std::atomic_ref held(target);
  for (int64_t seen = held;
       seen < value && !held.compare_exchange_weak(seen, value);) {
  }
}

std::string demangle(const std::type_info &type);

template <class T>
const std::string &typeName() {
  static const std::string name = demangle(typeid(T));
  return name;
}

inline gpu::Stream *streamOf(const OpView &op) {
  return op.call.context->stream;
}

/// As the cost of a loop, keeps it on one host thread, so that atomic sums are
/// the same in every run.
inline constexpr int64_t kInOrder = 0;

/// Calls `body(begin, end)` on the host, and stops if the run is cancelled.
void forHostRanges(const OpView &op, int64_t count, int64_t cost,
                   FunctionRef<void(int64_t, int64_t)> body);

/// Calls `body(i)` for each i in [0, count), in any order. `cost` estimates the
/// cycles of one call.
template <class Body>
void forEach(const OpView &op, int64_t count, int64_t cost, const Body &body) {
  static_assert(std::is_trivially_copyable_v<Body>);
  if (gpu::Stream *stream = streamOf(op))
    return stream->launch({typeName<Body>(), &body, sizeof body, count});
  forHostRanges(op, count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      body(i);
  });
}

/// Items that each cover `length` elements, `step` apart.
struct Lines {
  /// How many GPU threads share one.
  int teamSize() const;
  int64_t count, length, step = 1;
};

/// Calls `body(i, team)` for each line. `cost` is per element.
template <class Body>
void forEachLine(const OpView &op, Lines lines, int64_t cost,
                 const Body &body) {
  static_assert(std::is_trivially_copyable_v<Body>);
  if (gpu::Stream *stream = streamOf(op))
    return stream->launch(
        {typeName<Body>(), &body, sizeof body, lines.count, lines.teamSize()});
  forHostRanges(op, lines.count, 8 + cost * lines.length,
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    body(i, Team());
                });
}

/// Transfers between the host and wherever the kernel's tensors are. On a GPU,
/// they keep the kernel out of a graph, and reading waits for the device.
void readBytes(const OpView &op, void *host, const void *from, size_t bytes);
void writeBytes(const OpView &op, void *to, const void *host, size_t bytes);

template <class T>
T readBack(const OpView &op, const T *from) {
  T value;
  readBytes(op, &value, from, sizeof value);
  return value;
}

template <class T>
T *scratchFor(const OpView &op, int64_t count) {
  return op.call.context->scratch<T>(count);
}

/// A copy of numbers from the host, for a body to read.
template <class T>
const T *uploadScratch(const OpView &op, std::span<const T> values) {
  T *copy = scratchFor<T>(op, std::ssize(values));
  writeBytes(op, copy, values.data(), values.size_bytes());
  return copy;
}
inline TensorView scratchFor(const OpView &op, DType dtype, const Dims &shape) {
  return op.call.context->scratchTensor(dtype, shape);
}

} // namespace pirc

#endif // PIRC_KERNELS_LAUNCH_H
