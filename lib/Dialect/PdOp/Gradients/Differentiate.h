// The gradients of a whole program, for `--pd-grad` and for training steps.

#ifndef PIRC_LIB_DIALECT_PDOP_GRADIENTS_DIFFERENTIATE_H
#define PIRC_LIB_DIALECT_PDOP_GRADIENTS_DIFFERENTIATE_H

#include "Backward.h"

namespace pirc::pd {

struct NamedGradient {
  std::string name;
  /// An input or a parameter.
  mlir::Value value, gradient;
};

/// The output of this name or, if that is empty, the only one. Throws an
/// `Error`.
mlir::Value findOutput(mlir::func::FuncOp program, llvm::StringRef name);
/// Builds the gradients of the sum of `target`. `wrt` is as in
/// `GradientOptions`. Reports ops that have no gradient, and throws an `Error`
/// for a bad name.
mlir::FailureOr<std::vector<NamedGradient>>
differentiate(mlir::func::FuncOp program, mlir::Value target,
              llvm::ArrayRef<std::string> wrt);
/// Throws an `Error` if the name is taken.
void insertOutput(mlir::func::FuncOp program, unsigned index,
                  llvm::StringRef name, mlir::Value value);

/// Leaves the program only ops that have rules, as far as it can, and runs
/// `body`. An `Error` becomes a diagnostic.
mlir::LogicalResult
transformProgram(mlir::func::FuncOp program,
                 llvm::function_ref<mlir::LogicalResult()> body);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_GRADIENTS_DIFFERENTIATE_H
