#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/TrainingOps.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

namespace pirc::pd {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static LogicalResult dropUnusedResults(SchemaOp op, PatternRewriter &rewriter) {
  bool changed = false;
  for (auto [spec, result] :
       llvm::zip(op.getSchema().results, op->getResults())) {
    if (spec.arity == Arity::List)
      break;
    if (spec.arity == Arity::Optional && result.use_empty() &&
        !isa<NoneType>(result.getType())) {
      rewriter.modifyOpInPlace(op,
                               [&] { result.setType(rewriter.getNoneType()); });
      changed = true;
    }
  }
  return success(changed);
}

static LogicalResult forwardOperand(Operation *op, PatternRewriter &rewriter) {
  rewriter.replaceAllUsesWith(op->getResult(0), op->getOperand(0));
  rewriter.eraseOp(op);
  return success();
}

/// With one unknown size, equal types still mean equal shapes.
static LogicalResult removeIdleView(SchemaOp op, PatternRewriter &rewriter) {
  if (!op.getSchema().has(OpFlag::View))
    return failure();
  Dims shape = typeOf(op->getOperand(0)).shape;
  // The unknown size may be 1.
  if (isa<GuardedSqueezeOp>(op) ||
      (isa<SqueezeOp>(op) && shape.contains(kDynamic)))
    return failure();
  bool keepsShape = isa<AssignOp, ShareDataOp>(op) ||
                    (shape == typeOf(op->getResult(0)).shape &&
                     llvm::count(shape, kDynamic) <= 1 && !shape.contains(0));
  return keepsShape ? forwardOperand(op, rewriter) : failure();
}

static LogicalResult removeIdleCast(CastOp op, PatternRewriter &rewriter) {
  bool isIdle = typeOf(op.getX()).dtype == typeOf(op.getOut()).dtype;
  return isIdle ? forwardOperand(op, rewriter) : failure();
}

static LogicalResult removeIdleScale(ScaleOp op, PatternRewriter &rewriter) {
  std::optional<Tensor> factor = contentsOf(op.getScale());
  bool isIdle = factor && loadFloat(*factor) == 1 && op.getBias() == 0;
  return isIdle ? forwardOperand(op, rewriter) : failure();
}

static LogicalResult removeDropout(DropoutOp op, PatternRewriter &rewriter) {
  std::optional<Tensor> p = contentsOf(op.getP());
  if (!op.getIsTest() || !p || !(loadFloat(*p) >= 0 && loadFloat(*p) <= 1))
    return failure();
  double factor = op.getMode() == "upscale_in_train" ? 1 : 1 - loadFloat(*p);
  Value scaled =
      ScaleOp::create(rewriter, op.getLoc(),
                      {op.getX(), createScalar(rewriter, op.getLoc(), factor)});
  rewriter.replaceAllUsesWith(op.getOut(), scaled);
  rewriter.eraseOp(op);
  return success();
}

static Dims identity(int64_t rank) {
  return Ints(llvm::to_vector(llvm::seq(rank)));
}

static Dims permutationOf(TransposeOp op) {
  return permute(identity(std::ssize(op.getPerm())), op.getPerm());
}

static LogicalResult mergeTransposes(TransposeOp op,
                                     PatternRewriter &rewriter) {
  Dims perm = permutationOf(op);
  if (llvm::is_sorted(perm))
    return forwardOperand(op, rewriter);
  auto inner = op.getX().getDefiningOp<TransposeOp>();
  if (!inner)
    return failure();
  perm = permute(permutationOf(inner), perm);
  rewriter.replaceOp(
      op,
      TransposeOp::create(rewriter, op.getLoc(), {inner.getX()},
                          {{"perm", std::vector(perm.begin(), perm.end())}}));
  return success();
}

/// Moving only axes of size 1 moves no element.
static LogicalResult transposeAsView(TransposeOp op,
                                     PatternRewriter &rewriter) {
  // A transpose that can merge with the next one should do that first.
  if (llvm::any_of(op->getUsers(), llvm::IsaPred<TransposeOp>))
    return failure();
  Dims shape = typeOf(op.getX()).shape, perm = permutationOf(op), others, from,
       to;
  for (int64_t axis = 0; axis < perm.size(); ++axis) {
    (shape[perm[axis]] == 1 ? from : others).append(perm[axis]);
    if (shape[perm[axis]] == 1)
      to.append(axis);
  }
  if (from.empty() || !llvm::is_sorted(others))
    return failure();
  Location loc = helperLoc(op.getLoc());
  Value squeezed = SqueezeOp::create(
      rewriter, loc, {op.getX(), createInts(rewriter, loc, from)});
  rewriter.replaceOp(
      op, UnsqueezeOp::create(rewriter, op.getLoc(),
                              {squeezed, createInts(rewriter, loc, to)}));
  return success();
}

static LogicalResult absorbTranspose(MatmulOp op, PatternRewriter &rewriter) {
  for (OpOperand &operand : op->getOpOperands()) {
    auto transpose = operand.get().getDefiningOp<TransposeOp>();
    Dims perm = transpose ? permutationOf(transpose) : Dims();
    if (perm.size() < 2)
      continue;
    std::swap(perm.back(), perm[perm.size() - 2]);
    if (!llvm::is_sorted(perm))
      continue;
    rewriter.modifyOpInPlace(op, [&] {
      operand.set(transpose.getX());
      if (operand.getOperandNumber() == 0)
        op.setTransposeXAttr(rewriter.getBoolAttr(!op.getTransposeX()));
      else
        op.setTransposeYAttr(rewriter.getBoolAttr(!op.getTransposeY()));
    });
    return success();
  }
  return failure();
}

/// MLIR's hash leaves out regions, so all ifs on one condition would be
/// compared with each other. A number for each keeps them apart.
static void mergeEqualOps(func::FuncOp program) {
  constexpr StringLiteral kNumber = "pd_op.number";
  IRRewriter rewriter(program.getContext());
  int64_t count = 0;
  program.getBody().walk([&](Operation *op) {
    if (op->getNumRegions() > 0)
      op->setAttr(kNumber, rewriter.getI64IntegerAttr(count++));
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, program);
  program.getBody().walk([&](Operation *op) {
    if (op->getNumRegions() > 0)
      op->removeAttr(kNumber);
  });
}

namespace {
struct SimplifyPass : pd::impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    addPattern(patterns, "drop-unused-results", dropUnusedResults);
    addFoldingPattern(patterns, getOperation());
    addPattern(patterns, "remove-idle-view", removeIdleView);
    addPattern(patterns, "remove-idle-cast", removeIdleCast);
    addPattern(patterns, "remove-idle-scale", removeIdleScale);
    addPattern(patterns, "remove-dropout", removeDropout);
    addPattern(patterns, "merge-transposes", mergeTransposes, /*benefit=*/2);
    addPattern(patterns, "transpose-as-view", transposeAsView);
    addPattern(patterns, "absorb-transpose", absorbTranspose);
    if (failed(applyPatterns(getOperation(), std::move(patterns))))
      return signalPassFailure();
    mergeEqualOps(getOperation());
  }
};
} // namespace
