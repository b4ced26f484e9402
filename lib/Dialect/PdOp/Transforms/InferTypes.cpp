#include "KnownValues.h"
#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/Upgrade.h"
#include "pirc/Meta/Rules.h"

namespace pirc::pd {
#define GEN_PASS_DEF_INFERTYPESPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

/// Gives every value the type that follows from the program's inputs. What was
/// declared is never used, since it may be wrong.
class Inference {
public:
  explicit Inference(function_ref<void(SchemaOp, const Call &)> amend)
      : amend(amend) {}
  LogicalResult visit(Block &block);
  void removeImpossibleBranches(func::FuncOp program) const;

private:
  void visit(SchemaOp op);
  LogicalResult visit(IfOp op);
  LogicalResult visit(WhileOp op);
  LogicalResult visit(FusionOp op);

  function_ref<void(SchemaOp, const Call &)> amend;
  KnownValues known;
  /// Loops whose arguments have been widened, which only ever goes on. Starting
  /// afresh would take time exponential in their nesting.
  DenseSet<Operation *> startedLoops;
  /// The branch that an if always takes, if its other one is not valid.
  DenseMap<Operation *, Block *> onlyBranches;
};

struct InferTypesPass : pd::impl::InferTypesPassBase<InferTypesPass> {
  void runOnOperation() override {
    if (failed(inferTypes(getOperation())))
      signalPassFailure();
  }
};

} // namespace

static bool haveSameKind(Type a, Type b) {
  if (isa<ArrayType>(a) || isa<ArrayType>(b))
    return isa<ArrayType>(a) && isa<ArrayType>(b);
  TensorView x = toView(a), y = toView(b);
  return x.dtype == y.dtype && x.rank() == y.rank();
}

/// The type that covers both.
static Type join(Type a, Type b) {
  if (!haveSameKind(a, b))
    fail("has a result that is ", describe(a), " on one path and ", describe(b),
         " on another");
  if (auto array = dyn_cast<ArrayType>(a))
    return joinArrays(array, cast<ArrayType>(b));
  TensorView joined = toView(a), other = toView(b);
  for (int64_t axis = 0; axis < joined.rank(); ++axis)
    if (joined.shape[axis] != other.shape[axis])
      joined.shape[axis] = kDynamic;
  return toType(a.getContext(), joined);
}

/// For a variable that one path never sets, Paddle passes a constant of any
/// type. This replaces such a constant with an empty value of the right kind.
static void mendPlaceholder(OpOperand &operand, Type wanted) {
  if (haveSameKind(operand.get().getType(), wanted) ||
      !contentsOf(operand.get()))
    return;
  OpBuilder builder(operand.getOwner());
  Location loc = helperLoc(operand.get().getLoc());
  if (isa<ArrayType>(wanted))
    return operand.set(CreateArrayOp::create(builder, loc, {}));
  TensorView type = toView(wanted);
  Tensor zeros = Tensor::allocate(type.dtype, Dims::filled(type.rank(), 0));
  std::fill_n(zeros.as<char>(), zeros.numBytes(), 0);
  operand.set(createConstant(builder, loc, zeros));
}

void Inference::visit(SchemaOp op) {
  if (auto onArrays = dyn_cast<ArrayOpInterface>(*op))
    for (auto [result, type] :
         llvm::zip_equal(op->getResults(), refinedTypesOf(onArrays)))
      result.setType(type);
  StaticCall call(op);
  known.fillIn(op, call);
  inferResults(call.get());
  if (amend)
    amend(op, call.get());
  for (auto [result, type] : llvm::zip_equal(op->getResults(), call.results))
    result.setType(withView(result.getType(), type));
  known.update(op, call);
}

static LogicalResult joinBranches(IfOp op) {
  Block &first = op.getThenRegion().front(),
        &second = op.getElseRegion().front();
  return reportErrors(op, [&] {
    for (auto [result, a, b] :
         llvm::zip_equal(op.getResults(), first.back().getOpOperands(),
                         second.back().getOpOperands())) {
      if (result.use_empty()) {
        mendPlaceholder(a, b.get().getType());
        mendPlaceholder(b, a.get().getType());
      }
      result.setType(join(a.get().getType(), b.get().getType()));
    }
  });
}

LogicalResult Inference::visit(IfOp op) {
  onlyBranches.erase(op);
  std::optional<bool> holds = known.truthOf(op.getCond());
  Block &first = op.getRegion(holds == false).front(),
        &second = op.getRegion(holds != false).front();
  if (failed(visit(first)))
    return failure();
  // A branch may be invalid for the very sizes that rule it out, as is
  // `if n > 1000: topk(x, 1000)` where n is 400.
  std::optional<ScopedDiagnosticHandler> silence;
  if (holds)
    silence.emplace(op.getContext(), [](Diagnostic &) {});
  if (succeeded(visit(second)) && succeeded(joinBranches(op)))
    return success();
  if (!holds)
    return failure();
  onlyBranches[op] = &first;
  for (auto [result, type] :
       llvm::zip_equal(op.getResults(), first.back().getOperandTypes()))
    result.setType(type);
  return success();
}

void Inference::removeImpossibleBranches(func::FuncOp program) const {
  if (onlyBranches.empty())
    return;
  IRRewriter rewriter(program.getContext());
  program.walk([&](IfOp op) {
    if (Block *branch = onlyBranches.lookup(op)) {
      Operation *yield = branch->getTerminator();
      rewriter.inlineBlockBefore(branch, op);
      rewriter.replaceOp(op, yield->getOperands());
      rewriter.eraseOp(yield);
    }
  });
}

LogicalResult Inference::visit(WhileOp op) {
  Block &body = op.getBody().front();
  bool isNew = startedLoops.insert(op).second;
  for (auto [argument, input] :
       llvm::zip(body.getArguments(), op.getInputs())) {
    Type type = input.getType();
    if (!isNew && haveSameKind(type, argument.getType()))
      type = join(type, argument.getType());
    argument.setType(type);
  }
  for (bool widened = true; std::exchange(widened, false);) {
    auto widen = [&](BlockArgument argument) {
      unsigned index = argument.getArgNumber();
      Type next = body.back().getOperand(index + 1).getType();
      if (argument.use_empty()) {
        mendPlaceholder(op->getOpOperand(index + 1), next);
        argument.setType(op.getInputs()[index].getType());
      }
      next = join(argument.getType(), next);
      widened |= !argument.use_empty() && next != argument.getType();
      argument.setType(next);
      op.getResult(index).setType(next);
    };
    if (failed(visit(body)) || failed(reportErrors(op, [&] {
          llvm::for_each(body.getArguments(), widen);
        })))
      return failure();
  }
  return success();
}

LogicalResult Inference::visit(FusionOp op) {
  if (failed(visit(op.getBody().front())))
    return failure();
  if (!isa<RankedTensorType>(op.getYielded().getType()))
    return op.emitOpError("must yield a tensor");
  op->getResult(0).setType(op.getYielded().getType());
  return success();
}

LogicalResult Inference::visit(Block &block) {
  for (Operation &op : block) {
    LogicalResult result =
        TypeSwitch<Operation *, LogicalResult>(&op)
            .Case([&](SchemaOp op) {
              return reportErrors(op, [&] { visit(op); });
            })
            .Case<IfOp, WhileOp, FusionOp>([&](auto op) { return visit(op); })
            .Default(success());
    if (failed(result))
      return failure();
  }
  return success();
}

/// Makes the signature agree with what is returned, less what is not produced.
static void updateOutputs(func::FuncOp program) {
  Operation *terminator = program.front().getTerminator();
  llvm::BitVector absent(terminator->getNumOperands());
  for (auto [index, value] : llvm::enumerate(terminator->getOperands())) {
    absent[index] = isa<NoneType>(value.getType());
    if (absent[index])
      emitWarning(value.getLoc())
          << "the output '" << outputName(program, index)
          << "' is left out, as the program does not produce it";
  }
  terminator->eraseOperands(absent);
  (void)program.eraseResults(absent);
  program.setType(program.getFunctionType().clone(
      program.getArgumentTypes(), terminator->getOperandTypes()));
}

static void remarkOnCorrections(ArrayRef<std::pair<OpResult, Type>> declared) {
  for (auto [result, type] : declared) {
    TensorView inferred = typeOf(result);
    if (inferred.dtype != DType::None && !areCompatible(toView(type), inferred))
      emitRemark(result.getLoc())
          << "corrected result " << result.getResultNumber() << " of '"
          << result.getOwner()->getName() << "' from " << type << " to "
          << result.getType();
  }
}

static LogicalResult infer(func::FuncOp program, Inference &inference) {
  if (!llvm::hasSingleElement(program.getBody()))
    return program.emitOpError("must have one block");
  if (program->hasAttr(kDeviceAttr))
    return program.emitOpError("is already lowered to phi_kernel");
  // A caller may have parsed a stored program without `readModule`.
  if (failed(upgrade(program)))
    return failure();
  SmallVector<std::pair<OpResult, Type>> declared;
  if (program->removeAttr(kDeclaredTypesAttr))
    program.walk([&](SchemaOp op) {
      for (OpResult result : op->getResults())
        declared.emplace_back(result, result.getType());
    });
  if (failed(inference.visit(program.front())))
    return failure();
  updateOutputs(program);
  return reportErrors(program, [&] { remarkOnCorrections(declared); });
}

LogicalResult pd::inferTypes(func::FuncOp program) {
  Inference inference(nullptr);
  if (failed(infer(program, inference)))
    return failure();
  inference.removeImpossibleBranches(program);
  return success();
}

LogicalResult
pd::tryInferTypes(func::FuncOp program,
                  function_ref<void(SchemaOp, const Call &)> amend) {
  Inference inference(amend);
  return infer(program, inference);
}

LogicalResult pd::inferTypesIfDeclared(func::FuncOp program) {
  bool isReady = !program->hasAttr(kDeclaredTypesAttr) &&
                 !program->hasAttr(kDeviceAttr) &&
                 llvm::hasSingleElement(program.getBody());
  return isReady ? upgrade(program) : inferTypes(program);
}
