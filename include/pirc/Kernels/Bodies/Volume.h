#ifndef PIRC_KERNELS_BODIES_VOLUME_H
#define PIRC_KERNELS_BODIES_VOLUME_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// The result's rows are [frame, part, tap], and x's are [frame, part].
struct TapRows {
  int64_t operator()(int64_t row) const {
    int64_t part = row / taps % parts, frame = row / taps / parts,
            position = frame % depth.out,
            reach = (firstTap + row % taps) * depth.dilation;
    int64_t source = depth.origin(position) + reach;
    if (isTransposed) {
      source = position + depth.padBefore - reach;
      source = source % depth.stride == 0 ? source / depth.stride : -1;
    }
    if (source < 0 || source >= depth.in)
      return -1;
    return ((frame / depth.out * depth.in + source) * parts + part) * width;
  }
  Window depth;
  int64_t firstTap, taps, parts, width;
  bool isTransposed;
};

} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_VOLUME_H
