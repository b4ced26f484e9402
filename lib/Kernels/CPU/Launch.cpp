#include "pirc/Kernels/Launch.h"

#include <cstring>
#include <utility>

using namespace pirc;

static constexpr int64_t kCyclesBetweenChecks = 1 << 24;

namespace {
/// The range of items that a thread is working on.
struct Progress {
  explicit Progress(const KernelContext &context)
      : context(context), outer(std::exchange(current, this)) {}
  Progress(const Progress &) = delete;
  ~Progress() { current = outer; }

  static inline thread_local Progress *current = nullptr;
  const KernelContext &context;
  Progress *outer;
  int64_t uncheckedCycles = 0;
};
} // namespace

void pirc::countWork(int64_t cycles) {
  Progress *progress = Progress::current;
  if (!progress)
    return;
  progress->uncheckedCycles += cycles;
  if (progress->uncheckedCycles < kCyclesBetweenChecks)
    return;
  progress->uncheckedCycles = 0;
  progress->context.checkDeadline();
}

void pirc::forHostRanges(const OpView &op, int64_t count, int64_t cost,
                         FunctionRef<void(int64_t, int64_t)> body) {
  KernelContext &context = *op.call.context;
  int64_t stride = ceilDiv(kCyclesBetweenChecks, std::max<int64_t>(cost, 16));
  auto checked = [&](int64_t begin, int64_t end) {
    Progress progress(context);
    for (; end - begin > stride; begin += stride) {
      body(begin, begin + stride);
      context.checkDeadline();
    }
    body(begin, end);
  };
  if (cost == kInOrder)
    checked(0, count);
  else
    context.threads.forRanges(count, cost, checked);
}

int Lines::teamSize() const {
  // With strided lines, neighbouring threads do better on neighbouring lines.
  constexpr int64_t kEnoughLines = 1 << 14, kElementsPerThread = 16;
  if (length < 16 || (step != 1 && count >= kEnoughLines))
    return 1;
  return static_cast<int>(std::bit_floor<uint64_t>(
      std::clamp<int64_t>(length / kElementsPerThread, 32, 512)));
}

void pirc::readBytes(const OpView &op, void *host, const void *from,
                     size_t bytes) {
  if (gpu::Stream *stream = streamOf(op))
    stream->download(host, from, bytes);
  else if (bytes)
    std::memcpy(host, from, bytes);
}

void pirc::writeBytes(const OpView &op, void *to, const void *host,
                      size_t bytes) {
  if (gpu::Stream *stream = streamOf(op))
    stream->upload(to, host, bytes);
  else if (bytes)
    std::memcpy(to, host, bytes);
}
