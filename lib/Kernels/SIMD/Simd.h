// Kernels in Highway, for f32, bf16 and bytes. Each file here is compiled once
// per instruction set, and registers the kernels of the best one that the CPU
// has. Nothing in them depends on the number of lanes.

#ifndef PIRC_LIB_KERNELS_SIMD_SIMD_H
#define PIRC_LIB_KERNELS_SIMD_SIMD_H

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/Window.h"

namespace pirc::simd {

void addAttentionKernels(KernelRegistry &registry);
void addChainKernels(KernelRegistry &registry);
void addConvKernels(KernelRegistry &registry);
void addConvSumKernels(KernelRegistry &registry);
void addElementwiseKernels(KernelRegistry &registry);
void addMatmulKernels(KernelRegistry &registry);
void addMovementKernels(KernelRegistry &registry);
void addNormKernels(KernelRegistry &registry);
void addPoolKernels(KernelRegistry &registry);
void addQuantizedKernels(KernelRegistry &registry);
void addFunctionsKernels(KernelRegistry &registry);
void addReduceKernels(KernelRegistry &registry);
void addSoftmaxKernels(KernelRegistry &registry);
void addWideMatmulKernels(KernelRegistry &registry);
void addUpdateKernels(KernelRegistry &registry);
void addFilterGradKernels(KernelRegistry &registry);
void addTransposedConvKernels(KernelRegistry &registry);
void addResizeKernels(KernelRegistry &registry);

/// Defines one of those, which calls `add` of the best instruction set.
#define PIRC_EXPORT_KERNELS(function, add)                                     \
  namespace pirc::simd {                                                       \
  HWY_EXPORT(add);                                                             \
  void function(KernelRegistry &registry) {                                    \
    HWY_DYNAMIC_DISPATCH(add)(registry);                                       \
  }                                                                            \
  }

inline constexpr int64_t kCacheLine = 64;

using Predicate = const char *(*)(const Call &);
inline constexpr DTypeSet kDTypes{DType::F32, DType::BF16};

/// Registers `Run::operator()<T>`, a kernel with no state, for both dtypes.
template <class Op, class Run>
void add(KernelRegistry &registry, Run, Layout layout = Layout::Any,
         Predicate predicate = nullptr, const OpSchema *schema = &Op::kSchema) {
  auto run = [](const Op &op) {
    if (op.call.keyType() == DType::BF16)
      Run().template operator()<BFloat16>(op);
    else
      Run().template operator()<float>(op);
  };
  registry.add({schema, Backend::Simd, kDTypes,
                createStateless<Op, decltype(run)>, layout, predicate});
}

/// The same for a kernel that only moves elements, and so takes levels too.
template <class Op, class Run>
void addForBytesToo(KernelRegistry &registry, Run given, Layout layout,
                    Predicate predicate) {
  add<Op>(registry, given, layout, predicate);
  auto run = [](const Op &op) { Run().template operator()<uint8_t>(op); };
  registry.add({&Op::kSchema, Backend::Simd, kU8,
                createStateless<Op, decltype(run)>, layout, predicate});
}

/// Declines a product that oneDNN can give to the CPU's matrix unit.
const char *yieldToMatrixUnit(const Call &call, const Cpu &cpu);

/// For one group and a constant filter. `depths` are the channels of each
/// input.
Algorithm chooseConvAlgorithm(const ConvGeometry &conv, DType dtype,
                              Ints depths, const Cpu &cpu);
/// Why the call's algorithm cannot compute the convolution, or null.
const char *checkConvAlgorithm(const Call &call, const ConvGeometry &conv);

/// 32 bits of a matrix: one element, or several that are neighbours in the sum.
struct Word {
  uint32_t bits;
};
inline const Word *asWords(const float *elements) {
  return reinterpret_cast<const Word *>(elements);
}
inline const float *asFloats(const Word *words) {
  return reinterpret_cast<const float *>(words);
}
inline float *asFloats(Word *words) { return reinterpret_cast<float *>(words); }

/// Calls `body(i)` for each i in [0, count), on the host's threads.
template <class Body>
void forRows(const OpView &op, int64_t count, int64_t cost, Body body) {
  op.call.context->threads.forRanges(count, cost,
                                     [&](int64_t begin, int64_t end) {
                                       for (int64_t i = begin; i < end; ++i)
                                         body(i);
                                     });
}

/// Points to f32, bf16 or bytes, so that large kernels are compiled only once.
struct Data {
  Data() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  template <class T>
  Data(const T *elements)
      : address(const_cast<T *>(elements)), dtype(kDTypeOf<T>) {}
  Data(const TensorView &tensor) : address(tensor.data), dtype(tensor.dtype) {}
  // NOLINTEND(google-explicit-constructor)
  static Data orNull(const TensorView *tensor) {
    return tensor ? Data(*tensor) : Data();
  }

  explicit operator bool() const { return address; }
  bool isBf16() const { return dtype == DType::BF16; }
  int64_t elementSize() const {
    return dtype == DType::F32 ? 4 : isBf16() ? 2 : 1;
  }
  /// Null stays null.
  Data operator+(int64_t elements) const {
    Data moved = *this;
    if (address)
      moved.address = as<char>() + elements * elementSize();
    return moved;
  }
  template <class T>
  T *as() const {
    return static_cast<T *>(address);
  }
  /// For floats.
  template <class Body>
  void visit(Body body) const {
    if (isBf16())
      body(as<BFloat16>());
    else
      body(as<float>());
  }

  void *address = nullptr;
  DType dtype = DType::F32;
};

/// Scratch memory of which each thread has a share, on cache lines of its own.
template <class T>
class PerThread {
public:
  PerThread(KernelContext &context, int64_t count)
      : stride(roundUp<int64_t>(count, kAlignment / sizeof(T))),
        start(context.scratch<T>(stride * context.threads.size())) {}
  T *operator[](int thread) const { return start + thread * stride; }

private:
  int64_t stride;
  T *start;
};

/// A list in scratch memory, so that a kernel need not use the heap.
template <class T>
  requires std::is_trivially_destructible_v<T>
class ScratchList : public std::span<T> {
public:
  ScratchList(KernelContext &context, size_t capacity)
      : std::span<T>(context.scratch<T>(int64_t(capacity)), 0) {}

  T &add(const T &element) {
    T *end = this->data() + this->size();
    std::span<T>::operator=({this->data(), end + 1});
    return *std::construct_at(end, element);
  }
};

/// Weights in a kernel's own order: made once if they are constant, and on
/// every run if they are not.
class PackedWeights {
public:
  using Packer = FunctionRef<void(Word *packed)>;

  void packOnce(int64_t size, Packer pack) {
    packed = Tensor::allocate(DType::I32, {size});
    pack(packed.as<Word>());
  }
  const Word *get(KernelContext &context, int64_t size, Packer pack) const {
    if (isConstant())
      return packed.as<Word>();
    auto *scratch = context.scratch<Word>(size);
    pack(scratch);
    return scratch;
  }
  bool isConstant() const { return packed.data; }
  const Word *constant() const { return packed.as<Word>(); }

private:
  Tensor packed;
};

} // namespace pirc::simd

#endif // PIRC_LIB_KERNELS_SIMD_SIMD_H
