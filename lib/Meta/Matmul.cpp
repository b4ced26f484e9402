#include "pirc/Meta/Matmul.h"

using namespace pirc;

static Dims swapLastTwo(Dims dims, bool swap) {
  if (swap)
    std::swap(dims.back(), dims[dims.size() - 2]);
  return dims;
}

static Dims stridesOver(Dims batch, const Dims &shape, bool transposed) {
  batch.append(shape.dropFront(shape.size() - 2));
  Dims strides = broadcastStrides(shape, batch);
  strides.back() = 1;
  strides[strides.size() - 2] = shape.back();
  return swapLastTwo(strides, transposed);
}

MatmulGeometry::MatmulGeometry(const Dims &x, const Dims &y, bool transposeX,
                               bool transposeY) {
  require(!x.empty() && !y.empty(), "cannot multiply tensors of rank 0");
  transposeX &= x.size() > 1;
  transposeY &= y.size() > 1;
  Dims storedX = x.size() > 1 ? x : Dims{1, x[0]};
  Dims storedY = y.size() > 1 ? y : Dims{y[0], 1};
  Dims left = swapLastTwo(storedX, transposeX);
  Dims right = swapLastTwo(storedY, transposeY);
  m = left[left.size() - 2];
  n = right.back();
  k = mergeSizes(left.back(), right[right.size() - 2], "contracted sizes");
  outputShape = batch = broadcastShapes(left.dropBack(2), right.dropBack(2));
  if (x.size() > 1)
    outputShape.append(m);
  if (y.size() > 1)
    outputShape.append(n);
  xStrides = stridesOver(batch, storedX, transposeX);
  yStrides = stridesOver(batch, storedY, transposeY);
}
