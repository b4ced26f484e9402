#ifndef PIRC_META_ATTENTION_H
#define PIRC_META_ATTENTION_H

#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Rules.h"

namespace pirc {

// Shared with the GPU {
/// Where a tensor keeps the matrix of each head. A broadcast stride is 0.
struct HeadStrides {
  /// `index` counts the heads of all batches.
  int64_t at(int64_t index, int64_t position = 0) const {
    return start + index / heads * batch + index % heads * head +
           position * row;
  }

  int64_t heads, start, batch, head, row, column;
};
// } Shared with the GPU

struct AttentionGeometry {
  explicit AttentionGeometry(const ops::FusedAttention &op);

  int64_t batch, heads, queries, keys, depth, valueDepth;
  Dims outputShape;
  HeadStrides q{}, k{}, v{}, mask{}, out{};
};

} // namespace pirc

#endif // PIRC_META_ATTENTION_H
