#ifndef PIRC_KERNELS_BODIES_NORM_H
#define PIRC_KERNELS_BODIES_NORM_H

#include "pirc/Kernels/Bodies/Moments.h"
#include "pirc/Kernels/Bodies/Softmax.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// Turns each channel's statistics into a factor and a centre.
template <class T>
struct BatchStatistics {
  void operator()(int64_t c, Team team) const {
    Moments<T> running{mean[c], variance[c]}, used = running;
    if (!usesGiven) {
      used = momentsOf(x, channels, c, team);
      running = {Sum<T>(used.mean + (running.mean - used.mean) * momentum),
                 Sum<T>(used.variance +
                        (running.variance - used.variance) * momentum)};
    }
    if (team.rank != 0)
      return;
    Sum<T> inverse = used.inverseDeviation(epsilon);
    centres[c] = Wide<T>(used.mean);
    factors[c] = Wide<T>(inverse * elementOr(scale, c, 1));
    shifts[c] = elementOr(bias, c, 0);
    storeOptional(meanOut, c, running.mean);
    storeOptional(varianceOut, c, running.variance);
    storeOptional(savedMean, c, used.mean);
    storeOptional(savedVariance, c, inverse);
  }

  const T *x;
  const Wide<T> *mean, *variance, *scale, *bias;
  Wide<T> *centres, *factors, *shifts, *meanOut, *varianceOut, *savedMean,
      *savedVariance;
  Reduction channels;
  double epsilon, momentum;
  bool usesGiven;
};

/// As `BatchStatistics`, for one group of one sample.
template <class T>
struct GroupStatistics {
  void operator()(int64_t group, Team team) const {
    Moments<T> moments = momentsOf(x, groups, group, team);
    for (int64_t i = group * width + team.rank; i < (group + 1) * width;
         i += team.size) {
      centres[i] = Wide<T>(moments.mean);
      factors[i] = Wide<T>(moments.inverseDeviation(epsilon) *
                           elementOr(scale, i % channels, 1));
      shifts[i] = elementOr(bias, i % channels, 0);
    }
    if (team.rank != 0)
      return;
    storeOptional(means, group, moments.mean);
    storeOptional(variances, group, moments.variance);
  }
  const T *x;
  const Wide<T> *scale, *bias;
  Wide<T> *centres, *factors, *shifts, *means, *variances;
  Reduction groups;
  int64_t channels, width;
  double epsilon;
};

struct Standardize {
  template <class T>
  T operator()(T x, T centre, T factor, T shift) const {
    return (x - centre) * factor + shift;
  }
};

template <class T>
struct NormalizeRows {
  void operator()(int64_t row, Team team) const {
    Moments<T> moments = momentsOf(x, reduction, row, team);
    Sum<T> inverse = moments.inverseDeviation(epsilon);
    int64_t start = row * rows.columns, own = rows.parameterOf(row, 0);
    team.mapElements(x + start, out + start, rows.columns, 1,
                     [&](int64_t column, Sum<T> element) {
                       int64_t parameter = rows.perColumn ? column : own;
                       return (element - moments.mean) * inverse *
                                  elementOr(scale, parameter, 1) +
                              elementOr(bias, parameter, 0);
                     });
    if (team.rank != 0)
      return;
    storeOptional(means, row, moments.mean);
    storeOptional(spreads, row, rows.perColumn ? moments.variance : inverse);
  }

  const T *x;
  const Wide<T> *scale, *bias;
  T *out;
  Wide<T> *means, *spreads;
  NormRows rows;
  Reduction reduction;
  double epsilon;
};

PIRC_BINARY(AddResidual, x + y);

template <class T>
struct Softmax {
  void operator()(int64_t line, Team team) const {
    int64_t start = split.start(line);
    LogSumExp<T> normalizer(x + start, split.size, split.inner, team);
    team.mapElements(x + start, out + start, split.size, split.inner,
                     [&](int64_t, Sum<T> element) {
                       return isLog
                                  ? normalizer.logSoftmaxOf(element)
                                  : std::exp(normalizer.logSoftmaxOf(element));
                     });
  }
  const T *x;
  T *out;
  AxisSplit split;
  bool isLog;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_NORM_H
