// The compiler's public interface, for programs that link `pirc::Compiler`.

#ifndef PIRC_COMPILER_H
#define PIRC_COMPILER_H

#include "mlir/IR/BuiltinOps.h"
#include "pirc/API/Pipeline.h"
#include "pirc/Model.h"

namespace pirc {

/// Compiles a copy of a module that holds one `func.func`. Throws an `Error`.
Model compile(mlir::ModuleOp module, const Options &options = {});

/// What pirc-opt and pirc-run do, with all registered extensions.
int optMain(int argc, char **argv);
int runMain(int argc, char **argv);

} // namespace pirc

#endif // PIRC_COMPILER_H
