#ifndef PIRC_LIB_PADDLE_ARRAYS_H
#define PIRC_LIB_PADDLE_ARRAYS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace pirc::paddle {

/// Gives each op that reads from a tensor array the dtype and rank of what is
/// written to that array. Paddle's own declarations of them may be wrong.
void typeArrayReads(mlir::func::FuncOp program);

} // namespace pirc::paddle

#endif // PIRC_LIB_PADDLE_ARRAYS_H
