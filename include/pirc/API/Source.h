// Finds a model's files, and reads its program in whichever format it has.

#ifndef PIRC_API_SOURCE_H
#define PIRC_API_SOURCE_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "pirc/Paddle/Program.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

namespace pirc {

class OutputFiles;

/// A file's contents, which are mapped if it is large.
struct ModelFile {
  std::unique_ptr<llvm::MemoryBuffer> borrow() const {
    return llvm::MemoryBuffer::getMemBuffer(*bytes,
                                            /*RequiresNullTerminator=*/false);
  }
  bool exists() const { return bytes || !parts.empty(); }
  /// Takes a mapping out of memory, until it is read again.
  void dropPages() const;
  /// A mapping outlives its file's removal, but not a write into that file.
  void requireUnchanged() const;

  std::string name;
  /// Null if there is no such file.
  std::shared_ptr<llvm::MemoryBuffer> bytes;
  std::string absolutePath;
  llvm::sys::fs::file_status status;
  /// In place of `bytes`, for a folder of weights with a file for each tensor.
  std::vector<ModelFile> parts;
};

struct ModelFiles {
  /// Throws an `Error` if `path` is no model. `weights` may be empty.
  static ModelFiles find(llvm::StringRef path, llvm::StringRef weights);
  static ModelFiles copyOf(llvm::StringRef program, llvm::StringRef weights);

  /// Keeps `outputs` from replacing these files with another kind.
  void protect(OutputFiles &outputs) const;

  /// The program is aligned, and has no byte order mark.
  ModelFile program, weights;
  bool weightsWereNamed = false;
  /// The files that a program in memory was made from. They are protected too.
  std::shared_ptr<const ModelFiles> origin;
};

/// Nothing, if the buffer is not in one of Paddle's formats. Throws an `Error`
/// that names the file. `records` are its weights, if they are at hand.
std::optional<paddle::Block>
readPaddleProgram(llvm::MemoryBufferRef buffer,
                  llvm::ArrayRef<Tensor> records = {});

enum class Weights : uint8_t {
  /// Parameters stay names.
  Skip,
  /// They get their values, and keep their names.
  Named,
  /// Those that are never written become constants.
  Require,
};

/// Reads the source manager's main buffer. Returns null after reporting a
/// diagnostic, or throws an `Error` that names the file.
mlir::OwningOpRef<mlir::ModuleOp>
readModule(const std::shared_ptr<llvm::SourceMgr> &source,
           const mlir::ParserConfig &config, const ModelFiles &files,
           Weights weights);

} // namespace pirc

#endif // PIRC_API_SOURCE_H
