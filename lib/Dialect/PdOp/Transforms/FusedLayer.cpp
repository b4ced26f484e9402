#include "FusedLayer.h"

#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

std::optional<FusedLayer> FusedLayer::of(Value result) {
  auto op = result.getDefiningOp<LayerOp>();
  // A product with a vector has no channels.
  if (!op || !kFloat.contains(typeOf(result).dtype) ||
      typeOf(op->getOperand(1)).rank() < 2)
    return std::nullopt;
  return FusedLayer{op,
                    op->getOperand(0),
                    op.getFloatWeights(),
                    op.getOutputSize(),
                    op.getBias(),
                    op.getResidual(),
                    op->getAttrDictionary(),
                    op.getChannelAxis(),
                    typeOf(result).shape[op.getChannelAxis()]};
}

std::optional<FusedLayer> FusedLayer::feeding(Value value, Operation *user) {
  if (!value.hasOneUse() || value.getParentBlock() != user->getBlock())
    return std::nullopt;
  return of(value);
}

bool FusedLayer::isSet(StringRef flag) const {
  return cast<BoolAttr>(attrs.get(flag)).getValue();
}

void FusedLayer::set(StringRef name, const AttrValue &value) {
  attrs.set(name, toAttribute(op->getContext(), value));
}

void FusedLayer::scaleWeights(OpBuilder &builder, const ChannelAffine &map) {
  Tensor old = toTensor(weights.getDefiningOp<ConstantOp>().getValue());
  Tensor scaled = Tensor::allocate(old.dtype, old.shape);
  AxisSplit split(old.shape, cast<LayerOp>(op).getWeightsAxis());
  int64_t groups = channels / split.size;
  auto scaleAs = [&, inner = split.inner]<class T>(const T *from, T *to) {
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      int64_t first = outer * groups / split.outer * split.size;
      for (int64_t c = 0; c < split.size; ++c) {
        auto factor = static_cast<T>(map.scaleAt(first + c));
#pragma clang loop vectorize(enable) vectorize_width(4) interleave_count(2)
        for (int64_t i = 0; i < inner; ++i)
          to[i] = from[i] * factor;
        to += inner;
        from += inner;
      }
    }
  };
  if (old.dtype == DType::F32)
    scaleAs(old.as<float>(), scaled.as<float>());
  else
    scaleAs(old.as<double>(), scaled.as<double>());
  weights = createConstant(builder, weights.getLoc(), scaled);
}

Value FusedLayer::create(OpBuilder &builder, Location loc) const {
  const OpSchema &fused = cast<LayerOp>(op).getFusedSchema();
  OperandGroups groups = groupsOf(cast<SchemaOp>(op));
  groups.resize(fused.operands.size());
  groups[0] = input;
  groups[std::ranges::find(fused.operands, Role::Weights, &OperandSpec::role) -
         fused.operands.begin()] = weights;
  groups[fused.findOperand("bias")] = bias;
  groups[fused.findOperand("residual")] = residual;
  return createOp(builder, loc, fused, groups, attrs)->getResult(0);
}

LogicalResult FusedLayer::absorb(Operation *user,
                                 PatternRewriter &rewriter) const {
  Value fused =
      create(rewriter, rewriter.getFusedLoc({op->getLoc(), user->getLoc()}));
  rewriter.replaceAllUsesWith(user->getResult(0), fused);
  rewriter.eraseOp(user);
  rewriter.eraseOp(op);
  return success();
}
