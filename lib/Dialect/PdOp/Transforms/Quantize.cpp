// Finds the layers whose input and weights are levels times constants, and
// moves those constants behind the sums, which are then sums of integers.

#include "ChannelAffine.h"
#include "Fusing.h"
#include "Quantization.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/IntegerOps.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

namespace pirc::pd {
#define GEN_PASS_DEF_QUANTIZEPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

Value pd::makeList(GraphBuilder &graph, ArrayRef<double> numbers, DType dtype,
                   int64_t trailing) {
  Dims shape = Dims::filled(trailing + 1, 1);
  shape[0] = std::ssize(numbers);
  return createConstant(
      graph.builder, graph.loc,
      convertTensor({DType::F64, shape, const_cast<double *>(numbers.data())},
                    dtype));
}

std::optional<DenseLayer> DenseLayer::of(Operation *op) {
  bool isConv = isa<Conv2dOp, DepthwiseConv2dOp, FusedConv2dOp>(op);
  if (!isConv && !isa<MatmulOp, FusedMatmulOp>(op))
    return std::nullopt;
  TensorView weights = typeOf(op->getOperand(1));
  if (weights.dtype != DType::F32 || weights.shape.contains(kDynamic) ||
      weights.shape.contains(0) ||
      (!isConv && (weights.rank() != 2 ||
                   op->getAttrOfType<BoolAttr>("transpose_x").getValue())))
    return std::nullopt;
  auto layer = cast<LayerOp>(op);
  int64_t out = normalizeAxis(layer.getWeightsAxis(), weights.rank()),
          groups =
              isConv ? op->getAttrOfType<IntegerAttr>("groups").getInt() : 1;
  return DenseLayer{layer,
                    isConv,
                    1 - out,
                    out,
                    weights.shape[1 - out] * groups,
                    weights.shape[out],
                    groups};
}

namespace {

/// A value as constant maps of another, the outermost first.
struct Mapped {
  explicit Mapped(Value value);

  Value root;
  SmallVector<ChannelAffine> maps;
  bool isDequantized = false;
};

/// A value as `step * (levels - zero)` for each channel, where the levels, in
/// u8, are those of the `parts` side by side.
struct Activation {
  static std::optional<Activation> of(Value value, int64_t axis,
                                      int64_t channels);

  SmallVector<QuantizeLinearOp> parts;
  std::vector<double> steps, zeros;
};

/// Weights as integer levels, times a factor for each channel on either side.
struct IntegerWeights {
  static std::optional<IntegerWeights> of(const DenseLayer &layer,
                                          bool mayBePlain);

  Value levels;
  std::vector<double> inFactors, outFactors;
};

class Quantizer {
public:
  explicit Quantizer(MLIRContext *context) : builder(context) {}
  /// Why a layer with quantised operands stays as it is, or null.
  const char *visit(const DenseLayer &layer);

private:
  Value levelsOf(QuantizeLinearOp op);
  Value levelsOf(const Activation &activation, int64_t axis,
                 GraphBuilder &graph);

  OpBuilder builder;
  DenseMap<Operation *, Value> rounded;
};

} // namespace

static std::optional<ChannelAffine> mapOf(Operation *op) {
  if (auto dequantize = dyn_cast<DequantizeLinearOp>(op)) {
    ChannelAffine map{dequantize.getX(), dequantize.getQuantAxis()};
    if (dequantize.getOnlyObserver())
      return map;
    if (!isConstant(dequantize.getScale()))
      return std::nullopt;
    map.scales = valuesOf(dequantize.getScale());
    for (double &scale : map.scales)
      scale /= double(dequantize.getQmax());
    return map;
  }
  // Its reasons are not this pass's.
  PatternRewriter silent(op->getContext());
  return ChannelAffine::match(op, silent);
}

Mapped::Mapped(Value value) : root(value) {
  for (Operation *op;
       (op = root.getDefiningOp()) && root == op->getResult(0);) {
    std::optional<ChannelAffine> map = mapOf(op);
    if (!map || map->scales.empty() || map->shifts.empty())
      break;
    isDequantized |= isa<DequantizeLinearOp>(op);
    root = maps.emplace_back(*map).input;
  }
}

std::optional<Activation> Activation::of(Value value, int64_t axis,
                                         int64_t channels) {
  if (channels <= 0)
    return std::nullopt;
  Activation all;
  if (auto concat = value.getDefiningOp<ConcatOp>()) {
    std::optional<Tensor> along = contentsOf(concat.getAxis());
    if (!along || normalizeAxis(loadInt(*along), typeOf(value).rank()) != axis)
      return std::nullopt;
    for (Value operand : concat.getX()) {
      std::optional<Activation> part =
          of(operand, axis, typeOf(operand).shape[axis]);
      if (!part)
        return std::nullopt;
      llvm::append_range(all.parts, part->parts);
      llvm::append_range(all.steps, part->steps);
      llvm::append_range(all.zeros, part->zeros);
    }
    return all;
  }
  Mapped mapped(value);
  auto source = mapped.root.getDefiningOp<QuantizeLinearOp>();
  if (!source || mapped.root != source.getY() || source.getOnlyObserver() ||
      source.getQmax() > INT8_MAX ||
      typeOf(source.getX()).dtype != DType::F32 ||
      !llvm::all_of(mapped.maps, [&](const ChannelAffine &map) {
        return map.isUniform() || map.axis == axis;
      }))
    return std::nullopt;
  all.parts = {source};
  for (int64_t c = 0; c < channels; ++c) {
    double step = 1, shift = 0;
    for (const ChannelAffine &map : mapped.maps) {
      shift += step * map.shiftAt(c);
      step *= map.scaleAt(c);
    }
    all.steps.push_back(step);
    all.zeros.push_back(-INT8_MIN - (shift == 0 ? 0 : shift / step));
  }
  return all;
}

std::optional<IntegerWeights> IntegerWeights::of(const DenseLayer &layer,
                                                 bool mayBePlain) {
  Mapped mapped(layer.op->getOperand(1));
  auto constant = mapped.root.getDefiningOp<ConstantOp>();
  if (!constant || !(mapped.isDequantized || mayBePlain))
    return std::nullopt;
  IntegerWeights weights{mapped.root,
                         std::vector(layer.inChannels / layer.groups, 1.0),
                         std::vector(layer.outChannels, 1.0)};
  for (const ChannelAffine &map : mapped.maps) {
    bool isOut = map.isUniform() || map.axis == layer.outAxis;
    if (map.shifts != std::vector<double>{0} ||
        (!isOut && map.axis != layer.inAxis))
      return std::nullopt;
    for (auto [c, factor] :
         llvm::enumerate(isOut ? weights.outFactors : weights.inFactors))
      factor *= map.scaleAt(int64_t(c));
  }
  if (typeOf(mapped.root).dtype == DType::I8)
    return weights;
  Tensor floats =
      convertTensor(toUnalignedTensor(constant.getValue()), DType::F32);
  bool areBytes = llvm::all_of(
      std::span(floats.as<float>(), floats.numElements()), [](float level) {
        return level >= INT8_MIN && level <= INT8_MAX &&
               level == float(int(level));
      });
  return areBytes ? std::optional(weights) : std::nullopt;
}

/// With one scale, values are rounded before they are joined or repeated, which
/// then moves bytes.
static Value roundEarly(QuantizeLinearOp op, Value x, GraphBuilder &graph) {
  // Moves a half outwards, by less than a layer's own rounding error.
  constexpr double kAwayFromZero = 1 + 0x1p-22;
  auto maker = x.getDefiningOp<SchemaOp>();
  if (op.getQuantAxis() >= 0 ||
      !isa_and_present<ConcatOp, NearestInterpOp>(maker) || !x.hasOneUse() ||
      maker->getBlock() != op->getBlock())
    return graph.make<RoundToU8Op>(
        {op.getRoundType() == 0
             ? scaleToLevels(op, x, graph)
             : graph.scale(scaleToLevels(op, x, graph), kAwayFromZero)},
        {{"min", lowestLevel(op)}, {"max", op.getQmax()}});
  SmallVector<Value> operands(maker->getOperands());
  for (auto [index, value] : llvm::enumerate(operands))
    if (isData(specOf(maker, index).role))
      value = roundEarly(op, value, graph);
  return recreate(graph.builder, graph.loc, maker, operands)->getResult(0);
}

Value Quantizer::levelsOf(QuantizeLinearOp op) {
  Value &levels = rounded[op];
  if (!levels) {
    OpBuilder before(op);
    GraphBuilder graph{before, helperLoc(op.getLoc())};
    levels = roundEarly(op, op.getX(), graph);
  }
  return levels;
}

Value Quantizer::levelsOf(const Activation &activation, int64_t axis,
                          GraphBuilder &graph) {
  return graph.concat(llvm::map_to_vector(activation.parts,
                                          [&](QuantizeLinearOp part) {
                                            return levelsOf(part);
                                          }),
                      axis);
}

static bool isFast(SchemaOp op) {
  StaticCall call(op);
  // Images are put in that layout later.
  if (int format = call.schema.findAttr("data_format"); format >= 0)
    call.attrs[format] = std::string("NHWC");
  return Target{&builtinKernels()}.supports(call.get());
}

/// Takes a factor for each row off the input of a matmul.
static Value takeRowScale(Value &input) {
  auto product = input.getDefiningOp<MultiplyOp>();
  Dims rows = typeOf(input).shape;
  rows.back() = 1;
  // Only the divisor of these very rows is known not to broadcast.
  auto source =
      product ? Mapped(product.getX()).root.getDefiningOp<QuantizeLinearOp>()
              : nullptr;
  auto quotient = source ? source.getX().getDefiningOp<DivideOp>() : nullptr;
  if (!quotient || quotient.getY() != product.getY() ||
      typeOf(product.getY()).shape != rows)
    return {};
  input = product.getX();
  return product.getY();
}

/// Multiplies each output channel's factor by what its terms have in common.
static bool gatherSteps(const DenseLayer &layer, const Activation &input,
                        IntegerWeights &weights) {
  constexpr double kRounding = 1e-5;
  int64_t depth = layer.inChannels / layer.groups,
          filters = layer.outChannels / layer.groups;
  for (int64_t group = 0; group < layer.groups; ++group) {
    const double *steps = &input.steps[group * depth];
    double common = steps[0] * weights.inFactors[0];
    for (int64_t c = 0; c < depth; ++c)
      if (!(std::abs(steps[c] * weights.inFactors[c] - common) <=
            kRounding * std::abs(common)))
        return false;
    for (double &factor :
         std::span(weights.outFactors).subspan(group * filters, filters))
      factor *= common;
  }
  return true;
}

static bool roundZeros(Activation &input) {
  constexpr double kRounding = 1e-3;
  return llvm::all_of(input.zeros, [](double &zero) {
    double given = std::exchange(zero, std::round(zero));
    return zero >= 0 && zero <= UINT8_MAX &&
           std::abs(zero - given) <= kRounding;
  });
}

const char *Quantizer::visit(const DenseLayer &layer) {
  LayerOp op = layer.op;
  Value x = op->getOperand(0),
        rowScale = layer.isConv ? Value() : takeRowScale(x);
  int64_t axis = op.getChannelAxis();
  std::optional<Activation> input = Activation::of(x, axis, layer.inChannels);
  std::optional<IntegerWeights> weights =
      IntegerWeights::of(layer, input.has_value());
  if (!weights)
    return input ? "its weights are not 8-bit levels with a scale for each "
                   "channel"
                 : nullptr;
  if (!input && layer.isConv)
    return "its input is not quantised to 8 bits";
  if (!input) {
    x = op->getOperand(0);
    rowScale = nullptr;
  }
  if (input && weights->inFactors.size() *
                       typeOf(weights->levels).shape.dropFront(2).product() >
                   1 << 16)
    return "its sums could overflow";
  if (!gatherSteps(
          layer,
          input.value_or(Activation{{}, std::vector(layer.inChannels, 1.0)}),
          *weights))
    return "the terms of a sum have different scales";
  if (input && !roundZeros(*input))
    return "zero is not one of its input's levels";

  builder.setInsertionPoint(op);
  GraphBuilder graph{builder, helperLoc(op.getLoc())};
  Value levels = graph.cast(weights->levels, DType::I8), bias = op.getBias(),
        residual = op.getResidual(), residualScale;
  if (!layer.isConv && layer.outAxis == 0)
    levels = graph.transpose(levels, {1, 0});
  std::optional<Activation> addend =
      residual && (!bias || isConstant(bias)) &&
              typeOf(residual).shape == typeOf(op->getResult(0)).shape
          ? Activation::of(residual, axis, layer.outChannels)
          : std::nullopt;
  if (addend) {
    std::vector<double> shifts =
        bias ? valuesOf(bias) : std::vector(layer.outChannels, 0.0);
    for (auto [shift, step, zero] :
         llvm::zip_equal(shifts, addend->steps, addend->zeros))
      shift -= step * zero;
    bias = makeList(graph, shifts);
    residual = levelsOf(*addend, axis, graph);
    residualScale = makeList(graph, addend->steps);
  }
  OperandGroups groups{input ? levelsOf(*input, axis, graph) : x,
                       levels,
                       makeList(graph, weights->outFactors),
                       input ? makeList(graph, input->zeros, DType::U8)
                             : Value(),
                       bias,
                       residual,
                       residualScale};
  if (rowScale)
    groups.emplace_back(rowScale);
  SchemaOp integer = createOp(builder, op.getLoc(),
                              layer.isConv ? QuantizedConv2dOp::getSchema()
                                           : QuantizedMatmulOp::getSchema(),
                              groups, op->getAttrs());
  if (!isFast(integer))
    return "there is no fast integer kernel for it";
  countStatistic(op, input ? "quantize-layer" : "quantize-weights");
  op->replaceAllUsesWith(integer);
  op->erase();
  return nullptr;
}

namespace {
struct QuantizePass : pd::impl::QuantizePassBase<QuantizePass> {
  void runOnOperation() override {
    func::FuncOp program = getOperation();
    if (failed(decompose(program)))
      return signalPassFailure();
    if (!hasOp(program, [](SchemaOp op) {
          return op.getSchema().has(OpFlag::Quantizes);
        }))
      return;
    auto quantizeAll = [&] {
      if (failed(foldQuantizedConstants(program)))
        return failure();
      Quantizer quantizer(&getContext());
      PassObserver *observer = PassObserver::of(&getContext());
      for (Operation *op : opsInOrder(program)) {
        std::optional<DenseLayer> layer = DenseLayer::of(op);
        const char *reason = nullptr;
        if (layer && failed(reportErrors(op->getLoc(), op->getName(), [&] {
              reason = quantizer.visit(*layer);
            })))
          return failure();
        if (reason && observer)
          observer->missed(op, "quantize-layer", reason);
      }
      return cleanUp(program);
    };
    if (failed(withoutFusions(program, quantizeAll)))
      signalPassFailure();
  }
};
} // namespace
