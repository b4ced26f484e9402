// Loops over strided tensors.

#ifndef PIRC_KERNELS_WALK_H
#define PIRC_KERNELS_WALK_H

#include "pirc/Meta/Rules.h"
#include "pirc/Runtime/Kernel.h"

namespace pirc {

/// Visits an index space in row-major order, tracking an offset into each of a
/// few tensors. Axes that are contiguous in all of them are merged, so that the
/// innermost runs are as long as they can be.
class Walk {
public:
  static constexpr size_t kMaxTensors = 4;
  using Offsets = std::array<int64_t, kMaxTensors>;

  Walk(const Dims &space, std::initializer_list<Dims> tensorStrides);

  int64_t size() const { return count; }
  /// How far a tensor's offset moves from one element of a run to the next.
  int64_t step(size_t tensor) const { return strides[tensor].back(); }
  Offsets offsetsAt(int64_t index) const;
  /// Calls `body(offsets, length)` for the runs that make up [begin, end).
  void forRuns(int64_t begin, int64_t end,
               FunctionRef<void(const Offsets &, int64_t)> body) const;

  /// Has at least one axis.
  Dims shape;
  std::array<Dims, kMaxTensors> strides;

private:
  size_t tensors;
  int64_t count;
};

/// Elements at `offset` plus multiples of `strides`, all counted in elements.
struct Strided {
  static Strided of(const TensorView &tensor) {
    return {tensor.data, rowMajorStrides(tensor.shape)};
  }
  static Strided broadcast(const TensorView &tensor, const Dims &shape) {
    return {tensor.data, broadcastStrides(tensor.shape, shape)};
  }

  void *data;
  Dims strides;
  int64_t offset = 0;
};

/// Serves transpose, slice, concat, expand and their like.
void copyStrided(const OpView &op, const Dims &shape, DType dtype,
                 const Strided &from, const Strided &to);
/// Does nothing if the two share their memory.
void copyElements(const OpView &op, const TensorView &from,
                  const TensorView &to);

/// Calls `body(i)` for each i in [0, count), in any order. `cost` estimates the
/// cycles of one call.
template <class Body>
void forEach(const OpView &op, int64_t count, int64_t cost, Body body) {
  op.call.context->threads.forRanges(count, cost,
                                     [&](int64_t begin, int64_t end) {
                                       for (int64_t i = begin; i < end; ++i)
                                         body(i);
                                     });
}

/// An operand of `mapElements`, with its element type.
template <class T>
struct In {
  const TensorView &tensor;
};

/// out = function(inputs...), with broadcasting.
template <class Function, class... Ts>
void mapElements(const OpView &op, const TensorView &out, Function function,
                 In<Ts>... inputs) {
  using Result = std::invoke_result_t<Function, Ts...>;
  Walk walk(out.shape, {broadcastStrides(inputs.tensor.shape, out.shape)...,
                        rowMajorStrides(out.shape)});
  auto runOver = [&]<size_t... I>(std::index_sequence<I...>) {
    return [&](const Walk::Offsets &at, int64_t length) {
      Result *results = out.as<Result>() + at[sizeof...(Ts)];
      const std::array sources{inputs.tensor.data...};
      const std::array steps{walk.step(I)...};
      for (int64_t i = 0; i < length; ++i)
        results[i] =
            function(static_cast<Ts *>(sources[I])[at[I] + i * steps[I]]...);
    };
  };
  auto run = runOver(std::index_sequence_for<Ts...>());
  op.call.context->threads.forRanges(
      walk.size(), /*cost=*/2,
      [&](int64_t begin, int64_t end) { walk.forRuns(begin, end, run); });
}

/// The elements that a reduction folds into each of its results.
class Reduction {
public:
  /// `axes` has one bit per reduced axis.
  Reduction(const Dims &shape, unsigned axes)
      : kept(over(shape, ~axes)), reduced(over(shape, axes)) {}

  int64_t results() const { return kept.size(); }
  int64_t length() const { return reduced.size(); }
  /// Calls `body(offset)` for the elements of one result, in order.
  template <class Body>
  void forElements(int64_t result, Body body) const {
    int64_t base = kept.offsetsAt(result)[0], step = reduced.step(0);
    reduced.forRuns(0, length(), [&](const Walk::Offsets &at, int64_t count) {
      for (int64_t i = 0; i < count; ++i)
        body(base + at[0] + i * step);
    });
  }

private:
  static Walk over(const Dims &shape, unsigned axes);

  Walk kept, reduced;
};

} // namespace pirc

#endif // PIRC_KERNELS_WALK_H
