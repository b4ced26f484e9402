#ifndef PIRC_META_CONVSUM_H
#define PIRC_META_CONVSUM_H

#include "pirc/Meta/ConvOps.h"
#include "pirc/Meta/Window.h"

namespace pirc {

/// That of one convolution of all the inputs, upsampled and concatenated.
ConvGeometry geometryOf(const ops::FusedConv2dSum &op);
/// That of the convolution whose filter it is, as far as `out_grad` reaches.
ConvGeometry geometryOf(const ops::Conv2dFilterGrad &op);

} // namespace pirc

#endif // PIRC_META_CONVSUM_H
