#ifndef PIRC_KERNELS_BODIES_RANDOM_H
#define PIRC_KERNELS_BODIES_RANDOM_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
struct Uniform {
  void operator()(int64_t i) const {
    double offset = width * uniformAt(seed, i);
    store(out, i, low + (isWhole ? std::floor(offset) : offset));
  }
  TensorView out;
  uint64_t seed;
  double low, width;
  bool isWhole;
};

/// By the Box-Muller transform.
struct Gaussian {
  void operator()(int64_t i) const {
    double radius = std::sqrt(-2 * std::log1p(-uniformAt(seed, 2 * i)));
    store(out, i,
          mean +
              deviation * radius *
                  std::cos(2 * std::numbers::pi * uniformAt(seed, 2 * i + 1)));
  }
  TensorView out;
  uint64_t seed;
  double mean, deviation;
};

struct Bernoulli {
  void operator()(int64_t i) const {
    double chance = loadFloat(x, i);
    require(chance >= 0 && chance <= 1, "needs probabilities in [0, 1]");
    store(out, i, uniformAt(seed, i) < chance ? 1.0 : 0.0);
  }
  TensorView x, out;
  uint64_t seed;
};

/// Checks a row of weights, and writes its running sums.
struct AccumulateWeights {
  void operator()(int64_t row) const {
    double sum = 0;
    int64_t positive = 0;
    for (int64_t i = row * size; i < (row + 1) * size; ++i) {
      double weight = loadFloat(x, i);
      require(weight >= 0 && std::isfinite(sum + weight),
              "needs weights that are finite and not negative");
      positive += weight > 0;
      sums[i] = sum += weight;
    }
    require(positive >= needed, "has ", positive,
            " positive weights in a row, and needs ", needed);
  }
  TensorView x;
  double *sums;
  int64_t size, needed;
};

struct DrawFromSums {
  void operator()(int64_t i) const {
    const double *row = sums + i / count * size;
    double point = uniformAt(seed, i);
    int64_t low = 0, high = size - 1;
    while (low < high)
      if (int64_t middle = (low + high) / 2;
          row[middle] / row[size - 1] <= point)
        low = middle + 1;
      else
        high = middle;
    out[i] = low;
  }
  const double *sums;
  int64_t *out;
  uint64_t seed;
  int64_t size, count;
};

/// By falling key, positions come as if drawn without replacement.
struct GumbelKeys {
  void operator()(int64_t i) const {
    double weight = loadFloat(x, i), wait = -std::log1p(-uniformAt(seed, i));
    keys[i] =
        weight > 0 ? std::log(weight) - std::log(wait) : lowestOf<double>();
  }
  TensorView x;
  double *keys;
  uint64_t seed;
};

template <class T>
struct DrawFromNucleus {
  void operator()(int64_t row) const {
    const T *own = x + row * size;
    const int64_t *ranked = order + row * size;
    double least = elementOr(thresholds, row, 0), all = 0, allowed = 0;
    int64_t last = 0;
    for (int64_t i = 0; i < size && all < ps[row]; ++i) {
      double chance = own[ranked[i]];
      all += chance;
      if (chance >= least && chance > 0) {
        allowed = all;
        last = i;
      }
    }
    double point = (seeds ? uniformAt(seeds[row], 0) : uniformAt(seed, row)) *
                   (isTruncated ? std::min(double(ps[row]), all) : allowed);
    int64_t drawn = 0;
    for (double sum = own[ranked[0]]; drawn < last && sum <= point;)
      sum += own[ranked[++drawn]];
    ids[row] = ranked[drawn];
    out[row] = own[ranked[drawn]];
    for (int64_t i = 0; i < k; ++i) {
      storeOptional(topScores, row * k + i, own[ranked[i]]);
      storeOptional(topIds, row * k + i, ranked[i]);
    }
  }
  const T *x, *ps, *thresholds;
  const int64_t *seeds, *order;
  T *out, *topScores;
  int64_t *ids, *topIds;
  uint64_t seed;
  int64_t size, k;
  bool isTruncated;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_RANDOM_H
