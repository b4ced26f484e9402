#include "Sensitivity.h"

#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/CreationOps.h"
#include "pirc/Dialect/PdOp/IntegerOps.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/LossOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/SampleOps.h"
#include "pirc/Dialect/PdOp/SpecialOps.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// What a position or an image's size counts as.
static constexpr double kPosition = 1024;
/// From here on, bf16's steps are a quarter or more.
static constexpr double kCoordinate = 32;
/// A layer with no more channels than a box has is too cheap to lower.
static constexpr int64_t kFewChannels = 4;

static bool isLayer(Operation *op) {
  auto described = dyn_cast<SchemaOp>(op);
  return described && described.getSchema().amp == AmpClass::White;
}

static Value residualOf(Operation *op) {
  auto layer = dyn_cast<LayerOp>(op);
  return layer ? layer.getResidual() : Value();
}

/// Whether a small error in the operand can be a large one in the result.
static bool isSteep(Operation *op) {
  if (auto cast = dyn_cast<CastOp>(op))
    return kInteger.contains(typeOf(cast.getOut()).dtype);
  if (auto power = dyn_cast<PowOp>(op))
    return power.getY() < 1;
  return isa<SinOp, CosOp, TanOp, AsinOp, AcosOp, AcoshOp, AtanhOp, ErfinvOp,
             ExpOp, Expm1Op, SinhOp, CoshOp, ProdOp, CumprodOp, LogOp, Log1pOp,
             Log2Op, Log10Op, LogitOp, BceLossOp, SqrtOp, RsqrtOp, ReciprocalOp,
             FloorOp, CeilOp, RoundOp, RoundAwayOp, RoundToU8Op, TruncOp,
             RemainderOp, FloorDivideOp>(op);
}

/// Whether the op's parameters are masks or coordinates, not a norm's
/// statistics or an optimiser's gradients.
static bool readsPositions(Operation *op) {
  return isa<FusedAttentionOp, GridSampleOp, RoiAlignOp, RoiPoolOp,
             DeformableConvOp, DeformableUnfoldOp>(op);
}

/// How many elements a sum or a running sum adds up, at most.
static double termsOf(Operation *op) {
  Dims shape = typeOf(op->getOperand(0)).shape;
  std::optional<Tensor> listed = contentsOf(op->getOperand(1));
  auto running = dyn_cast<CumsumOp>(op);
  unsigned axes = !listed || (running && running.getFlatten())
                      ? ~0U
                      : reducedAxes(readDims(*listed, "axis"), shape.size());
  double terms = 1;
  for (int64_t axis = 0; axis < shape.size(); ++axis)
    if (axes >> axis & 1)
      terms *= shape[axis] == kDynamic ? kPosition : double(shape[axis]);
  return terms;
}

/// The size of what an op adds or clips at, as an epsilon that keeps a divisor
/// from zero. 0 if there is none.
static double floorOf(Operation *op) {
  if (auto scale = dyn_cast<ScaleOp>(op))
    return std::abs(scale.getBias());
  auto clip = dyn_cast<ClipOp>(op);
  std::optional<Tensor> least = clip ? contentsOf(clip.getMin()) : std::nullopt;
  return least ? std::abs(loadFloat(*least)) : 0;
}

double Sensitivity::magnitudeOf(Value value) {
  auto [entry, isNew] = magnitudes.try_emplace(value, 1);
  TensorView type = typeOf(value);
  if (!isNew || !kNumber.contains(type.dtype) ||
      (isConstant(value) && isHuge(type)))
    return entry->second;
  if (std::optional<Tensor> contents = contentsOf(value)) {
    entry->second = largestFinite(*contents);
  } else if (kIndex.contains(type.dtype) ||
             (isa<BlockArgument>(value) && type.rank() == 2 &&
              type.shape[1] > 0 && type.shape[1] <= kFewChannels)) {
    // Detectors take each image's size as such an input.
    entry->second = kPosition;
  }
  return entry->second;
}

double Sensitivity::estimateLayer(LayerOp layer) {
  Value x = layer->getOperand(0), y = layer->getOperand(1);
  double most = magnitudes.lookup(x);
  // Weights are scaled to the length of their sums, but activations are not.
  if (Dims shape = typeOf(y).shape; afterLayers.contains(y) &&
                                    shape.size() >= 2 &&
                                    isa<MatmulOp, FusedMatmulOp>(*layer))
    most = std::max({most, magnitudes.lookup(y),
                     double(shape[shape.size() - 3 - layer.getWeightsAxis()])});
  // Short of overflow, a layer brings its input back to the size of 1.
  most = most > range ? most : 1;
  for (Value addend : {layer.getBias(), layer.getResidual()})
    most = std::max(most, addend ? magnitudeOf(addend) : 0);
  return most;
}

double Sensitivity::estimate(SchemaOp op) {
  auto operand = [&](unsigned index) {
    return magnitudeOf(op->getOperand(index));
  };
  if (auto layer = dyn_cast<LayerOp>(*op))
    return estimateLayer(layer);
  if (auto scale = dyn_cast<ScaleOp>(*op))
    return std::max(operand(0) * operand(1),
                    std::abs(scale.getBias()) *
                        (scale.getBiasAfterScale() ? 1 : operand(1)));
  if (isa<MultiplyOp>(op))
    return operand(0) * operand(1);
  if (isa<DivideOp>(op))
    return operand(0) / (operand(1) > 0 ? operand(1) : 1);
  if (isa<FullLikeOp>(op))
    return operand(1);
  if (auto full = dyn_cast<FullOp>(*op))
    return std::isfinite(full.getValue()) ? std::abs(full.getValue()) : 0;
  if (isa<ArangeOp>(op))
    return kPosition;
  if (isa<SumOp, CumsumOp>(op))
    return operand(0) * termsOf(op);
  if (isa<SquareOp>(op))
    return operand(0) * operand(0);
  if (auto power = dyn_cast<PowOp>(*op); power && power.getY() > 1)
    return std::pow(operand(0), power.getY());
  const OpSchema &schema = op.getSchema();
  if ((!schema.has(OpFlag::Elementwise) && !schema.has(OpFlag::MovesData)) ||
      isa<SigmoidOp, HardsigmoidOp, TanhOp, SinOp, CosOp, ExpOp>(op))
    return 1;
  double most = 0;
  for (unsigned index : llvm::seq(op->getNumOperands()))
    if (isImage(op, index))
      most = std::max(most, operand(index));
  return most;
}

bool Sensitivity::losesWeights(LayerOp layer) {
  // bf16 has the range of f32, so its weights need not be read.
  if (low != DType::F16 || !isConstant(layer.getFloatWeights()))
    return false;
  double most = magnitudeOf(layer.getFloatWeights());
  return most > range || isTiny(most);
}

Sensitivity::Need Sensitivity::ownNeed(SchemaOp op, bool leadsToLayer) {
  double magnitude = magnitudes.lookup(op->getResult(0));
  if (magnitude > range)
    return {"its values may be too large for 16 bits"};
  if (isTiny(magnitude) ||
      (isa<DivideOp>(op) && nearZero.contains(op->getOperand(1))))
    return {"its values may be too small for 16 bits"};
  if (auto layer = dyn_cast<LayerOp>(*op); layer && losesWeights(layer))
    return {"16 bits cannot hold its weights"};
  if (magnitude >= kCoordinate && !leadsToLayer)
    return {"it computes large outputs, such as coordinates"};
  if (isSteep(op))
    return {"a steep function needs all the digits of its argument"};
  if (Value mask = residualOf(op);
      mask && !afterLayers.contains(mask) &&
      llvm::any_of(op->getUsers(), llvm::IsaPred<SoftmaxOp>))
    return {"it adds a mask"};
  return {};
}

void Sensitivity::visitBackwards(Operation *given) {
  auto op = dyn_cast<SchemaOp>(given);
  bool leadsToLayer = llvm::any_of(given->getResults(), [&](Value result) {
    return beforeLayers.contains(result);
  });
  // What goes round a loop may meet a layer in the next iteration.
  if (leadsToLayer || isLayer(given) ||
      (isa<YieldOp>(given) && isa<WhileOp>(given->getParentOp())) ||
      isa<WhileOp>(given))
    beforeLayers.insert_range(given->getOperands());
  if (auto store = dyn_cast<SetParameterOp>(given))
    exact.try_emplace(store.getValue(), "it updates a parameter");
  if (!op || op->getNumResults() == 0)
    return;

  Need need = ownNeed(op, leadsToLayer);
  auto layer = dyn_cast<LayerOp>(given);
  int64_t channels =
      layer && typeOf(op->getResult(0)).rank() > 0
          ? typeOf(op->getResult(0)).shape[layer.getChannelAxis()]
          : kDynamic;
  bool passesOn = !isLayer(op) || (channels > 0 && channels <= kFewChannels);
  for (Value result : op->getResults())
    if (!need.reason && exact.contains(result))
      need = {exact[result], /*isSoft=*/!passesOn};
  if (need.reason)
    needs[op] = need;

  for (auto [index, value] : llvm::enumerate(op->getOperands())) {
    Role role = specOf(op, index).role;
    // A value that a layer reads is rounded anyway.
    if (role == Role::Type || !kFloat.contains(typeOf(value).dtype) ||
        (afterLayers.contains(value) &&
         llvm::any_of(value.getUsers(), [&](Operation *user) {
           return user != op && isLayer(user);
         })))
      continue;
    if ((role == Role::Param && readsPositions(op)) || role == Role::Host ||
        role == Role::Shape)
      exact.try_emplace(value, "it computes a mask, a coordinate or a size");
    // A norm squares in f32, and averages its elements' errors out.
    else if (need.reason && passesOn && !isa<SquaredL2NormOp, PNormOp>(op))
      exact.try_emplace(value, need.reason);
  }
}

Sensitivity::Sensitivity(func::FuncOp program, DType low)
    : low(low), range(low == DType::F16 ? 65504 : 0x1.fep127) {
  SmallVector<Operation *> ops = opsInOrder(program);
  for (Operation *given : ops) {
    if (isLayer(given) || given->getNumRegions() > 0 ||
        llvm::any_of(given->getOperands(),
                     [&](Value value) { return afterLayers.contains(value); }))
      afterLayers.insert_range(given->getResults());
    auto op = dyn_cast<SchemaOp>(given);
    if (!op || op->getNumResults() == 0 ||
        !kFloat.contains(typeOf(op->getResult(0)).dtype))
      continue;
    if (isTiny(floorOf(op)) ||
        (!isLayer(op) && llvm::any_of(op->getOperands(), [&](Value value) {
          return nearZero.contains(value);
        })))
      nearZero.insert_range(op->getResults());
    double magnitude = estimate(op);
    for (Value result : op->getResults())
      magnitudes[result] = magnitude;
  }
  for (Operation *op : llvm::reverse(ops))
    visitBackwards(op);
}
