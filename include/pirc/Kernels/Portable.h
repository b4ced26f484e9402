// What portable kernels are written with.
//
// A portable kernel is a function of its op's view, which launches bodies: see
// Launch.h. So it runs on the CPU and on the GPU. It is instantiated for a few
// wide types only: selection casts narrower ones, which is also how f16 and
// bf16 come to be computed in f32.

#ifndef PIRC_KERNELS_PORTABLE_H
#define PIRC_KERNELS_PORTABLE_H

#include "pirc/Kernels/Walk.h"
#include "pirc/Runtime/KernelRegistry.h"

namespace pirc {

// Shared with the GPU {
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
/// and y, and a and b are the op's first two attributes.
#define PIRC_UNARY(Name, ...)                                                  \
  struct Name {                                                                \
    template <class T>                                                         \
    auto operator()(T x) const {                                               \
      return __VA_ARGS__;                                                      \
    }                                                                          \
    double a, b;                                                               \
  }
#define PIRC_BINARY(Name, ...)                                                 \
  struct Name {                                                                \
    template <class T>                                                         \
    auto operator()(T x, T y) const {                                          \
      return __VA_ARGS__;                                                      \
    }                                                                          \
    double a, b;                                                               \
  }
// } Shared with the GPU

template <class... Ts>
struct TypeList {};
using Floats = TypeList<float, double>;
using Integers = TypeList<int32_t, int64_t>;
using Numbers = TypeList<float, double, int32_t, int64_t>;
using NumbersAndBool = TypeList<float, double, int32_t, int64_t, Bool8>;
/// For kernels that are bound by memory. Only the GPU takes the 16-bit ones.
using AllFloats = TypeList<float, double, Float16, BFloat16>;
using AllNumbers = TypeList<float, double, Float16, BFloat16, int32_t, int64_t>;

/// Passes a kernel template, or a kernel, where a value is needed.
#define PIRC_TYPED(kernel) []<class T>(const auto &op) { kernel<T>(op); }
#define PIRC_UNTYPED(kernel) [](const auto &op) { kernel(op); }

/// A kernel with no state: `Run` is a lambda that captures nothing.
template <class Op, class Run>
std::unique_ptr<Kernel> createStateless(const Call &) {
  struct Stateless final : Kernel {
    void run(const Call &call) const override { Run()(Op(call)); }
  };
  return std::make_unique<Stateless>();
}

/// Registers one kernel for all of `dtypes`.
template <class Op, class Run>
void addPortable(KernelRegistry &registry, DTypeSet dtypes, Run,
                 Backend backend = Backend::Cpu) {
  registry.add({&Op::kSchema, backend, dtypes, createStateless<Op, Run>});
}

/// Registers `Run::operator()<T>` for each T.
template <class Op, class Run, class... Ts>
void addPortable(KernelRegistry &registry, TypeList<Ts...>, Run) {
  (addPortable<Op>(
       registry, DTypeSet{kDTypeOf<Ts>},
       [](const Op &op) { Run().template operator()<Ts>(op); },
       kIsHalf<Ts> ? Backend::Gpu : Backend::Cpu),
   ...);
}

/// `Function`, with the call's first two attributes if it has a place for them.
template <class Function>
Function functionFor(const Call &call) {
  if constexpr (std::is_empty_v<Function>)
    return {};
  else
    return {call.numberAttr(0), call.numberAttr(1)};
}

/// These register result = Function(x), and result = Function(x, y).
template <class Op, class Function, class Types>
void addUnary(KernelRegistry &registry, Types types) {
  addPortable<Op>(registry, types, []<class T>(const OpView &op) {
    mapElements(op, op.call.results[0], functionFor<Function>(op.call),
                In<T>{op.call.operands[0]});
  });
}
template <class Op, class Function, class Types>
void addBinary(KernelRegistry &registry, Types types) {
  addPortable<Op>(registry, types, []<class T>(const OpView &op) {
    mapElements(op, op.call.results[0], functionFor<Function>(op.call),
                In<T>{op.call.operands[0]}, In<T>{op.call.operands[1]});
  });
}

/// A host operand as a T, without passing an integer through a float.
template <class T>
T scalarOf(const TensorView &tensor) {
  return kFloat.contains(tensor.dtype) ? convert<T>(loadFloat(tensor))
                                       : convert<T>(loadInt(tensor));
}

/// For a body: the data, or the view, of a tensor that may be absent.
template <class T>
T *dataOf(const TensorView *tensor) {
  return tensor ? tensor->as<T>() : nullptr;
}
inline TensorView viewOf(const TensorView *tensor) {
  return tensor ? *tensor : TensorView();
}

/// Copies numbers from the host into a tensor of any real dtype.
void storeAll(const OpView &op, const TensorView &out, Ints values);
void storeAll(const OpView &op, const TensorView &out,
              std::span<const double> values);

/// Gives a data-dependent op's result, if it is wanted, a list or a column of
/// numbers.
void allocateAndStore(const OpView &op, TensorView *result, Ints values);

struct Epilogue;
/// Finishes a fused op: writes `out` from its `sums`, along whose `channelAxis`
/// the bias runs. On the host, the sums have at least 32 bits.
void applyEpilogue(const OpView &op, const Epilogue &epilogue,
                   const TensorView &sums, int64_t channelAxis,
                   const TensorView &out);

// Each family of ops has one file, which defines its function.
#define PIRC_FAMILY(family) void add##family##Kernels(KernelRegistry &registry);
#include "pirc/Families.inc"

} // namespace pirc

#endif // PIRC_KERNELS_PORTABLE_H
