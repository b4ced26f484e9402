#include "pirc/Support/Elements.h"

namespace pirc {

void convertElements(const TensorView &from, const TensorView &to,
                     int64_t begin, int64_t end) {
  visitReal(from.dtype, [&]<class From>() {
    visitReal(to.dtype, [&]<class To>() {
      std::transform(from.as<From>() + begin, from.as<From>() + end,
                     to.as<To>() + begin,
                     [](From value) { return convert<To>(value); });
    });
  });
}

Tensor convertTensor(const TensorView &from, DType dtype) {
  Tensor to = Tensor::allocate(dtype, from.shape);
  convertElements(from, to, 0, from.numElements());
  return to;
}

} // namespace pirc
