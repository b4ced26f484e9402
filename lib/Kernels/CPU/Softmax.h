#ifndef PIRC_KERNELS_CPU_SOFTMAX_H
#define PIRC_KERNELS_CPU_SOFTMAX_H

#include "pirc/Kernels/Portable.h"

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
} // namespace pirc::body

#endif // PIRC_KERNELS_CPU_SOFTMAX_H
