// Loads models with gradients, and saves what a session has learned.

#include "Loader.h"
#include "pirc/API/Inspect.h"
#include "pirc/API/WriteFile.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Gradients.h"
#include "pirc/Paddle/Weights.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

/// The changed program becomes the model's source, so that it is saved, pickled
/// and compiled again as any other is.
static Model loadChanged(const std::string &path, Options options,
                         function_ref<LogicalResult(func::FuncOp)> change) {
  ModelFiles changed = [&] {
    Loader loader(ModelFiles::find(path, options.weights), options);
    OwningOpRef<ModuleOp> module = loader.read(Weights::Named);
    loader.check(succeeded(change(loader.programOf(*module))));
    ModelFiles files = ModelFiles::copyOf(savedForm(*module), "");
    files.program.name = loader.name;
    files.origin = std::make_shared<ModelFiles>(loader.files);
    return files;
  }();
  options.shapes.clear();
  return loadFiles(changed, options, Purpose::Run);
}

Model pirc::loadWithGradients(const std::string &path,
                              const GradientOptions &gradients,
                              const Options &options) {
  return loadChanged(path, options, [&](func::FuncOp program) {
    return pd::addGradients(program, gradients);
  });
}

Model pirc::loadForTraining(const std::string &path,
                            const TrainingOptions &training,
                            const Options &options) {
  return loadChanged(path, options, [&](func::FuncOp program) {
    return pd::addTrainingStep(program, training);
  });
}

static std::map<std::string, Tensor> networkWeightsOf(func::FuncOp program,
                                                      const ModelState &model) {
  std::map<std::string, Tensor> weights;
  for (Operation *op : pd::networkParametersOf(program))
    weights[cast<pd::ParameterOp>(op).getParameterName().str()] =
        pd::toTensor(cast<pd::ParameterOp>(op).getValueAttr());
  require(!weights.empty(), model.fileName,
          ": the model has no named parameters, so it has no .pdiparams");
  return weights;
}

void Session::save(const std::string &path) const {
  const ModelState &model = *impl->model;
  require(model.options.canBeSaved, model.fileName,
          ": the model did not keep its source, so it cannot be saved");
  FileKind kind = StringRef(path).ends_with(".pdiparams") ? FileKind::Weights
                                                          : FileKind::Bytecode;
  OutputFiles outputs;
  protectSource(Access::wrap(impl->model), outputs);
  outputs.requireWritable(path, kind);

  Loader loader(model);
  OwningOpRef<ModuleOp> module = loader.read(Weights::Named);
  func::FuncOp program = loader.programOf(*module);
  require(!program->hasAttr(pd::kDeviceAttr), loader.name,
          ": a lowered program cannot be saved");
  std::map<std::string, Tensor> now = state();
  for (auto parameter : program.getOps<pd::ParameterOp>())
    if (auto learned = now.find(parameter.getParameterName().str());
        learned != now.end())
      parameter.setValueAttr(
          pd::toResource(&loader.context, learned->second, learned->first));
  auto [onCpu, onGpu] = impl->interpreter.seedsDrawn();
  program->setAttr(pd::kSeedsDrawnAttr,
                   DenseI64ArrayAttr::get(&loader.context,
                                          {int64_t(onCpu), int64_t(onGpu)}));
  if (kind == FileKind::Weights) {
    std::map<std::string, Tensor> weights = networkWeightsOf(program, model);
    outputs.add(path, kind,
                [&](raw_ostream &os) { paddle::writeWeights(weights, os); });
  } else {
    std::string bytes = savedForm(*module);
    outputs.add(path, kind, [&](raw_ostream &os) { os << bytes; });
  }
  outputs.commit();
}
