#ifndef PIRC_LIB_CONVERSION_KERNELCHOICE_H
#define PIRC_LIB_CONVERSION_KERNELCHOICE_H

#include "pirc/Dialect/PdOp/Fusion.h"

namespace pirc {

/// The target's choice; or, if it is a GPU that has none and `mayFallBack`, the
/// CPU's. Explains a fallback in a remark, whose metadata is the kernel's key.
/// Reports an error if there is no kernel.
std::optional<KernelChoice> chooseKernel(const pd::CallSite &site,
                                         mlir::Location loc, Target target,
                                         bool mayFallBack);

} // namespace pirc

#endif // PIRC_LIB_CONVERSION_KERNELCHOICE_H
