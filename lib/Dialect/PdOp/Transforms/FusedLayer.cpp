#include "FusedLayer.h"

#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static const OpSchema *fusedFormOf(Operation *op) {
  if (isa_and_present<Conv2dOp, DepthwiseConv2dOp, FusedConv2dOp>(op))
    return &FusedConv2dOp::getSchema();
  if (isa_and_present<Conv2dTransposeOp, DepthwiseConv2dTransposeOp,
                      FusedConv2dTransposeOp>(op))
    return &FusedConv2dTransposeOp::getSchema();
  if (isa_and_present<MatmulOp, FusedMatmulOp>(op) &&
      typeOf(op->getOperand(1)).rank() > 1)
    return &FusedMatmulOp::getSchema();
  return nullptr;
}

std::optional<FusedLayer> FusedLayer::of(Value result) {
  FusedLayer layer;
  Operation *op = layer.op = result.getDefiningOp();
  layer.fusedSchema = fusedFormOf(op);
  TensorView type = typeOf(result);
  if (!layer.fusedSchema || !kFloat.contains(type.dtype))
    return std::nullopt;
  OperandGroups groups = groupsOf(cast<SchemaOp>(op));
  auto named = [&](StringRef name) -> Value {
    int index = cast<SchemaOp>(op).getSchema().findOperand(name);
    return index < 0 || groups[index].empty() ? nullptr : groups[index].front();
  };
  layer.input = op->getOperand(0);
  layer.weights = op->getOperand(1);
  layer.outputSize = named("output_size");
  layer.bias = named("bias");
  layer.residual = named("residual");
  layer.attrs = op->getAttrDictionary();
  auto format = op->getAttrOfType<StringAttr>("data_format");
  layer.channelAxis = format && format == "NCHW" ? 1 : type.rank() - 1;
  layer.channels = type.shape[layer.channelAxis];
  return layer;
}

std::optional<FusedLayer> FusedLayer::feeding(Value value, Operation *user) {
  if (!value.hasOneUse() || value.getParentBlock() != user->getBlock())
    return std::nullopt;
  return of(value);
}

double FusedLayer::number(StringRef name, double fallback) const {
  Attribute value = attrs.get(name);
  if (auto integer = dyn_cast_if_present<IntegerAttr>(value))
    return static_cast<double>(integer.getValue().getZExtValue());
  return value ? cast<FloatAttr>(value).getValueAsDouble() : fallback;
}

void FusedLayer::set(StringRef name, const AttrValue &value) {
  attrs.set(name, toAttribute(op->getContext(), value));
}

bool FusedLayer::isLinear() const {
  auto activation = cast_if_present<StringAttr>(attrs.get("activation"));
  return (!activation || activation == "identity") &&
         number("post_scale", 1) == 1 && number("post_shift", 0) == 0;
}

void FusedLayer::scaleWeights(OpBuilder &builder, const ChannelAffine &map) {
  Tensor old = toTensor(weights.getDefiningOp<ConstantOp>().getValue());
  Tensor scaled = Tensor::allocate(old.dtype, old.shape);
  int64_t axis = 0, groups = 1;
  if (fusedSchema == &FusedMatmulOp::getSchema()) {
    axis = number("transpose_y", 0) != 0 ? -2 : -1;
  } else if (outputSize) {
    axis = 1;
    groups = static_cast<int64_t>(number("groups", 1));
  }
  AxisSplit split(old.shape, axis);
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
  OperandGroups groups{input, weights};
  if (outputSize)
    groups.emplace_back(outputSize);
  llvm::append_values(groups, bias, residual);
  return createOp(builder, loc, *fusedSchema, groups, attrs)->getResult(0);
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
