#ifndef PIRC_TOOLS_PIRC_OPT_EMIT_H
#define PIRC_TOOLS_PIRC_OPT_EMIT_H

#include "mlir/IR/BuiltinOps.h"

namespace pirc {

/// Draws each function's ops and values for Graphviz.
void emitDot(mlir::ModuleOp module, llvm::raw_ostream &os);
/// Describes every op in Markdown, from its ODS record and its kernels.
void emitOpReference(llvm::raw_ostream &os);
/// Reports a module that is not the same once it is written and read again.
mlir::LogicalResult verifyRoundTrip(mlir::ModuleOp module);

} // namespace pirc

#endif // PIRC_TOOLS_PIRC_OPT_EMIT_H
