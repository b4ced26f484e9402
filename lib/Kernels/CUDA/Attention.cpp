// Attention that never stores the scores: cuDNN's, or pirc's own with a mask
// and wherever cuDNN declines.

#include "pirc/Meta/Attention.h"

#include "Library.h"

using namespace pirc;
using namespace pirc::cuda;

static constexpr int64_t kDeepestHead = 128;

/// Null if an operand is broadcast, or is not aligned.
static std::optional<gpu::Attention> describe(const ops::FusedAttention &op,
                                              const AttentionGeometry &shape) {
  Dims order = op.layout == "BHSD" ? Dims{0, 1, 2, 3} : Dims{0, 2, 1, 3};
  std::array<gpu::Array4, 4> arrays;
  for (size_t i = 0; const TensorView &tensor : {op.q, op.k, op.v, op.out}) {
    Dims sizes = permute(tensor.shape, order);
    sizes[1] = op.firstHeads.empty() ? sizes[1] : shape.heads;
    if (sizes[0] != shape.batch || sizes[1] != shape.heads ||
        sizes[3] % 8 != 0 ||
        (!op.firstHeads.empty() && op.heads != shape.heads))
      return std::nullopt;
    arrays[i++] = arrayOf(sizes, permute(rowMajorStrides(tensor.shape), order));
  }
  return gpu::Attention{op.q.dtype, arrays[0], arrays[1],
                        arrays[2],  arrays[3], float(op.scale)};
}

static bool fitsTiles(const AttentionGeometry &shape) {
  return shape.keys > 0 &&
         std::max(shape.depth, shape.valueDepth) <= kDeepestHead &&
         std::max(shape.queries, shape.keys) < 1 << 30;
}

template <class T>
static void attendInTiles(const ops::FusedAttention &op,
                          const AttentionGeometry &shape) {
  using Body = body::AttendInTiles<T, 1>;
  Body body{op.q.as<T>(),
            op.k.as<T>(),
            op.v.as<T>(),
            dataOf<float>(op.mask),
            op.out.as<T>(),
            shape.q,
            shape.k,
            shape.v,
            shape.mask,
            shape.out,
            int(shape.queries),
            int(shape.keys),
            int(shape.depth),
            int(shape.valueDepth),
            float(op.scale)};
  std::string type = message(
      "pirc::body::AttendInTiles<", typeName<T>(), ", ",
      ceilDiv<int64_t>(std::max(shape.depth, shape.valueDepth), 8), ">");
  streamOf(op)->launch({type, &body, sizeof body,
                        shape.batch * shape.heads *
                            ceilDiv<int64_t>(shape.queries, Body::kQueries),
                        /*team=*/32});
}

namespace {

struct Attention final : Kernel {
  explicit Attention(const Call &) {}

  std::unique_ptr<KernelPlan> plan(const Call &call) const override {
    ops::FusedAttention op(call);
    AttentionGeometry shape(op);
    auto plan = std::make_unique<RoutinePlan>();
    if (std::optional<gpu::Attention> problem = describe(op, shape);
        problem && !op.mask && op.k.numElements() > 0)
      plan->routine = call.context->stream->plan(*problem);
    plan->variant = plan->routine      ? ""
                    : fitsTiles(shape) ? "tiles"
                                       : "declined";
    return plan;
  }

  void run(const Call &call) const override {
    ops::FusedAttention op(call);
    AttentionGeometry shape(op);
    const RoutinePlan &plan = RoutinePlan::of(call);
    if (plan.routine)
      plan.run(op, {op.q.as<uint16_t>() + shape.q.start,
                    op.k.as<uint16_t>() + shape.k.start,
                    op.v.as<uint16_t>() + shape.v.start, op.out.data});
    else if (fitsTiles(shape))
      visitHalf(op.q.dtype, [&]<class T>() { attendInTiles<T>(op, shape); });
    else
      runPortable(call);
  }
};

} // namespace

static const char *checkDepth(const Call &call) {
  ops::FusedAttention op(call);
  return std::max(op.q.shape[3], op.v.shape[3]) <= kDeepestHead
             ? nullptr
             : "its heads are at most 128 deep";
}

void cuda::addAttentionKernels(KernelRegistry &registry) {
  registry.add({&ops::FusedAttention::kSchema, Backend::Cudnn, kHalf,
                createKernel<Attention>, Layout::Any, checkDepth});
}
