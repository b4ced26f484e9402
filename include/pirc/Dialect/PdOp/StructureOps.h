#ifndef PIRC_DIALECT_PDOP_STRUCTUREOPS_H
#define PIRC_DIALECT_PDOP_STRUCTUREOPS_H

#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"

#define GET_OP_CLASSES
#include "pirc/Dialect/PdOp/StructureOps.h.inc"

namespace pirc::pd {

/// The block arguments and results that an operand of a branch becomes. There
/// are none for a condition, or for an operand of any other op.
llvm::SmallVector<mlir::Value, 2> destinationsOf(mlir::OpOperand &operand);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_STRUCTUREOPS_H
