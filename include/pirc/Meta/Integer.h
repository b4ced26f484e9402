// What the kernels of quantised layers share.

#ifndef PIRC_META_INTEGER_H
#define PIRC_META_INTEGER_H

#include "pirc/Meta/IntegerOps.h"

namespace pirc {

/// Subtracts, from each output channel's number, its sum for an input of zero
/// points. Sums of levels minus `origin` that start from there are the op's
/// own.
void subtractZeroPoints(const ops::QuantizedConv2d &op, int32_t *offsets,
                        int origin = 0);
void subtractZeroPoints(const ops::QuantizedMatmul &op, int32_t *offsets,
                        int origin = 0);

} // namespace pirc

#endif // PIRC_META_INTEGER_H
