#ifndef PIRC_API_LIMITS_H
#define PIRC_API_LIMITS_H

#include "mlir/IR/BuiltinOps.h"

namespace pirc {

/// Reports the first op at which a verified module passes a limit.
mlir::LogicalResult checkLimits(mlir::ModuleOp module);

} // namespace pirc

#endif // PIRC_API_LIMITS_H
