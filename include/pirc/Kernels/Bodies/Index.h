#ifndef PIRC_KERNELS_BODIES_INDEX_H
#define PIRC_KERNELS_BODIES_INDEX_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
// Each of these takes a row of a result to where it starts in the source.
struct EmbeddingRows {
  int64_t operator()(int64_t row) const {
    return padding != -1 && ids[row] == padding
               ? -1
               : checkIndex(ids[row], size) * width;
  }
  const int64_t *ids;
  int64_t padding, size, width;
};

struct CoordinateRows {
  int64_t operator()(int64_t row) const {
    int64_t offset = 0;
    for (int64_t axis = 0; axis < sizes.size(); ++axis)
      offset = offset * sizes[axis] +
               wrapIndex(coordinates[row * sizes.size() + axis], sizes[axis]);
    return offset * width;
  }
  const int64_t *coordinates;
  Dims sizes;
  int64_t width;
};

struct PositionsAlongAxis {
  int64_t operator()(int64_t i) const {
    return others(i) + wrapIndex(indices[i], split.size) * split.inner;
  }
  const int64_t *indices;
  Addressing others;
  AxisSplit split;
};

struct FoundRows {
  int64_t operator()(int64_t i) const { return source(found[i]); }
  const int64_t *found;
  Addressing source;
};

enum class Combine : uint8_t { Assign, Add, Mean, Multiply, Max, Min };

/// One item is a line of the indices: no other writes where it does.
template <class T>
struct PutAlongAxis {
  T combine(T old, T value) const {
    switch (how) {
    case Combine::Assign:
      return value;
    case Combine::Multiply:
      return old * value;
    case Combine::Max:
      return Larger()(old, value);
    case Combine::Min:
      return Smaller()(old, value);
    default:
      return old + value;
    }
  }

  void operator()(int64_t line) const {
    int64_t start = lines.start(line), end = start + lines.size * lines.inner;
    for (int64_t i = start; i < end; i += lines.inner) {
      int64_t at = target(i);
      out[at] = writes[at]++ ? combine(out[at], values[source(i)])
                             : values[source(i)];
    }
    for (int64_t i = start; how == Combine::Mean && i < end; i += lines.inner) {
      T &sum = out[target(i)], count = T(writes[target(i)]);
      // Unlike `mean`, this rounds integers down.
      if constexpr (std::is_integral_v<T>)
        sum = sum / count - (sum % count < 0);
      else
        sum /= count;
      writes[target(i)] = 1;
    }
  }

  const T *values;
  T *out;
  int64_t *writes;
  PositionsAlongAxis target;
  Addressing source;
  AxisSplit lines;
  Combine how;
};

struct NextRow {
  int64_t operator()(int64_t row, int64_t at) const {
    return row * size + wrapIndex(at, size);
  }
  int64_t size;
};

struct NumberRows {
  void operator()(int64_t i) const { rows[i] = rowOf(i); }
  CoordinateRows rowOf;
  int64_t *rows;
};

struct FindLastWrite {
  void operator()(int64_t i) const {
    if (rows[i] >= 0)
      raiseAtomically(lastWrites[rows[i]], i);
  }
  const int64_t *rows;
  int64_t *lastWrites;
};

/// Adds, unless there are `lastWrites`.
template <class T>
struct PutRows {
  void operator()(int64_t i) const {
    int64_t row = rows[i / width];
    if (row < 0)
      return;
    T &target = out[row * width + i % width];
    if (!lastWrites)
      addAtomically(target, values[source(i)]);
    else if (lastWrites[row] == i / width)
      target = values[source(i)];
  }
  const int64_t *rows, *lastWrites;
  const T *values;
  T *out;
  Addressing source;
  int64_t width;
};

struct OneHot {
  void operator()(int64_t i) const {
    out[i * classes + checkIndex(labels[i], classes)] = 1;
  }
  const int64_t *labels;
  float *out;
  int64_t classes;
};

struct Unravel {
  void operator()(int64_t i) const {
    for (int64_t axis = shape.size() - 1, rest = found[i]; axis >= 0;
         rest /= shape[axis--])
      out[i * shape.size() + axis] = rest % shape[axis];
  }
  const int64_t *found;
  int64_t *out;
  Dims shape;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_INDEX_H
