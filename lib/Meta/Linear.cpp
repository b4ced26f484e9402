#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Matmul.h"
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

void ops::Kron::infer() const {
  out = {x.dtype, Dims::filled(std::max(x.rank(), y.rank()), 1)};
  for (const Dims &shape : {x.shape, y.shape})
    for (int64_t axis = out.rank() - shape.size(); int64_t size : shape) {
      out.shape[axis] = Dims{out.shape[axis], size}.product();
      ++axis;
    }
}

void ops::MultiDot::infer() const {
  require(x.size() >= 2, "needs at least two matrices");
  out = like(x.front());
  for (const TensorView &factor : x) {
    bool isEnd = &factor == &x.front() || &factor == &x.back();
    require(factor.rank() == 2 || (isEnd && factor.rank() == 1),
            "needs matrices, or vectors at the ends, not ", factor);
    if (&factor != &x.front())
      out.shape =
          MatmulGeometry(out.shape, factor.shape, false, false).outputShape;
  }
}
