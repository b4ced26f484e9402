#ifndef PIRC_KERNELS_BODIES_SOFTMAX_H
#define PIRC_KERNELS_BODIES_SOFTMAX_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// log(sum(exp(x))) along one line, kept in two parts so that neither overflows
/// nor swamps the other.
template <class T>
struct LogSumExp {
  LogSumExp(const T *line, int64_t length, int64_t step, Team team) {
    team.forElements(line, length, step,
                     [&](int64_t, Sum<T> x) { peak = Larger()(peak, x); });
    peak = team.reduce(peak, Larger());
    Sum<T> total = 0;
    team.forElements(line, length, step,
                     [&](int64_t, Sum<T> x) { total += std::exp(x - peak); });
    logTotal = std::log(team.sum(total));
  }

  Sum<T> logSoftmaxOf(Sum<T> x) const { return x - peak - logTotal; }

  Sum<T> peak = lowestOf<Sum<T>>(), logTotal;
};
/// A cross entropy's labels: a class for each line, or a share for each class.
struct Labels {
  /// Returns what gives each class's share of one line.
  auto sharesOf(int64_t line, const AxisSplit &split) const {
    int64_t label = isSoft ? 0 : loadInt(values, line);
    if (!isSoft)
      label = label == ignored ? -1 : checkIndex(label, split.size);
    return [this, label, start = split.start(line),
            step = split.inner](int64_t i) -> double {
      return isSoft ? loadFloat(values, start + i * step) : i == label;
    };
  }

  TensorView values;
  int64_t ignored;
  bool isSoft;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_SOFTMAX_H
