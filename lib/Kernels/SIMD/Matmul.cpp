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
    if (!op.y.data)
      return;
    MatmulGeometry product = MatmulGeometry::of(op);
    weights.packOnce(packedSize(op, product), packer(op, product));
  }

  bool hasPacked(size_t operand) const override {
    return operand == 1 && weights.isConstant();
  }

  void run(const Call &call) const override {
    Op op(call);
    MatmulGeometry product = MatmulGeometry::of(op);
    const Word *left = leftOf(op, product);
    runFused(op, Epilogue::of(op), product.outputShape, product.n,
             [&](const OutputTile &output) {
               if (matricesIn(op.y) == 1)
                 runAsOne(op, product, left, output);
               else
                 runBatches(op, product, left, output);
             });
  }

private:
  static int64_t matricesIn(const TensorView &tensor) {
    return tensor.rank() > 2 ? tensor.shape.dropBack(2).product() : 1;
  }
  static Panels panelsOf(const Op &op, const MatmulGeometry &product) {
    return {product.k, product.n, productType(op.x.dtype, product.k)};
  }
  static int64_t packedSize(const Op &op, const MatmulGeometry &product) {
    return matricesIn(op.y) * panelsOf(op, product).packedSize();
  }
  static auto rowOffsets(const MatmulGeometry &product) {
    return [step = product.yStrides[product.batch.size()]](int64_t row) {
      return row * step;
    };
  }

  static auto packer(const Op &op, const MatmulGeometry &product) {
    return [&](Word *packed) {
      Panels panels = panelsOf(op, product);
      for (int64_t i = 0; i < matricesIn(op.y); ++i)
        panels.pack(op.call.context->threads,
                    {Data(op.y) + i * product.k * product.n,
                     rowOffsets(product), product.yStrides.back()},
                    packed + i * panels.packedSize());
    };
  }

  /// Dense rows of words.
  static const Word *leftOf(const Op &op, const MatmulGeometry &product) {
    KernelContext &context = *op.call.context;
    TensorView x = op.x;
    if (op.transposeX && x.rank() > 1) {
      int64_t m = product.m, k = product.k;
      x = context.scratchTensor(x.dtype, {matricesIn(x), m, k});
      copyStrided(op, x.shape, x.dtype, {op.x.data, {m * k, 1, m}},
                  Strided::of(x));
    }
    return wordsOf(context, x, x.numElements(), panelsOf(op, product));
  }

  /// A batch times one matrix is a single product with more rows.
  void runAsOne(const Op &op, const MatmulGeometry &product, const Word *left,
                const OutputTile &output) const {
    KernelContext &context = *op.call.context;
    Panels panels = panelsOf(op, product);
    const Word *packed =
        weights.get(context, panels.packedSize(), packer(op, product));
    multiplyDense(context, left, product.batch.product() * product.m, panels,
                  packed, output);
  }

  /// Unless y is constant, each task packs its own columns of its own matrix,
  /// just before it uses them.
  void runBatches(const Op &op, const MatmulGeometry &product, const Word *left,
                  const OutputTile &output) const {
    KernelContext &context = *op.call.context;
    Panels panels = panelsOf(op, product);
    auto numbering = [&](const TensorView &tensor) {
      return Addressing::of(
          product.batch,
          broadcastStrides(
              tensor.shape.dropBack(std::min<int64_t>(tensor.rank(), 2)),
              product.batch));
    };
    Addressing xMatrix = numbering(op.x), yMatrix = numbering(op.y);
    int64_t batches = product.batch.product(), size = panels.packedSize();
    if (batches == 0)
      return;
    int64_t groups = std::min(
        panels.count, ceilDiv<int64_t>(2 * context.threads.size(), batches));
    PerThread<Word> scratch(context, weights.isConstant() ? 0 : size);
    auto runTask = [&](int64_t task, int thread) {
      context.checkDeadline();
      int64_t batch = task / groups,
              first = task % groups * panels.count / groups,
              last = (task % groups + 1) * panels.count / groups;
      const Word *packed = scratch[thread];
      if (weights.isConstant())
        packed = weights.constant() + yMatrix(batch) * size;
      else
        panels.pack({Data(op.y) + yMatrix(batch) * product.k * product.n,
                     rowOffsets(product), product.yStrides.back()},
                    scratch[thread], first, last);
      multiplyDense(left + xMatrix(batch) * product.m * panels.words, product.m,
                    panels.words, panels, packed, first, last,
                    output.from(batch * product.m));
    };
    context.threads.forRanges(batches * groups,
                              product.m * size / kLanes / groups,
                              [&](int64_t begin, int64_t end, int thread) {
                                for (int64_t task = begin; task < end; ++task)
                                  runTask(task, thread);
                              });
  }

  PackedWeights weights;
};

template <class... Ops>
void addLayers(KernelRegistry &registry) {
  (registry.add({&Ops::kSchema, Backend::Simd, kDTypes,
                 createKernel<Matmul<Ops>>, Layout::Any, nullptr,
                 yieldToMatrixUnit}),
   ...);
}

void addMatmuls(KernelRegistry &registry) {
  addLayers<ops::Matmul, ops::FusedMatmul>(registry);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addMatmulKernels, addMatmuls)
#endif
