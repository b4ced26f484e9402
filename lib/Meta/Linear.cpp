#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void ops::Bilinear::infer() const {
  requireRank(x, 2, "x");
  requireRank(y, 2, "y");
  mergeShapes(weight.shape, {kDynamic, x.shape[1], y.shape[1]},
              "has weights and inputs whose shapes");
  requireElements(bias, weight.shape[0], "bias");
  out = {x.dtype,
         {mergeSizes(x.shape[0], y.shape[0], "has batches whose sizes"),
          weight.shape[0]}};
}

void ops::FusedBiasAct::infer() const {
  require(quantScale <= 0, "does not support quant_scale = ", quantScale);
  require(!dequantScales && !shift && !smooth,
          "does not support dequant_scales, shift or smooth");
  require(x.rank() > 0, "needs rows, not ", x);
  requireElements(bias, x.shape.back(), "bias");
  out = like(x);
  if (actMethod.ends_with("glu"))
    out.shape.back() = divideSize(x.shape.back(), 2, "features");
}

/// The shape of a batch of square matrices.
static Dims squareShape(const TensorView &x) {
  require(x.rank() >= 2, "needs matrices, not ", x);
  Dims shape = x.shape;
  int64_t &rows = shape[x.rank() - 2], &columns = shape.back();
  rows = columns = mergeSizes(rows, columns, "has matrices whose sides");
  return shape;
}

void ops::Inverse::infer() const { out = {x.dtype, squareShape(x)}; }

void ops::Cholesky::infer() const { out = {x.dtype, squareShape(x)}; }

void ops::Slogdet::infer() const {
  out = {x.dtype, squareShape(x).dropBack(2)};
  out.shape.insert(0, 2);
}

void ops::SlogdetV2::infer() const {
  sign = logdet = {x.dtype, squareShape(x).dropBack(2)};
}

void ops::Qr::infer() const {
  require(x.rank() >= 2, "needs matrices, not ", x);
  int64_t rows = x.shape[x.rank() - 2];
  q = r = like(x);
  q.shape.back() = r.shape[x.rank() - 2] =
      mode == "complete" ? rows : std::min(rows, x.shape.back());
  if (mode == "r")
    q.shape = {0};
}
