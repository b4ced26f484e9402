#include "ChannelAffine.h"

#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Meta/Norm.h"
#include "pirc/Meta/NormOps.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

std::vector<double> pd::valuesOf(Value constant) {
  Tensor tensor = toTensor(constant.getDefiningOp<ConstantOp>().getValue());
  std::vector<double> values(tensor.numElements());
  convertElements(tensor, {DType::F64, tensor.shape, values.data()}, 0,
                  std::ssize(values));
  return values;
}

static FailureOr<ChannelAffine> matchBatchNorm(BatchNormOp op,
                                               PatternRewriter &rewriter) {
  StaticCall call(cast<SchemaOp>(*op));
  if (!usesGivenStatistics(ops::BatchNorm(call.get())))
    return rewriter.notifyMatchFailure(op, "it computes its own statistics");
  if (!llvm::all_of(op->getOperands().drop_front(), isConstant))
    return rewriter.notifyMatchFailure(op, "its parameters are not constants");
  if (!op->getResults().drop_front().use_empty())
    return rewriter.notifyMatchFailure(op, "its other results are read");
  std::vector<double> mean = valuesOf(op.getMean());
  std::vector<double> variance = valuesOf(op.getVariance());
  ChannelAffine map{op.getX()};
  map.axis = op.getDataFormat() == "NHWC" ? typeOf(map.input).rank() - 1 : 1;
  if (mean.empty() || typeOf(map.input).shape[map.axis] != std::ssize(mean))
    return rewriter.notifyMatchFailure(op, "its channels are not known");
  map.scales =
      op.getScale() ? valuesOf(op.getScale()) : std::vector(mean.size(), 1.0);
  map.shifts =
      op.getBias() ? valuesOf(op.getBias()) : std::vector(mean.size(), 0.0);
  for (size_t c = 0; c < mean.size(); ++c) {
    map.scales[c] /= std::sqrt(variance[c] + op.getEpsilon());
    map.shifts[c] -= mean[c] * map.scales[c];
  }
  return map;
}

static FailureOr<ChannelAffine> matchScale(ScaleOp op,
                                           PatternRewriter &rewriter) {
  if (!isConstant(op.getScale()))
    return rewriter.notifyMatchFailure(op, "its factor is not a constant");
  double factor = valuesOf(op.getScale()).front();
  return ChannelAffine{op.getX(),
                       0,
                       {factor},
                       {op.getBias() * (op.getBiasAfterScale() ? 1 : factor)}};
}

static FailureOr<ChannelAffine> matchArithmetic(Operation *op,
                                                PatternRewriter &rewriter) {
  bool isReversed = isConstant(op->getOperand(0));
  Value constant = op->getOperand(!isReversed);
  ChannelAffine map{op->getOperand(isReversed)};
  std::optional<int64_t> axis =
      broadcastAxis(typeOf(constant).shape, typeOf(map.input).shape);
  // Such a sum may still be a bias or a residual.
  if (!isConstant(constant) && isa<AddOp>(op))
    return failure();
  if (!isConstant(constant))
    return rewriter.notifyMatchFailure(op, "neither operand is a constant");
  if (!axis)
    return rewriter.notifyMatchFailure(
        op, "the constant is not one number for each place along one axis");
  if (isReversed && isa<DivideOp>(op))
    return rewriter.notifyMatchFailure(op, "the constant is the dividend");
  map.axis = *axis;
  std::vector<double> &values =
      isa<AddOp, SubtractOp>(op) ? map.shifts : map.scales;
  values = valuesOf(constant);
  if (isa<SubtractOp>(op) && isReversed)
    map.scales = {-1};
  else if (isa<SubtractOp, DivideOp>(op))
    for (double &value : values)
      value = isa<DivideOp>(op) ? 1 / value : -value;
  return map;
}

FailureOr<ChannelAffine> ChannelAffine::match(Operation *op,
                                              PatternRewriter &rewriter) {
  FailureOr<ChannelAffine> map =
      TypeSwitch<Operation *, FailureOr<ChannelAffine>>(op)
          .Case([&](BatchNormOp op) { return matchBatchNorm(op, rewriter); })
          .Case([&](ScaleOp op) { return matchScale(op, rewriter); })
          .Case<AddOp, SubtractOp, MultiplyOp, DivideOp>(
              [&](Operation *op) { return matchArithmetic(op, rewriter); })
          .Default([](Operation *) { return failure(); });
  if (failed(map) || !kFloat.contains(typeOf(map->input).dtype))
    return failure();
  // Folded into weights, an infinity would meet zeros and make NaNs.
  auto isFinite = [](double x) { return std::isfinite(static_cast<float>(x)); };
  if (!llvm::all_of(map->scales, isFinite) ||
      !llvm::all_of(map->shifts, isFinite))
    return rewriter.notifyMatchFailure(op, "a constant is not finite");
  return map;
}
