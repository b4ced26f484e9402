// Like mlir-opt, but it also reads and writes Paddle's formats.

#include "Emit.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Support/Timing.h"
#include "mlir/Support/ToolUtilities.h"
#include "pirc/API/Bytecode.h"
#include "pirc/API/Pipeline.h"
#include "pirc/API/Source.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Compiler.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Paddle/Export.h"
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
  cl::opt<bool> emitBytecode{"emit-bytecode",
                             cl::desc("The same as --emit=bytecode")};
  cl::opt<bool> split{"split-input-file",
                      cl::desc("Process each part between '// -----' alone")};
  cl::opt<bool> verifyDiagnostics{
      "verify-diagnostics",
      cl::desc("Check diagnostics against the expected-* comments")};
  cl::opt<bool> verifyEach{"verify-each", cl::desc("Verify after each pass"),
                           cl::init(true)};
  cl::opt<bool> allowUnregistered{"allow-unregistered-dialect",
                                  cl::desc("Accept unknown ops in MLIR")};
  cl::opt<bool> opReference{"op-reference",
                            cl::desc("Describe every op, in Markdown")};
  PassPipelineCLParser passes{"", "Passes"};
};

} // namespace

static LogicalResult emitPaddle(ModuleOp module, const Flags &flags,
                                raw_ostream &os, OutputFiles &outputs) {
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
  if (!exported->weights.empty() && flags.output != "-") {
    SmallString<128> path(flags.output);
    llvm::sys::path::replace_extension(path, "pdiparams");
    outputs.add(path, [&](raw_ostream &file) {
      paddle::writeWeights(exported->weights, file);
    });
  }
  return success();
}

static LogicalResult transform(const std::shared_ptr<llvm::SourceMgr> &source,
                               MLIRContext &context, const ModelFiles &files,
                               const Flags &flags, raw_ostream &os,
                               OutputFiles &outputs) {
  DefaultTimingManager timing;
  applyDefaultTimingManagerCLOptions(timing);
  TimingScope scope = timing.getRootScope();
  // Text names its parameters, unless weights were asked for.
  bool storesWeights =
      flags.format == Format::Bytecode ||
      (flags.format == Format::PaddleJson && flags.output != "-");
  OwningOpRef<ModuleOp> module =
      readModule(source, &context, files,
                 storesWeights || files.weightsWereNamed ? Weights::IfPresent
                                                         : Weights::Skip);
  if (!module)
    return failure();

  PassManager manager(&context, ModuleOp::getOperationName(),
                      PassManager::Nesting::Implicit);
  manager.enableVerifier(flags.verifyEach);
  manager.enableTiming(scope);
  auto refuse = [](const Twine &text) {
    return llvm::errs() << text << '\n', failure();
  };
  if (failed(applyPassManagerCLOptions(manager)) ||
      failed(flags.passes.addToPipeline(manager, refuse)) ||
      failed(manager.run(*module)))
    return failure();

  if (flags.format == Format::Bytecode)
    os << toBytecode(*module);
  else if (flags.format == Format::Dot)
    emitDot(*module, os);
  else if (flags.format == Format::Mlir)
    module->print(os), os << '\n';
  else
    return emitPaddle(*module, flags, os, outputs);
  return success();
}

static LogicalResult process(std::unique_ptr<llvm::MemoryBuffer> buffer,
                             const ModelFiles &files, const Flags &flags,
                             raw_ostream &os, OutputFiles &outputs) {
  auto source = std::make_shared<llvm::SourceMgr>();
  source->AddNewSourceBuffer(std::move(buffer), SMLoc());
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects(flags.allowUnregistered);
  context.printOpOnDiagnostic(false);
  if (flags.verifyDiagnostics) {
    SourceMgrDiagnosticVerifierHandler verifier(*source, &context);
    (void)transform(source, context, files, flags, os, outputs);
    return verifier.verify();
  }
  SourceMgrDiagnosticHandler withSourceLines(*source, &context);
  ScopedDiagnosticHandler withoutLines(&context, [](Diagnostic &diagnostic) {
    auto file = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
    if (file && file.getLine() != 0)
      return failure();
    llvm::errs() << pd::describe(diagnostic) << '\n';
    return success();
  });
  return transform(source, context, files, flags, os, outputs);
}

static LogicalResult run(const Flags &flags) {
  std::string text;
  llvm::raw_string_ostream os(text);
  OutputFiles outputs;
  LogicalResult result = success();
  if (flags.opReference) {
    emitOpReference(os);
  } else {
    ModelFiles files = ModelFiles::find(flags.model, flags.weights);
    result = splitAndProcessBuffer(
        files.program.borrow(),
        [&](std::unique_ptr<llvm::MemoryBuffer> chunk, raw_ostream &out) {
          return process(std::move(chunk), files, flags, out, outputs);
        },
        os, flags.split ? kDefaultSplitMarker : "",
        flags.split ? kDefaultSplitMarker : "");
  }
  if (succeeded(result) || (flags.split && flags.output == "-")) {
    outputs.add(flags.output, [&](raw_ostream &file) { file << text; });
    outputs.commit();
  }
  return result;
}

int pirc::optMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  // A file size limit is then an error like a full disk, and not a crash.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  registerPasses();
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  Flags flags;
  cl::SetVersionPrinter(
      [](raw_ostream &os) { os << "pirc " PIRC_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv,
                              "Reads, transforms and writes Paddle programs\n");
  bool namesBytecode = !flags.format.getNumOccurrences() &&
                       StringRef(flags.output).ends_with(".mlirbc");
  if (flags.emitBytecode || namesBytecode)
    flags.format = Format::Bytecode;
  try {
    return failed(run(flags)) ? 1 : 0;
  } catch (const std::exception &error) {
    llvm::errs() << "pirc-opt: " << error.what() << '\n';
    return 1;
  }
}
