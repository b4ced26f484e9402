#include "pirc/Support/Elements.h"

namespace pirc {

// Shared with the GPU {
template <class To>
static To loadAs(const TensorView &tensor, int64_t index) {
  return visitReal(tensor.dtype, [&]<class T>() {
    return convert<To>(tensor.as<T>()[index]);
  });
}

template <class From>
static void storeFrom(const TensorView &tensor, int64_t index, From value) {
  visitReal(tensor.dtype,
            [&]<class T>() { tensor.as<T>()[index] = convert<T>(value); });
}

double loadFloat(const TensorView &tensor, int64_t index) {
  return loadAs<double>(tensor, index);
}

int64_t loadInt(const TensorView &tensor, int64_t index) {
  return loadAs<int64_t>(tensor, index);
}

void store(const TensorView &tensor, int64_t index, double value) {
  storeFrom(tensor, index, value);
}

void store(const TensorView &tensor, int64_t index, int64_t value) {
  storeFrom(tensor, index, value);
}
// } Shared with the GPU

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
