#include "pirc/Meta/Steps.h"

#include "pirc/Meta/ChainOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

std::span<const OpSchema *const> pirc::fusibleOps() {
  static const std::vector<const OpSchema *> schemas = [] {
    std::vector<const OpSchema *> all = builtinSchemas();
    std::erase_if(all, [](const OpSchema *op) { return !op->fuses; });
    return all;
  }();
  return schemas;
}

int pirc::arityOf(StepKind kind) {
  std::span<const OperandSpec> specs = schemaOf(kind).operands;
  return int(specs.size() -
             std::ranges::count(specs, Role::Host, &OperandSpec::role));
}

std::optional<Step> pirc::stepOf(const Call &call) {
  const OpSchema &op = *call.schema;
  if (!op.fuses || !kFloat.contains(call.operands[0].dtype) || !op.fuses(call))
    return std::nullopt;
  for (const TensorView &scalar : call.operands.subspan(arityOf(op.step)))
    if (!scalar.data)
      return std::nullopt;
  return Step{op.step, 0, arityOf(op.step) - 1, call.constants()};
}

static const char *checkEpilogueInputs(const Call &call) {
  const Dims &result = call.results[0].shape;
  // A product with a vector has no axis of channels.
  int64_t channelAxis = call.operands[1].rank() < 2     ? -1
                        : call.layout() == Layout::NCHW ? 1
                                                        : result.size() - 1;
  for (const TensorView &input : call.stepInputs())
    if (std::optional<int64_t> axis = broadcastAxis(input.shape, result);
        !axis || (*axis >= 0 && *axis != channelAxis))
      return "an operand of the epilogue is not one number for each channel";
  return nullptr;
}

const char *pirc::checkSteps(const Call &call) {
  bool isChain = call.schema == &ops::FusedElementwise::kSchema;
  int64_t extra = std::ssize(call.stepInputs()), count = std::ssize(call.steps);
  if (count == 0)
    return isChain || extra > 0 ? "it has no steps" : nullptr;
  if (isChain ? extra > 0
              : !call.schema->has(OpFlag::TakesEpilogue) ||
                    !kFloat.contains(call.keyType()))
    return "it takes no epilogue";
  int64_t known = isChain ? std::ssize(call.operands) : 1 + extra;
  if (isChain
          ? count > Step::kMaxSteps || known > Step::kMaxInputs
          : count > Step::kMaxEpilogueSteps || extra > Step::kMaxEpilogueInputs)
    return "the fusion has too many steps or inputs";
  for (const Step &step : call.steps) {
    if (std::min(step.x, step.y) < 0 || std::max(step.x, step.y) >= known++)
      return "a step reads a value that does not exist";
    if (step.kind == StepKind::RoundToU8 &&
        (&step != &call.steps.back() || step.x != (count > 1 ? known - 2 : 0) ||
         (!isChain && call.keyType() != DType::F32)))
      return "levels are made last, of the f32 value before";
  }
  return isChain ? nullptr : checkEpilogueInputs(call);
}

void ops::FusedElementwise::infer() const {
  out = {requireDType(dtype, endsInLevels(call.steps) ? kU8 : kFloat), {}};
  DType computed = dtype == DType::U8 ? DType::F32 : computeType(dtype);
  for (const TensorView &input : inputs) {
    require(kFloat.contains(input.dtype) &&
                computeType(input.dtype) == computed,
            "cannot compute ", dtype, " from ", input);
    out.shape = broadcastShapes(out.shape, input.shape);
  }
}
