// Where models come from, and how they are saved.

#include "Loader.h"
#include "mlir/IR/Verifier.h"
#include "pirc/API/Bytecode.h"
#include "pirc/API/Inspect.h"
#include "pirc/API/Pipeline.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Compiler.h"
#include "pirc/Dialect/PdOp/Passes.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

std::string internal::savedForm(ModuleOp module) {
  dropFolders(module);
  return toBytecode(module);
}

OwningOpRef<ModuleOp>
internal::simplifyForAnySizes(Loader &loader, const ModelState &model,
                              function_ref<void(OpPassManager &)> addPasses) {
  OwningOpRef<ModuleOp> module = loader.read(Weights::Require);
  func::FuncOp program = loader.programOf(*module);
  require(!program->hasAttr(pd::kDeviceAttr), loader.name,
          ": a lowered program cannot be saved");
  // An op whose rank the hidden sizes no longer give keeps the one it has.
  if (failed(pd::tryInferTypes(program)))
    return nullptr;
  Shapes hidden = shapesOf(model.inputs);
  for (auto &[name, shape] : hidden)
    llvm::fill(shape, kDynamic);
  loader.declareShapes(*module, hidden);
  PassManager manager(&loader.context);
  addPasses(manager);
  if (pd::guardSqueezes(program) != SqueezeOutcomes() ||
      failed(manager.run(*module)))
    return nullptr;
  loader.declareShapes(*module, shapesOf(model.inputs));
  if (failed(pd::tryInferTypes(program)) || failed(verify(program)))
    return nullptr;
  return module;
}

Model internal::loadFiles(const ModelFiles &files, const Options &options,
                          Purpose purpose) {
  Loader loader(files, options);
  std::shared_ptr<ModelState> model =
      loader.compile(*loader.read(Weights::Require), options, purpose,
                     /*consumesWeights=*/true);
  if (options.canBeSaved || !files.program.absolutePath.empty() ||
      !model->first->guesses.empty())
    model->source = std::make_shared<ModelFiles>(files);
  return Access::wrap(model);
}

Model Model::load(const std::string &path, const Options &options) {
  return loadFiles(ModelFiles::find(path, options.weights), options,
                   Purpose::Run);
}

Model Model::loadFromMemory(std::string_view program, std::string_view weights,
                            const Options &options) {
  return loadFiles(ModelFiles::copyOf(program, weights), options, Purpose::Run);
}

/// A model keeps only packed weights, so this starts from its files again.
std::string Model::serialize() const {
  require(impl->options.canBeSaved, impl->fileName,
          ": the model did not keep its source, so it cannot be saved");
  // A training step keeps its parameters' names, which `Session::save` needs.
  if (!impl->first->stateWrites.empty())
    return savedForm(*Loader(*impl).read(Weights::Named));
  Loader simplifier(*impl);
  if (OwningOpRef<ModuleOp> module =
          simplifyForAnySizes(simplifier, *impl, buildNeutralPipeline))
    return savedForm(*module);
  Loader loader(*impl);
  return savedForm(*loader.read(Weights::Require));
}

void internal::protectSource(const Model &model, OutputFiles &outputs) {
  if (const auto &source = Access::stateOf(model).source) {
    source->protect(outputs);
    source->program.dropPages();
  }
}

void Model::save(const std::string &path) const {
  OutputFiles outputs;
  protectSource(*this, outputs);
  outputs.requireWritable(path, FileKind::Bytecode);
  std::string bytes = serialize();
  outputs.add(path, FileKind::Bytecode, [&](raw_ostream &os) { os << bytes; });
  outputs.commit();
}

Model pirc::compile(ModuleOp module, const Options &options) {
  return compileModule(module, options, Purpose::Run);
}

Model internal::compileModule(ModuleOp module, const Options &options,
                              Purpose purpose) {
  DialectRegistry registry;
  registerDialects(registry);
  module.getContext()->appendDialectRegistry(registry);
  Compiler compiler(module.getContext(), options);
  OwningOpRef<ModuleOp> copy = module.clone();
  compiler.check(succeeded(verify(*copy)));
  compiler.declareShapes(*copy, options.shapes);
  std::shared_ptr<ModelState> model =
      compiler.compile(*copy, options, purpose, /*consumesWeights=*/false);
  model->options.canBeSaved = false;
  if (!model->first->guesses.empty())
    model->source = std::make_shared<ModelFiles>(
        ModelFiles::copyOf(toBytecode(module), ""));
  return Access::wrap(model);
}
