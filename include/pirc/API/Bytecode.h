// MLIR's bytecode, with a checksum where it names its producer.

#ifndef PIRC_API_BYTECODE_H
#define PIRC_API_BYTECODE_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace pirc {

std::string toBytecode(mlir::ModuleOp module);
/// For a module that is to be saved: its locations name files, but no folders.
void dropFolders(mlir::ModuleOp module);

/// Throws an `Error` if the buffer has a checksum, and does not match it.
void verifyChecksum(llvm::MemoryBufferRef buffer);

} // namespace pirc

#endif // PIRC_API_BYTECODE_H
