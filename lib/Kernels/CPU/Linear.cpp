#include "pirc/Kernels/Bodies/Linear.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Attention.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Matmul.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void multiply(const OpView &op, const MatmulGeometry &product,
                     const Epilogue &epilogue) {
  using Body = body::MultiplyMatrices<T>;
  const TensorView &out = op.call.results[0];
  bool isPlain = epilogue.isEmpty() && !kIsHalf<T>;
  TensorView sums =
      isPlain ? out : scratchFor(op, kDTypeOf<Wide<T>>, product.outputShape);
  int64_t rank = product.batch.size();
  Dims rows = product.batch;
  rows.append(product.m);
  forEach(op, rows.product() * ceilDiv(product.n, Body::kColumns),
          (product.k + 1) * Body::kColumns,
          Body{op.call.operands[0].as<T>(), op.call.operands[1].as<T>(),
               sums.as<Wide<T>>(), Addressing::of(rows, product.xStrides),
               Addressing::of(product.batch, product.yStrides), product.m,
               product.n, product.k, product.xStrides[rank + 1],
               product.yStrides[rank], product.yStrides[rank + 1]});
  if (!isPlain)
    applyEpilogue(op, epilogue, sums, sums.rank() - 1, out);
}

template <class T>
static void attend(const FusedAttention &op) {
  AttentionGeometry shape(op);
  int64_t queries = shape.queries, keys = shape.keys,
          rows = shape.batch * shape.heads * queries, depth = shape.valueDepth;
  auto *scores =
      scratchFor(op, kDTypeOf<Wide<T>>, {rows, keys}).template as<Wide<T>>();
  forEach(op, rows * keys, 32 + shape.depth,
          body::ScoreKeys<T>{op.q.as<T>(), op.k.as<T>(),
                             dataOf<Wide<T>>(op.mask), scores, shape.q, shape.k,
                             shape.mask, queries, keys, shape.depth, op.scale});
  forEachLine(op, {rows, depth}, 32 * keys,
              body::MixValues<T>{scores, op.v.as<T>(), op.out.as<T>(), shape.v,
                                 shape.out, queries, keys, depth});
}

template <class T>
static void cross(const Cross &op) {
  const Dims &shape = op.out.shape;
  AxisSplit split(shape, op.axis == kMaxRank
                             ? std::ranges::find(shape, 3) - shape.begin()
                             : op.axis);
  forEach(
      op, split.lines(), /*cost=*/32,
      body::CrossVectors<T>{op.x.as<T>(), op.y.as<T>(), op.out.as<T>(), split});
}

template <class T>
static void inverse(const Inverse &op) {
  int64_t n = op.out.shape.back(), count = op.out.numElements();
  forEach(op, count / n / n, 2 * n * n * n,
          body::InvertMatrix<T>{op.x.as<T>(), op.out.as<T>(),
                                scratchFor<double>(op, 2 * count), n});
}

void pirc::addLinearKernels(KernelRegistry &r) {
  addPortable<FusedAttention>(r, AllFloats(), PIRC_TYPED(attend));
  auto run = []<class T>(const auto &op) {
    multiply<T>(op, MatmulGeometry::of(op), Epilogue::of(op));
  };
  addPortable<Matmul>(r, AllNumbers(), run);
  addPortable<FusedMatmul>(r, AllFloats(), run);
  addPortable<Cross>(r, Numbers(), PIRC_TYPED(cross));
  addPortable<Inverse>(r, Floats(), PIRC_TYPED(inverse));
}
