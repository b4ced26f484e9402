#ifndef PIRC_KERNELS_BODIES_BOXES_H
#define PIRC_KERNELS_BODIES_BOXES_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// With an `offset` of 1, coordinates are pixels, and the last ones are inside.
template <class T>
struct Box {
  static Box at(const T *corners) {
    return {corners[0], corners[1], corners[2], corners[3]};
  }
  static Box around(T x, T y, T width, T height, T offset = 0) {
    return {x - width / 2, y - height / 2, x + width / 2 - offset,
            y + height / 2 - offset};
  }
  void save(T *corners) const {
    corners[0] = x1;
    corners[1] = y1;
    corners[2] = x2;
    corners[3] = y2;
  }

  T width(T offset) const { return x2 - x1 + offset; }
  T height(T offset) const { return y2 - y1 + offset; }
  T area(T offset) const {
    return x2 < x1 || y2 < y1 ? 0 : width(offset) * height(offset);
  }
  Box clipped(T right, T bottom) const {
    auto clip = [](T value, T most) {
      return std::max(std::min(value, most), T(0));
    };
    return {clip(x1, right), clip(y1, bottom), clip(x2, right),
            clip(y2, bottom)};
  }

  Box intersection(const Box &other) const {
    return {std::max(x1, other.x1), std::max(y1, other.y1),
            std::min(x2, other.x2), std::min(y2, other.y2)};
  }

  /// Intersection over union. As in Paddle, swapped corners leave a box no
  /// area, but it may still intersect another; two without area may give NaN.
  T overlap(const Box &other, T offset) const {
    if (other.x1 > x2 || other.x2 < x1 || other.y1 > y2 || other.y2 < y1)
      return 0;
    Box both = intersection(other);
    T common = both.width(offset) * both.height(offset);
    return common / (area(offset) + other.area(offset) - common);
  }

  /// The box whose centre and size are `delta(0)` to `delta(3)` from this
  /// one's.
  template <class Delta>
  Box moved(Delta delta, T offset, T mostGrowth = highestOf<T>()) const {
    T w = width(offset), h = height(offset);
    return around(x1 + w / 2 + delta(0) * w, y1 + h / 2 + delta(1) * h,
                  std::exp(std::min(delta(2), mostGrowth)) * w,
                  std::exp(std::min(delta(3), mostGrowth)) * h, offset);
  }

  T x1, y1, x2, y2;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_BOXES_H
