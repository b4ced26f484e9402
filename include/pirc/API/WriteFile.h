#ifndef PIRC_API_WRITEFILE_H
#define PIRC_API_WRITEFILE_H

#include "pirc/Support/Message.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <list>
#include <set>
#include <tuple>
#include <unistd.h>

namespace pirc {

using FileWriter = llvm::function_ref<void(llvm::raw_ostream &)>;

enum class FileKind : uint8_t {
  Mlir,
  Bytecode,
  PaddleText,
  PaddleJson,
  PaddleLegacy,
  Log,
  Weights,
  Array,
  /// Written, and never read.
  Report,
};

inline std::string_view describe(FileKind kind) {
  constexpr std::string_view kNames[] = {"MLIR text",
                                         "a saved model",
                                         "Paddle's printed PIR",
                                         "a program in Paddle's JSON",
                                         "a Paddle 1 or 2 program",
                                         "a log",
                                         "weights",
                                         "an array",
                                         "a report"};
  return kNames[static_cast<size_t>(kind)];
}

/// Files that belong together. Each is written beside its place, and the old
/// ones stay as they are until all the new ones are whole.
class OutputFiles {
public:
  using Status = llvm::sys::fs::file_status;

  /// Lets only an output of the same kind replace a file that is being read.
  void protect(llvm::StringRef name, const Status &status, FileKind kind) {
    if (llvm::sys::fs::is_regular_file(status))
      inputs.push_back({name.str(), status, kind});
  }
  void protect(llvm::StringRef path, FileKind kind) {
    if (Status status; !llvm::sys::fs::status(path, status))
      protect(path, status, kind);
  }

  /// Throws if `path` leads to a protected file of another kind.
  void requireWritable(llvm::StringRef path, FileKind kind) const {
    Status status;
    if (path == "-" || llvm::sys::fs::status(path, status))
      return;
    // A file that has been removed may have left its number to another.
    for (const Input &input : inputs)
      require(input.kind == kind ||
                  !llvm::sys::fs::equivalent(status, input.status) ||
                  status.getLastModificationTime() !=
                      input.status.getLastModificationTime(),
              path, ": cannot write ", describe(kind),
              " there: it would replace ", input.name, ", which is read as ",
              describe(input.kind));
  }

  /// Standard output, as "-", and devices and pipes are written at once.
  void add(llvm::StringRef path, FileKind kind, FileWriter write) {
    namespace fs = llvm::sys::fs;
    requireWritable(path, kind);
    Status status;
    bool exists = !fs::status(path, status);
    int file = STDOUT_FILENO;
    if (path != "-" && exists && !fs::is_regular_file(status))
      check(path, fs::openFileForWrite(path, file));
    else if (path != "-")
      file = openDraft(path, exists ? &status : nullptr);
    llvm::raw_fd_ostream os(file, /*shouldClose=*/true);
    write(os);
    file <= STDERR_FILENO ? os.flush() : os.close();
    // A stream that is destroyed with an error, such as a full disk, aborts.
    std::error_code error = os.error();
    os.clear_error();
    check(path, error);
  }

  void commit() {
    for (Draft &draft : drafts)
      check(draft.target, llvm::sys::fs::rename(draft.path, draft.target));
  }

private:
  struct Input {
    std::string name;
    Status status;
    FileKind kind;
  };
  struct Draft {
    Draft(std::string path, std::string target)
        : path(std::move(path)), target(std::move(target)) {}

    std::string path, target;
    llvm::FileRemover remover;
  };

  /// The draft takes the mode of the `old` file, and is never open to more.
  int openDraft(llvm::StringRef path, const Status *old) {
    namespace fs = llvm::sys::fs;
    llvm::SmallString<128> target(path);
    // A link stays one. LLVM's temporary files mangle a folder with a '%'.
    if (old)
      check(path, fs::real_path(path, target));
    require(targets.insert(target.str().str()).second, path,
            ": two outputs would be written to this one file");
    llvm::SmallString<128> draft = llvm::sys::path::parent_path(target);
    llvm::sys::path::append(
        draft, message(".pirc-draft-", llvm::sys::Process::getProcessId(), "-",
                       llvm::sys::Process::GetRandomNumber()));
    drafts.emplace_back(draft.str().str(), target.str().str())
        .remover.setFile(draft);
    int file = -1;
    check(path,
          fs::openFileForWrite(draft, file, fs::CD_CreateAlways, fs::OF_None,
                               old ? fs::owner_read | fs::owner_write
                                   : fs::all_read | fs::all_write));
    if (old) {
      // Only root may give a file away, and some file systems have no modes.
      if (fs::changeFileOwnership(file, old->getUser(), old->getGroup()))
        std::ignore = fs::changeFileOwnership(file, geteuid(), old->getGroup());
      std::ignore = fs::setPermissions(file, old->permissions());
    }
    return file;
  }

  static void check(llvm::StringRef path, std::error_code error) {
    require(!error, path, ": cannot write it: ", error.message());
  }

  std::vector<Input> inputs;
  std::list<Draft> drafts;
  std::set<std::string> targets;
};

} // namespace pirc

#endif // PIRC_API_WRITEFILE_H
