#include "pirc/Support/Tensor.h"

#include "pirc/Support/Memory.h"
#include "pirc/Support/Message.h"

#include <cstring>

using namespace pirc;

Tensor Tensor::allocate(DType dtype, const Dims &shape) {
  for (int64_t size : shape)
    require(size >= 0, "cannot allocate a tensor of shape ", shape);
  Tensor tensor{{dtype, shape}, nullptr};
  tensor.owner = allocateBytes(tensor.numBytes());
  tensor.data = tensor.owner.get();
  return tensor;
}

Tensor Tensor::copyOf(const TensorView &source) {
  Tensor copy = allocate(source.dtype, source.shape);
  if (size_t size = copy.numBytes())
    std::memcpy(copy.data, source.data, size);
  return copy;
}
