#ifndef PIRC_DIALECT_PHIKERNEL_PHIKERNEL_H
#define PIRC_DIALECT_PHIKERNEL_PHIKERNEL_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Runtime/KernelRegistry.h"

namespace pirc::phi {

bool isPlaced(mlir::Type type);
/// The value must be placed.
Place placeOf(mlir::Value value);
mlir::Type withPlace(mlir::Type type, Place place);

} // namespace pirc::phi

#include "pirc/Dialect/PhiKernel/PhiKernelDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "pirc/Dialect/PhiKernel/PhiKernelAttrs.h.inc"

#define GET_OP_CLASSES
#include "pirc/Dialect/PhiKernel/PhiKernelOps.h.inc"

#endif // PIRC_DIALECT_PHIKERNEL_PHIKERNEL_H
