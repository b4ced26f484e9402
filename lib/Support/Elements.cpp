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

float pirc::largestFinite(const TensorView &tensor) {
  if (tensor.dtype != DType::F32)
    return largestFinite(convertTensor(tensor, DType::F32));
  // The bits order as the sizes do, and a loop on integers is vectorised.
  constexpr int32_t kInfinity = 0x7F800000;
  int32_t most = 0;
  for (float number : std::span(tensor.as<float>(), tensor.numElements())) {
    int32_t bits = std::bit_cast<int32_t>(number) & INT32_MAX;
    most = std::max(most, bits < kInfinity ? bits : 0);
  }
  return std::bit_cast<float>(most);
}
