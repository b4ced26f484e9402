// What the kernels that call cuDNN and cuBLASLt have in common.

#ifndef PIRC_LIB_KERNELS_CUDA_LIBRARY_H
#define PIRC_LIB_KERNELS_CUDA_LIBRARY_H

#include "pirc/Kernels/Bodies/Finish.h"
#include "pirc/Kernels/Bodies/TensorCores.h"
#include "pirc/Kernels/GpuChain.h"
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
    variant = !routine                   ? "declined"
              : doesEpilogue && !isFused ? "declined fusing"
                                         : "";
  }
  void run(const OpView &op, std::initializer_list<void *> buffers) const;

  std::shared_ptr<gpu::Routine> routine;
  /// Whether the routine does all of the op's epilogue.
  bool isFused = false;
  /// Set where a kernel of pirc's own runs the layer in place of a routine.
  std::optional<body::TiledLayer> tiles;
};

/// The steps as a body holds them, and their type for NVRTC.
template <class T>
struct GpuFinish {
  explicit GpuFinish(const Epilogue &epilogue) {
    GpuChain chain(epilogue.steps);
    body.steps = chain.body;
    type = message("pirc::body::Finish<", typeName<T>(), ", ", chain.type);
    for (size_t i = 0; i < epilogue.inputs.size(); ++i) {
      body.inputs[i] = epilogue.inputs[i].as<T>();
      body.strides[i] = epilogue.inputs[i].numElements() > 1;
      type += message(", ", i);
    }
    type += ">";
  }

  body::Finish<T, body::Chain<>> body{};
  std::string type;
};

/// Calls `visitor.operator()<T>()` for f16 or bf16.
template <class Visitor>
void visitHalf(DType dtype, Visitor visitor) {
  dtype == DType::F16 ? visitor.template operator()<Float16>()
                      : visitor.template operator()<BFloat16>();
}

/// For a layer whose epilogue a library would leave to a second launch. Takes
/// it into `plan` if it is of 16 bits, and small enough that the launch
/// matters. The weights are [column, tap, depth], or else [depth, column].
bool planTiles(RoutinePlan &plan, const Call &call, const Window &h,
               const Window &w, int64_t images, int64_t depth, int64_t columns,
               int64_t channels, bool isDepthLast, int64_t lines = 1);
void runTiles(const OpView &op, const void *input, const void *weights,
              const Epilogue &epilogue);
/// `size` pixels, each of which meets one tap.
Window pointwise(int64_t size);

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

  /// Libraries take it in the data's dtype.
  Tensor narrowBias;
};

void addAttentionKernels(KernelRegistry &registry);
void addConvKernels(KernelRegistry &registry);
void addGridKernels(KernelRegistry &registry);
void addMatmulKernels(KernelRegistry &registry);

} // namespace pirc::cuda

#endif // PIRC_LIB_KERNELS_CUDA_LIBRARY_H
