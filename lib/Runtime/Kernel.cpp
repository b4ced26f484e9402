#include "pirc/Runtime/Kernel.h"

using namespace pirc;

void *KernelContext::scratchBytes(size_t size) {
  size = roundUp(std::max<size_t>(size, 1), kAlignment);
  if (used + size <= capacity)
    return static_cast<char *>(block.get()) + std::exchange(used, used + size);
  overflow.push_back(allocateBytes(size));
  used += size;
  return overflow.back().get();
}

void KernelContext::grow() {
  size_t needed = used;
  trim();
  block = allocateBytes(needed);
  capacity = needed;
}

void KernelContext::trim() {
  overflow.clear();
  block.reset();
  capacity = used = 0;
}

TensorView KernelContext::scratchTensor(DType dtype, const Dims &shape) {
  return {dtype, shape, scratchBytes(shape.product() * sizeOf(dtype))};
}

void KernelContext::allocate(TensorView &result, const Dims &shape) {
  allocated.push_back(Tensor::allocate(result.dtype, shape));
  result = allocated.back();
}

bool pirc::hasOnlyEmptyResults(const Call &call) {
  return !call.schema->has(OpFlag::DataDependent) &&
         std::ranges::all_of(call.results, [](const TensorView &result) {
           return result.dtype == DType::None || result.shape.contains(0);
         });
}
