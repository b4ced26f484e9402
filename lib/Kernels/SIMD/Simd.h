// Kernels in Highway, for f32. Each file here is compiled once per instruction
// set, and registers the kernels of the best one that the CPU has. Nothing in
// them depends on the number of lanes.

#ifndef PIRC_LIB_KERNELS_SIMD_SIMD_H
#define PIRC_LIB_KERNELS_SIMD_SIMD_H

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Epilogue.h"

namespace pirc::simd {

void addConvKernels(KernelRegistry &registry);
void addElementwiseKernels(KernelRegistry &registry);
void addMatmulKernels(KernelRegistry &registry);
void addMovementKernels(KernelRegistry &registry);
void addNormKernels(KernelRegistry &registry);
void addPoolKernels(KernelRegistry &registry);
void addResizeKernels(KernelRegistry &registry);

using Predicate = const char *(*)(const Call &);

/// Registers a kernel with no state.
template <class Op, void (*kRun)(const Op &)>
void add(KernelRegistry &registry, Layout layout = Layout::Any,
         Predicate predicate = nullptr) {
  auto run = [](const Op &op) { kRun(op); };
  registry.add({&Op::kSchema,
                Backend::Simd,
                {DType::F32},
                createStateless<Op, decltype(run)>,
                layout,
                predicate});
}

/// Calls `body(i)` for each i in [0, count), on the host's threads.
template <class Body>
void forRows(const OpView &op, int64_t count, int64_t cost, Body body) {
  op.call.context->threads.forRanges(count, cost,
                                     [&](int64_t begin, int64_t end) {
                                       for (int64_t i = begin; i < end; ++i)
                                         body(i);
                                     });
}

/// Calls `compute(epilogue, out)`, with no epilogue and a scratch result if the
/// residual broadcasts. The channels are the last axis.
inline void runFused(const OpView &op, const Epilogue &epilogue,
                     const Dims &sumsShape,
                     FunctionRef<void(const Epilogue &, float *)> compute) {
  const TensorView &out = op.call.results[0];
  if (!epilogue.broadcastsWith(sumsShape))
    return compute(epilogue, out.as<float>());
  TensorView sums = op.call.context->scratchTensor(DType::F32, sumsShape);
  compute(Epilogue(), sums.as<float>());
  applyEpilogue(op, epilogue, sums, sums.rank() - 1, out);
}

/// Weights in a kernel's own order: made once if they are constant, and on
/// every run if they are not.
class PackedWeights {
public:
  using Packer = FunctionRef<void(const float *weights, float *packed)>;

  void packIfConstant(const TensorView &weights, int64_t size, Packer pack) {
    if (!weights.data)
      return;
    packed = Tensor::allocate(DType::F32, {size});
    pack(weights.as<float>(), packed.as<float>());
  }
  const float *get(KernelContext &context, const TensorView &weights,
                   int64_t size, Packer pack) const {
    if (isConstant())
      return packed.as<float>();
    auto *scratch = context.scratch<float>(size);
    pack(weights.as<float>(), scratch);
    return scratch;
  }
  bool isConstant() const { return packed.data; }

private:
  Tensor packed;
};

inline const float *dataOrNull(const TensorView *tensor) {
  return tensor ? tensor->as<float>() : nullptr;
}

inline const float *offsetOrNull(const float *data, int64_t offset) {
  return data ? data + offset : nullptr;
}

} // namespace pirc::simd

#endif // PIRC_LIB_KERNELS_SIMD_SIMD_H
