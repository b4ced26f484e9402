// The protobuf programs of Paddle 1 and 2: .pdmodel and __model__.

#ifndef PIRC_PADDLE_LEGACY_H
#define PIRC_PADDLE_LEGACY_H

#include "pirc/Paddle/Program.h"
#include "llvm/ADT/ArrayRef.h"

namespace pirc::paddle {

/// Whether the bytes start as such a program does.
bool looksLikeLegacy(llvm::StringRef bytes);

/// The variables that are saved with the program, in the order of their records
/// in a weight file. Throws an `Error`.
std::vector<std::string> savedVariables(llvm::StringRef bytes);

/// Translates the program into Paddle 3's ops. One that has no translation is
/// named "legacy.<type>", for import to refuse. `records` are the weights, if
/// they are at hand: old programs misstate the types of some. Throws an
/// `Error`.
Block readLegacy(llvm::StringRef bytes, llvm::ArrayRef<Tensor> records = {});

} // namespace pirc::paddle

#endif // PIRC_PADDLE_LEGACY_H
