#ifndef PIRC_KERNELS_BODIES_MOMENTS_H
#define PIRC_KERNELS_BODIES_MOMENTS_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
struct Moments {
  Sum<T> inverseDeviation(double epsilon) const {
    return 1 / std::sqrt(variance + Sum<T>(epsilon));
  }
  Sum<T> mean, variance;
};

/// Two passes, as the mean of squares less the squared mean cancels badly.
template <class T>
Moments<T> momentsOf(const T *x, const Reduction &reduction, int64_t index,
                     Team team) {
  auto count = static_cast<Sum<T>>(reduction.reduced.count);
  Sum<T> total = 0, squares = 0;
  reduction.forElements(x, index, team,
                        [&](int64_t, Sum<T> element) { total += element; });
  Sum<T> mean = team.sum(total) / count;
  reduction.forElements(x, index, team, [&](int64_t, Sum<T> element) {
    squares += (element - mean) * (element - mean);
  });
  return {mean, team.sum(squares) / count};
}
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_MOMENTS_H
