#ifndef PIRC_KERNELS_BODIES_TRAINING_H
#define PIRC_KERNELS_BODIES_TRAINING_H

#include "pirc/Kernels/Bodies/Softmax.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
PIRC_UNARY(Times, T(a) * x);

template <class T>
struct Dropout {
  void operator()(int64_t i) const {
    bool keeps = uniformAt(seed, i) >= p;
    out[i] = keeps ? x[i] / divisor : 0;
    storeOptional(mask, i, keeps);
  }
  const T *x;
  T *out;
  uint8_t *mask;
  uint64_t seed;
  double p;
  T divisor;
};

template <class T>
struct CrossEntropy {
  void operator()(int64_t line, Team team) const {
    int64_t start = split.start(line);
    LogSumExp<T> normalizer(x + start, split.size, split.inner, team);
    auto shareOf = labels.sharesOf(line, split);
    double total = 0;
    team.mapElements(x + start, softmax + start, split.size, split.inner,
                     [&](int64_t i, Sum<T> element) {
                       Sum<T> logProbability =
                           usesSoftmax ? normalizer.logSoftmaxOf(element)
                                       : std::log(element);
                       if (double share = shareOf(i); share != 0)
                         total -= share * logProbability;
                       return usesSoftmax ? std::exp(logProbability) : element;
                     });
    total = team.sum(total);
    if (team.rank == 0)
      loss[line] = T(total);
  }
  const T *x;
  T *softmax, *loss;
  Labels labels;
  AxisSplit split;
  bool usesSoftmax;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_TRAINING_H
