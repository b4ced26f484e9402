#ifndef PIRC_KERNELS_BODIES_LOSS_H
#define PIRC_KERNELS_BODIES_LOSS_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
struct SigmoidCrossEntropy {
  template <class T, class... Weight>
  T operator()(T x, T label, Weight... weight) const {
    T surprise = std::max(-x, T(0)) + std::log1p(std::exp(-std::abs(x)));
    return convert<int64_t>(label) == ignored
               ? 0
               : (1 - label) * x + (surprise * ... * weight);
  }
  int64_t ignored;
};

template <class T>
struct CountLabels {
  void operator()(int64_t, Team team) const {
    int64_t kept = 0;
    team.forElements(labels, size, 1, [&](int64_t, T label) {
      kept += convert<int64_t>(label) != ignored;
    });
    kept = team.sum(kept);
    if (team.rank == 0)
      *count = T(std::max<int64_t>(kept, 1));
  }
  const T *labels;
  T *count;
  int64_t size, ignored;
};

struct BinaryCrossEntropy {
  template <class T>
  T operator()(T x, T label) const {
    require(x >= 0 && x <= 1, "needs probabilities in [0, 1]");
    return (label - 1) * std::max(std::log1p(-x), T(-100)) -
           label * std::max(std::log(x), T(-100));
  }
};

PIRC_BINARY(PerLabel, x / y);
PIRC_BINARY(Residual, y - x);
PIRC_BINARY(Huber, T(std::abs(y - x) <= a ? (y - x) * (y - x) / 2
                                          : a * (std::abs(y - x) - a / 2)));
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_LOSS_H
