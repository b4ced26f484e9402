#ifndef PIRC_META_SLICE_H
#define PIRC_META_SLICE_H

#include "pirc/Meta/Rules.h"

namespace pirc {

/// The part of a row-major tensor that Python's x[start:end:step] selects.
struct Slice {
  /// The whole tensor.
  explicit Slice(const Dims &shape)
      : shape(shape), strides(rowMajorStrides(shape)) {}
  /// Without `steps`, each is 1. On an axis that is `indexed`, [i, i + 1)
  /// stands for x[i], even if i is -1.
  Slice(const Dims &whole, Ints axes, const TensorView &starts,
        const TensorView &ends, const TensorView *steps, Ints indexed = {});

  /// Drops axes of one element, and inserts new ones before the axes `added`.
  void reshape(Ints dropped, Ints added = {});

  Dims shape, strides;
  int64_t offset = 0;

private:
  void narrow(int64_t axis, int64_t start, int64_t end, int64_t step);
};

} // namespace pirc

#endif // PIRC_META_SLICE_H
