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

static Dims gatheredShape(const TensorView &x, const TensorView &index) {
  require(index.rank() > 0 && index.shape.back() != kDynamic &&
              index.shape.back() <= x.rank(),
          "cannot index ", x, " with the coordinates ", index);
  Dims shape = index.shape.dropBack(1);
  shape.append(x.shape.dropFront(index.shape.back()));
  return shape;
}

void ops::GatherNd::infer() const { out = {x.dtype, gatheredShape(x, index)}; }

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

void ops::IndexSelect::infer() const {
  require(x.rank() > 0 && index.rank() <= 2, "cannot select from ", x, " with ",
          index);
  out = like(x);
  out.shape[normalizeAxis(axis, x.rank())] = index.numElements();
}

void ops::IndexSample::infer() const {
  requireRank(x, 2, "x");
  requireRank(index, 2, "index");
  out = {x.dtype,
         {mergeSizes(x.shape[0], index.shape[0], "has x and index whose rows"),
          index.shape[1]}};
}

void ops::RepeatInterleaveWithTensorIndex::infer() const {
  require(x.rank() > 0, "cannot repeat a tensor of rank 0");
  out = like(x);
  int64_t &size = out.shape[normalizeAxis(axis, x.rank())];
  requireElements(&repeats, size, "repeats");
  size = std::max(outputSize, kDynamic);
}

void ops::Scatter::infer() const {
  require(x.rank() > 0 && index.rank() <= 2, "cannot index ", x, " with ",
          index);
  bool hasRows = updates.rank() == x.rank();
  int64_t rows = hasRows ? updates.shape[0] : 1;
  mergeShapes(x.shape.dropFront(1), updates.shape.dropFront(hasRows),
              "has rows of x and updates whose shapes");
  require(rows == kDynamic || index.numElements() <= rows,
          "has too few updates in ", updates, " for ", index);
  out = like(x);
}

void ops::ScatterNdAdd::infer() const {
  mergeShapes(gatheredShape(x, index), updates.shape,
              "has slices and updates whose shapes");
  out = like(x);
}

void ops::Multiplex::infer() const {
  require(!inputs.empty() && inputs[0].rank() > 0, "needs inputs with rows");
  mergeShapes(index.shape, {kDynamic, 1},
              "has an index and a column whose shapes");
  out = like(inputs[0]);
  for (const TensorView &input : inputs)
    out.shape = mergeShapes(out.shape, input.shape, "has inputs whose shapes");
  out.shape[0] = index.shape[0];
}

/// A list may also be a column.
static int64_t lengthOf(const TensorView &list) {
  require(list.rank() == 1 || (list.rank() == 2 && list.shape[1] == 1),
          "needs a list of rows, not ", list);
  return list.shape[0];
}

static int64_t edgesOf(const auto &op) {
  return mergeSizes(lengthOf(op.srcIndex), lengthOf(op.dstIndex),
                    "has sources and destinations whose numbers");
}

/// `count` rows that each join a row of x with one of y.
static TensorView joinedRows(int64_t count, const TensorView &x,
                             const TensorView &y) {
  require(x.rank() > 0 && y.rank() > 0, "needs rows, not ", x.rank() ? y : x);
  TensorView type{x.dtype,
                  broadcastShapes(x.shape.dropFront(1), y.shape.dropFront(1))};
  type.shape.insert(0, count);
  return type;
}

static void inferReceived(const auto &op, const TensorView &y) {
  int64_t count = readInt(op.outSize, "out_size");
  op.out = joinedRows(std::max(count, kDynamic), op.x, y);
  if (count != kUnknown && count <= 0)
    op.out.shape[0] = op.x.shape[0];
  setOptional(op.dstCount, {DType::I32, {op.out.shape[0]}});
}

void ops::SegmentPool::infer() const {
  out = joinedRows(kDynamic, x, x);
  mergeSizes(x.shape[0], lengthOf(segmentIds),
             "has rows and ids whose numbers");
  setOptional(summedIds, {x.dtype, {kDynamic, 1}});
}

void ops::SendURecv::infer() const {
  edgesOf(*this);
  inferReceived(*this, x);
}

void ops::SendUeRecv::infer() const {
  inferReceived(*this, y);
  mergeSizes(y.shape[0], edgesOf(*this), "has rows and edges whose numbers");
}

void ops::SendUv::infer() const { out = joinedRows(edgesOf(*this), x, y); }
