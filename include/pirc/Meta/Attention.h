#ifndef PIRC_META_ATTENTION_H
#define PIRC_META_ATTENTION_H

#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Rules.h"

namespace pirc {

struct AttentionGeometry {
  explicit AttentionGeometry(const ops::FusedAttention &op);

  int64_t batch, heads, queries, keys, depth, valueDepth;
  Dims outputShape;
  HeadStrides q{}, k{}, v{}, mask{}, out{};
};

} // namespace pirc

#endif // PIRC_META_ATTENTION_H
