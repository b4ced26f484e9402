#include "pirc/Runtime/Rounding.h"

#include <algorithm>
#include <cmath>

using namespace pirc;

/// A channel that was all but silent may not be so on other inputs.
static void raiseSmallest(std::vector<double> &sizes, double share) {
  double most = std::ranges::max(sizes);
  for (double &size : sizes)
    size = most > 1e-20 ? std::max(size, share * most) : 1;
}

/// A sum needs one scale for all its terms. So a finer step for a channel makes
/// its weights smaller beside the others, and coarser. Going halfway, to steps
/// in proportion to the root of range over reach, shares that loss between the
/// two.
LevelGrid LevelGrid::fit(std::span<const float> lowest,
                         std::span<const float> highest,
                         std::span<const double> reach) {
  constexpr double kLeastShare = 1.0 / 256, kIntervals = 254;
  size_t count = lowest.size();
  std::vector<double> ranges(count), weights(reach.begin(), reach.end());
  for (size_t c = 0; c < count; ++c)
    ranges[c] = double(highest[c]) - lowest[c];
  raiseSmallest(ranges, kLeastShare);
  LevelGrid grid{ranges, ranges};
  if (!weights.empty())
    raiseSmallest(weights, kLeastShare);
  double scale = 0;
  for (size_t c = 0; c < count; ++c) {
    grid.steps[c] = weights.empty() ? std::pow(ranges[c], 0.75)
                                    : std::sqrt(ranges[c] / weights[c]);
    scale = std::max(scale, ranges[c] / grid.steps[c] / kIntervals);
  }
  for (size_t c = 0; c < count; ++c) {
    grid.steps[c] = float(grid.steps[c] * scale);
    // Spare levels go to each side in proportion.
    double range = double(highest[c]) - lowest[c];
    grid.zeros[c] =
        range > 0 ? std::round(-lowest[c] / range * UINT8_MAX) : -INT8_MIN;
  }
  return grid;
}

/// Calls `body(index, out, in)` for each weight, in the order of memory.
template <class Body>
static void forWeights(const WeightMatrix &weights, Body body) {
  int64_t index = 0;
  if (weights.isTransposed) {
    for (int64_t in = 0; in < weights.ins; ++in)
      for (int64_t out = 0; out < weights.outs; ++out)
        body(index++, out, in);
    return;
  }
  for (int64_t out = 0; out < weights.outs; ++out)
    for (int64_t in = 0; in < weights.ins; ++in)
      for (int64_t tap = 0; tap < weights.taps; ++tap)
        body(index++, out, in);
}

std::vector<double> WeightMatrix::reach() const {
  std::vector<double> largest(outs), shares(ins);
  forWeights(*this, [&](int64_t i, int64_t out, int64_t) {
    largest[out] = std::max<double>(largest[out], std::abs(data[i]));
  });
  for (double &size : largest)
    size = size > 0 ? 1 / size : 0;
  forWeights(*this, [&](int64_t i, int64_t out, int64_t in) {
    shares[in] = std::max(shares[in], std::abs(data[i]) * largest[out]);
  });
  return shares;
}

RoundedWeights::RoundedWeights(const WeightMatrix &weights,
                               std::span<const double> factors,
                               std::span<const double> means)
    : levels(Tensor::allocate(DType::I8,
                              {weights.outs * weights.ins * weights.taps})),
      steps(weights.outs), errors(weights.outs) {
  std::vector<double> scales(weights.ins, 1), shares(weights.ins),
      inverses(weights.outs);
  std::ranges::copy(factors, scales.begin());
  for (size_t in = 0; in < means.size(); ++in)
    shares[in] = means[in] / scales[in];
  forWeights(weights, [&](int64_t i, int64_t out, int64_t in) {
    steps[out] = std::max(steps[out], std::abs(weights.data[i] * scales[in]));
  });
  for (int64_t out = 0; out < weights.outs; ++out) {
    steps[out] /= INT8_MAX;
    inverses[out] = steps[out] > 0 ? 1 / steps[out] : 0;
  }
  forWeights(weights,
             [&, to = levels.as<int8_t>()](int64_t i, int64_t out, int64_t in) {
               constexpr double kRounder = 0x1.8p52;
               double exact = weights.data[i] * scales[in],
                      level = exact * inverses[out] + kRounder - kRounder;
               to[i] = int8_t(level);
               errors[out] += (level * steps[out] - exact) * shares[in];
             });
}
