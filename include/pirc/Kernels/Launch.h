// How a kernel's body is run: on the host's threads, or on a GPU. Code outside
// a body never touches the elements of a tensor, as they may be on the device.

#ifndef PIRC_KERNELS_LAUNCH_H
#define PIRC_KERNELS_LAUNCH_H

#include "pirc/Kernels/Body.h"
#include "pirc/Runtime/Kernel.h"

#include <source_location>

namespace pirc {

/// The name by which NVRTC instantiates a body.
template <class T>
consteval std::string_view typeName() {
  std::string_view name = std::source_location::current().function_name();
  name.remove_suffix(1);
  return name.substr(name.find("[T = ") + 5);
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
