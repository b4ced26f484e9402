#include "pirc/Runtime/Rounding.h"

#include <Eigen/Cholesky>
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

namespace {
/// One term's rounding error can be made up for by the terms after it, as far
/// as their inputs move with its own. This is the method of GPTQ (Frantar et
/// al., 2022).
class Compensation {
public:
  /// `covariance(a, b)` is of two of the terms' inputs, as seen in `rows` rows.
  template <class Covariance>
  Compensation(int64_t size, int64_t rows, Covariance covariance)
      : size(size), shares(size * size) {
    double mean = 0;
    for (int64_t i = 0; rows > 0 && i < size; ++i)
      mean += covariance(i, i) / double(size);
    if (!(mean > 0 && std::isfinite(mean)))
      return;
    Eigen::MatrixXd matrix =
        Eigen::MatrixXd::NullaryExpr(size, size, [&](int64_t a, int64_t b) {
          return covariance(a, b) / mean;
        });
    // Few rows show likenesses that are not there.
    double damping = 0.003 + 0.2 * double(size) / double(rows);
    matrix.diagonal().array() += damping * (matrix.diagonal().array() + 0.1);
    auto factors =
        matrix.llt().solve(Eigen::MatrixXd::Identity(size, size)).eval().llt();
    const Eigen::MatrixXd &lower = factors.matrixLLT();
    for (int64_t i = 0; factors.info() == Eigen::Success && i < size; ++i)
      for (int64_t j = i + 1; j < size; ++j)
        shares[i * size + j] = float(-lower(j, i) / lower(i, i));
  }

  /// Adds to each later term its share of what `term` lost.
  void spread(int64_t term, float lost, float *__restrict terms) const {
    for (int64_t j = term + 1; j < size; ++j)
      terms[j] += lost * shares[term * size + j];
  }

private:
  int64_t size;
  std::vector<float> shares;
};
} // namespace

RoundedWeights::RoundedWeights(const WeightMatrix &weights,
                               std::span<const double> factors,
                               std::span<const double> means,
                               const ChannelCovariance *inputs)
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
  // The covariance of two terms is taken to be that of their channels, times
  // one number for any two different taps.
  constexpr int64_t kBlock = ChannelCovariance::kBlock;
  // Far taps are less alike than neighbours.
  constexpr double kTrust = 0.8;
  int64_t taps = weights.taps;
  double smoothness = inputs ? kTrust * inputs->smoothness() : 0;
  std::vector<float> terms(taps * kBlock);
  for (int64_t first = 0; first < weights.ins; first += kBlock) {
    int64_t count = std::min(kBlock, weights.ins - first);
    Compensation channels(count, inputs ? inputs->drawn : 0,
                          [&](int64_t a, int64_t b) {
                            return inputs->between(first + a, first + b) /
                                   (scales[first + a] * scales[first + b]);
                          });
    for (int64_t out = 0; out < weights.outs; ++out) {
      auto indexOf = [&](int64_t in, int64_t tap) {
        return weights.isTransposed ? in * weights.outs + out
                                    : (out * weights.ins + in) * taps + tap;
      };
      auto exact = [&](int64_t in, int64_t tap) {
        return weights.data[indexOf(in, tap)] * scales[in] * inverses[out];
      };
      for (int64_t tap = 0; tap < taps; ++tap)
        for (int64_t c = 0; c < count; ++c)
          terms[tap * kBlock + c] = float(exact(first + c, tap));
      for (int64_t c = 0; c < count; ++c) {
        double owed = 0;
        for (int64_t tap = 0; tap < taps; ++tap) {
          constexpr double kRounder = 0x1.8p52, kMost = INT8_MAX;
          float *row = &terms[tap * kBlock];
          double share = smoothness / (1 + double(taps - tap - 1) * smoothness),
                 level = std::clamp(row[c] + owed * share, -kMost, kMost) +
                         kRounder - kRounder;
          levels.as<int8_t>()[indexOf(first + c, tap)] = int8_t(level);
          errors[out] +=
              (level - exact(first + c, tap)) * steps[out] * shares[first + c];
          owed += row[c] - level;
          channels.spread(c, float(row[c] - level), row);
        }
      }
    }
  }
}
