// What the passes that make fusions, or work around them, share.

#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FUSING_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FUSING_H

#include "pirc/Dialect/PdOp/Fusion.h"

namespace pirc::pd {

/// Fuses each layer with the steps after it, as far as its kernel takes them.
void fuseEpilogues(mlir::func::FuncOp program, const Target &target);
/// Fuses the other steps with each other, where the target has a fast kernel.
void fuseChains(mlir::func::FuncOp program, const Target &target);

/// Which kinds of fusion a program had.
struct Dissolved {
  bool epilogues = false, chains = false, reductions = false;
};
Dissolved dissolveFusions(mlir::func::FuncOp program);

/// Infers types if they are only declared, and lets `rewrite` see all ops side
/// by side. Then fuses again, if there were fusions.
mlir::LogicalResult
withoutFusions(mlir::func::FuncOp program,
               llvm::function_ref<mlir::LogicalResult()> rewrite);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_FUSING_H
