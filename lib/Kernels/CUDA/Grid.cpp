// affine_grid, through cuDNN's spatial transformer.

#include "Library.h"
#include "pirc/Meta/SpatialOps.h"

using namespace pirc;
using namespace pirc::cuda;

namespace {

struct Grid final : Kernel {
  explicit Grid(const Call &) {}

  std::unique_ptr<KernelPlan> plan(const Call &call) const override {
    constexpr int64_t kMaxBatch = 65535;
    const TensorView &grid = call.results[0];
    const Dims &shape = grid.shape;
    auto plan = std::make_unique<RoutinePlan>();
    // cuDNN does not say where the point of an axis of one lies.
    if (shape[0] <= kMaxBatch && shape[1] > 1 && shape[2] > 1 &&
        grid.numElements() <= INT32_MAX)
      plan->routine = call.context->stream->plan(gpu::AffineGrid{
          grid.dtype, int(shape[0]), int(shape[1]), int(shape[2])});
    return plan;
  }

  void run(const Call &call) const override {
    ops::AffineGrid op(call);
    const RoutinePlan &plan = RoutinePlan::of(call);
    plan.routine ? plan.run(op, {op.input.data, op.output.data})
                 : runPortable(call);
  }
};

} // namespace

static const char *checkAffineGrid(const Call &call) {
  ops::AffineGrid op(call);
  if (op.output.rank() != 4)
    return "its grids are 2-D";
  return op.alignCorners ? nullptr : "it always aligns corners";
}

void cuda::addGridKernels(KernelRegistry &registry) {
  registry.add({&ops::AffineGrid::kSchema,
                Backend::Cudnn,
                {DType::F32, DType::F64},
                createKernel<Grid>,
                Layout::Any,
                checkAffineGrid});
}
