#ifndef PIRC_SUPPORT_DIMS_H
#define PIRC_SUPPORT_DIMS_H

#include "pirc/Support/Export.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace pirc {

/// A size that is not known until the program runs.
inline constexpr int64_t kDynamic = -1;
/// The highest rank, as in Paddle.
inline constexpr int64_t kMaxRank = 9;

using Ints = std::span<const int64_t>;

/// One integer per axis, stored inline: a shape, strides or a list of axes.
/// Growing past `kMaxRank` throws an `Error`.
class PIRC_API Dims {
public:
  Dims() = default;
  Dims(Ints list);
  Dims(std::initializer_list<int64_t> list)
      : Dims(Ints(list.begin(), list.size())) {}
  static Dims filled(int64_t count, int64_t value);

  int64_t size() const { return count; }
  bool empty() const { return count == 0; }
  int64_t &operator[](int64_t axis) { return values[axis]; }
  int64_t operator[](int64_t axis) const { return values[axis]; }
  int64_t &back() { return values[count - 1]; }
  int64_t back() const { return values[count - 1]; }
  int64_t *begin() { return values.data(); }
  int64_t *end() { return values.data() + count; }
  const int64_t *begin() const { return values.data(); }
  const int64_t *end() const { return values.data() + count; }
  bool contains(int64_t value) const {
    return std::find(begin(), end(), value) != end();
  }
  bool operator==(const Dims &other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

  void append(int64_t value) { insert(count, value); }
  void append(Ints list);
  void insert(int64_t axis, int64_t value);
  void erase(int64_t axis);
  /// The entries in [from, to).
  Dims slice(int64_t from, int64_t to) const;
  Dims dropFront(int64_t n) const { return slice(n, count); }
  Dims dropBack(int64_t n) const { return slice(0, count - n); }

  /// The number of elements of this shape, or `kDynamic`. Throws an `Error`
  /// if no memory could hold them.
  int64_t product() const;

private:
  std::array<int64_t, kMaxRank> values{};
  int64_t count = 0;
};

} // namespace pirc

#endif // PIRC_SUPPORT_DIMS_H
