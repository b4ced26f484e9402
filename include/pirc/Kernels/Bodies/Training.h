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

/// What an optimiser steps: the master copy if it is used, else the parameter.
template <class T>
struct Stepped {
  double load(int64_t i) const { return usesMaster ? master[i] : parameter[i]; }
  void save(int64_t i, double value) const {
    parameterOut[i] = T(value);
    if (masterOut)
      masterOut[i] = usesMaster ? T(value) : master[i];
  }
  const T *parameter, *master;
  T *parameterOut, *masterOut;
  bool usesMaster;
};

template <class T>
struct Sgd {
  void operator()(int64_t i) const {
    stepped.save(i, stepped.load(i) - double(*rate) * gradient[i]);
  }
  Stepped<T> stepped;
  const T *rate, *gradient;
};

template <class T>
struct Adamw {
  void operator()(int64_t i) const {
    double value = stepped.load(i), first = moment1[i], second = moment2[i],
           peak = elementOr(peaks, i, 0);
    if (!skips) {
      double grad = gradient[i], rate = *learningRate * rateRatio;
      first = beta1 * first + (1 - beta1) * grad;
      second = beta2 * second + (1 - beta2) * grad * grad;
      peak = isAmsgrad ? std::max(peak, second) : peak;
      double spread =
          std::sqrt((isAmsgrad ? peak : second) / (1 - double(*power2)));
      value = value * (1 - rate * decay) -
              rate * first / (1 - double(*power1)) / (spread + epsilon);
    }
    stepped.save(i, value);
    moment1Out[i] = T(first);
    moment2Out[i] = T(second);
    storeOptional(peaksOut, i, peak);
  }
  Stepped<T> stepped;
  const T *gradient, *learningRate, *moment1, *moment2, *peaks, *power1,
      *power2;
  T *moment1Out, *moment2Out, *peaksOut;
  double beta1, beta2, epsilon, rateRatio, decay;
  bool skips, isAmsgrad;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_TRAINING_H
