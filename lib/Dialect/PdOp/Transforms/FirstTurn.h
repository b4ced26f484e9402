// The rewrites with which inference peels a loop.

#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FIRSTTURN_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FIRSTTURN_H

#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Support/Tensor.h"

namespace pirc::pd {

/// Replaces `loop` with an if. Its first branch has the loop's body and then
/// `rest`, a copy of the loop that is in no block. Its second yields the loop's
/// inputs.
IfOp peelFirstTurn(WhileOp loop, WhileOp rest);

/// Gives what that second branch yields the dtype and the rank of `wanted`, by
/// a cast and by leading axes of size 1. Where a longer axis would have to go,
/// the branch stops the run.
void convertUnturned(mlir::OpOperand &yielded, const TensorView &wanted,
                     bool isRead);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FIRSTTURN_H
