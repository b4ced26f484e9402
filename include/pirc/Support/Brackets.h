#ifndef PIRC_SUPPORT_BRACKETS_H
#define PIRC_SUPPORT_BRACKETS_H

#include <string_view>

namespace pirc {

/// Throws an `Error` if JSON or MLIR text nests deeper than `kMaxBrackets`.
/// LLVM's parsers for both recurse until the stack ends.
void requireShallow(std::string_view text);

} // namespace pirc

#endif // PIRC_SUPPORT_BRACKETS_H
