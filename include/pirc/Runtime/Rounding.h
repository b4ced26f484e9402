// The arithmetic of calibration: scales for values, and levels for weights.

#ifndef PIRC_RUNTIME_ROUNDING_H
#define PIRC_RUNTIME_ROUNDING_H

#include "pirc/Runtime/Statistics.h"

#include <span>

namespace pirc {

/// Each channel's values are `step * (level - zero)`, for levels from 0 to 255.
struct LevelGrid {
  /// `reach` is each channel's largest weight, or empty if no sum mixes them.
  static LevelGrid fit(std::span<const float> lowest,
                       std::span<const float> highest,
                       std::span<const double> reach);

  std::vector<double> steps, zeros;
};

/// A layer's weights, in f32.
struct WeightMatrix {
  /// Of each input channel: its largest weight, as a share of its filter's.
  std::vector<double> reach() const;

  const float *data;
  int64_t outs, ins, taps;
  /// Whether they are [in, out], and not [out, in, tap].
  bool isTransposed;
};

/// i8 levels, in the order of the weights.
struct RoundedWeights {
  /// Rounds the weights times `factors`, by input channel; none means ones.
  /// `means` are those channels' mean values, and `inputs` how they vary, if
  /// that is known. A depthwise filter has one input channel.
  RoundedWeights(const WeightMatrix &weights, std::span<const double> factors,
                 std::span<const double> means,
                 const ChannelCovariance *inputs);

  Tensor levels;
  /// By output channel: one level's value, and the mean error of its sums.
  std::vector<double> steps, errors;
};

} // namespace pirc

#endif // PIRC_RUNTIME_ROUNDING_H
