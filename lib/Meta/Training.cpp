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

/// Checks state that has one element per parameter, and gives its new type.
static TensorView stateLike(const TensorView &param, const TensorView *state,
                            std::string_view name) {
  requireElements(state, param.numElements(), name);
  return state ? like(*state) : TensorView{};
}

void ops::Sgd::infer() const {
  requireElements(&learningRate, 1, "learning_rate");
  stateLike(param, &grad, "grad");
  paramOut = like(param);
  setOptional(masterParamOut, stateLike(param, masterParam, "master_param"));
}

void ops::Adamw::infer() const {
  requireElements(&learningRate, 1, "learning_rate");
  requireElements(&beta1Pow, 1, "beta1_pow");
  requireElements(&beta2Pow, 1, "beta2_pow");
  requireElements(skipUpdate, 1, "skip_update");
  requireElements(&beta1, 1, "beta1");
  requireElements(&beta2, 1, "beta2");
  requireElements(&epsilon, 1, "epsilon");
  require(moment2Max || !amsgrad, "needs 'moment2_max' for amsgrad");
  stateLike(param, &grad, "grad");
  paramOut = like(param);
  moment1Out = stateLike(param, &moment1, "moment1");
  moment2Out = stateLike(param, &moment2, "moment2");
  setOptional(moment2MaxOut, stateLike(param, moment2Max, "moment2_max"));
  beta1PowOut = like(beta1Pow);
  beta2PowOut = like(beta2Pow);
  setOptional(masterParamOut, stateLike(param, masterParam, "master_param"));
}
