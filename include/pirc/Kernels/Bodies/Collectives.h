#ifndef PIRC_KERNELS_BODIES_COLLECTIVES_H
#define PIRC_KERNELS_BODIES_COLLECTIVES_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// Writes each line as a row of unsigned keys that sort as its elements do.
template <class T>
struct MakeKeys {
  using Key = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

  static Key keyOf(T element, bool descending) {
    constexpr int kLast = 8 * sizeof(Key) - 1;
    auto value = widen(element);
    // Adding zero makes -0 the same as 0.
    Key key = std::bit_cast<Key>(decltype(value)(value + 0));
    // A negative float has all its bits flipped, and any other number its sign.
    key ^=
        Key{1} << kLast | (std::is_integral_v<T> ? 0 : Key{0} - (key >> kLast));
    if constexpr (!std::is_integral_v<T>)
      key = std::isnan(value) ? ~Key{0} : key;
    return descending ? ~key : key;
  }

  void operator()(int64_t index) const {
    positions[index] = index % split.size;
    keys[index] = keyOf(
        x[split.start(index / split.size) + positions[index] * split.inner],
        descending);
  }

  const T *x;
  Key *keys;
  int64_t *positions;
  AxisSplit split;
  bool descending;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_COLLECTIVES_H
