// Folders and canonicalisation patterns. They trust types, so they leave alone
// a program whose types are only declared.

#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/TrainingOps.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static OpFoldResult forwardIf(Operation *op, bool isIdle = true) {
  Value x = op->getOperand(0);
  return isIdle && x.getType() == op->getResult(0).getType() &&
                 !hasDeclaredTypes(op) && !op->hasAttr(kStopGradientAttr)
             ? x
             : OpFoldResult();
}

/// With one unknown size, equal types still mean equal shapes.
static OpFoldResult foldView(Operation *op, int64_t mostUnknown = 1) {
  Dims shape = typeOf(op->getOperand(0)).shape;
  return forwardIf(op, llvm::count(shape, kDynamic) <= mostUnknown &&
                           !shape.contains(0));
}

OpFoldResult AssignOp::fold(FoldAdaptor) { return forwardIf(*this); }
OpFoldResult ShareDataOp::fold(FoldAdaptor) { return forwardIf(*this); }
OpFoldResult CastOp::fold(FoldAdaptor) { return forwardIf(*this); }
OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldView(*this); }
OpFoldResult FlattenOp::fold(FoldAdaptor) { return foldView(*this); }
OpFoldResult UnsqueezeOp::fold(FoldAdaptor) { return foldView(*this); }
/// An unknown size may be 1.
OpFoldResult SqueezeOp::fold(FoldAdaptor) { return foldView(*this, 0); }

OpFoldResult ScaleOp::fold(FoldAdaptor) {
  std::optional<Tensor> factor = hasDeclaredTypes(*this) || getBias() != 0
                                     ? std::nullopt
                                     : contentsOf(getScale());
  return forwardIf(*this, factor && loadFloat(*factor) == 1);
}

/// The new value may have a better-known type than its readers expect.
static LogicalResult replace(Operation *op, Value value,
                             PatternRewriter &rewriter) {
  value.setType(op->getResult(0).getType());
  rewriter.replaceAllUsesWith(op->getResult(0), value);
  rewriter.eraseOp(op);
  return success();
}

static LogicalResult removeDropout(DropoutOp op, PatternRewriter &rewriter) {
  std::optional<Tensor> p = contentsOf(op.getP());
  if (!op.getIsTest() || !op.getMask().use_empty() || !p ||
      !(loadFloat(*p) >= 0 && loadFloat(*p) <= 1))
    return failure();
  double factor = op.getMode() == "upscale_in_train" ? 1 : 1 - loadFloat(*p);
  Value scaled =
      ScaleOp::create(rewriter, op.getLoc(),
                      {op.getX(), createScalar(rewriter, op.getLoc(), factor)});
  return replace(op, scaled, rewriter);
}

static Dims identity(int64_t rank) {
  return Ints(llvm::to_vector(llvm::seq(rank)));
}

static Dims permutationOf(TransposeOp op) {
  return permute(identity(std::ssize(op.getPerm())), op.getPerm());
}

static LogicalResult mergeTransposes(TransposeOp op,
                                     PatternRewriter &rewriter) {

  auto inner = op.getX().getDefiningOp<TransposeOp>();
  if (!inner)
    return failure();
  Dims perm = permute(permutationOf(inner), permutationOf(op));
  return replace(
      op,
      TransposeOp::create(rewriter, op.getLoc(), {inner.getX()},
                          {{"perm", std::vector(perm.begin(), perm.end())}}),
      rewriter);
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
  return replace(op,
                 UnsqueezeOp::create(rewriter, op.getLoc(),
                                     {squeezed, createInts(rewriter, loc, to)}),
                 rewriter);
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

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  return forwardIf(*this, !hasDeclaredTypes(*this) &&
                              llvm::is_sorted(permutationOf(*this)));
}

template <class Op, LogicalResult (*Rewrite)(Op, PatternRewriter &)>
static LogicalResult ifInferred(Op op, PatternRewriter &rewriter) {
  return hasDeclaredTypes(op) ? failure() : Rewrite(op, rewriter);
}

void DropoutOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                            MLIRContext *) {
  addPattern(patterns, "remove-dropout", ifInferred<DropoutOp, removeDropout>);
}

void TransposeOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                              MLIRContext *) {
  addPattern(patterns, "merge-transposes",
             ifInferred<TransposeOp, mergeTransposes>, /*benefit=*/2);
  addPattern(patterns, "transpose-as-view",
             ifInferred<TransposeOp, transposeAsView>);
}

void MatmulOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                           MLIRContext *) {
  addPattern(patterns, "absorb-transpose",
             ifInferred<MatmulOp, absorbTranspose>);
}
