// Eigen factorises each matrix of a batch, in f64 and on the host.

#ifndef PIRC_KERNELS_CPU_MATRICES_H
#define PIRC_KERNELS_CPU_MATRICES_H

#include "OnHost.h"

#include <Eigen/Core>

namespace pirc {

using Matrix = Eigen::MatrixXd;

inline auto matrixAt(double *data, const Dims &shape, int64_t index) {
  using Stored =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  int64_t rows = shape[shape.size() - 2], columns = shape.back();
  return Eigen::Map<Stored>(data + index * rows * columns, rows, columns);
}

/// Shares `count` matrices with this many columns among the threads.
inline void forBatch(const OpView &op, int64_t count, int64_t columns,
                     FunctionRef<void(int64_t)> visit) {
  // Any more than this makes no difference to how the work is shared.
  int64_t side = std::min<int64_t>(columns, 1 << 16);
  forHostRanges(op, count, 256 + side * side * side,
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i) {
                    op.call.context->checkDeadline();
                    visit(i);
                  }
                });
}

template <class Op>
void forMatrices(const Op &op,
                 FunctionRef<void(int64_t, const Matrix &)> visit) {
  Tensor x = readAll(op, op.x, DType::F64);
  forBatch(op, x.shape.dropBack(2).product(), x.shape.back(),
           [&](int64_t i) { visit(i, matrixAt(x.as<double>(), x.shape, i)); });
}

/// Part of the family Factorization.
void addSpectrumKernels(KernelRegistry &registry);

} // namespace pirc

#endif // PIRC_KERNELS_CPU_MATRICES_H
