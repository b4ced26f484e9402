#ifndef PIRC_DIALECT_PHIKERNEL_PASSES_H
#define PIRC_DIALECT_PHIKERNEL_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace pirc::phi {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pirc/Dialect/PhiKernel/Passes.h.inc"

/// Reports any inplace mark that overwrites what is still needed.
mlir::LogicalResult verifyInplace(mlir::func::FuncOp program);
/// Calls check their own operands. This checks the places of what flows around
/// them.
mlir::LogicalResult verifyPlaces(mlir::func::FuncOp program, bool hasDevice);

} // namespace pirc::phi

#endif // PIRC_DIALECT_PHIKERNEL_PASSES_H
