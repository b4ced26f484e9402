#ifndef PIRC_CONVERSION_PASSES_H
#define PIRC_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"

namespace pirc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pirc/Conversion/Passes.h.inc"

} // namespace pirc

#endif // PIRC_CONVERSION_PASSES_H
