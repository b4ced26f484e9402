#ifndef PIRC_RUNTIME_EMPTYOPERANDS_H
#define PIRC_RUNTIME_EMPTYOPERANDS_H

#include "pirc/Meta/Call.h"

namespace pirc {

/// Throws an `Error` if an operand is empty, and its other axes are vast beside
/// the results. Kernels walk those axes, and no memory limit has bounded them.
void checkEmptyExtent(const Call &call, size_t operand);
void checkEmptyExtent(const Call &call);

} // namespace pirc

#endif // PIRC_RUNTIME_EMPTYOPERANDS_H
