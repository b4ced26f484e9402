// Matrix products, through cuBLASLt. A row-major x * y is, in its column-major
// terms, y * x.

#include "pirc/Meta/Matmul.h"

#include "Library.h"
#include "pirc/Meta/LinearOps.h"

using namespace pirc;
using namespace pirc::cuda;

static int64_t batchOf(const TensorView &operand) {
  return operand.rank() > 2 ? operand.shape.dropBack(2).product() : 1;
}

/// A library steps through a batch evenly, so it cannot repeat only some axes.
static void *withWholeBatch(const OpView &op, const TensorView &operand,
                            const Dims &batch) {
  if (batchOf(operand) == 1 || batchOf(operand) == batch.product())
    return operand.data;
  Dims shape = batch;
  shape.append(operand.shape.dropFront(operand.rank() - 2));
  TensorView whole = scratchFor(op, operand.dtype, shape);
  copyStrided(op, shape, operand.dtype, Strided::broadcast(operand, shape),
              Strided::of(whole));
  return whole.data;
}

namespace {

template <class Op>
struct Matmul final : LayerKernel {
  explicit Matmul(const Call &call)
      : LayerKernel(call, Epilogue::of(Op(call))) {}

  std::unique_ptr<KernelPlan> plan(const Call &call) const override {
    auto plan = std::make_unique<RoutinePlan>();
    Op op(call);
    MatmulGeometry product = MatmulGeometry::of(op);
    if (product.k == 0)
      return plan;

    auto describe = [](const TensorView &operand, bool transposes, int64_t rows,
                       int64_t columns) {
      transposes &= operand.rank() > 1;
      return gpu::Gemm::Operand{transposes, transposes ? rows : columns,
                                batchOf(operand) == 1 ? 0 : rows * columns};
    };
    gpu::Gemm problem{op.x.dtype,
                      product.n,
                      product.m,
                      product.k,
                      product.batch.product(),
                      describe(op.y, op.transposeY, product.k, product.n),
                      describe(op.x, op.transposeX, product.m, product.k)};
    if (batchOf(op.y) == 1 && !problem.b.isTransposed)
      problem.n *= std::exchange(problem.batch, 1);

    Epilogue epilogue = Epilogue::of(op);
    bool isGeluTanh = epilogue.isSequenceOf({StepKind::Gelu}) &&
                      epilogue.steps[0].constants[0] != 0;
    gpu::Gemm fused = problem;
    fused.hasC = epilogue.residual;
    fused.hasBias = epilogue.bias;
    fused.activation = epilogue.isSequenceOf({StepKind::Relu}) ? gpu::Gemm::Relu
                       : isGeluTanh ? gpu::Gemm::GeluTanh
                                    : gpu::Gemm::Identity;
    bool broadcasts = epilogue.broadcastsWith(product.outputShape),
         canFuse = !broadcasts && (epilogue.steps.empty() ||
                                   fused.activation != gpu::Gemm::Identity);
    // The tile kernel saves the second launch of an epilogue that cannot fuse.
    bool suitsTiles = !canFuse && !broadcasts && problem.batch == 1 &&
                      !problem.b.isTransposed && op.y.rank() >= 2;
    if (!suitsTiles ||
        !planTiles(*plan, call, pointwise(1), pointwise(problem.n), 1,
                   product.k, product.n, product.n, problem.a.isTransposed))
      plan->choose(call, problem, fused, canFuse);
    return plan;
  }

  void run(const Call &call) const override {
    Op op(call);
    if (RoutinePlan::of(call).tiles)
      return runTiles(op, op.x.data, op.y.data, Epilogue::of(op));
    if (!RoutinePlan::of(call).routine)
      return runPortable(call);
    MatmulGeometry product = MatmulGeometry::of(op);
    runLayer(op, withWholeBatch(op, op.y, product.batch),
             withWholeBatch(op, op.x, product.batch), Epilogue::of(op),
             product.outputShape, product.outputShape.size() - 1);
  }
};

} // namespace

void cuda::addMatmulKernels(KernelRegistry &registry) {
  registry.add({&ops::Matmul::kSchema, Backend::Cublas, kFloat,
                createKernel<Matmul<ops::Matmul>>});
  registry.add({&ops::FusedMatmul::kSchema, Backend::Cublas, kFloat,
                createKernel<Matmul<ops::FusedMatmul>>});
}
