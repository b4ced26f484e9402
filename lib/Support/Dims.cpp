#include "pirc/Support/Dims.h"

#include "pirc/Support/Message.h"

using namespace pirc;

Dims::Dims(Ints list) { append(list); }

Dims Dims::filled(int64_t count, int64_t value) {
  Dims dims;
  for (int64_t i = 0; i < count; ++i)
    dims.append(value);
  return dims;
}

void Dims::append(Ints list) {
  for (int64_t value : list)
    append(value);
}

void Dims::insert(int64_t axis, int64_t value) {
  require(count < kMaxRank, "a tensor has at most ", kMaxRank, " axes");
  std::copy_backward(begin() + axis, end(), end() + 1);
  values[axis] = value;
  ++count;
}

void Dims::erase(int64_t axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --count;
}

Dims Dims::slice(int64_t from, int64_t to) const {
  return Ints(begin() + from, begin() + to);
}

int64_t Dims::product() const {
  // Leaves room to multiply by an element size and to add buffer offsets.
  constexpr int64_t kMaxElements = int64_t{1} << 48;
  int64_t elements = 1;
  for (int64_t size : *this)
    if (size > 0 && (__builtin_mul_overflow(elements, size, &elements) ||
                     elements > kMaxElements))
      fail("the shape ", *this, " has too many elements");
  if (contains(0))
    return 0;
  return contains(kDynamic) ? kDynamic : elements;
}
