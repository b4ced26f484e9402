#ifndef PIRC_META_DEFORMABLE_H
#define PIRC_META_DEFORMABLE_H

#include "pirc/Meta/Window.h"

namespace pirc {

/// The convolution that a deformable one is with no offsets.
template <class Op>
ConvGeometry undeformed(const Op &op) {
  return {
      op.x,
      op.filter,
      {op.strides, op.paddings, op.dilations, "EXPLICIT", "NCHW", op.groups}};
}

} // namespace pirc

#endif // PIRC_META_DEFORMABLE_H
