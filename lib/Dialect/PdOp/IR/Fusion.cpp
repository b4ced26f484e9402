#include "pirc/Dialect/PdOp/Fusion.h"

#include "pirc/Dialect/PdOp/ChainOps.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Meta/Steps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static std::optional<Step> stepFor(Operation *given) {
  auto op = dyn_cast_or_null<SchemaOp>(given);
  return op && op.getSchema().fuses ? stepOf(StaticCall(op).get())
                                    : std::nullopt;
}

bool pd::isStep(Operation *op) { return stepFor(op).has_value(); }

bool pd::isReduction(Operation *given) {
  auto op = dyn_cast<SchemaOp>(given);
  return op && takesProducer(op.getSchema());
}

ValueRange pd::stepOperandsOf(Operation *op) {
  const OpSchema &schema = cast<SchemaOp>(op).getSchema();
  return op->getOperands().take_front(
      takesProducer(schema) ? 1 : arityOf(schema.step));
}

FusionOp pd::fuse(ArrayRef<Operation *> ops) {
  OpBuilder builder(ops.back());
  Value result = ops.back()->getResult(0);
  Location loc = builder.getFusedLoc(
      llvm::map_to_vector(ops, std::mem_fn(&Operation::getLoc)));
  auto fusion = FusionOp::create(builder, loc, result.getType());
  result.replaceAllUsesWith(fusion);
  builder.createBlock(&fusion.getBody());
  auto yield = YieldOp::create(builder, loc, result);
  for (Operation *op : ops)
    op->moveBefore(yield);
  return fusion;
}

SmallVector<Operation *> pd::dissolve(FusionOp fusion) {
  SmallVector<Operation *> ops(
      llvm::make_pointer_range(fusion.getBody().front().without_terminator()));
  // Moving them all at once would make MLIR number the whole block again.
  OpBuilder builder(fusion);
  for (Operation *op : ops) {
    op->remove();
    builder.insert(op);
  }
  fusion.replaceAllUsesWith(fusion.getYielded());
  fusion.erase();
  return ops;
}

CallSite::CallSite(SchemaOp op)
    : schema(&op.getSchema()), attrs(op->getAttrDictionary()),
      groupSizes(groupSizesOf(op)), operands(op->getOperands()), last(op) {}

CallSite::CallSite(ArrayRef<Operation *> ops) : last(ops.back()) {
  fault = compile(ops);
  if (!fault)
    fault = checkSteps(describe().get());
}

const char *CallSite::compile(ArrayRef<Operation *> ops) {
  auto layer = dyn_cast<SchemaOp>(ops.front());
  SmallVector<Value> inputs;
  if (layer && layer.getSchema().has(OpFlag::TakesEpilogue))
    inputs.push_back(ops.consume_front()->getResult(0));
  else
    layer = nullptr;
  bool reduces = !layer && ops.size() > 1 && isReduction(last);
  if (reduces) {
    ops = ops.drop_back();
    layer = cast<SchemaOp>(last);
    if (last->getOperand(0).getDefiningOp() != ops.back())
      return "the reduction does not read the last step";
  }
  for (Operation *op : ops) {
    std::optional<Step> step = stepFor(op);
    if (!step || (op != last && op->use_empty()))
      return "no step computes it";
    TensorView type = typeOf(op->getResult(0));
    if (op != last && step->kind == StepKind::Cast &&
        kHalf.contains(type.dtype))
      return "a cast to 16 bits has to round";
    if (step->kind == StepKind::RoundToU8)
      type.dtype = DType::F32;
    if (layer && !reduces &&
        (type.dtype != typeOf(inputs[0]).dtype ||
         type.shape != typeOf(inputs[0]).shape))
      return "its result has another type than the layer's";
    for (Value value : stepOperandsOf(op))
      if (!llvm::is_contained(ops, value.getDefiningOp()) &&
          !llvm::is_contained(inputs, value))
        inputs.push_back(value);
    steps.push_back(*step);
  }
  if (reduces) {
    // The first input gives the call its dtype.
    auto *first = llvm::find_if(inputs, [&](Value input) {
      return typeOf(input).dtype == typeOf(last->getOperand(0)).dtype;
    });
    if (first == inputs.end())
      return "no input has the dtype that is reduced";
    std::swap(*first, inputs.front());
  }
  auto numberOf = [&](Value value) {
    const auto *maker = llvm::find(ops, value.getDefiningOp());
    return int(maker == ops.end() ? llvm::find(inputs, value) - inputs.begin()
                                  : std::ssize(inputs) + (maker - ops.begin()));
  };
  for (auto [op, step] : llvm::zip_equal(ops, steps)) {
    ValueRange given = stepOperandsOf(op);
    step.x = numberOf(given[0]);
    step.y = numberOf(given[given.size() > 1]);
    step.z = given.size() > 2 ? numberOf(given[2]) : 0;
  }

  if (layer) {
    schema = &layer.getSchema();
    attrs = layer->getAttrDictionary();
    groupSizes = groupSizesOf(layer);
    operands = layer->getOperands();
    if (reduces)
      operands.front() = inputs.front();
    operands.append(inputs.begin() + 1, inputs.end());
  } else {
    Builder builder(last);
    schema = &FusedElementwiseOp::getSchema();
    attrs = builder.getDictionaryAttr(
        {{"dtype",
          toAttribute(last->getContext(), typeOf(last->getResult(0)).dtype)}});
    groupSizes = {int32_t(inputs.size())};
    operands = inputs;
  }
  return nullptr;
}

StaticCall CallSite::describe() const {
  StaticCall call(*schema, attrs, groupSizes, operands, last->getResultTypes());
  call.steps = steps;
  return call;
}

bool CallSite::slowsLayer(const Target &target) const {
  StaticCall described = describe();
  Call fused = described.get(), alone = fused;
  if (takesProducer(*schema))
    return !target.supports(fused);
  alone.steps = {};
  alone.operands =
      fused.operands.first(operands.size() - fused.stepInputs().size());
  return schema->has(OpFlag::TakesEpilogue) &&
         target.cost(fused) > target.cost(alone);
}
