#include "pirc/Meta/Training.h"

#include "pirc/Meta/Norm.h"
#include "pirc/Meta/TrainingOps.h"

using namespace pirc;

void ops::Dropout::infer() const {
  requireElements(&p, 1, "p");
  requireElements(seedTensor, 1, "seed_tensor");
  out = like(x);
  setOptional(mask, isTest ? TensorView{} : TensorView{DType::U8, x.shape});
}

Dims pirc::lossShape(const TensorView &input, const TensorView &label,
                     bool softLabel, int64_t axis) {
  require(input.rank() > 0, "needs an axis of classes");
  require((softLabel ? kFloat : kInteger).contains(label.dtype),
          "does not take ", label.dtype, " labels if soft_label is ",
          softLabel ? "true" : "false");
  Dims shape = reducedShape(input.shape, Dims{axis}, /*keepDims=*/true);
  mergeShapes(label.shape, softLabel ? input.shape : shape,
              "has labels and expected labels whose shapes");
  return shape;
}

void ops::CrossEntropyWithSoftmax::infer() const {
  softmax = like(input);
  loss = {input.dtype, lossShape(input, label, softLabel, axis)};
}

void pirc::inferUpdate(const Call &call) {
  const OpSchema &schema = *call.schema;
  for (unsigned i = 0; const OperandSpec &spec : schema.operands) {
    bool isNumber = spec.role == Role::Host || spec.name == "learning_rate" ||
                    spec.name.ends_with("_pow");
    requireElements(call.optionalOperand(i++),
                    isNumber ? 1 : call.operands[0].numElements(), spec.name);
  }
  for (auto [result, operand] : schema.mutations) {
    const TensorView *old = call.optionalOperand(operand);
    setOptional(schema.results[result].arity == Arity::One
                    ? &call.results[result]
                    : call.optionalResult(result),
                old ? *old : TensorView{});
  }
}

static void inferEach(std::span<const TensorView> gradients,
                      std::span<TensorView> results) {
  require(results.size() == gradients.size(), "needs ", gradients.size(),
          " results as 'out', not ", results.size());
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = {requireDType(gradients[i].dtype, kFloat), gradients[i].shape};
}

void ops::CheckFiniteAndUnscale::infer() const {
  requireElements(&scale, 1, "scale");
  inferEach(x, out);
  foundInfinite = {DType::Bool, {1}};
}

void ops::UpdateLossScaling::infer() const {
  requireElements(&foundInfinite, 1, "found_infinite");
  requireElements(&prevLossScaling, 1, "prev_loss_scaling");
  requireElements(&inGoodSteps, 1, "in_good_steps");
  requireElements(&inBadSteps, 1, "in_bad_steps");
  requireElements(&stopUpdate, 1, "stop_update");
  inferEach(x, out);
  lossScaling = like(prevLossScaling);
  outGoodSteps = like(inGoodSteps);
  outBadSteps = like(inBadSteps);
}
