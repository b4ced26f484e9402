// What portable kernels are written with.
//
// A portable kernel is a function of its op's view. It is instantiated for a
// few wide types only: selection casts narrower ones, which is also how f16 and
// bf16 come to be computed in f32.

#ifndef PIRC_KERNELS_PORTABLE_H
#define PIRC_KERNELS_PORTABLE_H

#include "pirc/Kernels/Walk.h"
#include "pirc/Runtime/KernelRegistry.h"
#include "pirc/Support/Elements.h"

namespace pirc {

template <class... Ts>
struct TypeList {};
using Floats = TypeList<float, double>;
using Integers = TypeList<int32_t, int64_t>;
using Numbers = TypeList<float, double, int32_t, int64_t>;
using NumbersAndBool = TypeList<float, double, int32_t, int64_t, Bool8>;

/// What sums of T are accumulated in.
template <class T>
using Sum = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;

/// Passes a kernel template where a value is needed.
#define PIRC_TYPED(kernel) []<class T>(const auto &op) { kernel<T>(op); }

/// A kernel with no state: `Body` is a lambda that captures nothing.
template <class Op, class Body>
std::unique_ptr<Kernel> createStateless(const Call &) {
  struct Stateless final : Kernel {
    void run(const Call &call) const override { Body()(Op(call)); }
  };
  return std::make_unique<Stateless>();
}

/// Registers one kernel for all of `dtypes`.
template <class Op, class Body>
void addPortable(KernelRegistry &registry, DTypeSet dtypes, Body) {
  registry.add({&Op::kSchema, Backend::Cpu, dtypes, createStateless<Op, Body>});
}

/// Registers `Body::operator()<T>` for each T.
template <class Op, class Body, class... Ts>
void addPortable(KernelRegistry &registry, TypeList<Ts...>, Body) {
  (addPortable<Op>(registry, DTypeSet{kDTypeOf<Ts>},
                   [](const Op &op) { Body().template operator()<Ts>(op); }),
   ...);
}

/// Registers out = Function()(x, op).
template <class Op, class Types, class Function>
void addUnary(KernelRegistry &registry, Types types, Function) {
  addPortable<Op>(registry, types, []<class T>(const Op &op) {
    mapElements(
        op, op.out, [&](T x) { return Function()(x, op); }, In<T>{op.x});
  });
}

/// A host operand as a T, without passing an integer through a float.
template <class T>
T scalarOf(const TensorView &tensor) {
  return kFloat.contains(tensor.dtype) ? convert<T>(loadFloat(tensor))
                                       : convert<T>(loadInt(tensor));
}

/// An element of an operand that may be absent.
template <class T>
T elementOr(const TensorView *tensor, int64_t index, T fallback) {
  return tensor ? tensor->as<T>()[index] : fallback;
}

/// Stores into a result that may not be wanted.
template <class T>
void storeOptional(TensorView *result, int64_t index, double value) {
  if (result)
    result->as<T>()[index] = static_cast<T>(value);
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
inline constexpr auto kLarger = [](auto a, auto b) {
  return a > b || std::isnan(a) ? a : b;
};
inline constexpr auto kSmaller = [](auto a, auto b) {
  return a < b || std::isnan(a) ? a : b;
};

struct Epilogue;

/// Finishes a fused op: writes `out` from its `sums`, along whose `channelAxis`
/// the bias runs. The sums have at least 32 bits.
void applyEpilogue(const OpView &op, const Epilogue &epilogue,
                   const TensorView &sums, int64_t channelAxis,
                   const TensorView &out);

// Each family of ops has one file, which defines its function.
#define PIRC_FAMILY(family) void add##family##Kernels(KernelRegistry &registry);
#include "pirc/Families.inc"

} // namespace pirc

#endif // PIRC_KERNELS_PORTABLE_H
