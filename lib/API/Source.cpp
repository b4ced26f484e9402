#include "pirc/API/Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Paddle/Import.h"
#include "pirc/Paddle/Weights.h"
#include "pirc/Support/Memory.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace pirc;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

static std::string withExtension(StringRef file, StringRef extension) {
  SmallString<128> changed = file;
  path::replace_extension(changed, extension);
  return changed.str().str();
}

[[noreturn]] static void refuseLegacy(StringRef file) {
  fail(file,
       ": this is a Paddle 2 model (.pdmodel), and pirc reads Paddle 3's "
       "inference.json. "
       "Export it again with Paddle 3's paddle.jit.save, or convert it with "
       "pirc's script:\n"
       "  python utils/convert_pdmodel.py ",
       file, " OUTPUT_FOLDER");
}

static std::string findInFolder(StringRef folder) {
  std::vector<std::string> programs, legacy;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    StringRef name = path::filename(entry->path());
    if (name == "inference.json")
      return entry->path();
    if (!name.starts_with('.') && name.ends_with(".json"))
      programs.push_back(entry->path());
    if (name.ends_with(".pdmodel"))
      legacy.push_back(entry->path());
  }
  require(!error, folder, ": cannot read the folder: ", error.message());
  // A model's folder often holds settings in JSON too, but only it has weights.
  std::vector<std::string> complete;
  llvm::copy_if(programs, std::back_inserter(complete), [](StringRef file) {
    return fs::exists(withExtension(file, "pdiparams"));
  });
  if (complete.size() == 1)
    return complete.front();
  if (complete.empty() && !legacy.empty())
    refuseLegacy(legacy.front());
  require(!programs.empty(), folder,
          ": the folder has no inference.json, and no other .json");
  llvm::sort(programs);
  require(programs.size() == 1, folder,
          ": the folder has several programs; name one of ",
          llvm::join(programs, ", "));
  return programs.front();
}

static std::string findProgram(StringRef given) {
  if (given == "-")
    return given.str();
  if (fs::is_directory(given))
    return findInFolder(given);
  if (fs::exists(given) && given.ends_with(".pdmodel"))
    refuseLegacy(given);
  if (fs::exists(given) && !given.ends_with(".pdiparams"))
    return given.str();
  std::string prefix =
      fs::exists(given) ? withExtension(given, "") : given.str();
  if (fs::exists(prefix + ".json"))
    return prefix + ".json";
  if (fs::exists(prefix + ".pdmodel"))
    refuseLegacy(prefix + ".pdmodel");
  fail(fs::exists(given) ? prefix + ".json" : prefix,
       ": no such file or folder");
}

ModelFiles ModelFiles::find(StringRef path, StringRef weights) {
  ModelFiles files{findProgram(path), weights.str(), !weights.empty()};
  if (weights.empty() && path != "-")
    files.weights = withExtension(files.program, "pdiparams");
  return files;
}

std::unique_ptr<llvm::MemoryBuffer> ModelFiles::readProgram() const {
  auto opened = llvm::MemoryBuffer::getFileOrSTDIN(program);
  require(bool(opened), program,
          ": cannot read it: ", opened.getError().message());
  StringRef text = (*opened)->getBuffer(),
            name = (*opened)->getBufferIdentifier();
  require(!text.starts_with("version https://git-lfs"), name,
          ": it is a Git LFS pointer, not the program; run 'git lfs pull'");
  require(!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"), name,
          ": it is saved as UTF-16; save it as UTF-8");
  // MLIR finds the padding in bytecode from addresses, not from offsets.
  if (!text.consume_front("\xef\xbb\xbf") && llvm::isAddrAligned(llvm::Align(kAlignment), text.data()))
    return std::move(*opened);
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(text.size(), name, llvm::Align(kAlignment));
  llvm::copy(text, copy->getBufferStart());
  return copy;
}

std::optional<paddle::Block>
pirc::readPaddleProgram(llvm::MemoryBufferRef buffer) {
  StringRef text = buffer.getBuffer(), name = buffer.getBufferIdentifier();
  bool isText = paddle::looksLikeText(text);
  bool isJson = name.ends_with(".json") || (text.ltrim().starts_with('{') &&
                                            !text.ltrim().starts_with("{-#"));
  try {
    if (isText)
      return paddle::readText(text);
    if (isJson && !isBytecode(buffer))
      return paddle::readJson(text);
  } catch (const Error &error) {
    fail(name, isText ? ":" : ": ", error.what());
  }
  return std::nullopt;
}

static void attachWeights(func::FuncOp program, const ModelFiles &files,
                          ArrayRef<Tensor> records, bool haveFile) {
  size_t missing = paddle::unboundParameters(program).size();
  if (missing == 0 && (!files.weightsWereNamed || records.empty()))
    return;
  if (missing == 0) {
    emitWarning(program.getLoc(), "the program needs no weights, so ")
        << files.weights << " is not used";
    return;
  }
  require(haveFile, files.program == "-" ? "<stdin>" : files.program,
          ": the program has ", missing, " parameters, but ",
          files.weights.empty() ? "no weights were given"
                                : files.weights + " does not exist",
          "; name its weights with --weights=FILE.pdiparams");
  try {
    paddle::bindWeights(program, records);
  } catch (const Error &error) {
    fail(files.weights, ": ", error.what());
  }
}

OwningOpRef<ModuleOp>
pirc::readModule(const std::shared_ptr<llvm::SourceMgr> &source,
                 MLIRContext *context, const ModelFiles &files,
                 Weights weights) {
  llvm::MemoryBufferRef buffer =
      *source->getMemoryBuffer(source->getMainFileID());
  std::optional<paddle::Block> program = readPaddleProgram(buffer);
  bool haveFile = files.weightsWereNamed || fs::exists(files.weights);
  std::vector<Tensor> records;
  if (haveFile && (weights != Weights::Skip || program))
    records = paddle::readWeights(files.weights);

  context->loadAllAvailableDialects();
  OwningOpRef<ModuleOp> module =
      program
          ? paddle::importProgram(context, *program,
                                  buffer.getBufferIdentifier(), records.size())
          : parseSourceFile<ModuleOp>(source, context);
  if (module && (weights == Weights::Require ||
                 (weights == Weights::IfPresent && haveFile)))
    for (auto function : module->getOps<func::FuncOp>())
      attachWeights(function, files, records, haveFile);
  return module;
}
