// Eigenvalues and singular values.

#include "Matrices.h"
#include "pirc/Meta/FactorizationOps.h"

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <numeric>

using namespace pirc;

/// What makes the largest element of each column positive. A vector's sign is
/// free, and would otherwise depend on Eigen's version.
static Eigen::VectorXd signsOf(const Matrix &vectors) {
  Eigen::VectorXd signs(vectors.cols());
  for (int64_t k = 0; k < vectors.cols(); ++k)
    signs[k] = vectors.col(k).maxCoeff() < -vectors.col(k).minCoeff() ? -1 : 1;
  return signs;
}

/// Orthonormal columns, and as many more as make `count`.
static Matrix completed(const Matrix &vectors, int64_t count) {
  if (count == vectors.cols())
    return vectors;
  Matrix basis = Matrix::Identity(count, count);
  basis.applyOnTheLeft(vectors.householderQr().householderQ());
  basis.leftCols(vectors.cols()) = vectors;
  return basis;
}

static void svd(const ops::Svd &op) {
  std::vector<double> u(op.u.numElements()), s(op.s.numElements()),
      vh(op.vh.numElements());
  int64_t count = op.s.shape.back();
  forMatrices(op, [&](int64_t i, const Matrix &x) {
    Matrix left(x.rows(), 0), right(x.cols(), 0);
    if (count > 0) {
      Eigen::BDCSVD<Matrix, Eigen::ComputeThinU | Eigen::ComputeThinV> parts(x);
      require(parts.info() == Eigen::Success, "has the matrix ", i,
              ", which is not finite");
      Eigen::VectorXd signs = signsOf(parts.matrixU());
      left = parts.matrixU() * signs.asDiagonal();
      right = parts.matrixV() * signs.asDiagonal();
      std::ranges::copy(parts.singularValues(), s.begin() + i * count);
    }
    auto ownU = matrixAt(u.data(), op.u.shape, i),
         ownVh = matrixAt(vh.data(), op.vh.shape, i);
    ownU = completed(left, ownU.cols());
    ownVh = completed(right, ownVh.rows()).transpose();
  });
  storeAll(op, op.u, u);
  storeAll(op, op.s, s);
  storeAll(op, op.vh, vh);
}

static void eigh(const ops::Eigh &op) {
  std::vector<double> values(op.outW.numElements()),
      vectors(op.outV.numElements());
  forMatrices(op, [&](int64_t i, const Matrix &x) {
    Eigen::SelfAdjointEigenSolver<Matrix> parts(
        op.UPLO == "U" ? Matrix(x.transpose()) : x);
    require(parts.info() == Eigen::Success, "has the matrix ", i,
            ", which is not finite");
    std::ranges::copy(parts.eigenvalues(), values.begin() + i * x.rows());
    matrixAt(vectors.data(), op.outV.shape, i) =
        parts.eigenvectors() * signsOf(parts.eigenvectors()).asDiagonal();
  });
  storeAll(op, op.outW, values);
  storeAll(op, op.outV, vectors);
}

static void storeComplex(const OpView &op, const TensorView &out,
                         const std::vector<std::complex<double>> &values) {
  storeAll(
      op, {partType(out.dtype), {2 * std::ssize(values)}, out.data},
      {reinterpret_cast<const double *>(values.data()), 2 * values.size()});
}

static void eig(const ops::Eig &op) {
  std::vector<std::complex<double>> values(op.outW.numElements()),
      vectors(op.outV.numElements());
  forMatrices(op, [&](int64_t i, const Matrix &x) {
    Eigen::EigenSolver<Matrix> parts(x);
    require(parts.info() == Eigen::Success && parts.eigenvalues().allFinite(),
            "has the matrix ", i, ", which is not finite");
    int64_t n = x.rows();
    std::vector<int64_t> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int64_t k) {
      return std::pair(parts.eigenvalues()[k].real(),
                       parts.eigenvalues()[k].imag());
    });
    const Eigen::MatrixXcd found = parts.eigenvectors();
    for (int64_t k = 0; k < n; ++k) {
      values[i * n + k] = parts.eigenvalues()[order[k]];
      auto vector = found.col(order[k]);
      int64_t largest = 0;
      double size = vector.cwiseAbs().maxCoeff(&largest);
      for (int64_t row = 0; row < n; ++row)
        vectors[(i * n + row) * n + k] =
            vector[row] * std::conj(vector[largest]) / size;
    }
  });
  storeComplex(op, op.outW, values);
  storeComplex(op, op.outV, vectors);
}

void pirc::addSpectrumKernels(KernelRegistry &r) {
  DTypeSet floats{DType::F32, DType::F64};
  addPortable<ops::Svd>(r, floats, PIRC_UNTYPED(svd));
  addPortable<ops::Eig>(r, floats, PIRC_UNTYPED(eig));
  addPortable<ops::Eigh>(r, floats, PIRC_UNTYPED(eigh));
}
