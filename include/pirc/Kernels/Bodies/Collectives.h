#ifndef PIRC_KERNELS_BODIES_COLLECTIVES_H
#define PIRC_KERNELS_BODIES_COLLECTIVES_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// Writes each line as a row of unsigned keys that sort as its elements do.
template <class T>
struct MakeKeys {
  using Key = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

  void operator()(int64_t index) const {
    constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
    int64_t position = index % split.size;
    auto value =
        widen(x[split.start(index / split.size) + position * split.inner]);
    Key key = std::bit_cast<Key>(value == 0 ? 0 : value);
    if constexpr (std::is_integral_v<T>)
      key ^= kSign;
    else
      key = std::isnan(value) ? ~Key{0} : key & kSign ? ~key : key | kSign;
    keys[index] = descending ? ~key : key;
    positions[index] = position;
  }

  const T *x;
  Key *keys;
  int64_t *positions;
  AxisSplit split;
  bool descending;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_COLLECTIVES_H
