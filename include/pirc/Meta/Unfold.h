#ifndef PIRC_META_UNFOLD_H
#define PIRC_META_UNFOLD_H

#include "pirc/Meta/RearrangeOps.h"
#include "pirc/Meta/Window.h"

namespace pirc {

/// The convolution whose windows the op lays out.
ConvGeometry windowsOf(const ops::Unfold &op);

} // namespace pirc

#endif // PIRC_META_UNFOLD_H
