#ifndef PIRC_META_ARANGE_H
#define PIRC_META_ARANGE_H

#include "pirc/Meta/CreationOps.h"

namespace pirc {

/// The dtype in which the op counts: i64, f32 or f64.
inline DType counterOf(const ops::Arange &op) {
  bool hasFloats = kFloat.contains(op.start.dtype) ||
                   kFloat.contains(op.end.dtype) ||
                   kFloat.contains(op.step.dtype);
  return hasFloats && kFloat.contains(op.dtype) ? computeType(op.dtype)
                                                : DType::I64;
}

} // namespace pirc

#endif // PIRC_META_ARANGE_H
