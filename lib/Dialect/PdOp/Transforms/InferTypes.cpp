#include "KnownValues.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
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

static void setType(Value value, const TensorView &type) {
  value.setType(toType(value.getContext(), type));
}

static bool haveSameKind(const TensorView &a, const TensorView &b) {
  return a.dtype == b.dtype && a.rank() == b.rank();
}

/// The type that covers both.
static TensorView join(TensorView a, const TensorView &b) {
  require(haveSameKind(a, b), "has a result that is ", a, " on one path and ",
          b, " on another");
  for (int64_t axis = 0; axis < a.rank(); ++axis)
    if (a.shape[axis] != b.shape[axis])
      a.shape[axis] = kDynamic;
  return a;
}

/// For a variable that one path never sets, Paddle passes a constant of any
/// type. This replaces such a constant with an empty one of the right kind.
static void mendPlaceholder(OpOperand &operand, TensorView type) {
  if (haveSameKind(typeOf(operand.get()), type) || !contentsOf(operand.get()))
    return;
  type.shape = Dims::filled(type.rank(), 0);
  Tensor zeros = Tensor::allocate(type.dtype, type.shape);
  std::fill_n(zeros.as<char>(), zeros.numBytes(), 0);
  OpBuilder builder(operand.getOwner());
  operand.set(
      createConstant(builder, helperLoc(operand.get().getLoc()), zeros));
}

void Inference::visit(SchemaOp op) {
  StaticCall call(op);
  known.fillIn(op, call);
  inferResults(call.get());
  if (amend)
    amend(op, call.get());
  for (auto [result, type] : llvm::zip_equal(op->getResults(), call.results))
    setType(result, type);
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
        mendPlaceholder(a, typeOf(b.get()));
        mendPlaceholder(b, typeOf(a.get()));
      }
      setType(result, join(typeOf(a.get()), typeOf(b.get())));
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
    TensorView type = typeOf(input);
    if (!isNew && haveSameKind(type, typeOf(argument)))
      type = join(type, typeOf(argument));
    setType(argument, type);
  }
  for (bool widened = true; std::exchange(widened, false);) {
    auto widen = [&](BlockArgument argument) {
      unsigned index = argument.getArgNumber();
      TensorView next = typeOf(body.back().getOperand(index + 1));
      if (argument.use_empty()) {
        mendPlaceholder(op->getOpOperand(index + 1), next);
        argument.setType(op.getInputs()[index].getType());
      }
      next = join(typeOf(argument), next);
      widened |= !argument.use_empty() && next.shape != typeOf(argument).shape;
      setType(argument, next);
      setType(op.getResult(index), next);
    };
    if (failed(visit(body)) || failed(reportErrors(op, [&] {
          llvm::for_each(body.getArguments(), widen);
        })))
      return failure();
  }
  return success();
}

LogicalResult Inference::visit(Block &block) {
  for (Operation &op : block) {
    LogicalResult result =
        TypeSwitch<Operation *, LogicalResult>(&op)
            .Case([&](SchemaOp op) {
              return reportErrors(op, [&] { visit(op); });
            })
            .Case<IfOp, WhileOp>([&](auto op) { return visit(op); })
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
  return isReady ? success() : inferTypes(program);
}
