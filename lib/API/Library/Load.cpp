// From a path to a compiled model. No MLIR outlives these functions.

#include "State.h"
#include "pirc/API/Inspect.h"
#include "pirc/API/Pipeline.h"
#include "pirc/API/Source.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Interpreter/Build.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Paddle/Import.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

namespace {

/// A context whose errors become exceptions.
class Loader {
public:
  Loader(const std::string &path, const Options &options);

  OwningOpRef<ModuleOp> read(Weights weights);
  func::FuncOp programOf(ModuleOp module);
  Model compile(ModuleOp module, const Options &options, bool consumesWeights);
  void check(bool succeeded) const { require(succeeded, errors); }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  ModelFiles files;
  std::shared_ptr<llvm::SourceMgr> source = std::make_shared<llvm::SourceMgr>();

private:
  std::string errors;
};

/// Frees the weights that a pass has replaced, before the next one makes more.
struct WeightCollector : PassInstrumentation {
  void runAfterPass(Pass *, Operation *op) override {
    pd::releaseUnusedResources(op);
  }
};

} // namespace

Loader::Loader(const std::string &path, const Options &options)
    : files(ModelFiles::find(path, options.weights)) {
  source->AddNewSourceBuffer(files.readProgram(), SMLoc());
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(
      [this, &options](Diagnostic &diagnostic) {
        DiagnosticSeverity severity = diagnostic.getSeverity();
        const auto &listener = severity == DiagnosticSeverity::Warning
                                   ? options.onWarning
                                   : options.onRemark;
        if (severity == DiagnosticSeverity::Error)
          errors += (errors.empty() ? "" : "\n") + pd::describe(diagnostic);
        else if (listener)
          listener(pd::describe(diagnostic));
      });
}

OwningOpRef<ModuleOp> Loader::read(Weights weights) {
  OwningOpRef<ModuleOp> module = readModule(source, &context, files, weights);
  check(bool(module));
  return module;
}

func::FuncOp Loader::programOf(ModuleOp module) {
  func::FuncOp program = pd::findProgram(module);
  check(program != nullptr);
  return program;
}

static std::vector<TensorSpec> specsOf(func::FuncOp program, TypeRange types,
                                       std::string (*nameOf)(func::FuncOp,
                                                             unsigned)) {
  std::vector<TensorSpec> specs;
  llvm::StringSet<> names;
  for (Type type : types) {
    std::string name = nameOf(program, specs.size());
    try {
      require(names.insert(name).second, "is declared twice");
      require(isa<RankedTensorType>(type), "is not a ranked tensor");
      specs.push_back({name, pd::toView(type).dtype, pd::toView(type).shape});
    } catch (const Error &error) {
      fail(pd::describe(program.getLoc()), ": error: '", name, "' ",
           error.what());
    }
  }
  return specs;
}

static void checkOptions(const Options &options) {
  constexpr int kMaxThreads = 1024;
  require(options.threads >= 0 && options.threads <= kMaxThreads,
          "the number of threads is from 1 to ", kMaxThreads, ", not ",
          options.threads);
}

/// Null for the CPU.
static std::unique_ptr<gpu::Device> openDevice(const Options &options) {
  StringRef rest = options.device;
  if (rest == "cpu")
    return nullptr;
  uint16_t index = 0;
  require(rest == "cuda" ||
              (rest.consume_front("cuda:") && !rest.getAsInteger(10, index)),
          "the device is cpu, cuda or cuda:N, not '", options.device, "'");
  return gpu::Device::open(
      {index, options.allowTf32, options.tune, sharedKernelSource()});
}

Model Loader::compile(ModuleOp module, const Options &options,
                      bool consumesWeights) {
  checkOptions(options);
  func::FuncOp program = programOf(module);
  std::unique_ptr<gpu::Device> gpu = openDevice(options);
  PipelineOptions pipeline;
  pipeline.device = gpu ? "cuda" : "cpu";
  pipeline.cpuFallback = options.allowCpuFallback;
  pipeline.precision = options.precision;
  pipeline.optLevel = options.optLevel;
  PassManager manager(&context);
  buildPipeline(manager, pipeline);
  // The program was verified as it was read, and its plans apply every rule
  // again.
  manager.enableVerifier(false);
  if (consumesWeights)
    manager.addInstrumentation(std::make_unique<WeightCollector>());

  auto state = std::make_shared<ModelState>(
      options.threads ? options.threads : ThreadPool::availableCores());
  state->device = std::move(gpu);
  state->memoryLimit = options.memoryLimit;
  state->fileName =
      source->getMemoryBuffer(source->getMainFileID())->getBufferIdentifier();
  state->inputs = specsOf(program, program.getArgumentTypes(), pd::inputName);
  if (auto device = program->getAttrOfType<StringAttr>(pd::kDeviceAttr))
    require(device == pipeline.device.getValue() && options.precision == "f32",
            state->fileName, ": the program is already lowered for ",
            device.strref(), ", so its device and precision cannot change");
  else
    check(succeeded(manager.run(module)));
  state->outputs = specsOf(program, program.getResultTypes(), pd::outputName);
  std::optional<interp::Executable> executable = interp::buildExecutable(
      program, state->threads, state->device.get(), consumesWeights);
  if (!executable)
    fail(errors);
  state->executable = std::move(*executable);
  return Access::wrap(state);
}

Model Model::load(const std::string &path, const Options &options) {
  Loader loader(path, options);
  return loader.compile(*loader.read(Weights::Require), options,
                        /*consumesWeights=*/true);
}

ModelPair internal::loadWithReference(const std::string &path,
                                      const Options &options) {
  Loader loader(path, options);
  OwningOpRef<ModuleOp> module = loader.read(Weights::Require);
  func::FuncOp program = loader.programOf(*module);
  loader.check(succeeded(pd::decompose(program)));
  for (auto [index, op] : llvm::enumerate(pd::opsInOrder(program)))
    op->setLoc(pd::numberedLoc(op->getLoc(), index));
  OwningOpRef<ModuleOp> copy = module->clone();
  Model reference =
      loader.compile(*copy, {.threads = options.threads, .optLevel = 0},
                     /*consumesWeights=*/false);
  return {loader.compile(*module, options, /*consumesWeights=*/true),
          reference};
}

/// The inputs and outputs as Paddle declares them, for a program that cannot be
/// imported.
static void describeDeclared(const paddle::Block &program, ModelInfo &info) {
  std::map<int64_t, TensorView> types;
  for (const paddle::Op &op : program.ops) {
    for (const paddle::Value &result : op.results)
      types[result.id] = result.type.tensor;
    bool isInput = op.name == "pd_op.data" || op.name == "pd_op.feed";
    bool isOutput =
        op.name == "pd_op.fetch" || op.name == "builtin.shadow_output";
    if (isInput ? op.results.empty() : !isOutput || op.operands.empty())
      continue;
    const TensorView &type = types[isInput ? op.results[0].id : op.operands[0]];
    (isInput ? info.inputs : info.outputs)
        .push_back({op.string(op.find("name") ? "name" : "output_name"),
                    type.dtype, type.shape});
  }
}

ModelInfo internal::describeModel(const std::string &path,
                                  const Options &options) {
  Loader loader(path, options);
  ModelInfo info;
  if (std::optional<paddle::Block> program = readPaddleProgram(
          *loader.source->getMemoryBuffer(loader.source->getMainFileID()))) {
    info.opCounts = paddle::countOps(*program);
    info.unsupportedOps = paddle::unsupportedOps(&loader.context, *program);
    if (!info.unsupportedOps.empty()) {
      describeDeclared(*program, info);
      return info;
    }
  }
  OwningOpRef<ModuleOp> module = loader.read(Weights::Skip);
  func::FuncOp program = loader.programOf(*module);
  if (program->hasAttr(pd::kDeclaredTypesAttr))
    loader.check(succeeded(pd::inferTypes(program)));
  if (info.opCounts.empty())
    for (Operation *op : pd::opsInOrder(program)) {
      auto call = dyn_cast<phi::CallOp>(op);
      ++info.opCounts[(call ? call.getKernel() : op->getName().getStringRef())
                          .str()];
    }
  info.inputs = specsOf(program, program.getArgumentTypes(), pd::inputName);
  info.outputs = specsOf(program, program.getResultTypes(), pd::outputName);
  return info;
}
