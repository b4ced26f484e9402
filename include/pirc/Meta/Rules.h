// The vocabulary of shape rules. Every function accepts `kDynamic` sizes, and
// throws an `Error` for what no run could satisfy.

#ifndef PIRC_META_RULES_H
#define PIRC_META_RULES_H

#include "pirc/Meta/Call.h"
#include "pirc/Meta/Geometry.h"

#include <utility>

namespace pirc {

/// The tensor's type, without its data.
inline TensorView like(const TensorView &tensor) {
  return {tensor.dtype, tensor.shape};
}

/// Sets an optional result, if it is wanted.
inline void setOptional(TensorView *result, const TensorView &type) {
  if (result)
    *result = like(type);
}

/// `dtype`, or `fallback` if the attribute is unset.
inline DType orElse(DType dtype, DType fallback) {
  return dtype == DType::None ? fallback : dtype;
}

/// Checks a `dtype` attribute.
DType requireDType(DType dtype, DTypeSet allowed);
void requireRank(const TensorView &tensor, int64_t rank, std::string_view name);
void requireElements(const TensorView *tensor, int64_t count,
                     std::string_view name);

/// The better known of two sizes that must be equal.
int64_t mergeSizes(int64_t a, int64_t b, std::string_view what);
Dims mergeShapes(const Dims &a, const Dims &b, std::string_view what);
Dims broadcastShapes(const Dims &a, const Dims &b);
/// Checks that `from` can be broadcast to `to` without changing `to`.
void requireBroadcastable(const Dims &from, const Dims &to);

/// The axis of `target` along which `operand` varies when it is broadcast, or
/// -1 if it has one element. Nothing if it varies along several, or if
/// broadcasting could change `target`'s shape.
std::optional<int64_t> broadcastAxis(const Dims &operand, const Dims &target);

/// Counts a negative axis from the end. Rank 0 accepts the axes 0 and -1.
int64_t normalizeAxis(int64_t axis, int64_t rank);

/// The numbers in a host operand, `kUnknown` where they are not known yet; or
/// nothing, if not even their count is.
std::optional<std::vector<int64_t>> readList(const TensorView &tensor);
/// As `readList`, for at most one number per axis, with a known count.
Dims readDims(const TensorView &tensor, std::string_view name);
/// The one number in a host operand, or `kUnknown`.
int64_t readInt(const TensorView &tensor, std::string_view name);
/// As `readInt`, for a size, which is `kDynamic` if it is not known.
int64_t readSize(const TensorView &tensor, std::string_view name);
/// A shape given as an operand. One of unknown length has `declared`'s rank.
Dims readShape(const TensorView &tensor, const TensorView &declared);
/// A type given as attributes.
TensorView unknownSizes(DType dtype, int64_t rank);
/// Checks that attributes fit the 32 bits in which Paddle stores them, so that
/// arithmetic on them cannot overflow.
void requireAtLeast(Ints values, int64_t least, std::string_view name);
/// `size` / `parts`, which must be whole.
int64_t divideSize(int64_t size, int64_t parts, std::string_view what);
/// Checks a shape given as an attribute.
Dims staticShape(Ints sizes);

Dims rowMajorStrides(const Dims &shape);
/// The strides that read a tensor of shape `from` as if it had the shape `to`.
Dims broadcastStrides(const Dims &from, const Dims &to);
Dims permute(const Dims &dims, Ints permutation);
/// Also checks that `permutation` is one, of `rank` axes.
Dims inversePermutation(Ints permutation, int64_t rank);

/// Checks a batch of square matrices, and gives their shape.
Dims squareShape(const TensorView &matrices);
/// Checks a batch of matrices, and gives the shape of their main diagonals.
Dims diagonalShape(const TensorView &matrices);
/// The shape of x in a * x = b, for batches that broadcast and a square a.
Dims solutionShape(const TensorView &a, const TensorView &b);

/// Which axes a reduction runs over, one bit each. No axes means all.
unsigned reducedAxes(Ints axes, int64_t rank);
Dims reducedShape(const Dims &shape, Ints axes, bool keepDims);

} // namespace pirc

#endif // PIRC_META_RULES_H
