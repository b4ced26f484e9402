#ifndef PIRC_LIB_PADDLE_LEGALIZE_H
#define PIRC_LIB_PADDLE_LEGALIZE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "pirc/Paddle/Program.h"

namespace pirc::paddle {

/// Rewrites a program so that each op means the same to the Paddle that reads
/// `format`. Reports an error for one that cannot.
mlir::LogicalResult legalize(mlir::func::FuncOp program, Format format);

} // namespace pirc::paddle

#endif // PIRC_LIB_PADDLE_LEGALIZE_H
