#ifndef PIRC_INTERPRETER_BUILD_H
#define PIRC_INTERPRETER_BUILD_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "pirc/Interpreter/Executable.h"

namespace pirc::interp {

/// Creates the kernels of a lowered program, which packs their weights. With
/// `consumesWeights`, frees each of the program's resources once it is no
/// longer needed. Reports errors as diagnostics.
std::optional<Executable> buildExecutable(mlir::func::FuncOp program,
                                          ThreadPool &threads,
                                          gpu::Device *device,
                                          bool consumesWeights);

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_BUILD_H
