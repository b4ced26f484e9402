// Clipping, and the scaling of a loss that keeps f16 gradients in range.

#include "Term.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/TrainingOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Term scalarOf(GraphBuilder &graph, Value value) {
  return {graph, graph.reshape(value, graph.ints({}))};
}

static Results expandStep(ClipByNormOp op, GraphBuilder &graph) {
  Term x(graph, op.getX()),
      norm = scalarOf(graph, x.apply<SquaredL2NormOp>()).apply<SqrtOp>();
  return {x * (norm.number(op.getMaxNorm()) / norm)
                  .where(norm > op.getMaxNorm(), norm.number(1))};
}

static Results expandStep(CheckFiniteAndUnscaleOp op, GraphBuilder &graph) {
  Results results;
  Term isFinite(graph, graph.number(1, DType::Bool));
  for (Value gradient : op.getX()) {
    Term x = Term(graph, gradient).castTo(computeType(typeOf(gradient).dtype));
    results.push_back(x /
                      scalarOf(graph, op.getScale()).castTo(typeOf(x).dtype));
    isFinite = isFinite & x.apply<IsfiniteOp>().apply<AllOp>();
  }
  results.push_back(
      graph.reshape(isFinite.apply<LogicalNotOp>(), graph.ints({1})));
  return results;
}

static Results expandStep(UpdateLossScalingOp op, GraphBuilder &graph) {
  Term overflowed = scalarOf(graph, op.getFoundInfinite()),
       isFine = overflowed.apply<LogicalNotOp>();
  Results results =
      llvm::map_to_vector(op.getX(), [&](Value gradient) -> Value {
        return Term(graph, gradient).where(isFine);
      });
  Term scale(graph, op.getPrevLossScaling()), good(graph, op.getInGoodSteps()),
      bad(graph, op.getInBadSteps());
  Term nextGood = (good + 1).where(isFine),
       nextBad = (bad + 1).where(overflowed);
  auto hasReached = [&](Term count, int64_t limit) {
    return scalarOf(graph, count.apply<EqualOp>(count.number(double(limit))));
  };
  Term rises = isFine & hasReached(nextGood, op.getIncrEveryNSteps()),
       falls = overflowed & hasReached(nextBad, op.getDecrEveryNNanOrInf());
  Term higher = scale * op.getIncrRatio(),
       lower = (scale * op.getDecrRatio()).clipped(1, INFINITY);
  Term nextScale = higher.where(rises & higher.apply<IsfiniteOp>(),
                                lower.where(falls, scale));
  Term stays = scalarOf(graph, op.getStopUpdate()).castTo(DType::Bool);
  llvm::append_values(results, scale.where(stays, nextScale),
                      good.where(stays, good.number(0).where(rises, nextGood)),
                      bad.where(stays, bad.number(0).where(falls, nextBad)));
  return results;
}

void pd::addTrainingDecompositions(RewritePatternSet &patterns) {
  addDecompositions<ClipByNormOp, CheckFiniteAndUnscaleOp, UpdateLossScalingOp>(
      patterns, Width::Widened,
      [](auto op, GraphBuilder &graph) { return expandStep(op, graph); });
}
