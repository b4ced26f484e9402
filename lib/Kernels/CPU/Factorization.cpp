// Triangular factors.

#include "Matrices.h"
#include "pirc/Meta/FactorizationOps.h"
#include "pirc/Meta/Rules.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

using namespace pirc;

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

static void det(const ops::Det &op) {
  std::vector<double> out(op.out.numElements());
  forMatrices(op,
              [&](int64_t i, const Matrix &x) { out[i] = x.determinant(); });
  storeAll(op, op.out, out);
}

/// Eigen's own takes only square matrices, and does not keep the swaps.
static void lu(const ops::Lu &op) {
  std::vector<double> out(op.out.numElements());
  std::vector<int64_t> pivots(op.pivots.numElements()),
      infos(op.infos.numElements());
  int64_t steps = op.pivots.shape.back();
  forMatrices(op, [&](int64_t i, Matrix x) {
    for (int64_t k = 0; k < steps; ++k) {
      op.call.context->checkDeadline();
      int64_t rows = x.rows() - k - 1, columns = x.cols() - k - 1, below = 0;
      if (op.pivot)
        x.col(k).tail(rows + 1).cwiseAbs().maxCoeff(&below);
      x.row(k).swap(x.row(k + below));
      pivots[i * steps + k] = k + below + 1;
      if (x(k, k) != 0)
        x.col(k).tail(rows) /= x(k, k);
      else if (infos[i] == 0)
        infos[i] = k + 1;
      x.bottomRightCorner(rows, columns).noalias() -=
          x.col(k).tail(rows) * x.row(k).tail(columns);
    }
    matrixAt(out.data(), op.out.shape, i) = x;
  });
  storeAll(op, op.out, out);
  storeAll(op, op.pivots, pivots);
  storeAll(op, op.infos, infos);
}

static void luUnpack(const ops::LuUnpack &op) {
  std::vector<double> p(op.pmat.numElements()), l(op.l.numElements()),
      u(op.u.numElements());
  Tensor pivots = readAll(op, op.y, DType::I64);
  int64_t steps = pivots.shape.back();
  forMatrices(op, [&](int64_t i, const Matrix &x) {
    auto swaps = matrixAt(p.data(), op.pmat.shape, i);
    swaps.setIdentity();
    for (int64_t k = 0; k < steps; ++k) {
      int64_t row = pivots.as<int64_t>()[i * steps + k];
      require(row >= 1 && row <= x.rows(), "has the pivot ", row,
              ", which is not in [1, ", x.rows(), "]");
      swaps.col(k).swap(swaps.col(row - 1));
    }
    matrixAt(l.data(), op.l.shape, i) =
        x.leftCols(steps).triangularView<Eigen::UnitLower>();
    matrixAt(u.data(), op.u.shape, i) =
        x.topRows(steps).triangularView<Eigen::Upper>();
  });
  storeAll(op, op.pmat, p);
  storeAll(op, op.l, l);
  storeAll(op, op.u, u);
}

static void triangularSolve(const ops::TriangularSolve &op) {
  Tensor x = readAll(op, op.x, DType::F64), y = readAll(op, op.y, DType::F64);
  std::vector<double> out(op.out.numElements());
  Dims batch = op.out.shape.dropBack(2);
  auto broadcast = [&](const Tensor &given) {
    return Addressing::of(batch,
                          broadcastStrides(given.shape.dropBack(2), batch));
  };
  Addressing inX = broadcast(x), inY = broadcast(y);
  forBatch(op, batch.product(), x.shape.back(), [&](int64_t i) {
    Matrix a = matrixAt(x.as<double>(), x.shape, inX(i)),
           b = matrixAt(y.as<double>(), y.shape, inY(i));
    if (op.transpose)
      a.transposeInPlace();
    if (op.unitriangular)
      a.diagonal().setOnes();
    if (op.upper != op.transpose)
      a.triangularView<Eigen::Upper>().solveInPlace(b);
    else
      a.triangularView<Eigen::Lower>().solveInPlace(b);
    matrixAt(out.data(), op.out.shape, i) = b;
  });
  storeAll(op, op.out, out);
}

void pirc::addFactorizationKernels(KernelRegistry &r) {
  DTypeSet floats{DType::F32, DType::F64};
  addPortable<ops::Cholesky>(r, floats, PIRC_UNTYPED(cholesky));
  addPortable<ops::Qr>(r, floats, PIRC_UNTYPED(qr));
  addPortable<ops::Det>(r, floats, PIRC_UNTYPED(det));
  addPortable<ops::Lu>(r, floats, PIRC_UNTYPED(lu));
  addPortable<ops::LuUnpack>(r, floats, PIRC_UNTYPED(luUnpack));
  addPortable<ops::TriangularSolve>(r, floats, PIRC_UNTYPED(triangularSolve));
  addSpectrumKernels(r);
  addPortable<ops::Slogdet>(r, floats, [](const auto &op) {
    storeAll(op, op.out, determinantsOf(op));
  });
  addPortable<ops::SlogdetV2>(r, floats, [](const auto &op) {
    const std::vector<double> both = determinantsOf(op);
    storeAll(op, op.sign, std::span(both).first(both.size() / 2));
    storeAll(op, op.logdet, std::span(both).last(both.size() / 2));
  });
}
