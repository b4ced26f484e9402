// What calibration keeps of the values that it sees.

#ifndef PIRC_RUNTIME_STATISTICS_H
#define PIRC_RUNTIME_STATISTICS_H

#include "pirc/Support/Tensor.h"

#include <vector>

namespace pirc {

/// Of each position of the last axis, over any number of f32 tensors. A range
/// always includes zero.
struct ChannelRanges {
  void add(const TensorView &tensor);
  bool isFinite() const;

  std::vector<float> lowest, highest;
  std::vector<double> sums;
  int64_t rows = 0;
};

/// How the positions of the last axis vary together, within blocks of them. It
/// is estimated from fewer and fewer rows of each tensor.
class ChannelCovariance {
public:
  static constexpr int64_t kBlock = 128;

  void add(const TensorView &tensor);
  /// Of two channels of one block.
  double between(int64_t a, int64_t b) const {
    return products[a * kBlock + b % kBlock] / rows -
           sums[a] * sums[b] / (rows * rows);
  }
  /// The correlation of each row with the next, such as a pixel's neighbour.
  double smoothness() const;
  /// How many rows were looked at.
  int64_t drawn = 0;

private:
  /// Rows are taken less this one, so that a large mean costs no precision.
  std::vector<float> origin, products;
  std::vector<double> sums, changes;
  double rows = 0;
  int64_t tensors = 0;
};

/// How far an output is from what it should be, over any number of runs.
class OutputError {
public:
  void add(const TensorView &got, const TensorView &want);
  /// The norm of the error over the norm of the output. A wrong integer, or
  /// each element of a result of the wrong shape, counts as wholly wrong.
  double relative() const;

private:
  double errors = 0, squares = 0;
};

} // namespace pirc

#endif // PIRC_RUNTIME_STATISTICS_H
