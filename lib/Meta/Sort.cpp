#include "pirc/Meta/Rules.h"
#include "pirc/Meta/SortOps.h"

using namespace pirc;

void ops::Topk::infer() const {
  int64_t count = readInt(k, "k");
  int64_t size = AxisSplit(x.shape, axis).size;
  require(count == kUnknown ||
              (count >= (x.rank() == 0) && (size == kDynamic || count <= size)),
          "cannot take k = ", count, " of ", size, " elements");
  out = like(x);
  if (x.rank() > 0)
    out.shape[normalizeAxis(axis, x.rank())] = std::max(count, kDynamic);
  indices = {DType::I64, out.shape};
}

void ops::Unique::infer() const {
  require(axis.size() <= 1, "takes at most one axis, not ", axis);
  requireDType(dtype, kIndex);
  out = {x.dtype, {kDynamic}};
  int64_t items = x.numElements();
  if (!axis.empty() && x.rank() > 0) {
    out.shape = x.shape;
    items =
        std::exchange(out.shape[normalizeAxis(axis[0], x.rank())], kDynamic);
  }
  auto list = [&](bool produced, int64_t size) {
    return produced ? TensorView{dtype, {size}} : TensorView{};
  };
  setOptional(indices, list(returnIndex, kDynamic));
  setOptional(inverse, list(returnInverse, items));
  setOptional(counts, list(returnCounts, kDynamic));
}

void ops::Bincount::infer() const {
  requireRank(x, 1, "x");
  requireElements(&minlength, 1, "minlength");
  out = {DType::I64, {kDynamic}};
  if (!weights)
    return;
  mergeShapes(x.shape, weights->shape, "has values and weights whose shapes");
  out.dtype = kFloat.contains(weights->dtype) ? weights->dtype : DType::F64;
}
