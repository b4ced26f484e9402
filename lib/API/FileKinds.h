// Tells Paddle's files from those that people mistake for them.

#ifndef PIRC_LIB_API_FILEKINDS_H
#define PIRC_LIB_API_FILEKINDS_H

#include "llvm/Support/MemoryBufferRef.h"

namespace pirc {

/// Whether it starts with control characters that text does not have.
bool isBinary(llvm::StringRef bytes);
/// Whether the path ends as that of a Paddle 1 or 2 program does.
bool hasLegacyName(llvm::StringRef path);
/// Whether the file is such a program, or a damaged one.
bool isLegacyProgram(llvm::MemoryBufferRef file);

/// These throw an `Error` that says what the file is instead, and what to do.
void refuseForeignProgram(llvm::MemoryBufferRef file);
void refuseForeignWeights(llvm::MemoryBufferRef file);
/// The same words for a model in another form, by its name alone; or none.
llvm::StringRef otherModelKind(llvm::StringRef path);

} // namespace pirc

#endif // PIRC_LIB_API_FILEKINDS_H
