// Finds the variant of a model that fits a run. A run that meets a wrong guess
// has learnt one squeeze's outcome, and starts again in a variant that has it.

#include "Loader.h"

#include <chrono>

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

static constexpr size_t kMaxVariants = interp::Interpreter::kMaxExecutables;

static bool agrees(const Variant &variant, const SqueezeOutcomes &known) {
  return llvm::all_of(known, [&](const auto &fact) {
    auto guess = variant.guesses.find(fact.first);
    return guess == variant.guesses.end() || guess->second == fact.second;
  });
}

static std::shared_ptr<const Variant>
compileAgain(ModelState &model, const SqueezeOutcomes &known,
             std::span<const TensorSpec> inputs) {
  Loader loader(model);
  OwningOpRef<ModuleOp> module = loader.read(Weights::Require);
  // The inputs' shapes settle most other squeezes too, which saves compiling
  // once for each. The variant itself is for all shapes.
  OwningOpRef<ModuleOp> probe = module->clone();
  loader.declareShapes(*probe, shapesOf(inputs));
  pd::SqueezeHints hints{known,
                         pd::predictSqueezes(loader.programOf(*probe), known)};
  return loader.compileVariant(loader.programOf(*module), model, hints,
                               /*consumesWeights=*/true);
}

std::shared_ptr<const Variant>
ModelState::variantFor(const SqueezeOutcomes &known,
                       std::span<const TensorView> given) {
  if (agrees(*first, known))
    return first;
  std::scoped_lock lock(mutex);
  auto found = llvm::find_if(
      others, [&](const auto &variant) { return agrees(*variant, known); });
  if (found != others.end())
    others.splice(others.begin(), others, found);
  else
    others.push_front(compileAgain(*this, known, asGiven(inputs, given)));
  if (others.size() >= kMaxVariants)
    others.pop_back();
  return others.front();
}

static size_t hashShapes(std::span<const TensorView> inputs) {
  llvm::hash_code hash = 0;
  for (const TensorView &input : inputs)
    hash = llvm::hash_combine(hash, llvm::hash_combine_range(input.shape));
  return hash;
}

void SessionState::run(std::span<const TensorView> inputs,
                       std::span<Tensor> outputs, const RunOptions &options) {
  if (variant->guesses.empty())
    return interpreter.run(inputs, outputs, options);

  constexpr size_t kRememberedShapes = 256;
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  size_t slot = hashShapes(inputs) % kRememberedShapes;
  if (auto fit = lastFits.empty() ? nullptr : lastFits[slot].lock())
    variant = fit;
  SqueezeOutcomes known;
  std::optional<RunOptions> retry;
  while (true) {
    try {
      interpreter.switchTo(variant);
      interpreter.run(inputs, outputs, retry ? *retry : options);
      break;
    } catch (const WrongGuess &wrong) {
      require(variant->guesses.contains(wrong.site), wrong.what());
      try {
        require(known.emplace(wrong.site, wrong.outcome).second, wrong.what(),
                "; which axes go cannot change within a run, as between the "
                "iterations of a loop");
        variant = model->variantFor(known, inputs);
      } catch (const Error &error) {
        fail(error.what(), "\nnote: the run was given ",
             describeInputs(asGiven(model->inputs, inputs)));
      }
    }
    lastFits.resize(kRememberedShapes);
    retry = options;
    // A deadline that has passed must not become 0, which means none.
    std::chrono::duration<double> spent = Clock::now() - start;
    if (options.timeoutSeconds > 0)
      retry->timeoutSeconds =
          std::max(options.timeoutSeconds - spent.count(), 1e-9);
  }
  if (!lastFits.empty())
    lastFits[slot] = variant;
}
