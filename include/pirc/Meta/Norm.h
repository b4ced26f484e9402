#ifndef PIRC_META_NORM_H
#define PIRC_META_NORM_H

#include "pirc/Meta/Rules.h"

namespace pirc {

/// Whether a batch_norm normalises with its operands, as in inference.
template <class Op>
bool usesGivenStatistics(const Op &op) {
  return (op.isTest && !op.trainableStatistics) || op.useGlobalStats;
}

// Shared with the GPU {
/// A normalisation's input, seen as rows that each have their own statistics.
struct NormRows {
  static NormRows ofLayer(const TensorView &x, int64_t beginAxis);
  static NormRows ofInstance(const TensorView &x);

  /// Which scale and bias apply to an element.
  int64_t parameterOf(int64_t row, int64_t column) const {
    return perColumn ? column : row % parameters;
  }
  void checkParameters(const TensorView *scale, const TensorView *bias) const;

  TensorView statistics;
  int64_t rows, columns, parameters;
  bool perColumn;
};
// } Shared with the GPU

/// The shape of a loss over the classes on `axis`; checks the labels.
Dims lossShape(const TensorView &input, const TensorView &label, bool softLabel,
               int64_t axis);

} // namespace pirc

#endif // PIRC_META_NORM_H
