#include "Sensitivity.h"

#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/CreationOps.h"
#include "pirc/Dialect/PdOp/IntegerOps.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/SampleOps.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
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
  return isa<SinOp, CosOp, TanOp, ExpOp, Expm1Op, LogOp, Log2Op, Log10Op,
             SqrtOp, RsqrtOp, ReciprocalOp, FloorOp, CeilOp, RoundOp,
             RoundAwayOp, RoundToU8Op, TruncOp, RemainderOp, FloorDivideOp>(op);
}

/// Whether the op's parameters are masks or coordinates, not a norm's
/// statistics or an optimiser's gradients.
static bool readsPositions(Operation *op) {
  return isa<FusedAttentionOp, GridSampleOp, RoiAlignOp, RoiPoolOp,
             DeformableConvOp, DeformableUnfoldOp>(op);
}

double Sensitivity::magnitudeOf(Value value) {
  auto [entry, isNew] = magnitudes.try_emplace(value, 1);
  TensorView type = typeOf(value);
  if (!isNew || !kNumber.contains(type.dtype) ||
      (isConstant(value) && isHuge(type)))
    return entry->second;
  if (std::optional<Tensor> contents = contentsOf(value)) {
    entry->second = 0;
    for (int64_t i = 0, count = contents->numElements(); i < count; ++i)
      if (double number = loadFloat(*contents, i); std::isfinite(number))
        entry->second = std::max(entry->second, std::abs(number));
  } else if (kIndex.contains(type.dtype) ||
             (isa<BlockArgument>(value) && type.rank() == 2 &&
              type.shape[1] > 0 && type.shape[1] <= kFewChannels)) {
    // Detectors take each image's size as such an input.
    entry->second = kPosition;
  }
  return entry->second;
}

double Sensitivity::estimate(SchemaOp op) {
  auto operand = [&](unsigned index) {
    return magnitudeOf(op->getOperand(index));
  };
  if (auto layer = dyn_cast<LayerOp>(*op)) {
    double most = 1;
    for (Value addend : {layer.getBias(), layer.getResidual()})
      most = std::max(most, addend ? magnitudeOf(addend) : 0);
    return most;
  }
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

Sensitivity::Need Sensitivity::ownNeed(SchemaOp op, bool leadsToLayer) {
  double magnitude = magnitudes.lookup(op->getResult(0));
  if (magnitude > range)
    return {"its values may be too large for 16 bits"};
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
    : range(low == DType::F16 ? 65504 : 0x1.fep127) {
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
    double magnitude = estimate(op);
    for (Value result : op->getResults())
      magnitudes[result] = magnitude;
  }
  for (Operation *op : llvm::reverse(ops))
    visitBackwards(op);
}
