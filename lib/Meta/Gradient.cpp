#include "pirc/Meta/GradientOps.h"
#include "pirc/Meta/Norm.h"
#include "pirc/Meta/Resize.h"

using namespace pirc;

static constexpr std::string_view kGradientShapes =
    "has a gradient and a result whose shapes";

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
