// Replaces ops on constants with their results. What is not folded is left to
// the run, which has a memory limit and a deadline.

#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Kernels/Registration.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// How many bytes may be written for each that is read.
static constexpr size_t kGrowth = 4;

static size_t constantBytes(Value value) {
  return isConstant(value) ? typeOf(value).numBytes() : 0;
}

namespace {

/// Folding may not blow a program up, nor keep the compiler busy for long.
struct Budget {
  void allowFor(Value value) { bytes += kGrowth * constantBytes(value); }
  /// Takes what the call costs, if it is worth folding and that much is left.
  bool spend(SchemaOp op, const Call &call);

  size_t bytes = size_t{256} << 20;
  double flops = 1e10;
  /// How many more elements the program's constants may come to hold. Unlike
  /// `bytes`, this does not grow with them, so passes cannot compound it.
  int64_t elements = 1 << 25;
};

} // namespace

bool Budget::spend(SchemaOp op, const Call &call) {
  constexpr size_t kFreeBytes = size_t{1} << 20;
  constexpr double kMaxFlops = 1e9;
  size_t read = 0, written = 0;
  int64_t added = 0;
  for (Value operand : op->getOperands()) {
    read += constantBytes(operand);
    if (isConstant(operand) && operand.hasOneUse())
      added -= typeOf(operand).numElements();
  }
  for (const TensorView &result : call.results) {
    if (result.shape.contains(kDynamic) || result.numBytes() > bytes - written)
      return false;
    written += result.numBytes();
    added += result.numElements();
  }
  double work = call.schema->boundWork(call);
  if (written > kGrowth * read + kFreeBytes || added > elements ||
      work > std::min(flops, kMaxFlops))
    return false;
  bytes -= written;
  elements -= added;
  flops -= work;
  return true;
}

/// Products take a transposed matrix as it is, which saves a copy of it.
static bool isLeftToProducts(Operation *op) {
  auto transpose = dyn_cast<TransposeOp>(op);
  return transpose && typeOf(transpose.getX()).rank() == 2 &&
         isHuge(typeOf(transpose.getX())) &&
         llvm::all_of(op->getUsers(), llvm::IsaPred<MatmulOp>);
}

static LogicalResult fold(SchemaOp op, PatternRewriter &rewriter,
                          Budget &budget) {
  const OpSchema &schema = op.getSchema();
  auto isKnown = [&](OpOperand &operand) {
    return isConstant(operand.get()) ||
           (specOf(op, operand.getOperandNumber()).role == Role::Type &&
            !typeOf(operand.get()).shape.contains(kDynamic));
  };
  if (schema.has(OpFlag::Random) || schema.has(OpFlag::Decomposed) ||
      !llvm::all_of(op->getOpOperands(), isKnown) || isLeftToProducts(op))
    return failure();

  SmallVector<Value> constants;
  try {
    StaticCall call(op);
    inferResults(call.get());
    if (schema.has(OpFlag::View) && !call.results[0].shape.contains(kDynamic)) {
      rewriter.replaceOp(op, reshapeTo(rewriter, op.getLoc(), op->getOperand(0),
                                       call.results[0].shape));
      return success();
    }
    if (!budget.spend(op, call.get()))
      return rewriter.notifyMatchFailure(
          op, "its results are too large, or too much work");
    for (auto [index, value] : llvm::enumerate(op->getOperands()))
      if (auto constant = value.getDefiningOp<ConstantOp>())
        call.setOperand(index, toTensor(constant.getValue()));
    for (const Tensor &result : evaluate(builtinKernels(), call.get()))
      constants.push_back(result.dtype == DType::None
                              ? nullptr
                              : createConstant(rewriter, op.getLoc(), result));
  } catch (const Error &) {
    // The fault is reported if the op is ever run.
    return failure();
  }
  for (auto [result, constant] : llvm::zip_equal(op->getResults(), constants))
    if (constant)
      rewriter.replaceAllUsesWith(result, constant);
  rewriter.eraseOp(op);
  return success();
}

LogicalResult pd::foldConstants(SchemaOp op, PatternRewriter &rewriter) {
  Budget budget;
  for (Value operand : op->getOperands())
    budget.allowFor(operand);
  return fold(op, rewriter, budget);
}

void pd::addFoldingPattern(RewritePatternSet &patterns, func::FuncOp program) {
  struct Pattern : OpInterfaceRewritePattern<SchemaOp> {
    Pattern(MLIRContext *context, Budget budget)
        : OpInterfaceRewritePattern(context), budget(budget) {
      setDebugName("fold-constants");
    }
    LogicalResult matchAndRewrite(SchemaOp op,
                                  PatternRewriter &rewriter) const override {
      return fold(op, rewriter, budget);
    }
    mutable Budget budget;
  };
  Budget budget;
  program.walk([&](ConstantOp op) { budget.allowFor(op); });
  patterns.add<Pattern>(patterns.getContext(), budget);
}
