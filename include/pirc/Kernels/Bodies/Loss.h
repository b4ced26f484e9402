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

  static bool skipsInto(const int64_t *own, int64_t state) {
    return state % 2 == 1 && state > 1 && own[state / 2] != own[state / 2 - 1];
  }
  int64_t classOf(const int64_t *own, int64_t state) const {
    return state % 2 == 1 ? own[state / 2] : blank;
  }
  double peakOf(const T *row) const {
    double most = lowestOf<double>();
    for (int64_t i = 0; i < classes; ++i)
      most = std::max(most, double(row[i]));
    return most;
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
    double *alpha = scratch + item * (slopes ? time + 1 : 1) * (2 * width + 1),
           norms = 0;
    for (int64_t state = 0; state < states; ++state)
      alpha[state] = state == 0 ? 0 : lowestOf<double>();
    for (int64_t step = 0; step < steps; ++step) {
      countWork(32 * (classes + 2 * states));
      const T *row = logits + (step * batch + item) * classes;
      double most = peakOf(row), sum = 0;
      for (int64_t i = 0; i < classes; ++i)
        sum += std::exp(row[i] - most);
      for (int64_t i = 0; slopes && i < classes; ++i)
        slopes[row - logits + i] = T(std::exp(row[i] - most) / sum);
      norms += std::log(sum);
      // The gradient needs every step's sums.
      double *next = slopes ? alpha + states : alpha;
      for (int64_t state = states - 1; state >= 0; --state) {
        double paths = alpha[state];
        if (state > 0)
          paths = add(paths, alpha[state - 1]);
        if (skipsInto(own, state))
          paths = add(paths, alpha[state - 2]);
        next[state] = paths + (row[classOf(own, state)] - most);
      }
      alpha = next;
    }
    double total =
        count > 0 ? add(alpha[states - 1], alpha[states - 2]) : alpha[0];
    loss[item] = T(norms - total);
    if (slopes)
      subtractVisits(item, alpha, total);
  }

  /// Takes from each class's probability how likely a path is to be in it.
  void subtractVisits(int64_t item, const double *alpha, double total) const {
    const int64_t *own = labels + item * width;
    int64_t states = 2 * labelCounts[item] + 1;
    double *beta = scratch + item * (time + 1) * (2 * width + 1);
    for (int64_t state = 0; state < states; ++state)
      beta[state] = state + 2 >= states ? 0 : lowestOf<double>();
    for (int64_t step = stepCounts[item] - 1; step >= 0;
         --step, alpha -= states) {
      countWork(classes + 96 * states);
      int64_t start = (step * batch + item) * classes;
      double most = peakOf(logits + start);
      for (int64_t state = 0; state < states; ++state) {
        int64_t at = start + classOf(own, state);
        slopes[at] -= T(std::exp(alpha[state] + beta[state] - total));
        beta[state] += logits[at] - most;
      }
      for (int64_t state = 0; state + 1 < states; ++state) {
        beta[state] = add(beta[state], beta[state + 1]);
        if (state + 2 < states && skipsInto(own, state + 2))
          beta[state] = add(beta[state], beta[state + 2]);
      }
    }
  }

  const T *logits;
  const int64_t *labels, *stepCounts, *labelCounts;
  T *loss, *slopes;
  double *scratch;
  int64_t time, batch, classes, width, blank;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_LOSS_H
