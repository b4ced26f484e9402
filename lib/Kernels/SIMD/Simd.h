// Kernels in Highway, for f32 and bf16. Each file here is compiled once per
// instruction set, and registers the kernels of the best one that the CPU has.
// Nothing in them depends on the number of lanes. All arithmetic is in f32.

#ifndef PIRC_LIB_KERNELS_SIMD_SIMD_H
#define PIRC_LIB_KERNELS_SIMD_SIMD_H

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Epilogue.h"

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
void addResizeKernels(KernelRegistry &registry);

inline constexpr int64_t kCacheLine = 64;

using Predicate = const char *(*)(const Call &);
inline constexpr DTypeSet kDTypes{DType::F32, DType::BF16};

/// Registers `Run::operator()<T>`, a kernel with no state, for both dtypes.
template <class Op, class Run>
void add(KernelRegistry &registry, Run, Layout layout = Layout::Any,
         Predicate predicate = nullptr) {
  auto run = [](const Op &op) {
    if (op.call.keyType() == DType::BF16)
      Run().template operator()<BFloat16>(op);
    else
      Run().template operator()<float>(op);
  };
  registry.add({&Op::kSchema, Backend::Simd, kDTypes,
                createStateless<Op, decltype(run)>, layout, predicate});
}

/// Declines a product that oneDNN can give to the CPU's matrix unit.
const char *yieldToMatrixUnit(const Call &call);

/// Calls `body(i)` for each i in [0, count), on the host's threads.
template <class Body>
void forRows(const OpView &op, int64_t count, int64_t cost, Body body) {
  op.call.context->threads.forRanges(count, cost,
                                     [&](int64_t begin, int64_t end) {
                                       for (int64_t i = begin; i < end; ++i)
                                         body(i);
                                     });
}

/// Points to f32 or to bf16, so that large kernels are compiled only once.
struct Data {
  Data() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  template <class T>
  Data(const T *elements)
      : address(const_cast<T *>(elements)), isHalf(kIsHalf<T>) {}
  Data(const TensorView &tensor)
      : address(tensor.data), isHalf(tensor.dtype == DType::BF16) {}
  // NOLINTEND(google-explicit-constructor)
  static Data orNull(const TensorView *tensor) {
    return tensor ? Data(*tensor) : Data();
  }

  explicit operator bool() const { return address; }
  int64_t elementSize() const { return isHalf ? 2 : 4; }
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
  template <class Body>
  void visit(Body body) const {
    if (isHalf)
      body(as<BFloat16>());
    else
      body(as<float>());
  }

  void *address = nullptr;
  bool isHalf = false;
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
  using Packer = FunctionRef<void(float *packed)>;

  void packOnce(int64_t size, Packer pack) {
    packed = Tensor::allocate(DType::F32, {size});
    pack(packed.as<float>());
  }
  const float *get(KernelContext &context, int64_t size, Packer pack) const {
    if (isConstant())
      return packed.as<float>();
    auto *scratch = context.scratch<float>(size);
    pack(scratch);
    return scratch;
  }
  bool isConstant() const { return packed.data; }
  const float *constant() const { return packed.as<float>(); }

private:
  Tensor packed;
};

} // namespace pirc::simd

#endif // PIRC_LIB_KERNELS_SIMD_SIMD_H
