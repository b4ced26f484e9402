#ifndef PIRC_KERNELS_BODIES_AFFINEGRID_H
#define PIRC_KERNELS_BODIES_AFFINEGRID_H

#include "pirc/Support/Dims.h"

namespace pirc {

/// The points that affine_grid maps: a regular grid over [-1, 1].
struct BaseGrid {
  /// The point's x, y and perhaps z, and then 1.
  std::array<double, 4> coordinatesOf(int64_t point) const {
    std::array<double, 4> coordinates{1, 1, 1, 1};
    for (int64_t i = 0; i < sizes.size(); ++i) {
      int64_t size = sizes[sizes.size() - 1 - i];
      auto twice = static_cast<double>(2 * (point % size));
      int64_t span = alignCorners ? std::max<int64_t>(size - 1, 1) : size;
      coordinates[i] = (twice + !alignCorners) / static_cast<double>(span) - 1;
      point /= size;
    }
    return coordinates;
  }

  Dims sizes;
  bool alignCorners;
};

/// `grid` is the shape of affine_grid's result.
inline BaseGrid baseGridOf(const Dims &grid, bool alignCorners) {
  return {grid.slice(1, grid.size() - 1), alignCorners};
}

} // namespace pirc

#endif // PIRC_KERNELS_BODIES_AFFINEGRID_H
