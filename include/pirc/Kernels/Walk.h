// Loops over strided tensors.

#ifndef PIRC_KERNELS_WALK_H
#define PIRC_KERNELS_WALK_H

#include "pirc/Kernels/Launch.h"
#include "pirc/Meta/Rules.h"

namespace pirc {

inline Lines linesOf(const Reduction &reduction) {
  return {reduction.kept.count, reduction.reduced.count,
          reduction.reduced.strides.back()};
}
inline Lines linesOf(const AxisSplit &split) {
  return {split.lines(), split.size, split.inner};
}

/// Visits an index space in row-major order, tracking an offset into each of a
/// few tensors. Axes that are contiguous in all of them are merged, so that the
/// innermost runs are as long as they can be.
class Walk {
public:
  static constexpr size_t kMaxTensors = kMaxMapInputs + 1;
  using Offsets = std::array<int64_t, kMaxTensors>;

  Walk(const Dims &space, std::span<const Dims> tensorStrides);
  Walk(const Dims &space, std::initializer_list<Dims> tensorStrides)
      : Walk(space, std::span(tensorStrides.begin(), tensorStrides.size())) {}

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
/// Converts, if the dtypes differ. Does nothing if the two share their memory.
void copyElements(const OpView &op, const TensorView &from,
                  const TensorView &to);
/// Sets every element to `value`, which is on the host.
void fill(const OpView &op, const TensorView &out, const TensorView &value);
void fill(const OpView &op, const TensorView &out, double value);

/// A function of elements, as the GPU knows it.
struct MapFunction {
  template <class Function>
  static MapFunction of(const Function &function) {
    return {typeName<Function>(), &function, sizeof function};
  }

  std::string_view type;
  const void *object;
  size_t size;
};

/// out = function(inputs...) on the GPU, with broadcasting and with 16-byte
/// accesses where it can. The function sees 16-bit floats as f32.
void launchMap(const OpView &op, const TensorView &out, MapFunction function,
               std::span<const TensorView> inputs);
/// The same for one input, without broadcasting or a function.
void launchCopy(const OpView &op, const Dims &shape, DType dtype,
                const Strided &from, const Strided &to);

/// An operand of `mapElements`, with the type in which it is computed.
template <class T>
struct In {
  const TensorView &tensor;
};

/// out = function(inputs...), with broadcasting. `function` is a body.
template <class Function, class... Ts>
void mapElements(const OpView &op, const TensorView &out, Function function,
                 In<Ts>... inputs) {
  if (streamOf(op))
    return launchMap(op, out, MapFunction::of(function),
                     std::array<TensorView, sizeof...(Ts)>{inputs.tensor...});
  using Result = std::invoke_result_t<Function, Ts...>;
  Walk walk(out.shape, {broadcastStrides(inputs.tensor.shape, out.shape)...,
                        rowMajorStrides(out.shape)});
  auto runOver = [&]<size_t... I>(std::index_sequence<I...>) {
    return [&](const Walk::Offsets &at, int64_t length) {
      Result *results = out.as<Result>() + at[sizeof...(Ts)];
      const std::array sources{inputs.tensor.data...};
      const std::array steps{walk.step(I)...};
      const Walk::Offsets from = at;
      // Cheap functions of dense operands vectorise.
      if (((steps[I] == 1) && ...))
        for (int64_t i = 0; i < length; ++i)
          results[i] = function(static_cast<Ts *>(sources[I])[from[I] + i]...);
      else
#pragma clang loop vectorize(disable) unroll(disable)
        for (int64_t i = 0; i < length; ++i)
          results[i] = function(
              static_cast<Ts *>(sources[I])[from[I] + i * steps[I]]...);
    };
  };
  auto run = runOver(std::index_sequence_for<Ts...>());
  forHostRanges(op, walk.size(), /*cost=*/2, [&](int64_t begin, int64_t end) {
    walk.forRuns(begin, end, run);
  });
}

} // namespace pirc

#endif // PIRC_KERNELS_WALK_H
