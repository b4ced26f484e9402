#include "pirc/Support/Elements.h"

#include <cstring>

namespace pirc {

void convertElements(const TensorView &from, const TensorView &to,
                     int64_t begin, int64_t end) {
  visitReal(from.dtype, [&]<class From>() {
    visitReal(to.dtype, [&]<class To>() {
      // Weights in a mapped file need not be aligned.
      const char *source = from.as<char>();
      To *target = to.as<To>();
      for (int64_t i = begin, last = end; i < last; ++i) {
        From value;
        std::memcpy(&value, source + i * sizeof(From), sizeof(From));
        target[i] = convert<To>(value);
      }
    });
  });
}

Tensor convertTensor(const TensorView &from, DType dtype) {
  Tensor to = Tensor::allocate(dtype, from.shape);
  convertElements(from, to, 0, from.numElements());
  return to;
}

} // namespace pirc
