#ifndef PIRC_KERNELS_BODIES_POLYGON_H
#define PIRC_KERNELS_BODIES_POLYGON_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// Its corners (x, y) go round either way, and its edges do not cross. It is
/// the signed sum of the areas under its edges, and need not be convex.
template <class T>
struct Polygon {
  struct Edge {
    double left() const { return std::min(x1, x2); }
    double right() const { return std::max(x1, x2); }
    double at(double x) const { return y1 + (y2 - y1) * (x - x1) / (x2 - x1); }

    /// The signed area that is under both edges.
    double areaUnder(const Edge &other) const {
      double from = std::max(left(), other.left()),
             to = std::min(right(), other.right());
      if (!(from < to))
        return 0;
      // The lower of two heights is their mean, less half of their gap.
      double a = at(from), b = at(to), c = other.at(from), d = other.at(to),
             first = std::abs(a - c), last = std::abs(b - d),
             gap = (a < c) == (b < d)
                       ? first + last
                       : (first * first + last * last) / (first + last),
             area = (to - from) * (a + b + c + d - gap) / 4;
      return (x1 < x2) == (other.x1 < other.x2) ? area : -area;
    }
    double x1, y1, x2, y2;
  };

  /// With heights above `base`.
  Edge edge(int64_t i, double base) const {
    const T *from = corners + 2 * i, *to = corners + 2 * ((i + 1) % count);
    return {from[0], from[1] - base, to[0], to[1] - base};
  }

  double area() const {
    double sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      Edge own = edge(i, corners[1]);
      sum += (own.x2 - own.x1) * (own.y1 + own.y2) / 2;
    }
    return std::abs(sum);
  }

  /// Intersection over union. Polygons take no offset.
  T overlap(const Polygon &other, T) const {
    constexpr double kRounding = 1e-12;
    countWork(16 * count * count);
    double common = 0, terms = 0;
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t j = 0; j < other.count; ++j) {
        double term = edge(i, corners[1]).areaUnder(other.edge(j, corners[1]));
        common += term;
        terms += std::abs(term);
      }
    }
    common = std::abs(common);
    if (common <= kRounding * terms || area() == 0 || other.area() == 0)
      return 0;
    return T(common / (area() + other.area() - common));
  }

  const T *corners;
  int64_t count;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_POLYGON_H
