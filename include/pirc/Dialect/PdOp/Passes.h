#ifndef PIRC_DIALECT_PDOP_PASSES_H
#define PIRC_DIALECT_PDOP_PASSES_H

#include "mlir/Pass/Pass.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"

namespace pirc::pd {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pirc/Dialect/PdOp/Passes.h.inc"

/// What `--pd-infer-types` does. Every pass starts with it if the types are
/// still as Paddle declared them, and ends with it if it may have refined any.
mlir::LogicalResult inferTypes(mlir::func::FuncOp program);
/// As above, for sizes that are only being tried: a branch that they rule out
/// stays, and may be left invalid. `amend` may change the results that each
/// op's rule has given.
mlir::LogicalResult
tryInferTypes(mlir::func::FuncOp program,
              llvm::function_ref<void(SchemaOp, const Call &)> amend = {});
mlir::LogicalResult inferTypesIfDeclared(mlir::func::FuncOp program);
/// Which ops an expansion leaves as they are.
enum class Keep : uint8_t { None, Differentiable };
/// What `--pd-decompose` does. For gradients, it also unrolls each RNN whose
/// number of steps is known.
mlir::LogicalResult decompose(mlir::func::FuncOp program,
                              Keep keep = Keep::None);
/// What `--pd-simulate-quantization` does, but for folding unless it `folds`.
mlir::LogicalResult simulateQuantization(mlir::func::FuncOp program,
                                         bool folds);
/// What `--pd-expand-fused` does.
mlir::LogicalResult expandFused(mlir::func::FuncOp program,
                                Keep keep = Keep::None);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_PASSES_H
