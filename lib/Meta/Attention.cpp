#include "pirc/Meta/Attention.h"

#include "pirc/Meta/Matmul.h"

using namespace pirc;

AttentionGeometry::AttentionGeometry(const ops::FusedAttention &op) {
  require(op.firstHeads.empty() || (op.firstHeads.size() == 3 && op.heads > 0),
          "needs three first_heads and a number of heads, or neither");
  requireAtLeast(op.firstHeads, 0, "first_heads");
  // Swapping the two middle axes leads both into this order and out of it.
  Dims order = op.layout == "BHSD" ? Dims{0, 1, 2, 3} : Dims{0, 2, 1, 3};
  auto firstHead = [&](size_t i) {
    return op.firstHeads.empty() ? 0 : op.firstHeads[i];
  };
  std::array<Dims, 3> used;
  for (size_t i = 0; i < used.size(); ++i) {
    const TensorView &operand = op.call.operands[i];
    requireRank(operand, 4, "each operand");
    used[i] = permute(operand.shape, order);
    if (op.firstHeads.empty())
      continue;
    require(used[i][1] == kDynamic || firstHead(i) <= used[i][1] - op.heads,
            "cannot take ", op.heads, " heads from ", firstHead(i), " on of ",
            operand);
    used[i][1] = op.heads;
  }
  MatmulGeometry scoring(used[0], used[1], false, true);
  Dims scores = scoring.outputShape;
  if (op.mask) {
    require(op.mask->rank() <= 4, "has the mask ", *op.mask,
            ", whose rank is above 4");
    scores = broadcastShapes(scores, op.mask->shape);
  }
  MatmulGeometry mixing(scores, used[2], false, false);
  batch = mixing.batch[0];
  heads = mixing.batch[1];
  queries = mixing.m;
  keys = mixing.k;
  depth = scoring.k;
  valueDepth = mixing.n;
  outputShape = permute(mixing.outputShape, order);

  auto stridesOf = [&](const Dims &stored, const Dims &taken, Ints axes,
                       int64_t first) -> HeadStrides {
    if (stored.contains(kDynamic))
      return {};
    Dims strides = permute(rowMajorStrides(stored), axes);
    int64_t start = first * strides[1];
    for (int64_t axis = 0; axis < 4; ++axis)
      strides[axis] *= taken[axis] != 1;
    return {heads, start, strides[0], strides[1], strides[2], strides[3]};
  };
  q = stridesOf(op.q.shape, used[0], order, firstHead(0));
  k = stridesOf(op.k.shape, used[1], order, firstHead(1));
  v = stridesOf(op.v.shape, used[2], order, firstHead(2));
  out = stridesOf(outputShape, mixing.outputShape, order, 0);
  Dims masked = Dims::filled(op.mask ? 4 - op.mask->rank() : 4, 1);
  if (op.mask)
    masked.append(op.mask->shape);
  mask = stridesOf(masked, masked, Dims{0, 1, 2, 3}, 0);
}

void ops::FusedAttention::infer() const {
  out = {q.dtype, AttentionGeometry(*this).outputShape};
}

void ops::FlashAttn::infer() const {
  require(isTest || dropout == 0, "does not support dropout = ", dropout,
          " in training");
  require(!returnSoftmax, "does not support return_softmax");
  requireRank(q, 4, "q");
  requireRank(k, 4, "k");
  requireRank(v, 4, "v");
  Dims keys = mergeShapes(k.shape.dropBack(1), v.shape.dropBack(1),
                          "has keys and values whose shapes");
  int64_t batch = mergeSizes(q.shape[0], keys[0], "has batches whose sizes");
  mergeSizes(q.shape[3], k.shape[3], "has queries and keys whose depths");
  if (keys[2] != kDynamic)
    divideSize(q.shape[2], keys[2], "heads");
  if (causal)
    mergeSizes(q.shape[1], keys[1],
               "does not support causal where the numbers of queries and keys");
  if (attnMask)
    requireBroadcastable(attnMask->shape,
                         {batch, q.shape[2], q.shape[1], keys[1]});
  out = {q.dtype, {batch, q.shape[1], q.shape[2], v.shape[3]}};
  for (TensorView *result : {softmax, softmaxLse, seedOffset})
    setOptional(result, {});
}

void ops::FusedRotaryPositionEmbedding::infer() const {
  requireRank(q, 4, "q");
  divideSize(q.shape[3], 2, "features");
  for (const TensorView *other : {k, v})
    if (other)
      mergeShapes(other->shape, {q.shape[0], q.shape[1], kDynamic, q.shape[3]},
                  "has inputs whose shapes");
  require(!sin == !cos, "needs both sin and cos, or neither");
  if (sin) {
    Dims table = mergeShapes(sin->shape, cos->shape, "has tables whose shapes");
    require(table.size() == 2 ||
                (table.size() == 4 && std::min(table[0], table[1]) <= 1 &&
                 table[2] <= 1),
            "needs sin and cos to have one row for each position, not ", *sin);
    mergeSizes(table.back(), q.shape[3], "has tables and heads whose depths");
  }
  if (positionIds)
    mergeShapes(positionIds->shape, {q.shape[timeMajor], q.shape[!timeMajor]},
                "has position_ids and sequences whose shapes");
  outQ = like(q);
  setOptional(outK, k ? *k : TensorView{});
  setOptional(outV, v ? *v : TensorView{});
}
