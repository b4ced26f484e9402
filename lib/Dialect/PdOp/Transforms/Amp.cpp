// Automatic mixed precision. Only what was f32 is ever lowered, and every
// reader that needs the original dtype gets it back.

#include "FilterRounding.h"
#include "Fusing.h"
#include "Sensitivity.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Spellings.h"

namespace pirc::pd {
#define GEN_PASS_DEF_AMPPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static constexpr StringLiteral kCastRewrite = "low-precision";

namespace {

struct Policy {
  /// By the entry of the user's lists that names the op most closely, if any.
  std::optional<AmpClass> listedClassOf(SchemaOp op) const;
  AmpClass ownClassOf(SchemaOp op) const;

  DType low;
  bool isO2;
  ArrayRef<std::string> white, black;
};

class Caster {
public:
  Caster(func::FuncOp program, const Policy &policy)
      : builder(program), policy(policy), sensitivity(program, policy.low) {}
  LogicalResult run(func::FuncOp program);

private:
  void visit(Operation *op);
  bool keepsGate(SchemaOp op) const;
  bool runsLow(SchemaOp op) const;
  bool yieldsToOthers(Value value) const;
  bool isLow(Value value) const {
    return lowered.contains(value) || widened.contains(value);
  }
  Value as(DType dtype, Value value, Operation *user, bool isFilter = false);
  LogicalResult visit(SchemaOp op);

  OpBuilder builder;
  const Policy &policy;
  Sensitivity sensitivity;
  /// Values that were f32, and are now low.
  DenseSet<Value> lowered;
  /// Values that are made from constants and weights alone.
  DenseSet<Value> fixed;
  /// Values that are made from those and from gates. They are f32 because that
  /// is free, and so pull no op up to f32.
  DenseSet<Value> gates;
  /// Results of the program's own casts from the low dtype, and their operands.
  DenseMap<Value, Value> widened;
  DenseMap<Value, Value> casts;
  SmallVector<Operation *> idleCasts;
};

struct AmpPass : pd::impl::AmpPassBase<AmpPass> {
  using AmpPassBase::AmpPassBase;
  Policy checkedPolicy();
  void runOnOperation() override;
};

} // namespace

static bool isNamed(const OpSchema &schema, StringRef name) {
  name.consume_front("pd_op.");
  name.consume_back("_");

  return StringRef(schema.name) == name ||
         llvm::is_contained(schema.ampNames, std::string_view(name));
}

/// Whether the op is a convolution whose weights have its channels first.
static bool hasFilters(Operation *op) {
  return isa<Conv2dOp, DepthwiseConv2dOp, FusedConv2dOp, FusedConv2dSumOp>(op);
}

/// A small convolution of one pixel, as in squeeze-and-excitation. It costs
/// next to nothing, and its error would scale a channel of the whole image.
static bool isGate(Operation *op) {
  constexpr int64_t kMostWeights = 1 << 16;
  if (!isa<Conv2dOp, FusedConv2dOp>(op))
    return false;
  TensorView image = typeOf(op->getOperand(0)),
             filter = typeOf(op->getOperand(1));
  int64_t height = cast<LayerOp>(op).getChannelAxis() == 1 ? 2 : 1;
  return image.shape[height] == 1 && image.shape[height + 1] == 1 &&
         cast<ShapedType>(op->getOperand(1).getType()).hasStaticShape() &&
         filter.numElements() <= kMostWeights;
}

/// 0 if `entry` names neither the op nor a layer that holds it. An inner layer
/// is closer than an outer one, and either is closer than a kind of op.
static size_t closeness(SchemaOp op, StringRef entry) {
  if (isNamed(op.getSchema(), entry))
    return 1;
  StringRef path = entry.rtrim('/');
  for (auto [value, layer] : sourceNamesOf(op.getLoc())) {
    if (value == entry)
      return SIZE_MAX;
    if (!path.empty() && layer.consume_front(path) &&
        (layer.empty() || layer.starts_with('/')))
      return 1 + path.size();
  }
  return 0;
}

std::optional<AmpClass> Policy::listedClassOf(SchemaOp op) const {
  auto closestIn = [&](ArrayRef<std::string> list) {
    size_t most = 0;
    for (const std::string &entry : list)
      most = std::max(most, closeness(op, entry));
    return most;
  };
  if (size_t inBlack = closestIn(black), inWhite = closestIn(white);
      inBlack > 0 || inWhite > 0)
    return inBlack >= inWhite ? AmpClass::Black : AmpClass::White;
  return std::nullopt;
}

AmpClass Policy::ownClassOf(SchemaOp op) const {
  const OpSchema &schema = op.getSchema();
  if (schema.amp == AmpClass::BlackAtO1)
    return isO2 ? AmpClass::Follow : AmpClass::Black;
  return schema.amp;
}

/// At O2 weights are low, so they do not pull an op up to f32. A constant that
/// the low dtype cannot hold, such as a mask of -1e9, still does.
bool Caster::yieldsToOthers(Value value) const {
  if (gates.contains(value))
    return true;
  if (!policy.isO2 || !fixed.contains(value))
    return false;
  auto constant = value.getDefiningOp<ConstantOp>();
  std::optional<Tensor> contents =
      constant ? toUnalignedTensor(constant.getValue()) : contentsOf(value);
  if (!contents)
    return true;
  Tensor narrow = convertTensor(*contents, policy.low);
  bool allVanish = true, anyNonzero = false;
  for (int64_t i = 0, count = narrow.numElements(); i < count; ++i) {
    float before = 0;
    std::memcpy(&before, contents->as<char>() + i * sizeof(float),
                sizeof(float));
    double after = loadFloat(narrow, i);
    if (std::isfinite(before) != std::isfinite(after))
      return false;
    anyNonzero |= before != 0;
    allVanish &= after == 0;
  }
  return !(anyNonzero && allVanish);
}

bool Caster::keepsGate(SchemaOp op) const {
  return policy.low == DType::BF16 && isGate(op) && !policy.listedClassOf(op) &&
         !sensitivity.needOf(op).reason;
}

bool Caster::runsLow(SchemaOp op) const {
  bool hasLow = false, hasWide = false;
  std::optional<AmpClass> listed = policy.listedClassOf(op);
  Sensitivity::Need need =
      listed ? Sensitivity::Need() : sensitivity.needOf(op);
  if (need.isSoft && llvm::any_of(op->getOperands(),
                                  [&](Value value) { return isLow(value); }))
    need = {};
  if (keepsGate(op))
    need = {"it is a small layer on one pixel"};
  AmpClass kind =
      need.reason ? AmpClass::Black : listed.value_or(policy.ownClassOf(op));
  for (auto [index, value] : llvm::enumerate(op->getOperands())) {
    if (!isData(specOf(op, index).role))
      continue;
    if (typeOf(value).dtype != DType::F32 && !lowered.contains(value))
      return false;
    hasLow |= isLow(value) || kind == AmpClass::White;
    hasWide |=
        kind != AmpClass::White && !isLow(value) && !yieldsToOthers(value);
  }
  PassObserver *observer = PassObserver::of(op.getContext());
  bool isBlack = kind == AmpClass::Black;
  if (observer && isBlack && (hasLow || op.getSchema().amp == AmpClass::White))
    observer->missed(op, kCastRewrite,
                     need.reason ? need.reason : "it is on the black list");
  else if (observer && hasLow && hasWide)
    observer->missed(op, kCastRewrite, "some of its data has to stay in f32");
  return !isBlack && hasLow && !hasWide;
}

Value Caster::as(DType dtype, Value value, Operation *user, bool isFilter) {
  if (typeOf(value).dtype == dtype)
    return value;
  if (Value source = widened.lookup(value))
    return source;
  Value &cast = casts[value];
  if (!cast) {
    moveOutOfRegions(builder, value, user);
    Location loc = helperLoc(user->getLoc());
    auto constant = value.getDefiningOp<ConstantOp>();
    cast = constant && isFilter && dtype == DType::BF16
               ? createConstant(
                     builder, loc,
                     roundKeepingSums(toUnalignedTensor(constant.getValue())))
               : castTo(builder, loc, value, dtype);
  }
  return cast;
}

LogicalResult Caster::visit(SchemaOp op) {
  bool low = runsLow(op);
  if (low)
    countStatistic(op, kCastRewrite);
  bool isCast = isa<CastOp>(op);
  // An op such as `full_like` takes its dtype from an operand that it does not
  // read.
  bool followsType = !sensitivity.needOf(op).reason;
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    Role role = specOf(op, operand.getOperandNumber()).role;
    if (isData(role) && low)
      operand.set(
          as(policy.low, value, op, role == Role::Weights && hasFilters(op)));
    else if (lowered.contains(value) && (role != Role::Type || !followsType) &&
             !isCast)
      operand.set(as(DType::F32, value, op));
  }

  SmallVector<Type> types(op->getResultTypes());
  if (failed(cast<InferTypeOpInterface>(*op).refineReturnTypes(
          op.getContext(), op.getLoc(), op->getOperands(),
          op->getAttrDictionary(), nullptr, {}, types)))
    return failure();
  for (auto [result, refined] : llvm::zip_equal(op->getResults(), types)) {
    TensorView old = typeOf(result), type = toView(refined);
    if (old.dtype != type.dtype) {
      lowered.insert(result);
      result.setType(toType(op->getContext(), {type.dtype, old.shape}));
    } else if (llvm::all_of(op->getOperands(), [&](Value value) {
                 return fixed.contains(value);
               })) {
      fixed.insert(result);
    } else if (keepsGate(op) ||
               (!sensitivity.needOf(op).reason &&
                llvm::all_of(op->getOperands(), [&](Value value) {
                  return fixed.contains(value) || gates.contains(value);
                }))) {
      gates.insert(result);
    }
  }
  if (!isCast || typeOf(op->getOperand(0)).dtype != policy.low)
    return success();
  if (typeOf(op->getResult(0)).dtype == DType::F32) {
    widened[op->getResult(0)] = op->getOperand(0);
  } else if (typeOf(op->getResult(0)).dtype == policy.low) {
    // The program's own cast now has nothing to do.
    idleCasts.push_back(op);
  }
  return success();
}

void Caster::visit(Operation *op) {
  if (isa<ConstantOp, ParameterOp>(op))
    fixed.insert(op->getResult(0));

  else // Outputs, state, and what enters or leaves a region keep their dtypes.
    for (OpOperand &operand : op->getOpOperands())
      if (lowered.contains(operand.get()))
        operand.set(as(DType::F32, operand.get(), op));
}

LogicalResult Caster::run(func::FuncOp program) {
  for (Operation *op : opsInOrder(program)) {
    collectWeights(op);
    if (auto schemaOp = dyn_cast<SchemaOp>(op); !schemaOp)
      visit(op);
    else if (failed(visit(schemaOp)))
      return failure();
  }
  for (Operation *cast : idleCasts)
    cast->replaceAllUsesWith(cast->getOperands());
  return cleanUp(program);
}

Policy AmpPass::checkedPolicy() {
  DType low = parsePrecision(dtype).value_or(DType::F32);
  require(low != DType::F32, "dtype is f16 or bf16, not '", dtype.getValue(),
          "'");
  require(level == "O1" || level == "O2", "level is O1 or O2, not '",
          level.getValue(), "'");
  for (const std::string &name : llvm::concat<std::string>(*white, *black)) {
    auto find = [&](SchemaOp op) {
      return closeness(op, name) > 0 ? WalkResult::interrupt()
                                     : WalkResult::advance();
    };
    require(
        llvm::any_of(builtinSchemas(),
                     [&](const OpSchema *op) { return isNamed(*op, name); }) ||
            getOperation().walk(find).wasInterrupted(),
        "there is no op named '", name, "', and no such layer in the program");
  }
  for (const std::string &name : *white)
    require(!llvm::is_contained(*black, name), "'", name, "' is in both lists");
  return {low, level == "O2", *white, *black};
}

void AmpPass::runOnOperation() {
  func::FuncOp program = getOperation();
  auto lower = [&] {
    try {
      Policy policy = checkedPolicy();
      return Caster(program, policy).run(program);
    } catch (const Error &error) {
      return LogicalResult(emitError(program.getLoc(), "pd-amp: ")
                           << error.what());
    }
  };
  if (failed(withoutFusions(program, lower)))
    signalPassFailure();
}
