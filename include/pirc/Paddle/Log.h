// Finds Paddle's printed PIR in a log, such as that of `switch_ir_debug`.

#ifndef PIRC_PADDLE_LOG_H
#define PIRC_PADDLE_LOG_H

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace pirc::paddle {

struct Dump {
  /// The text, on the lines and in the columns that it has in the log.
  std::string positioned() const {
    return std::string(linesBefore, '\n') + text;
  }

  /// "after inplace_pass", if the log says so.
  std::string title;
  size_t linesBefore;
  /// With all but the PIR blanked out.
  std::string text;
};

/// Only their outer braces tell dumps apart.
std::vector<Dump> findDumps(llvm::StringRef log);

} // namespace pirc::paddle

#endif // PIRC_PADDLE_LOG_H
