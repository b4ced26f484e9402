#include "pirc/Dialect/PdOp/Calibration.h"

#include "FusedLayer.h"
#include "Quantization.h"
#include "mlir/IR/IRMapping.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/Fusion.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Runtime/Rounding.h"
#include "pirc/Support/Elements.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {
/// A layer's weights in one of its forms.
struct StoredWeights {
  ConstantOp levels;
  std::vector<double> steps, errors;
};
} // namespace

struct Calibration::State {
  /// Holds the program, and the levels of weights, so that they stay in use.
  OwningOpRef<ModuleOp> holder;
  ModuleOp module;
  /// Of each value that a layer reads, alone or in a concat.
  DenseMap<Value, LevelGrid> grids;
  /// The concats that only candidates read, and whose parts are quantised.
  DenseSet<Operation *> concats;
  std::map<std::pair<Operation *, Quantization>, StoredWeights> weights;

  SmallVector<Value> partsOf(Value input) const {
    Operation *maker = input.getDefiningOp();
    return concats.contains(maker)
               ? SmallVector<Value>(cast<ConcatOp>(maker).getX())
               : SmallVector{input};
  }
  std::vector<double> stepsOf(Value input) const {
    std::vector<double> steps;
    for (Value part : partsOf(input))
      llvm::append_range(steps, grids.at(part).steps);
    return steps;
  }
  const StoredWeights &weightsOf(const WeightedLayer &layer, Quantization form);

  class Writer;
};

static Tensor floatWeightsOf(Operation *op) {
  return toTensor(op->getOperand(1).getDefiningOp<ConstantOp>().getValue());
}

/// A table's rows count as its output channels.
static WeightMatrix matrixOf(Operation *op, const Tensor &weights) {
  std::optional<DenseLayer> dense = DenseLayer::of(op);
  int64_t out = dense ? dense->outAxis : 0;
  return {weights.as<float>(), weights.shape[out], weights.shape[1 - out],
          weights.shape.dropFront(2).product(), out == 1};
}

static bool isDepthwise(Operation *op) {
  std::optional<DenseLayer> dense = DenseLayer::of(op);
  return dense && dense->groups > 1;
}

static const char *whyOnlyFloats(Operation *op, bool weightsOnly) {
  constexpr int64_t kFewTerms = 16, kMostTerms = 1 << 16, kSmallGate = 1 << 16;
  if (isa<FusedConv2dSumOp>(op))
    return "it is less work in parts, which stay in floats";
  TensorView type = typeOf(op->getOperand(1));
  std::optional<DenseLayer> dense = DenseLayer::of(op);
  if (type.dtype != DType::F32)
    return "its weights are not f32";
  if (isa<EmbeddingOp>(op) ? type.rank() != 2 || type.numElements() == 0
                           : !dense)
    return "there is no integer kernel for its kind";
  Tensor weights = floatWeightsOf(op);
  if (!llvm::all_of(std::span(weights.as<float>(), weights.numElements()),
                    [](float x) { return std::isfinite(x); }))
    return "a weight is not finite";
  if (!dense || (weightsOnly && dense->groups == 1))
    return nullptr;
  if (weightsOnly)
    return "grouped layers have few weights";
  int64_t terms = type.numElements() / dense->outChannels;
  if (dense->op.getChannelAxis() + 1 != typeOf(op->getResult(0)).rank() ||
      typeOf(op->getOperand(0)).shape.back() != dense->inChannels)
    return "its input's channels are not known";
  if (terms > kMostTerms)
    return "its sums could overflow";
  if (dense->groups > 1)
    return dense->groups == dense->inChannels &&
                   dense->groups == dense->outChannels
               ? nullptr
               : "there is no integer kernel for its groups";
  // A first layer gains little, and would round an image's pixels a second
  // time.
  if (terms < (dense->inChannels <= 4 ? 4 * kFewTerms : kFewTerms) ||
      dense->outChannels <= 4)
    return "it has too few channels to gain";
  if (dense->isConv &&
      typeOf(op->getOperand(0)).shape.slice(1, 3) == Dims{1, 1} &&
      type.numElements() <= kSmallGate)
    return "it is a small layer on one pixel";
  return nullptr;
}

static std::string nameOfLayer(Operation *op) {
  SmallVector<SourceName> names = sourceNamesOf(op->getLoc());
  if (names.empty())
    return describe(op->getLoc());
  return names[0].layer.empty()
             ? names[0].value.str()
             : message(names[0].value, " in ", names[0].layer);
}

/// The integer product reads its left matrix by rows.
static void transposeRowsFirst(Operation *op) {
  if (!isa<MatmulOp, FusedMatmulOp>(op) || !isConstant(op->getOperand(1)) ||
      !op->getAttrOfType<BoolAttr>("transpose_x").getValue())
    return;
  OpBuilder builder(op);
  Dims order;
  for (int64_t axis = 0; axis < typeOf(op->getOperand(0)).rank(); ++axis)
    order.append(axis);
  if (order.size() < 2 || typeOf(op->getOperand(1)).rank() != 2)
    return;
  std::swap(order[order.size() - 2], order.back());
  op->setOperand(0, GraphBuilder{builder, helperLoc(op->getLoc())}.transpose(
                        op->getOperand(0), order));
  op->setAttr("transpose_x", builder.getBoolAttr(false));
}

Calibration::Calibration(ModuleOp module, bool weightsOnly)
    : state(std::make_unique<State>()) {
  state->holder = ModuleOp::create(module.getLoc());
  state->holder->push_back(state->module = module.clone());
  state->module.walk(transposeRowsFirst);
  for (Operation *op : opsInOrder(findProgram(state->module))) {
    if (!isa<FusedConv2dSumOp>(op) &&
        !(isa<LayerOp, EmbeddingOp>(op) && isConstant(op->getOperand(1))))
      continue;
    WeightedLayer &layer = layers.emplace_back(op, nameOfLayer(op),
                                               whyOnlyFloats(op, weightsOnly));
    layer.isMatmul = isa<MatmulOp, FusedMatmulOp>(op);
    if (!layer.reason)
      layer.usual = weightsOnly || isa<EmbeddingOp>(op) ? Quantization::Weights
                                                        : Quantization::Static;
  }
}

Calibration::~Calibration() = default;

OwningOpRef<ModuleOp> Calibration::numbered() const {
  IRMapping copies;
  auto copy = cast<ModuleOp>(state->module->clone(copies));
  for (auto [index, layer] : llvm::enumerate(layers))
    copies.lookup(layer.op)->setLoc(numberedLoc(layer.op->getLoc(), index));
  return copy;
}

static bool joinsKnownChannels(ConcatOp op) {
  std::optional<Tensor> axis = contentsOf(op.getAxis());
  int64_t rank = typeOf(op).rank();
  return axis && normalizeAxis(loadInt(*axis), rank) == rank - 1 &&
         llvm::all_of(op.getX(),
                      [](Value part) { return typeOf(part).shape.back() > 0; });
}

void Calibration::settle() {
  DenseSet<OpOperand *> inputs;
  for (WeightedLayer &layer : layers) {
    if (layer.usual == Quantization::Static &&
        (layer.ranges.rows == 0 || !layer.ranges.isFinite())) {
      layer.reason = layer.ranges.rows == 0 ? "no sample reached it"
                                            : "its input was not finite";
      layer.usual = Quantization::None;
    }
    if (layer.usual == Quantization::Static)
      inputs.insert(&layer.op->getOpOperand(0));
  }
  state->module.walk([&](ConcatOp op) {
    if (joinsKnownChannels(op) &&
        llvm::all_of(op->getUses(),
                     [&](OpOperand &use) { return inputs.contains(&use); }))
      state->concats.insert(op);
  });

  struct Seen {
    std::vector<float> lowest, highest;
    std::vector<double> reach;
  };
  DenseMap<Value, Seen> values;
  for (WeightedLayer &layer : layers) {
    if (layer.usual != Quantization::Static)
      continue;
    std::vector<double> reach;
    if (!isDepthwise(layer.op))
      reach = matrixOf(layer.op, floatWeightsOf(layer.op)).reach();
    int64_t first = 0;
    for (Value part : state->partsOf(layer.op->getOperand(0))) {
      Seen &seen = values[part];
      int64_t count = typeOf(part).shape.back();
      seen.lowest.resize(count);
      seen.highest.resize(count);
      if (!reach.empty())
        seen.reach.resize(count);
      for (int64_t c = 0; c < count; ++c, ++first) {
        seen.lowest[c] = std::min(seen.lowest[c], layer.ranges.lowest[first]);
        seen.highest[c] =
            std::max(seen.highest[c], layer.ranges.highest[first]);
        if (!reach.empty())
          seen.reach[c] = std::max(seen.reach[c], reach[first]);
      }
    }
  }
  for (const auto &[value, seen] : values)
    state->grids[value] = LevelGrid::fit(seen.lowest, seen.highest, seen.reach);
}

const StoredWeights &Calibration::State::weightsOf(const WeightedLayer &layer,
                                                   Quantization form) {
  StoredWeights &stored = weights[{layer.op, form}];
  if (stored.levels)
    return stored;
  std::vector<double> factors, means;
  // The mean error of large rows would swamp small ones.
  if (form == Quantization::Static)
    for (double sum : layer.ranges.sums)
      means.push_back(sum / double(layer.ranges.rows));
  bool mixes = form != Quantization::Weights && !isDepthwise(layer.op);
  if (mixes)
    factors = stepsOf(layer.op->getOperand(0));
  Tensor floats = floatWeightsOf(layer.op);
  RoundedWeights rounded(matrixOf(layer.op, floats), factors,
                         mixes ? means : std::vector<double>{1},
                         form == Quantization::Weights ? nullptr
                                                       : &layer.covariance);
  // A depthwise filter has its own channel for an input.
  for (size_t c = 0; !mixes && c < rounded.errors.size(); ++c)
    rounded.errors[c] *= means.empty() ? 0 : means[c];
  rounded.levels.shape = floats.shape;
  auto builder = OpBuilder::atBlockEnd(holder->getBody());
  return stored = {createConstant(builder, helperLoc(layer.op->getLoc()),
                                  rounded.levels)
                       .getDefiningOp<ConstantOp>(),
                   rounded.steps, rounded.errors};
}

/// Writes one choice of forms into a copy of the program.
class Calibration::State::Writer {
public:
  Writer(State &state, const DenseMap<Operation *, Quantization> &forms)
      : state(state), forms(forms),
        copy(cast<ModuleOp>(state.module->clone(copies))) {}

  /// Whether only the value's levels are read, so that no floats are stored.
  bool staysInLevels(Value value) const {
    return state.grids.contains(value) &&
           llvm::all_of(value.getUses(), [&](OpOperand &use) {
             Operation *user = use.getOwner();
             if (state.concats.contains(user))
               return llvm::all_of(user->getUsers(), [&](Operation *layer) {
                 return forms.lookup(layer) == Quantization::Static;
               });
             return forms.lookup(user) == Quantization::Static &&
                    (use.getOperandNumber() == 0 ||
                     cast<LayerOp>(user).getResidual() == value);
           });
  }
  void write(const WeightedLayer &layer);

private:
  Value quantized(Value value);
  Value quantizedByRow(Value value);

  State &state;
  const DenseMap<Operation *, Quantization> &forms;
  IRMapping copies;
  DenseMap<Value, Value> fixed, byRow;

public:
  OwningOpRef<ModuleOp> copy;
};

static std::vector<double> mapAll(ArrayRef<double> numbers,
                                  function_ref<double(double)> map) {
  std::vector<double> results;
  llvm::transform(numbers, std::back_inserter(results), map);
  return results;
}

static Value scalesOf(GraphBuilder &graph, ArrayRef<double> steps) {
  return makeList(graph,
                  mapAll(steps, [](double step) { return step * INT8_MAX; }));
}

static Value inversesOf(GraphBuilder &graph, ArrayRef<double> steps,
                        int64_t trailing = 0) {
  return makeList(graph, mapAll(steps, [](double step) { return 1 / step; }),
                  DType::F32, trailing);
}

/// Paddle's ops ignore their zero point, so a shift stands in for it.
Value Calibration::State::Writer::quantized(Value value) {
  if (Value known = fixed.lookup(value))
    return known;
  Value x = copies.lookup(value);
  OpBuilder builder(x.getContext());
  builder.setInsertionPointAfterValue(x);
  GraphBuilder graph{builder, helperLoc(x.getLoc())};
  int64_t axis = typeOf(x).rank() - 1;
  if (state.concats.contains(value.getDefiningOp())) {
    Value joined = graph.concat(
        llvm::map_to_vector(state.partsOf(value),
                            [&](Value part) { return quantized(part); }),
        axis);
    return fixed[value] = joined;
  }
  const LevelGrid &grid = state.grids.at(value);
  std::vector<double> shifts;
  for (auto [step, zero] : llvm::zip_equal(grid.steps, grid.zeros))
    shifts.push_back((zero + INT8_MIN) * step);
  Value shift = makeList(graph, shifts), scale = scalesOf(graph, grid.steps);
  Value levels = makeQuantize(graph, graph.add(x, shift), scale, axis);
  return fixed[value] =
             graph.subtract(makeDequantize(graph, levels, scale, axis), shift);
}

/// Its channels are left divided by their steps.
Value Calibration::State::Writer::quantizedByRow(Value value) {
  Value &result = byRow[value];
  if (result)
    return result;
  Value x = copies.lookup(value);
  OpBuilder builder(x.getContext());
  builder.setInsertionPointAfterValue(x);
  GraphBuilder graph{builder, helperLoc(x.getLoc())};
  Value inverses = inversesOf(graph, state.stepsOf(value)),
        one = makeList(graph, 1.0);
  Value most = graph.make<MaxOp>(
      {graph.make<AbsOp>({graph.multiply(x, inverses)}), graph.ints({-1})},
      {{"keepdim", true}});
  // A row of zeros needs a divisor too.
  most = graph.make<MaximumOp>({most, graph.number(1e-20, DType::F32)});
  Value levels = makeQuantize(
      graph, graph.divide(graph.multiply(x, inverses), most), one, -1);
  return result = graph.multiply(makeDequantize(graph, levels, one, -1), most);
}

void Calibration::State::Writer::write(const WeightedLayer &layer) {
  Quantization form = forms.lookup(layer.op);
  if (form == Quantization::None)
    return;
  Operation *op = copies.lookup(layer.op);
  IRRewriter builder(op);
  GraphBuilder graph{builder, helperLoc(op->getLoc())};
  std::optional<DenseLayer> dense = DenseLayer::of(op);
  const StoredWeights &stored = state.weightsOf(layer, form);
  Value weights =
      makeDequantize(graph, builder.clone(*stored.levels)->getResult(0),
                     scalesOf(graph, stored.steps), dense ? dense->outAxis : 0);
  if (!dense || form == Quantization::Weights)
    return op->setOperand(1, weights);

  Value input = layer.op->getOperand(0),
        residual = cast<LayerOp>(layer.op).getResidual();
  FusedLayer fused = *FusedLayer::of(op->getResult(0));
  if (form == Quantization::Static && dense->groups == 1)
    weights = graph.multiply(
        weights, inversesOf(graph, state.stepsOf(input),
                            typeOf(weights).rank() - 1 - dense->inAxis));
  fused.weights = weights;
  fused.input =
      form == Quantization::Static ? quantized(input) : quantizedByRow(input);
  if (residual && staysInLevels(residual))
    fused.residual = quantized(residual);
  if (!fused.bias || isConstant(fused.bias)) {
    std::vector<double> bias = fused.bias
                                   ? valuesOf(fused.bias)
                                   : std::vector(stored.errors.size(), 0.0);
    for (auto [number, error] : llvm::zip_equal(bias, stored.errors))
      number -= error;
    fused.bias = makeList(graph, bias);
  }
  Value result = fused.create(builder, op->getLoc());
  copies.map(layer.op->getResult(0), result);
  builder.replaceOp(op, result);
}

OwningOpRef<ModuleOp> Calibration::build(MutableArrayRef<Quantization> forms) {
  DenseMap<Operation *, Quantization> byOp;
  for (auto [layer, form] : llvm::zip_equal(layers, forms))
    byOp[layer.op] = form;
  State::Writer writer(*state, byOp);
  // A depthwise layer gains only if its levels come from an epilogue for free.
  for (auto [layer, form] : llvm::zip_equal(layers, forms)) {
    Value input = layer.op->getOperand(0);
    Operation *maker = input.getDefiningOp();
    if (form == Quantization::Static && isDepthwise(layer.op) &&
        !(writer.staysInLevels(input) &&
          (isa_and_present<LayerOp, FusedConv2dSumOp>(maker) || isStep(maker))))
      byOp[layer.op] = form = Quantization::None;
  }
  for (const WeightedLayer &layer : layers)
    writer.write(layer);
  require(succeeded(cleanUp(findProgram(*writer.copy))),
          "the quantised program is not valid");
  return std::move(writer.copy);
}

void Calibration::releaseCopies() { releaseUnusedResources(*state->holder); }

void pd::returnContinuousValues(func::FuncOp program) {
  Operation *end = program.front().getTerminator();
  llvm::SetVector<Value> seen(llvm::from_range, end->getOperands());
  SmallVector<Value> results;
  for (size_t i = 0; i < seen.size(); ++i) {
    Value value = seen[i];
    auto op = value.getDefiningOp<SchemaOp>();
    bool isTensor = isa<RankedTensorType>(value.getType());
    if (op && (!isTensor || !kFloat.contains(typeOf(value).dtype) ||
               op.getSchema().has(OpFlag::DataDependent))) {
      for (OpOperand &operand : op->getOpOperands())
        if (isImage(op, operand.getOperandNumber()))
          seen.insert(operand.get());
    } else if (isTensor && !isa<BlockArgument>(value) && !isConstant(value) &&
               kReal.contains(typeOf(value).dtype)) {
      results.push_back(value);
    }
  }
  end->setOperands(results);
  program.removeResAttrsAttr();
  program.setType(FunctionType::get(program.getContext(),
                                    program.getArgumentTypes(),
                                    ValueRange(results).getTypes()));
}
