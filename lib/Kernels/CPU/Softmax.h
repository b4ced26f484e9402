#ifndef PIRC_LIB_KERNELS_CPU_SOFTMAX_H
#define PIRC_LIB_KERNELS_CPU_SOFTMAX_H

#include "pirc/Kernels/Portable.h"

namespace pirc {

/// log(sum(exp(x))) along one line, kept in two parts so that neither overflows
/// nor swamps the other.
struct LogSumExp {
  template <class T>
  LogSumExp(const T *line, const AxisSplit &split) {
    for (int64_t i = 0; i < split.size; ++i)
      peak = kLarger(peak, double{line[i * split.inner]});
    double total = 0;
    for (int64_t i = 0; i < split.size; ++i)
      total += std::exp(line[i * split.inner] - peak);
    logTotal = std::log(total);
  }

  double logSoftmaxOf(double x) const { return x - peak - logTotal; }

  double peak = -std::numeric_limits<double>::infinity(), logTotal;
};

} // namespace pirc

#endif // PIRC_LIB_KERNELS_CPU_SOFTMAX_H
