#include "pirc/Meta/IndexOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void ops::Embedding::infer() const {
  requireRank(weight, 2, "weight");
  out = {weight.dtype, x.shape};
  out.shape.append(weight.shape[1]);
}

void ops::Gather::infer() const {
  require(x.rank() > 0, "cannot gather from a tensor of rank 0");
  require(index.rank() <= 1 || (index.rank() == 2 && index.shape[1] == 1),
          "needs 'index' to be a number or a list, but it is ", index);
  bool keepsAxis = index.rank() > 0;
  int64_t along = readInt(axis, "axis");
  if (along == kUnknown) {
    out = {x.dtype, Dims::filled(x.rank() - !keepsAxis, kDynamic)};
    return;
  }
  along = normalizeAxis(along, x.rank());
  out = like(x);
  if (keepsAxis)
    out.shape[along] = index.shape[0];
  else
    out.shape.erase(along);
}

void ops::GatherNd::infer() const {
  require(index.rank() > 0 && index.shape.back() != kDynamic &&
              index.shape.back() <= x.rank(),
          "cannot index ", x, " with the coordinates ", index);
  out = {x.dtype, index.shape.dropBack(1)};
  out.shape.append(x.shape.dropFront(index.shape.back()));
}

/// Checks that `indices` reach no further than `tensor` on all axes but `skip`.
static void requireWithin(const TensorView &indices, const TensorView &tensor,
                          int64_t skip) {
  requireRank(indices, tensor.rank(), "indices");
  for (int64_t i = 0; i < tensor.rank(); ++i)
    require(i == skip || tensor.shape[i] == kDynamic ||
                indices.shape[i] <= tensor.shape[i],
            "has the indices ", indices, ", which do not fit ", tensor);
}

void ops::TakeAlongAxis::infer() const {
  requireWithin(indices, arr, normalizeAxis(axis, arr.rank()));
  out = {arr.dtype, indices.shape};
}

void ops::PutAlongAxis::infer() const {
  requireWithin(indices, arr, normalizeAxis(axis, arr.rank()));
  if (values.numElements() != 1)
    requireWithin(indices, values, /*skip=*/-1);
  out = like(arr);
}

void ops::IndexPut::infer() const {
  int64_t axis = 0;
  for (const TensorView &index : indices) {
    require(kIntegral.contains(index.dtype), "cannot index with ", index);
    int64_t covered = index.dtype == DType::Bool ? index.rank() : 1;
    require(axis + covered <= x.rank(), "has too many indices for ", x);
    if (index.dtype == DType::Bool)
      mergeShapes(index.shape, x.shape.slice(axis, axis + covered),
                  "has a mask and axes whose sizes");
    axis += covered;
  }
  out = like(x);
}

void ops::OneHot::infer() const {
  int64_t classes = readInt(numClasses, "num_classes");
  require(classes >= 0 || classes == kUnknown,
          "does not support num_classes = ", classes);
  out = {DType::F32, x.shape};
  out.shape.append(std::max(classes, kDynamic));
}
