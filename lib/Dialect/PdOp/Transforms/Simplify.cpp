#include "GraphBuilder.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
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

/// As additions, the terms can become the residuals of the layers that make
/// them.
static LogicalResult addStackedTerms(SchemaOp op, PatternRewriter &rewriter) {
  auto stack = isa<SumOp, MeanOp>(op)
                   ? op->getOperand(0).getDefiningOp<StackOp>()
                   : nullptr;
  std::optional<Tensor> axes =
      stack ? contentsOf(op->getOperand(1)) : std::nullopt;
  if (!axes || axes->numElements() != 1 || !stack->hasOneUse() ||
      op->getParentOfType<func::FuncOp>()->hasAttr(kDeclaredTypesAttr))
    return failure();
  TensorView type = typeOf(stack);
  if (type.dtype != DType::F32 ||
      op->getResult(0).getType() != stack.getX()[0].getType() ||
      normalizeAxis(loadInt(*axes), type.rank()) !=
          normalizeAxis(stack.getAxis(), type.rank()))
    return failure();
  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  Value sum = stack.getX()[0];
  for (Value term : stack.getX().drop_front())
    sum = graph.add(sum, term);
  rewriter.replaceOp(op, isa<MeanOp>(op)
                             ? graph.scale(sum, 1 / double(stack.getX().size()))
                             : sum);
  return success();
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
    // They would keep equal ops apart, and idle ones in the program.
    getOperation().walk(
        [](Operation *op) { op->removeAttr(kStopGradientAttr); });
    freezeParameters(getOperation());
    RewritePatternSet patterns(&getContext());
    addPattern(patterns, "drop-unused-results", dropUnusedResults);
    addPattern(patterns, "add-stacked-terms", addStackedTerms);
    addFoldingPattern(patterns, getOperation());
    for (RegisteredOperationName op :
         getContext().getRegisteredOperationsByDialect("pd_op"))
      op.getCanonicalizationPatterns(patterns, &getContext());
    if (failed(applyPatterns(getOperation(), std::move(patterns))))
      return signalPassFailure();
    mergeEqualOps(getOperation());
  }
};
} // namespace
