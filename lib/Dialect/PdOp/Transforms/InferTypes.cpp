#include "FirstTurn.h"
#include "KnownValues.h"
#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/PeelLoops.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/Upgrade.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Limits.h"

namespace pirc::pd {
#define GEN_PASS_DEF_INFERTYPESPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

/// What peeling has done to a program so far.
struct Peeling {
  /// For the rest of a loop, how many turns have been taken out.
  DenseMap<Operation *, int> turns;
  size_t copiedOps = 0;
  bool hasPeeled = false;
  /// Set if a loop's types do not settle, or copies would be too many.
  bool hasGivenUp = false;
};

/// Gives every value the type that follows from the program's inputs. What was
/// declared is never used, since it may be wrong.
class Inference {
public:
  explicit Inference(function_ref<void(SchemaOp, const Call &)> amend,
                     Peeling *peeling = nullptr)
      : amend(amend), peeling(peeling) {}
  LogicalResult visit(Block &block);
  void removeImpossibleBranches(func::FuncOp program) const;

private:
  void visit(SchemaOp op);
  LogicalResult visit(IfOp op);
  LogicalResult visit(WhileOp op);
  LogicalResult visit(FusionOp op);
  LogicalResult peel(WhileOp op, OwningOpRef<WhileOp> rest);

  function_ref<void(SchemaOp, const Call &)> amend;
  /// Null unless loops are to be peeled.
  Peeling *peeling;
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
/// type. This replaces such a constant with one of the right kind. A lone
/// number is kept, as it may be what a loop of no turns gives.
static void mendPlaceholder(OpOperand &operand, Type wanted) {
  if (haveSameKind(operand.get().getType(), wanted))
    return;
  std::optional<Tensor> contents = contentsOf(operand.get());
  if (!contents)
    return;
  OpBuilder builder(operand.getOwner());
  Location loc = helperLoc(operand.get().getLoc());
  if (isa<ArrayType>(wanted))
    return operand.set(CreateArrayOp::create(builder, loc, {}));
  TensorView type = toView(wanted);
  bool isNumber = isa<RankedTensorType>(operand.get().getType()) &&
                  contents->numElements() == 1 &&
                  kReal.contains(contents->dtype) && kReal.contains(type.dtype);
  Tensor mended =
      Tensor::allocate(type.dtype, Dims::filled(type.rank(), isNumber));
  std::fill_n(mended.as<char>(), mended.numBytes(), 0);
  if (isNumber)
    convertElements(*contents, mended, 0, 1);
  operand.set(createConstant(builder, loc, mended));
}

static bool areUnlikeTensors(Type a, Type b) {
  return isa<RankedTensorType>(a) && isa<RankedTensorType>(b) &&
         !haveSameKind(a, b);
}

/// Whether a turn changes a value that is more than a placeholder.
static bool changesKind(WhileOp op) {
  Block &body = op.getBody().front();
  for (auto [argument, input, next] :
       llvm::zip_equal(body.getArguments(), op.getInputs(),
                       body.back().getOperands().drop_front()))
    if (areUnlikeTensors(argument.getType(), next.getType()) &&
        !(argument.use_empty() && typeOf(input).numElements() <= 1 &&
          contentsOf(input)))
      return true;
  return false;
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

LogicalResult Inference::peel(WhileOp op, OwningOpRef<WhileOp> rest) {
  constexpr int kMaxTurns = 4;
  int turns = peeling->turns.lookup(op) + 1;
  peeling->hasGivenUp |= turns > kMaxTurns;
  if (peeling->hasGivenUp)
    return failure();
  peeling->hasPeeled = true;
  peeling->turns.erase(op);
  startedLoops.erase(op);
  WhileOp later = rest.release();
  peeling->turns[later] = turns;
  IfOp peeled = peelFirstTurn(op, later);
  if (failed(visit(later)))
    return failure();
  Operation &turned = peeled.getThenRegion().front().back();
  Block &unturned = peeled.getElseRegion().front();
  auto convert = [&] {
    for (auto [result, input, type] :
         llvm::zip_equal(peeled.getResults(), unturned.back().getOpOperands(),
                         turned.getOperandTypes())) {
      if (areUnlikeTensors(input.get().getType(), type))
        convertUnturned(input, toView(type), !result.use_empty());
      mendPlaceholder(input, type);
    }
  };
  return success(succeeded(reportErrors(peeled, convert)) &&
                 succeeded(joinBranches(peeled)));
}

LogicalResult Inference::visit(WhileOp op) {
  Block &body = op.getBody().front();
  if (peeling) {
    op.walk([&](Operation *) { ++peeling->copiedOps; });
    peeling->hasGivenUp |= peeling->copiedOps > kMaxOps;
    if (peeling->hasGivenUp)
      return failure();
  }
  // Inner loops are about to be peeled for this loop's first turn, which may
  // not suit the others.
  OwningOpRef<WhileOp> untouched(peeling ? op.clone() : nullptr);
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
    bool peels = false;
    if (failed(visit(body)) || failed(reportErrors(op, [&] {
          peels = peeling && changesKind(op);
          if (!peels)
            llvm::for_each(body.getArguments(), widen);
        })))
      return failure();
    if (peels)
      return peel(op, std::move(untouched));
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
  for (Operation &op : llvm::make_early_inc_range(block)) {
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

void pd::peelLoops(func::FuncOp program) {
  if (!program.walk([](WhileOp) { return WalkResult::interrupt(); })
           .wasInterrupted())
    return;
  // On a copy, so that a program that needs no peeling keeps its stated types.
  OwningOpRef<func::FuncOp> copy = program.clone();
  ScopedDiagnosticHandler silence(program.getContext(), [](Diagnostic &) {});
  Peeling peeling;
  (void)Inference(nullptr, &peeling).visit(copy->front());
  if (!peeling.hasPeeled || peeling.hasGivenUp)
    return;
  program.getBody().takeBody(copy->getBody());
  program.setType(program.getFunctionType().clone(
      program.getArgumentTypes(), program.front().back().getOperandTypes()));
}

LogicalResult pd::inferTypesIfDeclared(func::FuncOp program) {
  bool isReady = !program->hasAttr(kDeclaredTypesAttr) &&
                 !program->hasAttr(kDeviceAttr) &&
                 llvm::hasSingleElement(program.getBody());
  return isReady ? upgrade(program) : inferTypes(program);
}
