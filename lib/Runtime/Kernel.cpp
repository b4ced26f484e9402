#include "pirc/Runtime/Kernel.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void *KernelContext::scratchBytes(int64_t count, size_t elementSize) {
  require(count >= 0 &&
              static_cast<size_t>(count) <= SIZE_MAX / 2 / elementSize,
          "out of memory: its scratch space would have too many elements");
  size_t size = roundUp(std::max<size_t>(count * elementSize, 1), kAlignment);
  if (used + size <= block.size())
    return block.data() + std::exchange(used, used + size);
  overflow.push_back(heap.allocate(size));
  used += size;
  return overflow.back().data();
}

void KernelContext::grow() {
  size_t needed = used;
  trim();
  block = heap.allocate(needed);
}

void KernelContext::trim() {
  overflow.clear();
  block = {};
  used = 0;
  ++generation;
}

TensorView KernelContext::scratchTensor(DType dtype, const Dims &shape) {
  return {dtype, shape, scratchBytes(shape.product(), sizeOf(dtype))};
}

void KernelContext::allocate(TensorView &result, const Dims &shape) {
  Tensor tensor{{result.dtype, staticShape(shape)}};
  tensor.owner = pool.acquire(tensor.numBytes());
  tensor.data = tensor.owner.get();
  result = allocated.emplace_back(std::move(tensor));
}

bool pirc::hasOnlyEmptyResults(const Call &call) {
  return !call.schema->has(OpFlag::DataDependent) &&
         std::ranges::all_of(call.results, [](const TensorView &result) {
           return result.dtype == DType::None || result.shape.contains(0);
         });
}
