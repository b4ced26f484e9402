// The op that refuses its shapes may be one that the compiler has made: fused,
// decomposed, or in another layout. So after such an error the source is read
// again, and asked for its own. Until then, nothing is kept for it.

#include "Loader.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

namespace {
struct Finding {
  /// Empty if inference has no error.
  std::string text;
  /// Whether a run is sure to meet it: no branch or guess leads there.
  bool isCertain = false;

  bool isAt(std::string_view location) const {
    return text.starts_with(message(location, ": error: "));
  }
};
} // namespace

/// Applies the source's rules to the inputs' shapes.
static Finding inferSource(const ModelState &model,
                           std::span<const TensorView> inputs) {
  Loader loader(model);
  OwningOpRef<ModuleOp> module = loader.read(Weights::Require);
  func::FuncOp program = loader.programOf(*module);
  require(!program->hasAttr(pd::kDeviceAttr), "it has no source");
  Finding finding{.isCertain = model.first->guesses.empty()};
  // A saved program is fused already.
  loader.check(succeeded(pd::expandFused(program)));
  for (Operation *op : pd::opsInOrder(program))
    finding.isCertain &= op->getNumRegions() == 0;
  loader.declareShapes(*module, shapesOf(asGiven(model.inputs, inputs)));
  try {
    loader.check(succeeded(pd::inferTypes(program)));
  } catch (const Error &error) {
    finding.text = error.what();
  }
  return finding;
}

/// Runs the source on the CPU, for the sizes and branches that data decides.
static std::optional<interp::ShapeError>
runSource(const SessionState &failed, std::span<const TensorView> inputs,
          const RunOptions &options) {
  const ModelState &model = *failed.model;
  Session session = loadFiles(*model.source,
                              {.threads = model.options.threads,
                               .memoryLimit = model.options.memoryLimit,
                               .shapes = model.options.shapes},
                              Purpose::Diagnose)
                        .session();
  for (const auto &[name, tensor] : failed.interpreter.state)
    Access::interpreterOf(session).state[name] =
        failed.interpreter.fetch(tensor);
  std::vector<Tensor> copies, outputs(model.outputs.size());
  for (const TensorView &input : inputs)
    copies.push_back(failed.interpreter.fetch(input));
  try {
    Access::stateOf(session).run(
        std::vector<TensorView>(copies.begin(), copies.end()), outputs,
        options);
  } catch (const interp::ShapeError &error) {
    return error;
  }
  return std::nullopt;
}

std::string SessionState::diagnose(const interp::ShapeError &error,
                                   std::span<const TensorView> inputs,
                                   const RunOptions &options) const {
  if (!model->source)
    return error.what();
  try {
    Finding inferred = inferSource(*model, inputs);
    if (inferred.isAt(error.location) ||
        (inferred.isCertain && !inferred.text.empty()))
      return inferred.text;
    // Inference has the better name for an op that is decomposed.
    if (std::optional<interp::ShapeError> met =
            runSource(*this, inputs, options))
      return inferred.isAt(met->location) ? inferred.text : met->what();
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): the first error is
                            // reported.
  }
  return error.what();
}
