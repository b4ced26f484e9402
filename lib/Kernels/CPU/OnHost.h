// Kernels that compute on the host, wherever their tensors are.

#ifndef PIRC_KERNELS_CPU_ONHOST_H
#define PIRC_KERNELS_CPU_ONHOST_H

#include "pirc/Kernels/Portable.h"

namespace pirc {

/// The host's copy of a tensor. `storeAll` is the way back.
inline Tensor readAll(const OpView &op, const TensorView &tensor, DType dtype) {
  if (!streamOf(op) || tensor.numElements() == 0)
    return convertTensor(tensor, dtype);
  Tensor copy = Tensor::allocate(tensor.dtype, tensor.shape);
  readBytes(op, copy.data, tensor.data, tensor.numBytes());
  return convertTensor(copy, dtype);
}

} // namespace pirc

#endif // PIRC_KERNELS_CPU_ONHOST_H
