// Steps of kernels that are no loop over their results. The host uses the
// standard library for them, and the GPU uses CUB.

#ifndef PIRC_KERNELS_COLLECTIVES_H
#define PIRC_KERNELS_COLLECTIVES_H

#include "pirc/Kernels/Walk.h"

namespace pirc {

/// The positions of the nonzero elements, as a list in scratch memory.
TensorView findNonzero(const OpView &op, const TensorView &tensor);

/// For each line of `x`, a row of `split.size` positions along it, of which the
/// first `count` are in order. NaN is above every number, and equal elements
/// keep their order. `x` is f32, f64, i32 or i64, or on the GPU any float.
const int64_t *sortLines(const OpView &op, const TensorView &x,
                         const AxisSplit &split, int64_t count,
                         bool descending);

/// Hands scratch memory to the device's collectives.
inline auto scratchOf(const OpView &op) {
  return [&op](size_t bytes) -> void * {
    return scratchFor<char>(op, int64_t(bytes));
  };
}

/// The smallest and the largest of a list of i64 that is not empty.
std::pair<int64_t, int64_t> rangeOf(const OpView &op, const TensorView &values);

} // namespace pirc

#endif // PIRC_KERNELS_COLLECTIVES_H
