// Attention, through cuDNN, which never stores the scores.

#include "Library.h"
#include "pirc/Meta/LinearOps.h"

using namespace pirc;
using namespace pirc::cuda;

namespace {

struct Attention final : Kernel {
  explicit Attention(const Call &) {}

  std::unique_ptr<KernelPlan> plan(const Call &call) const override {
    ops::FusedAttention op(call);
    auto dense = [](const TensorView &tensor) {
      return arrayOf(tensor.shape, rowMajorStrides(tensor.shape));
    };
    auto plan = std::make_unique<RoutinePlan>();
    if (op.k.numElements() > 0 &&
        op.q.shape.dropBack(2) == op.k.shape.dropBack(2) &&
        op.q.shape.dropBack(2) == op.v.shape.dropBack(2))
      plan->routine = call.context->stream->plan(
          gpu::Attention{op.q.dtype, dense(op.q), dense(op.k), dense(op.v),
                         dense(op.out), float(op.scale)});
    return plan;
  }

  void run(const Call &call) const override {
    ops::FusedAttention op(call);
    const RoutinePlan &plan = RoutinePlan::of(call);
    plan.routine ? plan.run(op, {op.q.data, op.k.data, op.v.data, op.out.data})
                 : runPortable(call);
  }
};

} // namespace

static const char *checkDepth(const Call &call) {
  ops::FusedAttention op(call);
  if (op.mask || op.layout != "BHSD" || !op.firstHeads.empty())
    return "it takes whole tensors in BHSD, and no mask";
  auto fits = [](int64_t depth) {
    return depth == kDynamic || (depth % 8 == 0 && depth <= 128);
  };
  return fits(op.q.shape[3]) && fits(op.v.shape[3])
             ? nullptr
             : "its heads are a multiple of 8 deep, up to 128";
}

void cuda::addAttentionKernels(KernelRegistry &registry) {
  registry.add({&ops::FusedAttention::kSchema, Backend::Cudnn, kHalf,
                createKernel<Attention>, Layout::Any, checkDepth});
}
