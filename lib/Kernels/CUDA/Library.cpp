#include "Library.h"

#include "pirc/Kernels/Registration.h"

using namespace pirc;
using namespace pirc::cuda;

void RoutinePlan::run(const OpView &op,
                      std::initializer_list<void *> buffers) const {
  constexpr size_t kStep = gpu::Routine::kWorkspaceAlignment;
  size_t space = routine->workspaceBytes + kStep;
  void *workspace = scratchFor<char>(op, int64_t(space));
  if (!streamOf(op)->isRehearsing())
    routine->run(buffers,
                 std::align(kStep, routine->workspaceBytes, workspace, space));
}

void cuda::runPortable(const Call &call) {
  builtinKernels()
      .find(*call.schema, Backend::Gpu, call.keyType())
      ->create(call)
      ->run(call);
}

gpu::Array4 cuda::arrayOf(const Dims &sizes, const Dims &strides) {
  return {{sizes[0], sizes[1], sizes[2], sizes[3]},
          {strides[0], strides[1], strides[2], strides[3]}};
}

LayerKernel::LayerKernel(const Call &call, const Epilogue &epilogue) {
  if (epilogue.bias && epilogue.bias->data)
    narrowBias = gpu::upload(*call.context->stream,
                             convertTensor(*epilogue.bias, call.keyType()));
}

void LayerKernel::runLayer(const OpView &op, void *first, void *second,
                           const Epilogue &epilogue, const Dims &sums,
                           int64_t channelAxis) const {
  const RoutinePlan &plan = RoutinePlan::of(op.call);
  const TensorView &out = op.call.results[0];
  if (!plan.isFused) {
    // The result may have the residual's memory.
    TensorView plain =
        epilogue.residual ? scratchFor(op, out.dtype, sums) : out;
    plan.run(op, {first, second, nullptr, nullptr, plain.data});
    return applyEpilogue(op, epilogue, plain, channelAxis, out);
  }
  TensorView bias = narrowBias;
  if (epilogue.bias && !bias.data)
    copyElements(op, *epilogue.bias,
                 bias = scratchFor(op, out.dtype, epilogue.bias->shape));
  plan.run(
      op, {first, second, viewOf(epilogue.residual).data, bias.data, out.data});
}
