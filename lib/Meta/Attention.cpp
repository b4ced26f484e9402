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
