#include "pirc/Meta/GradientOps.h"
#include "pirc/Meta/Norm.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/Training.h"

using namespace pirc;

static constexpr std::string_view kGradientShapes =
    "has a gradient and a result whose shapes";

unsigned pirc::operandShapedLike(const Call &call, std::string_view name) {
  auto rootOf = [](std::string_view text) {
    return text.substr(0, text.find("_grad"));
  };
  int best = -1, closest = 0;
  for (int i = 0; const OperandSpec &spec : call.schema->operands) {
    int closeness = spec.name == name ? 3
                    : rootOf(spec.name) == rootOf(name)
                        ? 2
                        : rootOf(spec.name) != spec.name;
    if (call.groupSizes[i] > 0 && closeness > closest)
      std::tie(best, closest) = std::pair(i, closeness);
    ++i;
  }
  require(best >= 0, "is given no gradient");
  return best;
}

void pirc::inferGradients(const Call &call) {
  for (unsigned i = 0; const ResultSpec &spec : call.schema->results) {
    std::string_view name = differentiatedName(spec.name);
    std::span<TensorView> results = call.resultList(i++);
    int own = call.schema->findOperand(name);
    bool isOptional = spec.arity == Arity::Optional;
    if (isOptional && results[0].dtype == DType::None)
      continue;
    // An absent gradient is zero, but any other absent operand has no gradient.
    if (isOptional && own >= 0 && call.groupSizes[own] == 0 &&
        differentiatedName(name) == name) {
      results[0] = {};
      continue;
    }
    auto operands = call.operandList(operandShapedLike(call, name));
    require(operands.size() == results.size(), "needs ", operands.size(),
            " results as '", spec.name, "', not ", results.size());
    std::ranges::transform(operands, results.begin(), like);
  }
}

void ops::TransposeGrad::infer() const {
  xGrad = {outGrad.dtype,
           permute(outGrad.shape, inversePermutation(perm, outGrad.rank()))};
}

void ops::ArgsortGrad::infer() const {
  normalizeAxis(axis, x.rank());
  Dims shape = mergeShapes(indices.shape, outGrad.shape, kGradientShapes);
  xGrad = {outGrad.dtype, mergeShapes(shape, x.shape, kGradientShapes)};
}

void ops::AffineGridGrad::infer() const {
  mergeShapes(outputGrad.shape, affineGridShape(input, outputShape),
              kGradientShapes);
  inputGrad = {outputGrad.dtype, input.shape};
}

template <class Op>
static void inferNormGrad(const Op &op, const NormRows &rows,
                          const TensorView &mean, const TensorView &variance,
                          const TensorView &gradient) {
  rows.checkParameters(op.scale, op.bias);
  requireElements(&mean, rows.rows, "mean");
  requireElements(&variance, rows.rows, "variance");
  mergeShapes(gradient.shape, op.x.shape, kGradientShapes);
  setOptional(op.xGrad, op.x);
  setOptional(op.scaleGrad, op.scale ? *op.scale : TensorView{});
  setOptional(op.biasGrad, op.bias ? *op.bias : TensorView{});
}

void ops::InstanceNormGrad::infer() const {
  inferNormGrad(*this, NormRows::ofInstance(x), savedMean, savedVariance,
                yGrad);
}

void ops::LayerNormGrad::infer() const {
  inferNormGrad(*this, NormRows::ofLayer(x, beginNormAxis), mean, variance,
                outGrad);
}

void ops::CrossEntropyWithSoftmaxGrad::infer() const {
  mergeShapes(lossGrad.shape, lossShape(softmax, label, softLabel, axis),
              kGradientShapes);
  inputGrad = like(softmax);
}
