#ifndef PIRC_PADDLE_IMPORT_H
#define PIRC_PADDLE_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "pirc/Paddle/Program.h"

#include <map>

namespace pirc::paddle {

/// How often each op occurs, in regions too.
std::map<std::string, int64_t> countOps(const Block &program);
/// The names of all the program's ops that pirc does not have.
std::vector<std::string> unsupportedOps(mlir::MLIRContext *context,
                                        const Block &program);

/// Makes a `func.func` with value semantics, and with the types that Paddle
/// declared. Reports errors as diagnostics. `weightCount` is the number of
/// records in the weight file, if there is one: it tells whether persistable
/// `data` ops, such as an optimiser's moments, are parameters or inputs.
mlir::OwningOpRef<mlir::ModuleOp> importProgram(mlir::MLIRContext *context,
                                                const Block &program,
                                                llvm::StringRef fileName,
                                                size_t weightCount);

} // namespace pirc::paddle

#endif // PIRC_PADDLE_IMPORT_H
