#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FILTERROUNDING_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FILTERROUNDING_H

#include "pirc/Support/Elements.h"

namespace pirc::pd {

/// Rounds an f32 filter to bf16 so that each output channel, on axis 0, keeps
/// its sum. Neighbouring pixels are alike and activations are not centred, so
/// an error in that sum shifts the whole channel, and no pooling averages it
/// out.
/// The filter need not be aligned.
Tensor roundKeepingSums(const TensorView &filter);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FILTERROUNDING_H
