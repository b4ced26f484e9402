#include "pirc/API/Source.h"

#include "FileKinds.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "pirc/API/Limits.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Dialect/PdOp/Upgrade.h"
#include "pirc/Paddle/Import.h"
#include "pirc/Paddle/Legacy.h"
#include "pirc/Paddle/Log.h"
#include "pirc/Paddle/Weights.h"
#include "pirc/Support/Brackets.h"

using namespace mlir;
using namespace pirc;

static bool isJsonProgram(llvm::MemoryBufferRef file) {
  StringRef text = file.getBuffer().ltrim();
  return file.getBufferIdentifier().ends_with(".json") ||
         (text.starts_with('{') && !text.starts_with("{-#"));
}

static FileKind kindOfProgram(llvm::MemoryBufferRef file) {
  StringRef text = file.getBuffer();
  if (isBytecode(file))
    return FileKind::Bytecode;
  if (isLegacyProgram(file))
    return FileKind::PaddleLegacy;
  if (paddle::looksLikeText(text))
    return paddle::findDumps(text).size() > 1 ? FileKind::Log
                                              : FileKind::PaddleText;
  if (isJsonProgram(file))
    return FileKind::PaddleJson;
  return paddle::findDumps(text).empty() ? FileKind::Mlir : FileKind::Log;
}

/// Both the file that was read, which may have moved, and what has its name
/// now.
static void protectFile(const ModelFile &file, FileKind kind,
                        OutputFiles &outputs) {
  outputs.protect(file.name, file.status, kind);
  outputs.protect(file.absolutePath, kind);
  for (const ModelFile &part : file.parts)
    protectFile(part, kind, outputs);
}

void ModelFiles::protect(OutputFiles &outputs) const {
  program.requireUnchanged();
  protectFile(program, kindOfProgram(*program.bytes), outputs);
  protectFile(weights, FileKind::Weights, outputs);
  if (origin)
    origin->protect(outputs);
}

std::optional<paddle::Block>
pirc::readPaddleProgram(llvm::MemoryBufferRef buffer,
                        ArrayRef<Tensor> records) {
  StringRef text = buffer.getBuffer(), name = buffer.getBufferIdentifier();
  if (isBytecode(buffer))
    return std::nullopt;
  bool isLegacy = isLegacyProgram(buffer);
  bool isText = !isLegacy && paddle::looksLikeText(text);
  try {
    if (isLegacy)
      return paddle::readLegacy(text, records);
    if (isText)
      return paddle::readText(text);
    if (isJsonProgram(buffer))
      return paddle::readJson(text);
    if (std::optional<std::string> dump = paddle::findTextInLog(text)) {
      isText = true;
      return paddle::readText(*dump);
    }
    require(!isBinary(text), "it is binary, and in no format that pirc reads");
    requireShallow(text);
  } catch (const Error &error) {
    fail(name, isText ? ":" : ": ", error.what());
  }
  return std::nullopt;
}

static std::vector<Tensor> readRecords(const ModelFile &weights) {
  if (weights.bytes)
    return paddle::readWeights(weights.bytes);
  std::vector<Tensor> records;
  for (const ModelFile &part : weights.parts) {
    std::vector<Tensor> own = paddle::readWeights(part.bytes);
    require(own.size() == 1, part.name, ": it holds ", own.size(),
            " tensors, not one");
    records.push_back(own.front());
  }
  return records;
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
  require(files.weights.exists(), files.program.name, ": the program has ",
          missing, " parameters, but ",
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
                 const ParserConfig &config, const ModelFiles &files,
                 Weights weights) {
  MLIRContext *context = config.getContext();
  llvm::MemoryBufferRef buffer =
      *source->getMemoryBuffer(source->getMainFileID());
  bool isLegacy = isLegacyProgram(buffer);
  std::vector<Tensor> records;
  if (isLegacy)
    records = readRecords(files.weights);
  std::optional<paddle::Block> program = readPaddleProgram(buffer, records);
  if (!isLegacy && (weights != Weights::Skip || program))
    records = readRecords(files.weights);

  context->loadAllAvailableDialects();
  OwningOpRef<ModuleOp> module =
      program
          ? paddle::importProgram(context, *program,
                                  buffer.getBufferIdentifier(), records.size())
          : parseSourceFile<ModuleOp>(source, config);
  if (!module || failed(checkLimits(*module)))
    return nullptr;
  for (auto function : module->getOps<func::FuncOp>())
    if (failed(pd::upgrade(function)))
      return nullptr;
  if (isBytecode(buffer))
    holdResources(*module, files.program);
  for (auto function : module->getOps<func::FuncOp>()) {
    if (weights != Weights::Skip)
      attachWeights(function, files, records);
    if (weights == Weights::Require)
      pd::freezeParameters(function);
  }
  return module;
}
