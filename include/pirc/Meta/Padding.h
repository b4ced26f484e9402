#ifndef PIRC_META_PADDING_H
#define PIRC_META_PADDING_H

#include "pirc/Meta/RearrangeOps.h"

namespace pirc {

/// What is added before and after each axis. A negative amount crops.
struct Padding {
  static Padding of(const ops::Pad &op);
  static Padding of(const ops::Pad3d &op);
  Dims appliedTo(const Dims &shape) const;

  Dims before, after;
};

} // namespace pirc

#endif // PIRC_META_PADDING_H
