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

/// result = Function(x), or Function(x, y), with the call's constants.
template <class Function, class T>
void mapOperands(const OpView &op) {
  const Call &call = op.call;
  Function function{};
  if constexpr (!std::is_empty_v<Function>) {
    auto [a, b, c] = call.constants();
    if constexpr (requires { Function{a, b, c}; })
      function = {a, b, c};
    else
      function = {a, b};
  }
  if constexpr (std::is_invocable_v<Function, T>)
    mapElements(op, call.results[0], function, In<T>{call.operands[0]});
  else
    mapElements(op, call.results[0], function, In<T>{call.operands[0]},
                In<T>{call.operands[1]});
}

/// These register that, for each of the types.
template <class Op, class Function, class Types>
void addUnary(KernelRegistry &registry, Types types) {
  addPortable<Op>(registry, types, []<class T>(const OpView &op) {
    mapOperands<Function, T>(op);
  });
}
template <class Op, class Function, class Types>
void addBinary(KernelRegistry &registry, Types types) {
  addUnary<Op, Function>(registry, types);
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
/// the bias runs.
void applyEpilogue(const OpView &op, const Epilogue &epilogue,
                   const TensorView &sums, int64_t channelAxis,
                   const TensorView &out);

/// A quantised layer's residual as floats of its result's shape, in which
/// `trailing` axes follow the channels.
TensorView scaleResidual(const OpView &op, const TensorView &levels,
                         const TensorView &scale, int64_t trailing);

/// For each op that fuses, and that its family has given no kernel for floats.
void addScalarFormKernels(KernelRegistry &registry);

// Each family of ops has one file, which defines its function.
#define PIRC_FAMILY(family) void add##family##Kernels(KernelRegistry &registry);
#include "pirc/Families.inc"

} // namespace pirc

#endif // PIRC_KERNELS_PORTABLE_H
