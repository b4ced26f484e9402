#include "pirc/API/Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "pirc/API/Bytecode.h"
#include "pirc/API/Limits.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Paddle/Import.h"
#include "pirc/Paddle/Weights.h"
#include "pirc/Support/Brackets.h"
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

static std::shared_ptr<llvm::MemoryBuffer> alignedCopy(StringRef bytes,
                                                       StringRef name) {
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      bytes.size(), name, llvm::Align(kAlignment));
  require(copy != nullptr, name, ": out of memory");
  llvm::copy(bytes, copy->getBufferStart());
  return copy;
}

static ModelFile openFile(const std::string &name, bool isProgram) {
  auto opened = llvm::MemoryBuffer::getFileOrSTDIN(
      name, /*IsText=*/false, /*RequiresNullTerminator=*/isProgram);
  require(bool(opened), name,
          isProgram ? ": cannot read it: " : ": cannot read the weights: ",
          opened.getError().message());
  ModelFile file{(*opened)->getBufferIdentifier().str(), std::move(*opened)};
  if (SmallString<128> real;
      !fs::real_path(name, real) && !fs::status(real, file.status))
    file.absolutePath = real.str();
  return file;
}

static ModelFile asProgram(ModelFile file) {
  StringRef text = file.bytes->getBuffer();
  require(!text.empty(), file.name, ": it is empty");
  require(!text.starts_with("version https://git-lfs"), file.name,
          ": it is a Git LFS pointer, not the program; run 'git lfs pull'");
  require(!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"),
          file.name, ": it is saved as UTF-16; save it as UTF-8");
  // MLIR finds the padding in bytecode from addresses, not from offsets.
  if (text.consume_front("\xef\xbb\xbf") ||
      !llvm::isAddrAligned(llvm::Align(kAlignment), text.data()))
    file.bytes = alignedCopy(text, file.name);
  verifyChecksum(*file.bytes);
  file.dropPages();
  return file;
}

void ModelFile::dropPages() const {
  if (bytes)
    bytes->dontNeedIfMmap();
}

void ModelFile::requireUnchanged() const {
  fs::file_status now;
  if (!bytes ||
      bytes->getBufferKind() != llvm::MemoryBuffer::MemoryBuffer_MMap ||
      fs::status(absolutePath, now) || !fs::equivalent(now, status))
    return;
  require(now.getSize() == status.getSize() &&
              now.getLastModificationTime() == status.getLastModificationTime(),
          name, ": it was overwritten after the model was loaded from it");
}

ModelFiles ModelFiles::find(StringRef path, StringRef weights) {
  ModelFiles files{asProgram(openFile(findProgram(path), /*isProgram=*/true)),
                   {weights.str()},
                   !weights.empty()};
  if (weights.empty() && path != "-")
    files.weights.name = withExtension(files.program.name, "pdiparams");
  if (files.weightsWereNamed ||
      (fs::exists(files.weights.name) && !isBytecode(*files.program.bytes)))
    files.weights = openFile(files.weights.name, /*isProgram=*/false);
  return files;
}

ModelFiles ModelFiles::copyOf(StringRef program, StringRef weights) {
  auto copy = [](StringRef bytes, const char *name) {
    return ModelFile{name, alignedCopy(bytes, name)};
  };
  return {asProgram(copy(program, "<program>")),
          weights.empty() ? ModelFile() : copy(weights, "<weights>"),
          !weights.empty()};
}

std::optional<paddle::Block>
pirc::readPaddleProgram(llvm::MemoryBufferRef buffer) {
  StringRef text = buffer.getBuffer(), name = buffer.getBufferIdentifier();
  if (isBytecode(buffer))
    return std::nullopt;
  bool isText = paddle::looksLikeText(text);
  bool isJson = name.ends_with(".json") || (text.ltrim().starts_with('{') &&
                                            !text.ltrim().starts_with("{-#"));
  try {
    if (isText)
      return paddle::readText(text);
    if (isJson)
      return paddle::readJson(text);
    if (std::optional<std::string> dump = paddle::findTextInLog(text)) {
      isText = true;
      return paddle::readText(*dump);
    }
    requireShallow(text);
  } catch (const Error &error) {
    fail(name, isText ? ":" : ": ", error.what());
  }
  return std::nullopt;
}

static void attachWeights(func::FuncOp program, const ModelFiles &files,
                          ArrayRef<Tensor> records) {
  size_t missing = paddle::unboundParameters(program).size();
  const std::string &name = files.weights.name;
  if (missing == 0 && (!files.weightsWereNamed || records.empty()))
    return;
  if (missing == 0) {
    emitWarning(program.getLoc(), "the program needs no weights, so ")
        << name << " is not used";
    return;
  }
  require(files.weights.bytes != nullptr, files.program.name,
          ": the program has ", missing, " parameters, but ",
          name.empty() ? "no weights were given" : name + " does not exist",
          "; name its weights with --weights=FILE.pdiparams");
  try {
    paddle::bindWeights(program, records);
  } catch (const Error &error) {
    fail(name, ": ", error.what());
  }
}

/// Makes the weights inside mapped bytecode leave memory as those of a
/// .pdiparams do.
static void holdResources(ModuleOp module, const ModelFile &file) {
  DenseSet<const void *> held;
  module.walk([&](Operation *op) {
    auto resource = op->getAttrOfType<DenseResourceElementsAttr>("value");
    ArrayRef<char> data = resource ? resource.getData() : ArrayRef<char>();
    if (data.begin() < file.bytes->getBufferStart() ||
        data.end() > file.bytes->getBufferEnd())
      return;
    TensorView bytes{
        DType::U8, {std::ssize(data)}, const_cast<char *>(data.data())};
    if (held.insert(data.data()).second)
      pd::adoptResource(resource,
                        {bytes, paddle::holdPages(file.bytes, bytes)});
  });
}

OwningOpRef<ModuleOp>
pirc::readModule(const std::shared_ptr<llvm::SourceMgr> &source,
                 MLIRContext *context, const ModelFiles &files,
                 Weights weights) {
  llvm::MemoryBufferRef buffer =
      *source->getMemoryBuffer(source->getMainFileID());
  std::optional<paddle::Block> program = readPaddleProgram(buffer);
  bool haveFile = files.weights.bytes != nullptr;
  std::vector<Tensor> records;
  if (haveFile && (weights != Weights::Skip || program))
    records = paddle::readWeights(files.weights.bytes);

  context->loadAllAvailableDialects();
  OwningOpRef<ModuleOp> module =
      program
          ? paddle::importProgram(context, *program,
                                  buffer.getBufferIdentifier(), records.size())
          : parseSourceFile<ModuleOp>(source, context);
  if (!module || failed(checkLimits(*module)))
    return nullptr;
  if (isBytecode(buffer))
    holdResources(*module, files.program);
  if (weights == Weights::Require ||
      (weights == Weights::IfPresent && haveFile))
    for (auto function : module->getOps<func::FuncOp>())
      attachWeights(function, files, records);
  return module;
}
