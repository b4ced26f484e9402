// Lowers pd_op to phi_kernel. It goes by schemas and kernel declarations alone.

#include "KernelChoice.h"
#include "mlir/IR/Verifier.h"
#include "pirc/Conversion/Passes.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Support/Spellings.h"

namespace pirc {
#define GEN_PASS_DEF_SELECTKERNELSPASS
#include "pirc/Conversion/Passes.h.inc"
} // namespace pirc

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

class Lowering {
public:
  Lowering(MLIRContext *context, const Target &target, bool mayFallBack)
      : builder(context), target(target), device(target.place),
        mayFallBack(mayFallBack) {}
  LogicalResult lower(func::FuncOp program);

private:
  LogicalResult lower(Block &block);
  LogicalResult lower(Operation *op);
  /// Replaces `op`, and returns the values that replace its results; or nothing
  /// on failure.
  std::optional<SmallVector<Value>> lowerCall(const CallSite &site,
                                              Operation *op);
  LogicalResult lowerFusion(FusionOp fusion);
  LogicalResult lowerRegions(Operation *op);

  bool isShapeArithmetic(const CallSite &site, Operation *op) const;
  bool affordsWinograd(const CallSite &site);
  Value castNow(Location loc, Value value, DType dtype);
  Value asDType(Value value, DType dtype, Operation *user);
  Value copyTo(Value value, Place place, Operation *user);
  void moveTo(OpOperand &operand, Place place) {
    operand.set(copyTo(operand.get(), place, operand.getOwner()));
  }

  OpBuilder builder;
  Target target;
  Place device;
  bool mayFallBack;
  /// How many more bytes Winograd's filters may add to the weights.
  size_t spareBytes = 0;
  /// Small tensors that are computed on the host from shapes and constants.
  DenseSet<Value> hostValues;
  /// Each value is cast to a dtype, or copied to the other place, once.
  DenseMap<std::pair<Value, DType>, Value> casts;
  DenseMap<Value, Value> copies;
};

struct SelectKernelsPass
    : pirc::impl::SelectKernelsPassBase<SelectKernelsPass> {
  using SelectKernelsPassBase::SelectKernelsPassBase;

  void runOnOperation() override {
    func::FuncOp program = getOperation();
    FailureOr<Target> target = parseTarget(program, device, isa);
    if (failed(target))
      return signalPassFailure();
    device = namesCpu(device) ? "cpu" : "cuda";
    for (const std::string &name : skip) {
      std::optional<Backend> backend = parseBackend(name);
      if (!backend) {
        emitError(program.getLoc(), "there is no backend named '")
            << name << "'";
        return signalPassFailure();
      }
      target->skipped.push_back(*backend);
    }
    Lowering lowering(&getContext(), *target, cpuFallback);
    // The library runs no verifier between passes, so it is done once here.
    if (failed(simulateQuantization(program, /*folds=*/false)) ||
        failed(verify(program, /*verifyRecursively=*/true)) ||
        failed(lowering.lower(program)))
      return signalPassFailure();
    program->setAttr(kDeviceAttr, StringAttr::get(&getContext(), device));
  }
};

} // namespace

static void setPlace(Value value, Place place) {
  value.setType(phi::withPlace(value.getType(), place));
}

static Value placedConstant(OpBuilder &builder, ConstantOp source,
                            Place place) {
  Type type = phi::withPlace(source.getType(), place);
  return ConstantOp::create(builder, source.getLoc(), type,
                            withType(source.getValue(), type));
}

static bool isSmallInteger(Value value) {
  return kIntegral.contains(typeOf(value).dtype) && isSmall(typeOf(value));
}

bool Lowering::isShapeArithmetic(const CallSite &site, Operation *op) const {
  for (auto [index, value] : llvm::enumerate(site.operands))
    if (site.specOf(index).role != Role::Type && !hostValues.contains(value) &&
        !(isConstant(value) && isSmall(typeOf(value))))
      return false;
  auto isReadOnHost = [](OpOperand &use) {
    auto user = dyn_cast<SchemaOp>(use.getOwner());
    Role role = user ? specOf(user, use.getOperandNumber()).role : Role::Data;
    return role == Role::Host || role == Role::Shape;
  };
  bool continuesChain = llvm::any_of(
      site.operands, [&](Value value) { return hostValues.contains(value); });
  return llvm::all_of(op->getResults(), [&](Value result) {
    return isSmall(typeOf(result)) &&
           (continuesChain || isSmallInteger(result) ||
            llvm::any_of(result.getUses(), isReadOnHost));
  });
}

bool Lowering::affordsWinograd(const CallSite &site) {
  // A filter becomes up to four times as many floats.
  size_t added = 0;
  for (auto [index, value] : llvm::enumerate(site.operands))
    if (site.specOf(index).role == Role::Weights && isConstant(value))
      added += 4 * sizeof(float) * typeOf(value).numElements() -
               typeOf(value).numBytes();
  if (added > spareBytes)
    return false;
  spareBytes -= added;
  return true;
}

Value Lowering::castNow(Location loc, Value value, DType dtype) {
  Value cast = castTo(builder, helperLoc(loc), value, dtype);
  if (cast == value)
    return value;
  OpBuilder::InsertionGuard guard(builder);
  if (auto constant = cast.getDefiningOp<ConstantOp>())
    return placedConstant(builder, constant, Place::Cpu);
  std::optional<SmallVector<Value>> results =
      lowerCall(CallSite(cast.getDefiningOp<SchemaOp>()), cast.getDefiningOp());
  if (!results)
    fail("cannot cast ", typeOf(value), " to ", dtype);
  return results->front();
}

Value Lowering::asDType(Value value, DType dtype, Operation *user) {
  if (typeOf(value).dtype == dtype)
    return value;
  if (!casts.contains({value, dtype})) {
    moveOutOfRegions(builder, value, user);
    Value cast = castNow(user->getLoc(), value, dtype);
    casts[{value, dtype}] = cast;
  }
  return casts[{value, dtype}];
}

Value Lowering::copyTo(Value value, Place place, Operation *user) {
  if (phi::placeOf(value) == place)
    return value;
  Value &copy = copies[value];
  if (copy)
    return copy;
  moveOutOfRegions(builder, value, user);
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return copy = placedConstant(builder, constant, place);
  return copy =
             phi::CopyOp::create(builder, helperLoc(user->getLoc()),
                                 phi::withPlace(value.getType(), place), value);
}

std::optional<SmallVector<Value>> Lowering::lowerCall(const CallSite &site,
                                                      Operation *op) {
  Location loc = op->getLoc();
  bool onHost = isShapeArithmetic(site, op);
  // A view moves nothing, so it stays wherever its operand is.
  target.place =
      site.schema->has(OpFlag::View) && !isConstant(op->getOperand(0))
          ? phi::placeOf(op->getOperand(0))
      : onHost ? Place::Cpu
               : device;
  std::optional<KernelChoice> choice =
      chooseKernel(site, loc, target, mayFallBack);
  if (!choice)
    return std::nullopt;
  const KernelDef &kernel = *choice->kernel;
  if (choice->algorithm == Algorithm::Winograd && !affordsWinograd(site))
    choice->algorithm = Algorithm::Direct;

  SmallVector<Value> operands(site.operands);
  for (auto [index, value] : llvm::enumerate(operands)) {
    const OperandSpec &spec = site.specOf(index);
    value = asDType(
        value, requiredDType(spec, typeOf(value).dtype, choice->dtype), op);
    value =
        copyTo(value, kernel.placeOf(spec).value_or(phi::placeOf(value)), op);
  }
  NamedAttrList attrs;
  for (const AttrSpec &spec : site.schema->attrs)
    attrs.append(spec.name, site.attrs.get(spec.name));
  DictionaryAttr dictionary = attrs.getDictionary(op->getContext());
  StaticCall call(*site.schema, dictionary, site.groupSizes, operands,
                  op->getResultTypes());
  call.steps = site.steps;
  inferResults(call.get());
  SmallVector<Type> types;
  for (auto [old, result] : llvm::zip_equal(op->getResults(), call.results))
    types.push_back(phi::withPlace(
        withView(old.getType(), {result.dtype, typeOf(old).shape}),
        placeOf(kernel.backend)));

  builder.setInsertionPoint(op);
  auto key = phi::KernelKeyAttr::get(op->getContext(), kernel.backend,
                                     call.get().layout(), choice->dtype,
                                     choice->algorithm);
  SmallVector<Attribute> steps;
  for (const Step &step : site.steps)
    steps.push_back(
        phi::StepAttr::get(op->getContext(), step.kind, step.x, step.y, step.z,
                           builder.getDenseF64ArrayAttr(step.constants)));
  auto lowered = phi::CallOp::create(builder, loc, types, call.schema.name, key,
                                     operands, site.groupSizes, dictionary,
                                     builder.getArrayAttr(steps));
  SmallVector<Value> results;
  for (auto [old, result] :
       llvm::zip_equal(op->getResults(), lowered.getResults())) {
    if (onHost)
      hostValues.insert(result);
    results.push_back(castNow(loc, result, typeOf(old).dtype));
  }
  op->replaceAllUsesWith(results);
  op->erase();
  return results;
}

LogicalResult Lowering::lowerFusion(FusionOp fusion) {
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::make_early_inc_range(
           fusion.getBody().front().without_terminator())) {
    if (!isa<ConstantOp>(op)) {
      ops.push_back(&op);
      continue;
    }
    op.moveBefore(fusion);
    (void)lower(&op);
  }
  target.place = device;
  if (!ops.empty() && ops.back() == fusion.getYielded().getDefiningOp()) {
    // The ops' own locations say which source values they compute.
    fusion->setLoc(builder.getFusedLoc(
        llvm::map_to_vector(ops, std::mem_fn(&Operation::getLoc))));
    if (CallSite site(ops); !site.fault && !site.slowsLayer(target))
      return success(lowerCall(site, fusion).has_value());
  }
  return success(llvm::all_of(
      dissolve(fusion), [&](Operation *op) { return succeeded(lower(op)); }));
}

/// Conditions, and counters that start on the host, stay there. Everything else
/// that passes through an if or a while is on the device.
LogicalResult Lowering::lowerRegions(Operation *op) {
  moveTo(op->getOpOperand(0), Place::Cpu);
  auto loop = dyn_cast<WhileOp>(op);
  for (OpResult result : op->getResults()) {
    unsigned index = result.getResultNumber();
    Value input = loop ? loop.getInputs()[index] : nullptr;
    bool onHost = isSmallInteger(result) &&
                  (!input || hostValues.contains(input) || isConstant(input));
    SmallVector<Value, 2> values{result};
    if (loop) {
      moveTo(op->getOpOperand(index + 1), onHost ? Place::Cpu : device);
      values.push_back(loop.getBody().getArgument(index));
    }
    for (Value value : values) {
      setPlace(value, onHost ? Place::Cpu : device);
      if (onHost)
        hostValues.insert(value);
    }
  }
  return success(llvm::all_of(op->getRegions(), [&](Region &region) {
    return succeeded(lower(region.front()));
  }));
}

LogicalResult Lowering::lower(Operation *op) {
  builder.setInsertionPoint(op);
  if (auto schemaOp = dyn_cast<SchemaOp>(op))
    return success(lowerCall(CallSite(schemaOp), op).has_value());
  if (auto fusion = dyn_cast<FusionOp>(op))
    return lowerFusion(fusion);
  if (isa<IfOp, WhileOp>(op))
    return lowerRegions(op);
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    setPlace(constant, Place::Cpu);
    constant.setValueAttr(withType(constant.getValue(), constant.getType()));
  } else if (isa<ParameterOp>(op)) {
    setPlace(op->getResult(0), device);
  } else if (isa<YieldOp>(op)) {
    for (OpOperand &operand : op->getOpOperands()) {
      SmallVector<Value, 2> next = destinationsOf(operand);
      moveTo(operand, next.empty() ? Place::Cpu : phi::placeOf(next.front()));
    }
  } else if (isa<SetParameterOp>(op)) {
    moveTo(op->getOpOperand(0), device);
  } else if (!isa<func::ReturnOp>(op)) {
    return op->emitOpError("cannot be lowered to phi_kernel");
  }
  return success();
}

LogicalResult Lowering::lower(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    collectWeights(&op);
    bool lowered = false;
    if (failed(reportErrors(op.getLoc(), op.getName(),
                            [&] { lowered = succeeded(lower(&op)); })) ||
        !lowered)
      return failure();
  }
  // A constant may have given way to a cast of it, or to a copy on the device.
  for (Operation &op : llvm::make_early_inc_range(block))
    if (isa<ConstantOp>(op) && op.use_empty())
      op.erase();
  return success();
}

LogicalResult Lowering::lower(func::FuncOp program) {
  Block &body = program.front();
  for (BlockArgument input : body.getArguments()) {
    if (failed(reportErrors(program, [&] { typeOf(input); })))
      return failure();
    // A session moves inputs and outputs that its caller has elsewhere.
    setPlace(input, isSmallInteger(input) ? Place::Cpu : device);
  }
  constexpr size_t kAlwaysSpare = size_t{128} << 20;
  size_t weights = 0;
  program.walk([&](ConstantOp op) { weights += typeOf(op).numBytes(); });
  spareBytes = std::max(kAlwaysSpare, weights / 8);
  if (failed(lower(body)))
    return failure();
  program.setType(builder.getFunctionType(
      body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  return success();
}
