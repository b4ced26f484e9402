#include "pirc/Meta/Matmul.h"

#include "pirc/Meta/LinearOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Matmul.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

template <class Op>
class Matmul final : public Kernel {
public:
  explicit Matmul(const Call &call) {
    Op op(call);
    MatmulGeometry product = MatmulGeometry::of(op);
    if (op.y.rank() <= 2 && op.y.data)
      weights.packIfConstant(op.y, Panels(product.k, product.n).packedSize(),
                             packer(op, product));
  }

  bool hasPacked(size_t operand) const override {
    return operand == 1 && weights.isConstant();
  }

  void run(const Call &call) const override {
    Op op(call);
    MatmulGeometry product = MatmulGeometry::of(op);
    runFused(op, Epilogue::of(op), product.outputShape,
             [&](const Epilogue &epilogue, float *out) {
               if (op.y.rank() <= 2 || op.y.shape.dropBack(2).product() == 1)
                 runAsOne(op, product, epilogue, out);
               else
                 runBatches(op, product, epilogue, out);
             });
  }

private:
  static auto rowOffsets(const MatmulGeometry &product) {
    return [step = product.yStrides[product.batch.size()]](int64_t row) {
      return row * step;
    };
  }

  static auto packer(const Op &op, const MatmulGeometry &product) {
    return [&](const float *y, float *packed) {
      Panels(product.k, product.n)
          .pack(op.call.context->threads, y, rowOffsets(product),
                product.yStrides.back(), packed);
    };
  }

  /// A batch times one matrix is a single product with more rows.
  void runAsOne(const Op &op, const MatmulGeometry &product,
                const Epilogue &epilogue, float *out) const {
    KernelContext &context = *op.call.context;
    Panels panels(product.k, product.n);
    const float *packed =
        weights.get(context, op.y, panels.packedSize(), packer(op, product));
    Partition(context.threads, product.batch.product() * product.m, panels)
        .run(context.threads, [&](const Partition::Task &task, int) {
          multiplyDense(op.x.template as<float>() + task.firstRow * product.k,
                        task.rows, product.k, panels, packed, task.firstPanel,
                        task.lastPanel,
                        Target::at(epilogue, out, task.firstRow, product.n));
        });
  }

  /// Each task packs its own columns of its own matrix, just before it uses
  /// them.
  void runBatches(const Op &op, const MatmulGeometry &product,
                  const Epilogue &epilogue, float *out) const {
    KernelContext &context = *op.call.context;
    Panels panels(product.k, product.n);
    Walk batches(product.batch, {product.xStrides, product.yStrides});
    if (batches.size() == 0)
      return;
    int64_t groups =
        std::min(panels.count,
                 ceilDiv<int64_t>(2 * context.threads.size(), batches.size()));
    auto *scratch =
        context.scratch<float>(context.threads.size() * panels.packedSize());
    context.threads.run(batches.size() * groups, [&](int64_t task, int thread) {
      int64_t batch = task / groups,
              first = task % groups * panels.count / groups;
      int64_t last = (task % groups + 1) * panels.count / groups;
      Walk::Offsets at = batches.offsetsAt(batch);
      float *packed = scratch + thread * panels.packedSize();
      panels.pack(op.y.template as<float>() + at[1], rowOffsets(product),
                  product.yStrides.back(), packed, first, last);
      multiplyDense(op.x.template as<float>() + at[0], product.m, product.k,
                    panels, packed, first, last,
                    Target::at(epilogue, out, batch * product.m, product.n));
    });
  }

  PackedWeights weights;
};

template <class Op>
void addMatmul(KernelRegistry &registry) {
  registry.add({&Op::kSchema,
                Backend::Simd,
                {DType::F32},
                createKernel<Matmul<Op>>,
                Layout::Any,
                [](const Call &call) {
                  return Op(call).transposeX && call.operands[0].rank() > 1
                             ? "it reads x by rows"
                             : nullptr;
                }});
}

void addMatmuls(KernelRegistry &registry) {
  addMatmul<ops::Matmul>(registry);
  addMatmul<ops::FusedMatmul>(registry);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pirc::simd {
HWY_EXPORT(addMatmuls);
void addMatmulKernels(KernelRegistry &registry) {
  HWY_DYNAMIC_DISPATCH(addMatmuls)(registry);
}
} // namespace pirc::simd
#endif
