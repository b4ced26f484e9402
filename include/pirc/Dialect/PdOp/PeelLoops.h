#ifndef PIRC_DIALECT_PDOP_PEELLOOPS_H
#define PIRC_DIALECT_PDOP_PEELLOOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace pirc::pd {

/// In Paddle a loop's value may change its dtype or its rank, as a sum that
/// starts from Python's 0 does. This takes the first turns out of such a loop,
/// until the rest has fixed types. Errors are left for inference to report.
void peelLoops(mlir::func::FuncOp program);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_PEELLOOPS_H
