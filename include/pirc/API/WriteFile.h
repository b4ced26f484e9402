#ifndef PIRC_API_WRITEFILE_H
#define PIRC_API_WRITEFILE_H

#include "pirc/Support/Message.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

namespace pirc {

/// Leaves an old file whole unless the new one is. "-" is standard output.
inline void writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_ostream &)> write) {
  llvm::Error error = llvm::writeToOutput(path, [&](llvm::raw_ostream &os) {
    write(os);
    os.flush();
    // A stream that is destroyed with an error, such as a full disk, aborts.
    auto *file = dynamic_cast<llvm::raw_fd_ostream *>(&os);
    std::error_code code = file ? file->error() : std::error_code();
    if (code)
      file->clear_error();
    return llvm::errorCodeToError(code);
  });
  if (error)
    fail(path, ": cannot write it: ",
         llvm::errorToErrorCode(std::move(error)).message());
}

} // namespace pirc

#endif // PIRC_API_WRITEFILE_H
