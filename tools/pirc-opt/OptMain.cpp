// Like mlir-opt, and with its flags. `MlirOptMain` itself reads and writes only
// MLIR, so this has a driver of its own.

#include "Emit.h"
#include "PassReport.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Debug/Counter.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Support/Timing.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "pirc/API/Bytecode.h"
#include "pirc/API/Pipeline.h"
#include "pirc/API/Source.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Compiler.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Paddle/Export.h"
#include "pirc/Paddle/Log.h"
#include "pirc/Paddle/Weights.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"

#include <csignal>

using namespace mlir;
using namespace pirc;
namespace cl = llvm::cl;

namespace {

enum class Format : uint8_t { Mlir, Bytecode, PaddleText, PaddleJson, Dot };

struct Flags {
  cl::opt<std::string> model{cl::Positional, cl::desc("MODEL"), cl::init("-")};
  cl::opt<std::string> output{"o", cl::desc("Output file"),
                              cl::value_desc("FILE"), cl::init("-")};
  cl::opt<std::string> weights{"weights",
                               cl::desc("Bind these weights to the parameters"),
                               cl::value_desc("FILE.pdiparams")};
  cl::opt<bool> bindWeights{
      "bind-weights",
      cl::desc("Bind the weights beside the model, so that passes fold them, "
               "and leave their data out of printed text")};
  cl::opt<std::string> dump{
      "dump", cl::value_desc("N|TEXT"),
      cl::desc("Of a log's dumps, read the Nth, or those with TEXT in their "
               "titles; -1 is the last")};
  cl::opt<std::string> missed{
      "pass-remarks-missed", cl::ValueOptional, cl::value_desc("REGEX"),
      cl::desc("Say why rewrites did not happen, in all passes or in those "
               "whose flags match")};
  cl::opt<Format> format{
      "emit", cl::desc("Output format"), cl::init(Format::Mlir),
      cl::values(
          clEnumValN(Format::Mlir, "mlir", "MLIR text"),
          clEnumValN(Format::Bytecode, "bytecode",
                     "MLIR bytecode, with the weights"),
          clEnumValN(Format::PaddleText, "paddle-text", "Paddle's printed PIR"),
          clEnumValN(
              Format::PaddleJson, "paddle-json",
              "What Paddle loads; the weights go beside the output file"),
          clEnumValN(Format::Dot, "dot", "A graph for Graphviz"))};
  cl::opt<paddle::Format> paddleFormat{
      "paddle-format", cl::desc("The version of --emit=paddle-json"),
      cl::init(paddle::Format::V4),
      cl::values(
          clEnumValN(paddle::Format::V3, "3", "For Paddle 3.2 and later"),
          clEnumValN(paddle::Format::V4, "4",
                     "For Paddle 3.3 and later (default)"))};
  cl::opt<bool> opReference{"op-reference",
                            cl::desc("Describe every op, in Markdown")};
  cl::opt<std::string> plugin{"load-pass-plugin", cl::ReallyHidden};
};

class Driver {
public:
  Driver(const Flags &flags, const DialectRegistry &registry);
  LogicalResult run();

private:
  LogicalResult processChunk(std::unique_ptr<llvm::MemoryBuffer> chunk,
                             raw_ostream &os);
  LogicalResult processProgram(std::unique_ptr<llvm::MemoryBuffer> buffer,
                               raw_ostream &os);
  void protectInputs();
  LogicalResult filter(Diagnostic &diagnostic);
  LogicalResult transform(const std::shared_ptr<llvm::SourceMgr> &source,
                          MLIRContext &context, raw_ostream &os);
  LogicalResult emit(ModuleOp module, raw_ostream &os);

  const Flags &flags;
  const DialectRegistry &registry;
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  StringRef outputMarker = kDefaultSplitMarker;
  ReportOptions reporting;
  ModelFiles files;
  OutputFiles outputs;
  FallbackSummary fallbacks;
  bool isSplit = false, hasSkippedFolds = false;
};

} // namespace

static FileKind kindOf(Format format) {
  constexpr FileKind kKinds[] = {FileKind::Mlir, FileKind::Bytecode,
                                 FileKind::PaddleText, FileKind::PaddleJson,
                                 FileKind::Report};
  return kKinds[static_cast<size_t>(format)];
}

static bool leadsTo(StringRef path, const ModelFile &file) {
  SmallString<128> real;
  return !llvm::sys::fs::real_path(path, real) && real == file.absolutePath;
}

/// Weights have no names, so other ones would ruin a program that stays.
static void addWeights(const std::map<std::string, Tensor> &weights,
                       StringRef program, const ModelFiles &files,
                       OutputFiles &outputs) {
  SmallString<128> path(program);
  llvm::sys::path::replace_extension(path, "pdiparams");
  auto write = [&](raw_ostream &os) { paddle::writeWeights(weights, os); };
  auto isTarget = [&](const ModelFile &file) { return leadsTo(path, file); };
  if (path != program && !leadsTo(program, files.program) &&
      (isTarget(files.weights) ||
       llvm::any_of(files.weights.parts, isTarget))) {
    std::string bytes;
    llvm::raw_string_ostream os(bytes);
    write(os);
    require(files.weights.bytes && files.weights.bytes->getBuffer() == bytes,
            path.str(),
            ": cannot write other weights there: ", files.program.name,
            " needs these; give the output another name");
    return;
  }
  outputs.add(path, FileKind::Weights, write);
}

static LogicalResult emitPaddle(ModuleOp module, const Flags &flags,
                                const ModelFiles &files, raw_ostream &os,
                                OutputFiles &outputs) {
  func::FuncOp program = pd::findProgram(module);
  if (program && program->hasAttr(pd::kDeviceAttr))
    return emitError(program.getLoc(),
                     "a lowered program has no form in Paddle's formats");
  // Paddle's loader trusts the declared types.
  if (!program || (flags.format == Format::PaddleJson &&
                   failed(pd::inferTypesIfDeclared(program))))
    return failure();
  std::optional<paddle::Exported> exported =
      paddle::exportProgram(program, flags.paddleFormat);
  if (!exported)
    return failure();
  if (flags.format == Format::PaddleJson)
    paddle::writeJson(exported->program, os, flags.paddleFormat);
  else
    paddle::writeText(exported->program, os);
  if (!exported->weights.empty() && flags.output != "-")
    addWeights(exported->weights, flags.output, files, outputs);
  return success();
}

/// One of the flags that MLIR declares, and does not otherwise give out.
template <class Option = cl::Option>
static Option &mlirFlag(StringRef name) {
  return *static_cast<Option *>(cl::getRegisteredOptions().lookup(name));
}

static void registerMlirFlags(DialectRegistry &registry) {
  MlirOptMainConfig::registerCLOptions(registry);
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  tracing::DebugCounter::registerCLOptions();
  // What pirc-opt cannot do is refused, and not ignored.
  for (StringRef name :
       {"elide-resource-data-from-bytecode", "emit-bytecode-version",
        "irdl-file", "load-dialect-plugin", "load-pass-plugin",
        "mlir-disable-diagnostic-notes",
        "mlir-very-unsafe-disable-verifier-on-parsing", "no-implicit-module"})
    mlirFlag(name).removeArgument();
  using Level = SourceMgrDiagnosticVerifierHandler::Level;
  auto &levels =
      mlirFlag<cl::opt<Level, true>>("verify-diagnostics").getParser();
  for (StringRef yes : {"true", "1"})
    levels.addLiteralOption(yes, Level::All, "The same as all");
  for (StringRef no : {"false", "0"})
    levels.addLiteralOption(no, Level::None, "Check nothing");
}

Driver::Driver(const Flags &flags, const DialectRegistry &registry)
    : flags(flags), registry(registry) {
  require(flags.plugin.empty(),
          "a plugin cannot reach the MLIR that is linked into this tool; build "
          "a tool of your own with pirc::registerExtension and pirc::optMain");
  // A boolean is a switch here, and not a marker.
  if (std::string marker = config.inputSplitMarker().lower();
      marker == "true" || marker == "1")
    config.splitInputFile();
  else if (marker == "false" || marker == "0")
    config.splitInputFile("");
  if (mlirFlag("output-split-marker").getNumOccurrences())
    outputMarker = std::as_const(config).outputSplitMarker();
  isSplit = !config.inputSplitMarker().empty();

  if (flags.missed.getNumOccurrences()) {
    std::string error;
    bool isValid =
        reporting.missedIn
            .emplace(flags.missed.empty() ? "." : flags.missed.c_str())
            .isValid(error);
    require(isValid, "--pass-remarks-missed: ", error);
  }
  // MLIR's own report would be empty.
  if (std::exchange(mlirFlag<cl::opt<bool>>("mlir-pass-statistics").getValue(),
                    false))
    reporting.statistics =
        mlirFlag<cl::opt<PassDisplayMode>>("mlir-pass-statistics-display")
            .getValue();
}

LogicalResult Driver::emit(ModuleOp module, raw_ostream &os) {
  if (flags.format == Format::Bytecode) {
    dropFolders(module);
    os << toBytecode(module);
  } else if (flags.format == Format::Dot) {
    emitDot(module, os);
  } else if (flags.format == Format::Mlir) {
    OpPrintingFlags printing;
    if (flags.bindWeights && !printing.getLargeResourceStringLimit())
      printing.elideLargeResourceString(0);
    module->print(os, printing);
    os << '\n';
  } else {
    return emitPaddle(module, flags, files, os, outputs);
  }
  return success();
}

/// MLIR's `makeReproducer` nests the pipeline once too often, so it never runs.
static void writeReproducer(StringRef file, ModuleOp module,
                            const PassManager &manager, bool verifiesEach) {
  std::string pipeline;
  llvm::raw_string_ostream os(pipeline);
  manager.printAsTextualPipeline(os);
  AsmState state(module);
  state.attachResourcePrinter("mlir_reproducer",
                              [&](Operation *, AsmResourceBuilder &builder) {
                                builder.buildString("pipeline", pipeline);
                                builder.buildBool("verify_each", verifiesEach);
                              });
  OutputFiles outputs;
  outputs.add(file, FileKind::Report,
              [&](raw_ostream &out) { module->print(out, state); });
  outputs.commit();
}

LogicalResult Driver::transform(const std::shared_ptr<llvm::SourceMgr> &source,
                                MLIRContext &context, raw_ostream &os) {
  DefaultTimingManager timing;
  applyDefaultTimingManagerCLOptions(timing);
  TimingScope scope = timing.getRootScope();
  // Text names its parameters, unless weights were asked for.
  bool storesWeights =
      flags.format == Format::Bytecode ||
      (flags.format == Format::PaddleJson && flags.output != "-");
  bool binds =
      flags.bindWeights ||
      ((storesWeights || files.weightsWereNamed) && files.weights.exists());
  Weights weights = binds ? Weights::Named : Weights::Skip;
  ParserConfig parsing(&context);
  PassReproducerOptions reproducer;
  if (config.shouldRunReproducer())
    reproducer.attachResourceParser(parsing);
  OwningOpRef<ModuleOp> module = readModule(source, parsing, files, weights);
  auto roundTrips = [&] {
    return !config.shouldVerifyRoundtrip() ||
           succeeded(verifyRoundTrip(*module));
  };
  if (!module || !roundTrips())
    return failure();

  PassManager manager(&context, ModuleOp::getOperationName(),
                      PassManager::Nesting::Implicit);
  manager.enableVerifier(config.shouldVerifyPasses());
  manager.enableTiming(scope);
  if (failed(applyPassManagerCLOptions(manager)) ||
      failed(reproducer.apply(manager)))
    return failure();
  require(!config.shouldRunReproducer() || !manager.empty(), files.program.name,
          ": it holds no reproducer's pipeline");
  context.disableMultithreading();
  if (failed(config.setupPassPipeline(manager)))
    return failure();
  // --pd-grad needs the parameters' names, and --pd-simplify folds them after
  // it.
  std::string pipeline;
  llvm::raw_string_ostream spelled(pipeline);
  manager.printAsTextualPipeline(spelled);
  if (binds && !StringRef(pipeline).contains("pd-grad"))
    for (auto function : module->getOps<func::FuncOp>())
      pd::freezeParameters(function);
  if (StringRef file = config.getReproducerFilename(); !file.empty())
    writeReproducer(file, *module, manager, config.shouldVerifyPasses());

  PassReport &report = PassReport::attachTo(manager, reporting);
  if (failed(manager.run(*module)))
    return failure();
  report.printStatistics(llvm::errs());
  if (weights == Weights::Skip && files.weights.bytes &&
      (report.hasRun("pd-simplify") || report.hasRun("pd-fuse") ||
       report.hasRun("pd-restructure")))
    for (auto function : module->getOps<func::FuncOp>())
      hasSkippedFolds |= !paddle::unboundParameters(function).empty();
  return manager.empty() || roundTrips() ? emit(*module, os) : failure();
}

/// Takes the diagnostics that are not to be shown with their source lines.
LogicalResult Driver::filter(Diagnostic &diagnostic) {
  VerbosityLevel level = config.getDiagnosticVerbosityLevel();
  DiagnosticSeverity severity = diagnostic.getSeverity();
  if ((severity == DiagnosticSeverity::Remark &&
       level < VerbosityLevel::ErrorsWarningsAndRemarks) ||
      (severity == DiagnosticSeverity::Warning &&
       level < VerbosityLevel::ErrorsAndWarnings))
    return success();
  if (!reporting.explains("pd-select-kernels") &&
      succeeded(fallbacks.take(diagnostic)))
    return success();
  auto file = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  if (file && file.getLine() != 0)
    return failure();
  llvm::errs() << pd::describe(diagnostic) << '\n';
  return success();
}

LogicalResult Driver::processProgram(std::unique_ptr<llvm::MemoryBuffer> buffer,
                                     raw_ostream &os) {
  auto source = std::make_shared<llvm::SourceMgr>();
  source->AddNewSourceBuffer(std::move(buffer), SMLoc());
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects(config.shouldAllowUnregisteredDialects());
  context.printOpOnDiagnostic(false);
  tracing::InstallDebugHandler debugging(context, config.getDebugConfig());
  if (config.shouldVerifyDiagnostics()) {
    SourceMgrDiagnosticVerifierHandler verifier(
        *source, &context, config.verifyDiagnosticsLevel());
    (void)transform(source, context, os);
    return verifier.verify();
  }
  SourceMgrDiagnosticHandler withSourceLines(*source, &context);
  ScopedDiagnosticHandler filtered(
      &context, [&](Diagnostic &diagnostic) { return filter(diagnostic); });
  return transform(source, context, os);
}

/// The positions of the dumps that `--dump` names.
static std::vector<size_t> pickDumps(ArrayRef<paddle::Dump> dumps,
                                     StringRef choice, StringRef file) {
  int64_t number = 0;
  bool isNumber = !choice.getAsInteger(10, number);
  std::vector<size_t> picked;
  std::string titles;
  for (auto [index, dump] : llvm::enumerate(dumps)) {
    auto own = static_cast<int64_t>(index);
    if (isNumber ? number == own + 1 || number == own - std::ssize(dumps)
                 : StringRef(dump.title).contains(choice))
      picked.push_back(index);
    if (!dump.title.empty())
      titles += message("\n  ", index + 1, ": ", dump.title);
  }
  require(!picked.empty(), file, ": '", choice, "' names none of its ",
          dumps.size(), " dumps", titles);
  return picked;
}

/// A log of several dumps is split input.
LogicalResult Driver::processChunk(std::unique_ptr<llvm::MemoryBuffer> chunk,
                                   raw_ostream &os) {
  StringRef name = chunk->getBufferIdentifier();
  std::vector<paddle::Dump> dumps;
  if (!name.ends_with(".json") && !chunk->getBuffer().contains('\0'))
    dumps = paddle::findDumps(chunk->getBuffer());
  if (dumps.size() < 2 && flags.dump.empty())
    return processProgram(std::move(chunk), os);

  std::vector<size_t> picked = pickDumps(dumps, flags.dump, name);
  bool isOne = picked.size() == 1, hasFailed = false;
  require(isOne || (flags.format != Format::Bytecode &&
                    flags.format != Format::PaddleJson),
          name, ": this format holds one program, not ", picked.size(),
          " dumps; --dump=N picks one");
  isSplit |= !isOne;
  for (size_t index : picked) {
    const paddle::Dump &dump = dumps[index];
    if (index != picked.front())
      os << outputMarker << '\n';
    if (!isOne)
      os << "// Dump " << index + 1 << (dump.title.empty() ? "" : ": ")
         << dump.title << '\n';
    try {
      hasFailed |= failed(processProgram(
          llvm::MemoryBuffer::getMemBufferCopy(dump.positioned(), name), os));
    } catch (const Error &error) {
      llvm::errs() << "pirc-opt: " << error.what() << '\n';
      hasFailed = true;
    }
  }
  return failure(hasFailed);
}

void Driver::protectInputs() {
  files.protect(outputs);
  outputs.requireWritable(flags.output, kindOf(flags.format));
  // MLIR writes most of these itself.
  const tracing::DebugConfig &debugging = config.getDebugConfig();
  for (StringRef file :
       {config.getReproducerFilename(), debugging.getLogActionsTo(),
        debugging.getProfileActionsTo(),
        StringRef(mlirFlag<cl::opt<std::string>>(
                      "mlir-pass-pipeline-crash-reproducer")
                      .getValue())})
    outputs.requireWritable(file, FileKind::Report);
}

LogicalResult Driver::run() {
  std::string text;
  llvm::raw_string_ostream os(text);
  LogicalResult result = success();
  if (config.shouldListPasses()) {
    printRegisteredPasses();
  } else if (config.shouldShowDialects()) {
    os << "Available Dialects: " << llvm::join(registry.getDialectNames(), ",")
       << '\n';
  } else if (flags.opReference) {
    emitOpReference(os);
  } else {
    files = ModelFiles::find(flags.model, flags.weights);
    protectInputs();
    result = splitAndProcessBuffer(
        files.program.borrow(),
        [&](std::unique_ptr<llvm::MemoryBuffer> chunk, raw_ostream &out) {
          return processChunk(std::move(chunk), out);
        },
        os, config.inputSplitMarker(), outputMarker);
  }
  fallbacks.print(llvm::errs());
  if (hasSkippedFolds)
    llvm::errs() << "pirc-opt: note: folds that need the weights were skipped; "
                    "--bind-weights does them, as pirc-run does\n";
  if (succeeded(result) || (isSplit && flags.output == "-")) {
    outputs.add(flags.output, kindOf(flags.format),
                [&](raw_ostream &file) { file << text; });
    outputs.commit();
  }
  return result;
}

int pirc::optMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  // A file size limit is then an error like a full disk, and not a crash.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  registerMlirFlags(registry);
  Flags flags;
  cl::SetVersionPrinter(
      [](raw_ostream &os) { os << "pirc " PIRC_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv,
                              "Reads, transforms and writes Paddle programs\n");
  bool namesBytecode = !flags.format.getNumOccurrences() &&
                       StringRef(flags.output).ends_with(".mlirbc");
  if (namesBytecode ||
      MlirOptMainConfig::createFromCLOptions().shouldEmitBytecode())
    flags.format = Format::Bytecode;
  try {
    return failed(Driver(flags, registry).run()) ? 1 : 0;
  } catch (const std::exception &error) {
    llvm::errs() << "pirc-opt: " << error.what() << '\n';
    return 1;
  }
}
