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
    int64_t rows =
        product.m * (matricesIn(op.y) == 1 ? product.batch.product() : 1);
    runFused(op, Epilogue::of(op), product.outputShape, product.n,
             [&](const OutputTile &output) {
               if (!weights.isConstant() && rows <= kThinRows &&
                   op.y.rank() > 1)
                 runThin(op, product, output);
               else if (matricesIn(op.y) == 1)
                 runAsOne(op, product, leftOf(op, product), output);
               else
                 runBatches(op, product, leftOf(op, product), output);
             });
  }

private:
  static int64_t matricesIn(const TensorView &tensor) {
    return tensor.rank() > 2 ? tensor.shape.dropBack(2).product() : 1;
  }
  static Panels panelsOf(const Op &op, const MatmulGeometry &product) {
    // Even where pairs are emulated, a huge matrix stays in bf16: widening it
    // would hold it three times over.
    constexpr int64_t kHuge = 1 << 23;
    bool isHuge = product.k * product.n >= kHuge && product.k % 2 == 0;
    return {product.k, product.n,
            isHuge ? op.x.dtype : productType(op.x.dtype, product.k)};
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

  /// Which of its matrices each product of the batch takes.
  static Addressing numbering(const TensorView &tensor,
                              const MatmulGeometry &product) {
    return Addressing::of(
        product.batch, broadcastStrides(tensor.shape.dropBack(std::min<int64_t>(
                                            tensor.rank(), 2)),
                                        product.batch));
  }

  static void runThin(const Op &op, const MatmulGeometry &product,
                      const OutputTile &output) {
    KernelContext &context = *op.call.context;
    int64_t m = product.m, k = product.k, n = product.n,
            width = op.transposeY ? 32 : 256, strips = ceilDiv(n, width);
    const float *x =
        widened(context, denseRows(op, product), op.x.numElements());
    Addressing xMatrix = numbering(op.x, product),
               yMatrix = numbering(op.y, product);
    forRows(op, product.batch.product() * strips,
            m * k * std::min(width, n) / kLanes + 64, [&](int64_t task) {
              int64_t batch = task / strips, left = task % strips * width,
                      count = std::min(width, n - left);
              Data y = Data(op.y) + yMatrix(batch) * k * n;
              for (int64_t row = 0; row < m; ++row) {
                float sums[256];
                const float *own = x + (xMatrix(batch) * m + row) * k;
                if (op.transposeY)
                  dotRows(own, k, y + left * k, count, k, sums);
                else
                  mixRows(own, count, y + left, k, n, sums);
                OutputTile tile = output.from(batch * m + row, left);
                if (tile.bias)
                  std::transform(sums, sums + count, tile.bias, sums,
                                 std::plus());
                storeResults(sums, {1, count, count}, tile);
              }
            });
  }

  static const Word *leftOf(const Op &op, const MatmulGeometry &product) {
    return wordsOf(*op.call.context, denseRows(op, product), op.x.numElements(),
                   panelsOf(op, product));
  }
  static TensorView denseRows(const Op &op, const MatmulGeometry &product) {
    KernelContext &context = *op.call.context;
    TensorView x = op.x;
    if (op.transposeX && x.rank() > 1) {
      int64_t m = product.m, k = product.k;
      x = context.scratchTensor(x.dtype, {matricesIn(x), m, k});
      copyStrided(op, x.shape, x.dtype, {op.x.data, {m * k, 1, m}},
                  Strided::of(x));
    }
    return x;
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
    Addressing xMatrix = numbering(op.x, product),
               yMatrix = numbering(op.y, product);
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
