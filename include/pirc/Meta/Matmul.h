#ifndef PIRC_META_MATMUL_H
#define PIRC_META_MATMUL_H

#include "pirc/Meta/Rules.h"

namespace pirc {

/// A batch of [m, k] times [k, n] products. A vector is one row or one column.
struct MatmulGeometry {
  MatmulGeometry(const Dims &x, const Dims &y, bool transposeX,
                 bool transposeY);
  template <class Op>
  static MatmulGeometry of(const Op &op) {
    return {op.x.shape, op.y.shape, op.transposeX, op.transposeY};
  }

  int64_t m, n, k;
  Dims batch, outputShape;
  /// Over [batch..., m, k] and [batch..., k, n]; 0 where a batch is broadcast.
  Dims xStrides, yStrides;
};

} // namespace pirc

#endif // PIRC_META_MATMUL_H
