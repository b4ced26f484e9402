#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Matmul.h"

using namespace pirc;
using namespace pirc::ops;

template <class T, class Op>
static void multiply(const Op &op, const MatmulGeometry &product, T *out) {
  int64_t rank = product.batch.size();
  Walk batches(product.batch, {product.xStrides, product.yStrides});
  int64_t xRow = product.xStrides[rank], xStep = product.xStrides[rank + 1];
  int64_t yStep = product.yStrides[rank], yColumn = product.yStrides[rank + 1];
  // Several columns at once use each cache line of y more than once.
  constexpr int64_t kColumns = 16;
  int64_t blocks = ceilDiv(product.n, kColumns);
  int64_t count = batches.size() * product.m * blocks;
  forEach(op, count, product.k * kColumns, [&](int64_t index) {
    int64_t row = index / blocks, first = index % blocks * kColumns;
    int64_t width = std::min(kColumns, product.n - first);
    Walk::Offsets at = batches.offsetsAt(row / product.m);
    const T *x = op.x.template as<T>() + at[0] + row % product.m * xRow;
    const T *y = op.y.template as<T>() + at[1] + first * yColumn;
    std::array<Sum<T>, kColumns> sums{};
    for (int64_t k = 0; k < product.k; ++k)
      for (int64_t j = 0; j < width; ++j)
        sums[j] += Sum<T>(x[k * xStep]) * y[k * yStep + j * yColumn];
    std::copy_n(sums.begin(), width, out + row * product.n + first);
  });
}

template <class T>
static void matmul(const Matmul &op) {
  multiply(op, MatmulGeometry::of(op), op.out.as<T>());
}

template <class T>
static void fusedMatmul(const FusedMatmul &op) {
  MatmulGeometry product = MatmulGeometry::of(op);
  TensorView sums =
      op.call.context->scratchTensor(op.out.dtype, product.outputShape);
  multiply(op, product, sums.as<T>());
  applyEpilogue(op, Epilogue::of(op), sums, sums.rank() - 1, op.out);
}

void pirc::addLinearKernels(KernelRegistry &r) {
  addPortable<Matmul>(r, Numbers(), PIRC_TYPED(matmul));
  addPortable<FusedMatmul>(r, Floats(), PIRC_TYPED(fusedMatmul));
}
