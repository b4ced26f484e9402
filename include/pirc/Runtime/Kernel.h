#ifndef PIRC_RUNTIME_KERNEL_H
#define PIRC_RUNTIME_KERNEL_H

#include "pirc/Meta/Call.h"
#include "pirc/Runtime/BufferPool.h"
#include "pirc/Runtime/Deadline.h"
#include "pirc/Runtime/ThreadPool.h"

#include <memory>

namespace pirc {

/// What a kernel works out once for a set of shapes.
struct KernelPlan {
  virtual ~KernelPlan() = default;
  /// As `Kernel::variant`, for what is decided only here.
  std::string_view variant;
};

/// What a session lends to the kernel that is running. There is one per place.
class KernelContext {
public:
  explicit KernelContext(ThreadPool &threads, gpu::Stream *stream = nullptr,
                         size_t memoryLimit = Heap::defaultLimit(),
                         Deadline *deadline = nullptr)
      : threads(threads), stream(stream), heap(stream, memoryLimit), pool(heap),
        deadline(deadline) {}

  /// For long kernels: throws if the run must stop.
  void checkDeadline() const {
    if (deadline)
      deadline->check();
  }

  /// Memory that lasts until the kernel returns. Each call adds to it.
  template <class T>
  T *scratch(int64_t count) {
    return static_cast<T *>(scratchBytes(count, sizeof(T)));
  }
  TensorView scratchTensor(DType dtype, const Dims &shape);
  /// Gives a result of a data-dependent op its shape, and memory.
  void allocate(TensorView &result, const Dims &shape);
  /// Another number each time, for ops that are random without a fixed seed.
  uint64_t nextSeed() { return ++seeds; }

  /// Takes back the scratch memory, between kernels.
  void reset() {
    if (!overflow.empty())
      grow();
    used = 0;
  }
  /// Frees the scratch memory.
  void trim();

  ThreadPool &threads;
  /// Null on the host.
  gpu::Stream *const stream;
  Heap heap;
  BufferPool pool;
  /// Changes when memory moves that recorded work may refer to.
  uint64_t generation = 1;
  /// How many seeds have been drawn.
  uint64_t seeds = 0;
  const KernelPlan *plan = nullptr;
  /// What `allocate` has made, for the caller to take.
  std::vector<Tensor> allocated;

private:
  void *scratchBytes(int64_t count, size_t elementSize);
  void grow();

  Deadline *deadline;
  Heap::Block block;
  std::vector<Heap::Block> overflow;
  size_t used = 0;
};

/// The code of one instruction. It is made when a model is compiled, which is
/// when it may pack weights, and is then shared by all threads.
class Kernel {
public:
  virtual ~Kernel() = default;

  /// `call` has concrete shapes, but only its constants have data.
  virtual std::unique_ptr<KernelPlan> plan(const Call &call) const {
    return nullptr;
  }
  /// The results are allocated, and at least one of them is not empty.
  virtual void run(const Call &call) const = 0;
  /// Whether the kernel keeps its own form of a constant operand, and so will
  /// never read that operand's data.
  virtual bool hasPacked(size_t operand) const { return false; }
  /// Which algorithm the kernel chose, if it has several.
  virtual std::string_view variant() const { return {}; }
};

template <class SomeKernel>
std::unique_ptr<Kernel> createKernel(const Call &call) {
  return std::make_unique<SomeKernel>(call);
}

/// Whether a call can be skipped, as there is nothing to compute.
bool hasOnlyEmptyResults(const Call &call);

} // namespace pirc

#endif // PIRC_RUNTIME_KERNEL_H
