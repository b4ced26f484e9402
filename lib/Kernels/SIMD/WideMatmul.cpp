// Matmuls of f64 and of integers, which are too rare to share the GEMM's
// epilogues and packed weights.

#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "WideMatmul.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

template <class T>
struct WideProduct {
  static constexpr hn::ScalableTag<T> kOwnTag{};
  static constexpr int64_t kWidth = hn::MaxLanes(kOwnTag), kRows = 6,
                           kVectors = 2, kColumns = kVectors * kWidth;

  /// Most CPUs multiply 64-bit lanes in three steps, and 32-bit ones in one.
  static bool fitsInt32(const TensorView &tensor) {
    uint64_t excess = 0;
    for (int64_t x : std::span(tensor.as<int64_t>(), tensor.numElements()))
      excess |= uint64_t(x - INT32_MIN) >> 32;
    return excess == 0;
  }

  template <bool kIsNarrow, class Vector>
  static Vector addProduct(Vector x, Vector y, Vector sum) {
    if constexpr (kIsNarrow) {
      hn::Repartition<int32_t, decltype(kOwnTag)> halves;
      return hn::Add(
          hn::MulEven(hn::BitCast(halves, x), hn::BitCast(halves, y)), sum);
    } else {
      return hn::MulAdd(x, y, sum);
    }
  }

  /// Rows beyond `count` repeat the last one.
  template <bool kIsNarrow>
  static void multiplyTile(const T *x, int64_t count, int64_t rowStep,
                           int64_t step, int64_t k, const T *panel, T *tile) {
    const T *rows[kRows];
    hn::Vec<decltype(kOwnTag)> sums[kRows * kVectors];
    for (int r = 0; r < kRows; ++r)
      rows[r] = x + std::min<int64_t>(r, count - 1) * rowStep;
    std::ranges::fill(sums, hn::Zero(kOwnTag));
    for (int64_t at = 0; k > 0; --k, at += step, panel += kColumns)
#pragma unroll
      for (int i = 0; i < kRows * kVectors; ++i)
        sums[i] = addProduct<kIsNarrow>(
            hn::Set(kOwnTag, rows[i / kVectors][at]),
            hn::LoadU(kOwnTag, panel + i % kVectors * kWidth), sums[i]);
    for (int i = 0; i < kRows * kVectors; ++i)
      hn::StoreU(sums[i], kOwnTag, tile + i * kWidth);
  }

  void operator()(const ops::Matmul &op) const {
    KernelContext &context = *op.call.context;
    MatmulGeometry product = MatmulGeometry::of(op);
    int64_t m = product.m, k = product.k, n = product.n,
            rank = product.batch.size(), panels = ceilDiv(n, kColumns);
    Addressing xStart = Addressing::of(product.batch, product.xStrides),
               yStart = Addressing::of(product.batch, product.yStrides);
    PerThread<T> packed(context, k * kColumns);
    auto *multiply = multiplyTile<false>;
    if constexpr (std::is_same_v<T, int64_t>)
      if (fitsInt32(op.x) && fitsInt32(op.y))
        multiply = multiplyTile<true>;
    auto multiplyPanel = [&](int64_t batch, int64_t left, T *panel) {
      int64_t width = std::min(kColumns, n - left),
              down = product.yStrides[rank],
              across = product.yStrides[rank + 1],
              rowStep = product.xStrides[rank];
      const T *y = op.y.as<T>() + yStart(batch) + left * across;
      for (int64_t i = 0; i < k; ++i)
        for (int64_t j = 0; j < kColumns; ++j)
          panel[i * kColumns + j] = j < width ? y[i * down + j * across] : 0;
      context.checkDeadline();
      for (int64_t top = 0; top < m; top += kRows) {
        T tile[kRows * kColumns];
        multiply(op.x.as<T>() + xStart(batch) + top * rowStep, m - top, rowStep,
                 product.xStrides[rank + 1], k, panel, tile);
        for (int64_t r = 0; r < std::min(kRows, m - top); ++r)
          std::copy_n(tile + r * kColumns, width,
                      op.out.as<T>() + (batch * m + top + r) * n + left);
      }
    };
    context.threads.forRanges(
        product.batch.product() * panels, (m + kColumns) * k,
        [&](int64_t begin, int64_t end, int thread) {
          for (int64_t task = begin; task < end; ++task)
            multiplyPanel(task / panels, task % panels * kColumns,
                          packed[thread]);
        });
  }
};

template <class... Ts>
void addProducts(KernelRegistry &registry) {
  (registry.add({&ops::Matmul::kSchema,
                 Backend::Simd,
                 {kDTypeOf<Ts>},
                 createStateless<ops::Matmul, WideProduct<Ts>>,
                 Layout::Any,
                 [](const Call &call) {
                   return call.steps.empty() ? nullptr : "it takes no epilogue";
                 }}),
   ...);
}

void addWideMatmuls(KernelRegistry &registry) {
  addProducts<double, int32_t, int64_t>(registry);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addWideMatmulKernels, addWideMatmuls)
#endif
