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
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_RANDOM_H
