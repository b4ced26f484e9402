#include "pirc/Meta/Steps.h"

#include "pirc/Meta/ChainOps.h"
#include "pirc/Meta/ReduceOps.h"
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

bool pirc::takesProducer(const OpSchema &op) {
  return std::ranges::count(std::array{&ops::Sum::kSchema, &ops::Mean::kSchema,
                                       &ops::Max::kSchema, &ops::Min::kSchema},
                            &op);
}

Dims pirc::producedShape(const Call &call) {
  Dims shape = call.operands[0].shape;
  for (const TensorView &input : call.stepInputs())
    shape = broadcastShapes(shape, input.shape);
  return shape;
}

std::optional<Step> pirc::stepOf(const Call &call) {
  const OpSchema &op = *call.schema;
  if (!op.fuses)
    return std::nullopt;
  using enum StepKind;
  int arity = arityOf(op.step);
  DTypeSet taken = op.step == Cast ? kReal : kFloat;
  if (std::ranges::count(
          std::array{LogicalAnd, LogicalOr, LogicalXor, LogicalNot}, op.step))
    taken = kBool;
  if (!taken.contains(call.operands[arity - 1].dtype) || !op.fuses(call))
    return std::nullopt;
  for (const TensorView &scalar : call.operands.subspan(arity))
    if (!scalar.data)
      return std::nullopt;
  return Step{op.step, 0, std::min(arity - 1, 1), call.constants(),
              arity == 3 ? 2 : 0};
}

static const char *checkEpilogueInputs(const Call &call) {
  const Dims &result = call.results[0].shape;
  // A product with a vector has no axis of channels.
  int64_t channelAxis = call.operands[1].rank() < 2     ? -1
                        : call.layout() == Layout::NCHW ? 1
                                                        : result.size() - 1;
  for (const TensorView &input : call.stepInputs())
    if (!kFloat.contains(input.dtype))
      return "an operand of the epilogue is not a float";
    else if (std::optional<int64_t> axis = broadcastAxis(input.shape, result);
             !axis || (*axis >= 0 && *axis != channelAxis))
      return "an operand of the epilogue is not one number for each channel";
  return nullptr;
}

/// A chain computes in f32, into which it reads any other number, or all in
/// f64.
static const char *checkWidths(std::span<const TensorView> inputs,
                               DType result) {
  for (const TensorView &input : inputs)
    if ((input.dtype == DType::F64) != (result == DType::F64) ||
        !kReal.contains(input.dtype))
      return "only some of its values are f64";
  return nullptr;
}

const char *pirc::checkSteps(const Call &call) {
  bool isChain = call.schema == &ops::FusedElementwise::kSchema;
  int64_t extra = std::ssize(call.stepInputs()), count = std::ssize(call.steps);
  if (count == 0)
    return isChain || extra > 0 ? "it has no steps" : nullptr;
  bool isProducer = takesProducer(*call.schema);
  if (isChain ? extra > 0
              : !(isProducer || call.schema->has(OpFlag::TakesEpilogue)) ||
                    !kFloat.contains(call.keyType()))
    return "it takes no epilogue";
  int64_t known = isChain ? std::ssize(call.operands) : 1 + extra;
  if (isChain
          ? count > Step::kMaxSteps || known > Step::kMaxInputs
          : count > Step::kMaxEpilogueSteps || extra > Step::kMaxEpilogueInputs)
    return "the fusion has too many steps or inputs";
  for (const Step &step : call.steps) {
    if (std::min({step.x, step.y, step.z}) < 0 ||
        std::max({step.x, step.y, step.z}) >= known++)
      return "a step reads a value that does not exist";
    if (step.kind == StepKind::RoundToU8 &&
        (&step != &call.steps.back() || step.x != (count > 1 ? known - 2 : 0) ||
         isProducer || (!isChain && call.keyType() != DType::F32)))
      return "levels are made last, of the f32 value before";
  }
  if (isProducer)
    return checkWidths(call.stepInputs(), call.keyType());
  return isChain ? checkWidths(call.operands, call.results[0].dtype)
                 : checkEpilogueInputs(call);
}

void ops::FusedElementwise::infer() const {
  out = {requireDType(dtype, endsInLevels(call.steps) ? kU8 : kFloat | kBool),
         {}};
  for (const TensorView &input : inputs) {
    require(!checkWidths({&input, 1}, dtype), "cannot compute ", dtype,
            " from ", input);
    out.shape = broadcastShapes(out.shape, input.shape);
  }
}
