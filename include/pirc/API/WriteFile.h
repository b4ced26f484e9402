#ifndef PIRC_API_WRITEFILE_H
#define PIRC_API_WRITEFILE_H

#include "pirc/Support/Message.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <list>

namespace pirc {

using FileWriter = llvm::function_ref<void(llvm::raw_ostream &)>;

/// Files that belong together. Each is written beside its place, and the old
/// ones stay as they are until all the new ones are whole.
class OutputFiles {
public:
  /// Standard output, as "-", and devices and pipes are written at once.
  void add(llvm::StringRef path, FileWriter write) {
    namespace fs = llvm::sys::fs;
    llvm::SmallString<128> target(path), draft(path);
    fs::file_status status;
    bool exists = !fs::status(path, status);
    if (path != "-" && (!exists || fs::is_regular_file(status))) {
      // A link stays one. LLVM's temporary files mangle a folder with a '%'.
      if (exists)
        check(path, fs::real_path(path, target));
      draft = llvm::sys::path::parent_path(target);
      llvm::sys::path::append(
          draft, message(".pirc-draft-", llvm::sys::Process::getProcessId(),
                         "-", llvm::sys::Process::GetRandomNumber()));
      drafts.emplace_back(draft.str().str(), target.str().str())
          .remover.setFile(draft);
    }
    std::error_code error;
    llvm::raw_fd_ostream os(draft, error);
    check(path, error);
    write(os);
    path == "-" ? os.flush() : os.close();
    // A stream that is destroyed with an error, such as a full disk, aborts.
    error = os.error();
    os.clear_error();
    check(path, error);
  }

  void commit() {
    for (Draft &draft : drafts)
      check(draft.target, llvm::sys::fs::rename(draft.path, draft.target));
  }

private:
  struct Draft {
    Draft(std::string path, std::string target)
        : path(std::move(path)), target(std::move(target)) {}

    std::string path, target;
    llvm::FileRemover remover;
  };

  static void check(llvm::StringRef path, std::error_code error) {
    require(!error, path, ": cannot write it: ", error.message());
  }

  std::list<Draft> drafts;
};

inline void writeFile(llvm::StringRef path, FileWriter write) {
  OutputFiles files;
  files.add(path, write);
  files.commit();
}

} // namespace pirc

#endif // PIRC_API_WRITEFILE_H
