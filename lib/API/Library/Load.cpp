// Where models come from, and how they are saved.

#include "Loader.h"
#include "mlir/IR/Verifier.h"
#include "pirc/API/Bytecode.h"
#include "pirc/API/Pipeline.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Compiler.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

/// A model keeps only packed weights, so this starts from its files again.
static std::string simplified(const ModelFiles &files, const Shapes &shapes) {
  files.program.requireUnchanged();
  files.weights.requireUnchanged();
  Loader loader(files, {.shapes = shapes});
  OwningOpRef<ModuleOp> module = loader.read(Weights::Require);
  require(!loader.programOf(*module)->hasAttr(pd::kDeviceAttr), loader.name,
          ": a lowered program cannot be saved");
  PassManager manager(&loader.context);
  buildNeutralPipeline(manager);
  loader.check(succeeded(manager.run(*module)));
  return toBytecode(*module);
}

static Model loadFiles(const ModelFiles &files, const Options &options) {
  Loader loader(files, options);
  Model model = loader.compile(*loader.read(Weights::Require), options,
                               /*consumesWeights=*/true);
  if (options.canBeSaved)
    Access::stateOf(model).serialize = [files, shapes = options.shapes] {
      return simplified(files, shapes);
    };
  for (const ModelFile &file : {files.program, files.weights})
    file.dropPages();
  return model;
}

Model Model::load(const std::string &path, const Options &options) {
  return loadFiles(ModelFiles::find(path, options.weights), options);
}

Model Model::loadFromMemory(std::string_view program, std::string_view weights,
                            const Options &options) {
  return loadFiles(ModelFiles::copyOf(program, weights), options);
}

std::string Model::serialize() const {
  require(bool(impl->serialize), impl->fileName,
          ": the model did not keep its source, so it cannot be saved");
  return impl->serialize();
}

void Model::save(const std::string &path) const {
  std::string bytes = serialize();
  writeFile(path, [&](raw_ostream &os) { os << bytes; });
}

Model pirc::compile(ModuleOp module, const Options &options) {
  DialectRegistry registry;
  registerDialects(registry);
  module.getContext()->appendDialectRegistry(registry);
  Compiler compiler(module.getContext(), options);
  OwningOpRef<ModuleOp> copy = module.clone();
  compiler.check(succeeded(verify(*copy)));
  compiler.declareShapes(*copy, options.shapes);
  return compiler.compile(*copy, options, /*consumesWeights=*/false);
}
