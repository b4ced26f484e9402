#include "pirc/Meta/Chain.h"

#include "pirc/Meta/ChainOps.h"

#include <ranges>
#include <sstream>

using namespace pirc;

int pirc::chainStepNamed(std::string_view name) {
  static constexpr std::array kNames{
      "add",       "subtract",   "multiply",   "divide",   "maximum",
      "minimum",   "scale",      "clip",       "abs",      "square",
      "sqrt",      "rsqrt",      "reciprocal", "exp",      "log",
      "erf",       "round",      "round_away", "identity", "relu",
      "relu6",     "leaky_relu", "sigmoid",    "tanh",     "hardsigmoid",
      "hardswish", "swish",      "gelu",       "gelu_tanh"};
  static_assert(kNames.size() ==
                1 + int(ChainStep::Activate) + int(Activation::GeluTanh));
  const auto *found = std::ranges::find(kNames, name);
  return found == kNames.end() ? -1 : int(found - kNames.begin());
}

std::vector<ChainStep> pirc::parseChain(std::string_view steps, size_t inputs) {
  std::vector<ChainStep> chain;
  for (auto part : std::views::split(steps, ',')) {
    std::istringstream words(std::string(part.begin(), part.end()));
    words.imbue(std::locale::classic());
    std::string name;
    ChainStep step{};
    words >> name >> step.x;
    step.kind = chainStepNamed(name);
    if (step.kind <= ChainStep::Minimum)
      words >> step.y;
    size_t known = inputs + chain.size();
    require(words && words.eof() && step.kind >= 0 && size_t(step.x) < known &&
                size_t(step.y) < known,
            "cannot read the step '", words.str(), "'");
    chain.push_back(step);
  }
  require(!chain.empty() && chain.size() <= ChainStep::kMaxSteps &&
              inputs <= ChainStep::kMaxInputs,
          "takes up to ", ChainStep::kMaxInputs, " inputs, and from 1 to ",
          ChainStep::kMaxSteps, " steps");
  return chain;
}

void ops::FusedElementwise::infer() const {
  require(constants.size() == 2 * parseChain(steps, inputs.size()).size(),
          "needs two constants for each step");
  out = {requireDType(dtype, kFloat), {}};
  for (const TensorView &input : inputs) {
    require(kFloat.contains(input.dtype) &&
                computeType(input.dtype) == computeType(dtype),
            "cannot compute ", dtype, " from ", input);
    out.shape = broadcastShapes(out.shape, input.shape);
  }
}
