#include "Loader.h"

#include "pirc/API/Pipeline.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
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

OwningOpRef<ModuleOp> Loader::read(Weights weights) {
  auto source = std::make_shared<llvm::SourceMgr>();
  source->AddNewSourceBuffer(files.program.borrow(), SMLoc());
  OwningOpRef<ModuleOp> module = readModule(source, &context, files, weights);
  check(bool(module));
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

static void checkOptions(const Options &options) {
  constexpr int kMaxThreads = 1024;
  require(options.threads >= 0 && options.threads <= kMaxThreads,
          "the number of threads is from 1 to ", kMaxThreads, ", not ",
          options.threads);
}

/// -1 for the CPU.
static int gpuIndexOf(StringRef device) {
  if (std::optional<int> index = parseDevice(device))
    return *index;
  fail("the device is cpu, cuda or cuda:N, not '", device, "'");
}

Model Compiler::compile(ModuleOp module, const Options &options,
                        bool consumesWeights) {
  checkOptions(options);
  func::FuncOp program = programOf(module);
  int index = gpuIndexOf(options.device);
  std::unique_ptr<gpu::Device> gpu =
      index < 0 ? nullptr
                : gpu::Device::open({index, options.allowTf32, options.tune,
                                     sharedKernelSource()});
  PipelineOptions pipeline;
  pipeline.device = gpu ? "cuda" : "cpu";
  pipeline.cpuFallback = options.allowCpuFallback;
  pipeline.precision = options.precision;
  pipeline.optLevel = options.optLevel;
  PassManager manager(module.getContext());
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
  state->gpuIndex = index;
  state->fileName = name;
  state->inputs = specsOf(program, program.getArgumentTypes(), pd::inputName);
  if (auto device = program->getAttrOfType<StringAttr>(pd::kDeviceAttr))
    require(device == pipeline.device.getValue() &&
                parsePrecision(options.precision) == DType::F32,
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
