#include "Loader.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "pirc/API/Pipeline.h"
#include "pirc/Conversion/Passes.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Interpreter/Build.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Support/Spellings.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

namespace {
/// Frees the weights that a pass has replaced, before the next one makes more.
struct WeightCollector : PassInstrumentation {
  void runAfterPass(Pass *, Operation *op) override {
    pd::releaseUnusedResources(op);
  }
};

} // namespace

Compiler::Compiler(MLIRContext *context, const Options &options)
    : handler(context, [this, onWarning = options.onWarning,
                        onRemark = options.onRemark](Diagnostic &diagnostic) {
        DiagnosticSeverity severity = diagnostic.getSeverity();
        const auto &listener =
            severity == DiagnosticSeverity::Warning ? onWarning : onRemark;
        if (severity == DiagnosticSeverity::Error)
          errors += (errors.empty() ? "" : "\n") + pd::describe(diagnostic);
        else if (listener)
          listener(pd::describe(diagnostic));
      }) {}

OwnContext::OwnContext() {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
}

Loader::Loader(ModelFiles given, const Options &options)
    : Compiler(&context, options), files(std::move(given)),
      shapes(options.shapes) {
  name = files.program.name;
}

Loader::Loader(const ModelState &model) : Loader(*model.source, model.options) {
  files.program.requireUnchanged();
  files.weights.requireUnchanged();
}

Loader::~Loader() {
  files.program.dropPages();
  files.weights.dropPages();
}

/// A saved program has been simplified for its inputs' ranks.
static void requireSameRanks(func::FuncOp program, const Shapes &shapes,
                             std::string_view fileName) {
  if (program->hasAttr(pd::kDeclaredTypesAttr))
    return;
  for (const TensorSpec &input :
       specsOf(program, program.getArgumentTypes(), pd::inputName))
    require(!shapes.contains(input.name) ||
                shapes.at(input.name).size() == input.shape.size(),
            fileName, ": it was saved with rank ", input.shape.size(), " for '",
            input.name, "', which cannot change");
}

OwningOpRef<ModuleOp> Loader::read(Weights weights) {
  auto source = std::make_shared<llvm::SourceMgr>();
  source->AddNewSourceBuffer(files.program.borrow(), SMLoc());
  OwningOpRef<ModuleOp> module = readModule(source, &context, files, weights);
  check(bool(module));
  if (!shapes.empty() && isBytecode(*files.program.bytes))
    requireSameRanks(programOf(*module), shapes, name);
  declareShapes(*module, shapes);
  return module;
}

std::vector<TensorSpec> internal::withShapes(std::vector<TensorSpec> inputs,
                                             const Shapes &shapes,
                                             std::string_view fileName) {
  std::vector<TensorSpec> declared = inputs;
  for (const auto &[name, shape] : shapes) {
    auto input = std::ranges::find(inputs, name, &TensorSpec::name);
    try {
      require(input != inputs.end(), "there is no such input; the model takes ",
              describeInputs(declared));
      require(
          llvm::all_of(shape, [](int64_t size) { return size >= kDynamic; }),
          "a size is 0 or more, or -1 if it varies");
      shape.product();
    } catch (const Error &error) {
      fail(fileName, ": cannot give '", name, "' the shape ", shape, ": ",
           error.what());
    }
    input->shape = shape;
  }
  return inputs;
}

Shapes internal::shapesOf(std::span<const TensorSpec> inputs) {
  Shapes shapes;
  for (const TensorSpec &input : inputs)
    shapes[input.name] = input.shape;
  return shapes;
}

void Compiler::declareShapes(ModuleOp module, const Shapes &shapes) const {
  if (shapes.empty())
    return;
  func::FuncOp program = programOf(module);
  std::vector<TensorSpec> inputs =
      withShapes(specsOf(program, program.getArgumentTypes(), pd::inputName),
                 shapes, name);
  for (auto [argument, input] : llvm::zip(program.getArguments(), inputs)) {
    if (pd::typeOf(argument).shape == input.shape)
      continue;
    require(!program->hasAttr(pd::kDeviceAttr), name,
            ": the program is already lowered, so its shapes cannot change");
    argument.setType(
        pd::toType(module.getContext(), {input.dtype, input.shape}));
    program.setType(program.getFunctionType().clone(
        program.front().getArgumentTypes(), program.getResultTypes()));
    program->setAttr(pd::kDeclaredTypesAttr,
                     UnitAttr::get(module.getContext()));
  }
}

func::FuncOp Compiler::programOf(ModuleOp module) const {
  func::FuncOp program = pd::findProgram(module);
  check(program != nullptr);
  return program;
}

std::vector<TensorSpec> internal::specsOf(func::FuncOp program, TypeRange types,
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

static int threadCountOf(const Options &options) {
  constexpr int kMaxThreads = 1024;
  require(options.threads >= 0 && options.threads <= kMaxThreads,
          "the number of threads is from 1 to ", kMaxThreads, ", not ",
          options.threads);
  return options.threads ? options.threads : platform::availableCores();
}

/// -1 for the CPU.
static int gpuIndexOf(StringRef device) {
  if (std::optional<int> index = parseDevice(device))
    return *index;
  fail("the device is cpu, cuda or cuda:N, not '", device, "'");
}

ModelState::ModelState(const Options &given, std::string fileName,
                       Purpose purpose)
    : options(given), fileName(std::move(fileName)), purpose(purpose),
      threadCount(threadCountOf(given)),
      executor(given.ownThreads ? std::make_shared<Executor>(threadCount)
                                : Executor::shared(threadCount)),
      gpuIndex(gpuIndexOf(given.device)) {
  options.onWarning = options.onRemark = nullptr;
  if (gpuIndex >= 0)
    device = gpu::Device::open(
        {gpuIndex, options.allowTf32, options.tune, &deviceSource()});
}

static void addPasses(PassManager &manager, const ModelState &model) {
  if (model.purpose == Purpose::Diagnose) {
    OpPassManager &passes = manager.nest<func::FuncOp>();
    passes.addPass(pd::createInferTypesPass());
    passes.addPass(pd::createDecomposePass());
    passes.addPass(createSelectKernelsPass());
    return;
  }
  PipelineOptions pipeline;
  pipeline.device = model.device ? "cuda" : "cpu";
  pipeline.cpuFallback = model.options.allowCpuFallback;
  pipeline.precision = model.options.precision;
  pipeline.optLevel = model.options.optLevel;
  pipeline.ampLevel = model.options.ampLevel;
  pipeline.ampWhite = model.options.ampWhite;
  pipeline.ampBlack = model.options.ampBlack;
  buildPipeline(manager, pipeline);
}

SqueezeOutcomes Compiler::lower(func::FuncOp program, const ModelState &model,
                                const pd::SqueezeHints &hints,
                                bool consumesWeights) {
  PassManager manager(program.getContext());
  addPasses(manager, model);
  // The program was verified as it was read, and its plans apply every rule
  // again.
  manager.enableVerifier(false);
  if (consumesWeights) {
    manager.addInstrumentation(std::make_unique<WeightCollector>());
    pd::allowCollectingWeights(program.getContext());
  }
  if (auto device = program->getAttrOfType<StringAttr>(pd::kDeviceAttr);
      device && model.purpose == Purpose::Run) {
    require(device == (model.device ? "cuda" : "cpu") &&
                parsePrecision(model.options.precision) == DType::F32,
            model.fileName, ": the program is already lowered for ",
            device.strref(), ", so its device and precision cannot change");
    return {};
  }
  auto checkStep = [&](LogicalResult result) {
    require(succeeded(result), errors, "\nnote: the model takes ",
            describeInputs(model.inputs));
  };
  FailureOr<SqueezeOutcomes> guesses = pd::guardSqueezes(program, hints);
  checkStep(guesses);
  if (model.purpose == Purpose::Verify) {
    checkStep(pd::decompose(program));
    for (auto [index, op] : llvm::enumerate(pd::opsInOrder(program)))
      op->setLoc(pd::numberedLoc(op->getLoc(), index));
  }
  checkStep(manager.run(program->getParentOp()));
  return guesses.value_or(SqueezeOutcomes());
}

std::shared_ptr<const Variant>
Compiler::compileVariant(func::FuncOp program, ModelState &model,
                         const pd::SqueezeHints &hints, bool consumesWeights) {
  SqueezeOutcomes guesses = lower(program, model, hints, consumesWeights);
  if (!model.first)
    model.outputs = specsOf(program, program.getResultTypes(), pd::outputName);
  ThreadPool threads(model.threadCount, model.executor);
  ThreadPool::Turn turn(threads);
  std::optional<interp::Executable> executable = interp::buildExecutable(
      program, threads, model.device.get(), consumesWeights);
  if (!executable)
    fail(errors);
  return std::make_shared<Variant>(std::move(*executable), std::move(guesses));
}

std::shared_ptr<ModelState> Compiler::compile(ModuleOp module,
                                              const Options &options,
                                              Purpose purpose,
                                              bool consumesWeights) {
  auto model = std::make_shared<ModelState>(options, name, purpose);
  func::FuncOp program = programOf(module);
  model->inputs = specsOf(program, program.getArgumentTypes(), pd::inputName);
  model->first = compileVariant(program, *model, {}, consumesWeights);
  return model;
}
