#ifndef PIRC_META_PRIORBOX_H
#define PIRC_META_PRIORBOX_H

#include "pirc/Meta/BoxOps.h"

namespace pirc {

/// The width and then the height of each anchor that one pixel has.
std::vector<double> anchorSizes(const ops::PriorBox &op);

} // namespace pirc

#endif // PIRC_META_PRIORBOX_H
