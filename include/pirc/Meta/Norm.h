#ifndef PIRC_META_NORM_H
#define PIRC_META_NORM_H

#include "pirc/Meta/Rules.h"

namespace pirc {

/// Whether a batch_norm normalises with its operands, as in inference.
template <class Op>
bool usesGivenStatistics(const Op &op) {
  return (op.isTest && !op.trainableStatistics) || op.useGlobalStats;
}

/// The shape of a loss over the classes on `axis`; checks the labels.
Dims lossShape(const TensorView &input, const TensorView &label, bool softLabel,
               int64_t axis);

} // namespace pirc

#endif // PIRC_META_NORM_H
