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

/// The forward algorithm on one sequence, in logarithms. State 2i + 1 is the
/// label i, and the others are the blanks around the labels.
template <class T>
struct AlignLabels {
  static double add(double a, double b) {
    double most = std::max(a, b);
    return std::isinf(most) && !std::isnan(a + b)
               ? most
               : most + std::log1p(std::exp(-std::abs(a - b)));
  }

  void operator()(int64_t item) const {
    int64_t steps = stepCounts[item], count = labelCounts[item];
    require(steps >= 0 && steps <= time && count >= 0 && count <= width,
            "has the lengths ", steps, " and ", count, " for at most ", time,
            " steps and ", width, " labels");
    const int64_t *own = labels + item * width;
    int64_t states = 2 * count + 1, needed = count;
    for (int64_t i = 0; i < count; ++i)
      needed += checkIndex(own[i], classes) == (i > 0 ? own[i - 1] : -1);
    loss[item] = 0;
    if (needed > steps)
      return;
    double *alpha = scratch + item * (2 * width + 1), norms = 0;
    for (int64_t state = 0; state < states; ++state)
      alpha[state] = state == 0 ? 0 : lowestOf<double>();
    for (int64_t step = 0; step < steps; ++step) {
      countWork(32 * (classes + 2 * states));
      const T *row = logits + (step * batch + item) * classes;
      double most = lowestOf<double>(), sum = 0;
      for (int64_t i = 0; i < classes; ++i)
        most = std::max(most, double(row[i]));
      for (int64_t i = 0; i < classes; ++i)
        sum += std::exp(row[i] - most);
      norms += std::log(sum);
      for (int64_t state = states - 1; state >= 0; --state) {
        bool isLabel = state % 2 == 1;
        double paths = alpha[state];
        if (state > 0)
          paths = add(paths, alpha[state - 1]);
        if (isLabel && state > 1 && own[state / 2] != own[state / 2 - 1])
          paths = add(paths, alpha[state - 2]);
        alpha[state] = paths + (row[isLabel ? own[state / 2] : blank] - most);
      }
    }
    loss[item] =
        T(norms -
          (count > 0 ? add(alpha[states - 1], alpha[states - 2]) : alpha[0]));
  }
  const T *logits;
  const int64_t *labels, *stepCounts, *labelCounts;
  T *loss;
  double *scratch;
  int64_t time, batch, classes, width, blank;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_LOSS_H
