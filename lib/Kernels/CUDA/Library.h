// What the kernels that call cuDNN and cuBLASLt have in common.

#ifndef PIRC_LIB_KERNELS_CUDA_LIBRARY_H
#define PIRC_LIB_KERNELS_CUDA_LIBRARY_H

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Epilogue.h"

namespace pirc::cuda {

/// A library has the last word on a problem only once its sizes are known. If
/// it declines then, there is no routine, and the portable kernel runs.
struct RoutinePlan : KernelPlan {
  static const RoutinePlan &of(const Call &call) {
    return static_cast<const RoutinePlan &>(*call.context->plan);
  }
  /// Takes `fused` if that does all of the epilogue and the library agrees, and
  /// otherwise `plain`.
  template <class Problem>
  void choose(const Call &call, const Problem &plain, const Problem &fused,
              bool doesEpilogue) {
    if (doesEpilogue)
      routine = call.context->stream->plan(fused);
    isFused = routine != nullptr;
    if (!isFused)
      routine = call.context->stream->plan(plain);
  }
  void run(const OpView &op, std::initializer_list<void *> buffers) const;

  std::shared_ptr<gpu::Routine> routine;
  /// Whether the routine does all of the op's epilogue.
  bool isFused = false;
};

void runPortable(const Call &call);

gpu::Array4 arrayOf(const Dims &sizes, const Dims &strides);

/// A convolution or a matmul.
class LayerKernel : public Kernel {
protected:
  LayerKernel(const Call &call, const Epilogue &epilogue);

  /// Runs a routine that takes two factors, a residual, a bias and the result.
  void runLayer(const OpView &op, void *first, void *second,
                const Epilogue &epilogue, const Dims &sums,
                int64_t channelAxis) const;

private:
  /// Libraries take it in the data's dtype.
  Tensor narrowBias;
};

void addAttentionKernels(KernelRegistry &registry);
void addConvKernels(KernelRegistry &registry);
void addGridKernels(KernelRegistry &registry);
void addMatmulKernels(KernelRegistry &registry);

} // namespace pirc::cuda

#endif // PIRC_LIB_KERNELS_CUDA_LIBRARY_H
