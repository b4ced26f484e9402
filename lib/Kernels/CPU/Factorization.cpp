// Eigen factorises each matrix, in f64 and on the host.

#include "OnHost.h"
#include "pirc/Meta/LinearOps.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

using namespace pirc;
using Matrix = Eigen::MatrixXd;
using Stored = Eigen::Map<
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

static Stored matrixAt(double *data, const Dims &shape, int64_t index) {
  int64_t rows = shape[shape.size() - 2], columns = shape.back();
  return {data + index * rows * columns, rows, columns};
}

template <class Op>
static void forMatrices(const Op &op,
                        FunctionRef<void(int64_t, const Matrix &)> visit) {
  Tensor x = readAll(op, op.x, DType::F64);
  // Any more than this makes no difference to how the work is shared.
  int64_t side = std::min<int64_t>(x.shape.back(), 1 << 16);
  forHostRanges(op, x.shape.dropBack(2).product(), 256 + side * side * side,
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    visit(i, matrixAt(x.as<double>(), x.shape, i));
                });
}

static void cholesky(const ops::Cholesky &op) {
  std::vector<double> out(op.out.numElements());
  forMatrices(op, [&](int64_t i, const Matrix &x) {
    Eigen::LLT<Matrix> factors(op.upper ? Matrix(x.transpose()) : x);
    require(factors.info() == Eigen::Success, "has the matrix ", i,
            ", which is not positive definite");
    Matrix lower = factors.matrixL();
    matrixAt(out.data(), op.out.shape, i) =
        op.upper ? Matrix(lower.transpose()) : lower;
  });
  storeAll(op, op.out, out);
}

static void qr(const ops::Qr &op) {
  std::vector<double> q(op.q.numElements()), r(op.r.numElements());
  int64_t rank = op.r.shape[op.r.rank() - 2];
  forMatrices(op, [&](int64_t i, const Matrix &x) {
    Eigen::HouseholderQR<Matrix> factors(x);
    matrixAt(r.data(), op.r.shape, i) =
        factors.matrixQR().topRows(rank).triangularView<Eigen::Upper>();
    if (q.empty())
      return;
    Matrix basis = Matrix::Identity(x.rows(), rank);
    basis.applyOnTheLeft(factors.householderQ());
    matrixAt(q.data(), op.q.shape, i) = basis;
  });
  storeAll(op, op.q, q);
  storeAll(op, op.r, r);
}

/// All the signs, and then all the logarithms.
template <class Op>
static std::vector<double> determinantsOf(const Op &op) {
  int64_t count = op.x.shape.dropBack(2).product();
  std::vector<double> out(2 * count);
  forMatrices(op, [&](int64_t i, const Matrix &x) {
    out[i] = 1;
    if (x.size() == 0)
      return;
    Eigen::PartialPivLU<Matrix> factors(x);
    out[i] = double(factors.permutationP().determinant());
    for (double pivot : factors.matrixLU().diagonal()) {
      out[i] *= (pivot > 0) - (pivot < 0);
      out[count + i] += std::log(std::abs(pivot));
    }
  });
  return out;
}

void pirc::addFactorizationKernels(KernelRegistry &r) {
  DTypeSet floats{DType::F32, DType::F64};
  addPortable<ops::Cholesky>(r, floats, PIRC_UNTYPED(cholesky));
  addPortable<ops::Qr>(r, floats, PIRC_UNTYPED(qr));
  addPortable<ops::Slogdet>(r, floats, [](const auto &op) {
    storeAll(op, op.out, determinantsOf(op));
  });
  addPortable<ops::SlogdetV2>(r, floats, [](const auto &op) {
    const std::vector<double> both = determinantsOf(op);
    storeAll(op, op.sign, std::span(both).first(both.size() / 2));
    storeAll(op, op.logdet, std::span(both).last(both.size() / 2));
  });
}
