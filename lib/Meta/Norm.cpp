#include "pirc/Meta/Norm.h"

#include "pirc/Meta/NormOps.h"

using namespace pirc;

NormRows NormRows::ofLayer(const TensorView &x, int64_t beginAxis) {
  require(beginAxis >= 0 && beginAxis < x.rank(), "cannot normalise ", x,
          " from begin_norm_axis = ", beginAxis);
  Dims outer = x.shape.slice(0, beginAxis);
  int64_t columns = x.shape.dropFront(beginAxis).product();
  return {
      {computeType(x.dtype), outer}, outer.product(), columns, columns, true};
}

NormRows NormRows::ofInstance(const TensorView &x) {
  require(x.rank() >= 2, "needs a batch of channels, not ", x);
  int64_t rows = x.shape.slice(0, 2).product();
  return {{computeType(x.dtype), {rows}},
          rows,
          x.shape.dropFront(2).product(),
          x.shape[1],
          false};
}

void NormRows::checkParameters(const TensorView *scale,
                               const TensorView *bias) const {
  requireElements(scale, parameters, "scale");
  requireElements(bias, parameters, "bias");
}

void ops::BatchNorm::infer() const {
  require(x.rank() >= 2, "needs a batch of channels, not ", x);
  int64_t channels = dataFormat == "NHWC" ? x.shape.back() : x.shape[1];
  requireElements(&mean, channels, "mean");
  requireElements(&variance, channels, "variance");
  requireElements(scale, channels, "scale");
  requireElements(bias, channels, "bias");
  out = like(x);
  setOptional(meanOut, mean);
  setOptional(varianceOut, variance);
  setOptional(savedMean, {computeType(x.dtype), {channels}});
  setOptional(savedVariance, {computeType(x.dtype), {channels}});
  setOptional(reserveSpace, {DType::U8, {0}});
}

void ops::LayerNorm::infer() const {
  NormRows rows = NormRows::ofLayer(x, beginNormAxis);
  rows.checkParameters(scale, bias);
  out = like(x);
  setOptional(mean, rows.statistics);
  setOptional(variance, rows.statistics);
}

void ops::FusedAddLayerNorm::infer() const {
  require(x.rank() > 0 && y.rank() > 0, "cannot normalise tensors of rank 0");
  int64_t columns =
      mergeSizes(x.shape.back(), y.shape.back(), "has rows whose lengths");
  out = {x.dtype, broadcastShapes(x.shape, y.shape)};
  out.shape.back() = columns;
  NormRows::ofLayer(out, out.rank() - 1).checkParameters(scale, bias);
  setOptional(sum, out);
}

void ops::InstanceNorm::infer() const {
  NormRows rows = NormRows::ofInstance(x);
  rows.checkParameters(scale, bias);
  y = like(x);
  setOptional(savedMean, rows.statistics);
  setOptional(savedVariance, rows.statistics);
}

void ops::FusedBiasResidualLayernorm::infer() const {
  require(quantScale <= 0, "does not support quant_scale = ", quantScale);
  require(residual || !bias, "does not support a bias without a residual");
  NormRows rows = NormRows::ofLayer(x, beginNormAxis);
  rows.checkParameters(normWeight, normBias);
  requireElements(bias, rows.columns, "bias");
  out = like(x);
  if (residual)
    mergeShapes(x.shape, residual->shape, "has x and residual whose shapes");
  bool normalises = !residual || normWeight || normBias;
  TensorView statistics{rows.statistics.dtype, {rows.rows}};
  setOptional(residualOut, residual && normalises ? x : TensorView{});
  setOptional(mean, normalises ? statistics : TensorView{});
  setOptional(variance, normalises ? statistics : TensorView{});
}

void ops::GroupNorm::infer() const {
  require(x.rank() >= 2, "needs a batch of channels, not ", x);
  int64_t channels = dataFormat == "NHWC" ? x.shape.back() : x.shape[1];
  divideSize(channels, groups, "channels");
  requireElements(scale, channels, "scale");
  requireElements(bias, channels, "bias");
  y = like(x);
  setOptional(mean, {computeType(x.dtype), {x.shape[0], groups}});
  setOptional(variance, {computeType(x.dtype), {x.shape[0], groups}});
}

void ops::RmsNorm::infer() const {
  NormRows rows = NormRows::ofLayer(x, x.rank() - std::ssize(normalizedShape));
  mergeShapes(x.shape.dropFront(rows.statistics.rank()),
              staticShape(normalizedShape),
              "has last axes and a normalized_shape whose sizes");
  rows.checkParameters(scale, nullptr);
  y = like(x);
  setOptional(invvar, rows.statistics);
}

void ops::FusedRmsNormQuant::infer() const {
  require(quantScale <= 0, "does not support quant_scale = ", quantScale);
  require(residual || !bias, "does not support a bias without a residual");
  NormRows rows = NormRows::ofLayer(x, beginNormAxis);
  rows.checkParameters(&normWeight, normBias);
  requireElements(bias, rows.columns, "bias");
  if (residual)
    mergeShapes(x.shape, residual->shape, "has x and residual whose shapes");
  out = like(x);
  setOptional(residualOut, residual ? x : TensorView{});
  setOptional(invVar, rows.statistics);
}

void ops::SpectralNorm::infer() const {
  // The iterations are unrolled.
  constexpr int64_t kMaxIterations = 256;
  require(powerIters >= 0 && powerIters <= kMaxIterations,
          "does not support power_iters = ", powerIters);
  require(weight.rank() >= 2, "needs a matrix, not ", weight);
  AxisSplit split(weight.shape, dim);
  requireElements(&u, split.size, "u");
  requireElements(&v, Dims{split.outer, split.inner}.product(), "v");
  out = like(weight);
}
