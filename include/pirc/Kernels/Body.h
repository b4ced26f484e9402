// What kernel bodies are written with.
//
// A body is a struct in the namespace `pirc::body`, with all that it needs as
// members. It stands in a header in include/pirc/Kernels/Bodies, which both the
// host's compiler and NVRTC compile. So it may use only what this header
// brings, and of `std` only what lib/Kernels/CUDA/Device/Prelude.cuh defines.

#ifndef PIRC_KERNELS_BODY_H
#define PIRC_KERNELS_BODY_H

#include "pirc/Kernels/Team.h"
#include "pirc/Meta/Geometry.h"
#include "pirc/Support/Memory.h"
#include "pirc/Support/Random.h"

#include <numbers>

namespace pirc {

/// The most inputs of one elementwise loop.
inline constexpr int kMaxMapInputs = 7;

/// The tensors of an elementwise loop on the GPU; the result is the first.
struct MapLayout {
  void *data[kMaxMapInputs + 1];
  int64_t shape[kMaxRank], strides[kMaxMapInputs + 1][kMaxRank];
};

/// Takes a row-major position in some shape to an offset in a tensor.
struct Addressing {
  /// Merges the axes that it can, and keeps at least one.
  static Addressing of(const Dims &shape, const Dims &strides);

  int64_t operator()(int64_t index) const {
    int64_t offset = 0;
    for (int64_t axis = shape.size() - 1; axis > 0 && index != 0; --axis) {
      offset += index % shape[axis] * strides[axis];
      index /= shape[axis];
    }
    return offset + index * strides[0];
  }

  Dims shape, strides;
  int64_t count;
};

/// The elements that a reduction folds into each of its results.
struct Reduction {
  /// `axes` has one bit per reduced axis.
  static Reduction over(const Dims &shape, unsigned axes);

  /// Calls `visit(offset, element)` for the team's share of one result.
  template <class T, class Visit>
  void forElements(const T *x, int64_t result, Team team, Visit visit) const {
    int64_t run = reduced.shape.back(), step = reduced.strides.back();
    for (int64_t first = 0, base = kept(result); first < reduced.count;
         first += run) {
      int64_t start = base + reduced(first);
      team.forElements(x + start, run, step, [&](int64_t i, auto element) {
        visit(start + i * step, element);
      });
    }
  }

  Addressing kept, reduced;
};

/// An element of an operand that may be absent.
template <class T>
T elementOr(const T *data, int64_t index, std::type_identity_t<T> fallback) {
  return data ? data[index] : fallback;
}

/// Stores into a result that may not be wanted.
template <class T, class Value>
void storeOptional(T *result, int64_t index, Value value) {
  if (result)
    result[index] = convert<T>(value);
}

/// Checks a position, and counts a negative one from the end.
inline int64_t wrapIndex(int64_t index, int64_t size) {
  require(index >= -size && index < size, "has the index ", index,
          ", which is out of range for a size of ", size);
  return index < 0 ? index + size : index;
}

/// Checks a position that may not be negative.
inline int64_t checkIndex(int64_t index, int64_t size) {
  require(index >= 0 && index < size, "has the index ", index,
          ", which is not in [0, ", size, ")");
  return index;
}

/// The larger and the smaller of two numbers; NaN if either is.
struct Larger {
  template <class T>
  T operator()(T a, T b) const {
    return a > b || std::isnan(a) ? a : b;
  }
};
struct Smaller {
  template <class T>
  T operator()(T a, T b) const {
    return a < b || std::isnan(a) ? a : b;
  }
};

/// Below, and above, every other T.
template <class T>
constexpr T lowestOf() {
  if constexpr (std::is_integral_v<T>)
    return std::numeric_limits<T>::min();
  else
    return -std::numeric_limits<T>::infinity();
}
template <class T>
constexpr T highestOf() {
  if constexpr (std::is_integral_v<T>)
    return std::numeric_limits<T>::max();
  else
    return std::numeric_limits<T>::infinity();
}

/// Define the bodies of elementwise ops. In the expression, T is the type of x
/// and y, and a, b and c are the call's `constants`.
#define PIRC_UNARY(Name, ...)                                                  \
  struct Name {                                                                \
    template <class T>                                                         \
    auto operator()(T x) const {                                               \
      return __VA_ARGS__;                                                      \
    }                                                                          \
    double a, b, c;                                                            \
  }
#define PIRC_BINARY(Name, ...)                                                 \
  struct Name {                                                                \
    template <class T>                                                         \
    auto operator()(T x, T y) const {                                          \
      return __VA_ARGS__;                                                      \
    }                                                                          \
    double a, b, c;                                                            \
  }

} // namespace pirc

#endif // PIRC_KERNELS_BODY_H
