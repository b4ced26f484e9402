// Reverse-mode differentiation of programs. Internal: it may change.

#ifndef PIRC_DIALECT_PDOP_GRADIENTS_H
#define PIRC_DIALECT_PDOP_GRADIENTS_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Training.h"

namespace pirc::pd {

/// Gives ops their `GradientOp` interface.
void registerGradientRules(mlir::DialectRegistry &registry);

/// What `--pd-grad` does.
mlir::LogicalResult addGradients(mlir::func::FuncOp program,
                                 const GradientOptions &options);
/// Adds a loss, its gradients, and an optimiser that writes the parameters.
mlir::LogicalResult addTrainingStep(mlir::func::FuncOp program,
                                    const TrainingOptions &options);
/// The parameters that belong to the network, and not to its optimiser.
llvm::SmallVector<mlir::Operation *>
networkParametersOf(mlir::func::FuncOp program);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_GRADIENTS_H
