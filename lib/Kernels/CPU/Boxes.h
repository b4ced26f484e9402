// What the detection kernels share.

#ifndef PIRC_LIB_KERNELS_CPU_BOXES_H
#define PIRC_LIB_KERNELS_CPU_BOXES_H

#include "pirc/Kernels/Bodies/Boxes.h"
#include "pirc/Kernels/Portable.h"

namespace pirc {

/// Where each image's boxes start among `total`, and then where the last end.
/// Without `counts`, there is one image.
inline std::vector<int64_t> boxStarts(const TensorView *counts, int64_t total) {
  std::vector<int64_t> starts{0};
  for (int64_t i = 0; i < (counts ? counts->numElements() : 1); ++i) {
    int64_t count = counts ? loadInt(*counts, i) : total;
    require(count >= 0 && count <= total, "has an image with ", count, " of ",
            total, " boxes");
    starts.push_back(starts.back() + count);
  }
  require(starts.back() == total, "has ", total,
          " boxes, but their counts add up to ", starts.back());
  return starts;
}

} // namespace pirc

#endif // PIRC_LIB_KERNELS_CPU_BOXES_H
