#include "pirc/Meta/FactorizationOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

static int64_t rowsOf(const TensorView &matrices) {
  require(matrices.rank() >= 2, "needs matrices, not ", matrices);
  return matrices.shape[matrices.rank() - 2];
}

/// Matrices of another size, in a batch like that of `matrices`.
static TensorView resized(const TensorView &matrices, int64_t rows,
                          int64_t columns) {
  TensorView type{matrices.dtype, matrices.shape.dropBack(2)};
  type.shape.append(Dims{rows, columns});
  return type;
}

Dims pirc::squareShape(const TensorView &matrices) {
  int64_t rows = rowsOf(matrices),
          side = mergeSizes(rows, matrices.shape.back(),
                            "has matrices whose sides");
  return resized(matrices, side, side).shape;
}

Dims pirc::diagonalShape(const TensorView &matrices) {
  int64_t rows = rowsOf(matrices);
  Dims shape = matrices.shape.dropBack(1);
  shape.back() = std::min(rows, matrices.shape.back());
  return shape;
}

Dims pirc::solutionShape(const TensorView &a, const TensorView &b) {
  int64_t rows =
      mergeSizes(squareShape(a).back(), rowsOf(b), "has two sides whose rows");
  Dims shape = broadcastShapes(a.shape.dropBack(2), b.shape.dropBack(2));
  shape.append(Dims{rows, b.shape.back()});
  return shape;
}

void ops::Slogdet::infer() const {
  out = {x.dtype, squareShape(x).dropBack(2)};
  out.shape.insert(0, 2);
}

void ops::SlogdetV2::infer() const {
  sign = logdet = {x.dtype, squareShape(x).dropBack(2)};
}

void ops::Qr::infer() const {
  int64_t inner = mode == "complete" ? rowsOf(x) : diagonalShape(x).back();
  q = mode == "r" ? TensorView{x.dtype, {0}} : resized(x, rowsOf(x), inner);
  r = resized(x, inner, x.shape.back());
}

void ops::Lu::infer() const {
  out = like(x);
  pivots = {DType::I32, diagonalShape(x)};
  infos = {DType::I32, x.shape.dropBack(2)};
}

void ops::LuUnpack::infer() const {
  int64_t inner = mergeShapes(diagonalShape(x), y.shape,
                              "has diagonals and pivots whose shapes")
                      .back();
  pmat = resized(x, rowsOf(x), rowsOf(x));
  l = resized(x, rowsOf(x), inner);
  u = resized(x, inner, x.shape.back());
}

void ops::Svd::infer() const {
  s = {x.dtype, diagonalShape(x)};
  int64_t rows = rowsOf(x), columns = x.shape.back();
  u = resized(x, rows, fullMatrices ? rows : s.shape.back());
  vh = resized(x, fullMatrices ? columns : s.shape.back(), columns);
}

void ops::Solve::infer() const {
  squareShape(x);
  // Where unknown sizes leave it open, the declared rank tells.
  bool isKnown = !x.shape.contains(kDynamic) && !y.shape.contains(kDynamic);
  bool hasVectors =
      y.rank() == 1 ||
      (y.rank() == x.rank() - 1 &&
       (isKnown ? y.shape == x.shape.dropBack(1) : out.rank() == y.rank()));
  TensorView columns = like(y);
  if (hasVectors)
    columns.shape.append(1);
  out = {x.dtype, solutionShape(x, columns).dropBack(hasVectors)};
}

void ops::Lstsq::infer() const {
  requireElements(&rcond, 1, "rcond");
  mergeSizes(rowsOf(x), rowsOf(y), "has two sides whose rows");
  Dims batch = broadcastShapes(x.shape.dropBack(2), y.shape.dropBack(2));
  solution = {x.dtype, batch};
  solution.shape.append(Dims{x.shape.back(), y.shape.back()});
  batch.append(y.shape.back());
  setOptional(residuals, {x.dtype, batch});
  setOptional(rank, {DType::I32, x.shape.dropBack(2)});
  setOptional(singularValues, {x.dtype, diagonalShape(x)});
}
