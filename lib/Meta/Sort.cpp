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

static TensorView listIf(bool isProduced, DType dtype, int64_t size) {
  return isProduced ? TensorView{dtype, {size}} : TensorView{};
}

template <class Op>
static void inferGroups(const Op &op, TensorView *inverse) {
  require(op.axis.size() <= 1, "takes at most one axis, not ", op.axis);
  requireDType(op.dtype, kIndex);
  op.out = {op.x.dtype, {kDynamic}};
  int64_t items = op.x.numElements();
  if (!op.axis.empty() && op.x.rank() > 0) {
    op.out.shape = op.x.shape;
    items = std::exchange(op.out.shape[normalizeAxis(op.axis[0], op.x.rank())],
                          kDynamic);
  }
  setOptional(inverse, listIf(op.returnInverse, op.dtype, items));
  setOptional(op.counts, listIf(op.returnCounts, op.dtype, kDynamic));
}

void ops::Unique::infer() const {
  inferGroups(*this, inverse);
  setOptional(indices, listIf(returnIndex, dtype, kDynamic));
}

void ops::UniqueConsecutive::infer() const { inferGroups(*this, index); }

void ops::Bincount::infer() const {
  requireRank(x, 1, "x");
  requireElements(&minlength, 1, "minlength");
  out = {DType::I64, {kDynamic}};
  if (!weights)
    return;
  mergeShapes(x.shape, weights->shape, "has values and weights whose shapes");
  out.dtype = kFloat.contains(weights->dtype) ? weights->dtype : DType::F64;
}

void ops::Kthvalue::infer() const {
  int64_t size = AxisSplit(x.shape, axis).size;
  require(k >= 1 && (size == kDynamic || k <= size), "cannot take k = ", k,
          " of ", size, " elements");
  out = {x.dtype, reducedShape(x.shape, Dims{axis}, keepdim)};
  indices = {DType::I64, out.shape};
}

static void inferMedian(const auto &op) {
  op.out = {op.x.dtype, reducedShape(op.x.shape, op.axis, op.keepdim)};
  require(op.x.numElements() != 0 || op.out.numElements() <= 0,
          "has no elements to choose from in ", op.x);
  Dims positions = op.out.shape;
  if (op.mode == "avg")
    positions.append(2);
  setOptional(op.medians, {DType::I64, positions});
}

void ops::Median::infer() const { inferMedian(*this); }

void ops::Nanmedian::infer() const { inferMedian(*this); }

void ops::Histogram::infer() const {
  requireAtLeast(Dims{bins}, 1, "bins");
  require(min <= max, "needs min at most max, not ", min, " and ", max);
  requireElements(weight, input.numElements(), "weight");
  out = {weight || density ? DType::F32 : DType::I64, {bins}};
}
