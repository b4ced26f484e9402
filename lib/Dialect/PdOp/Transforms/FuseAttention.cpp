// Finds softmax(scale * q k^T) v.

#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Support/Elements.h"

namespace pirc::pd {
#define GEN_PASS_DEF_FUSEATTENTIONPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// What `value` is a constant multiple of. Multiplies `factor` by the constant.
static Value unscaled(Value value, double &factor) {
  auto scale = value.getDefiningOp<ScaleOp>();
  std::optional<Tensor> constant =
      scale && scale.getBias() == 0 && value.hasOneUse()
          ? contentsOf(scale.getScale())
          : std::nullopt;
  if (!constant)
    return value;
  factor *= loadFloat(*constant);
  return scale.getX();
}

static LogicalResult fuseAttention(MatmulOp mix, PatternRewriter &rewriter) {
  auto softmax = mix.getX().getDefiningOp<SoftmaxOp>();
  if (!softmax || !softmax->hasOneUse() || mix.getTransposeX() ||
      mix.getTransposeY() ||
      (softmax.getAxis() != -1 && softmax.getAxis() != 3) ||
      !softmax.getX().hasOneUse())
    return failure();
  double factor = 1;
  Operation *scores = unscaled(softmax.getX(), factor).getDefiningOp();
  auto isSet = [&](StringRef flag) {
    return scores->getAttrOfType<BoolAttr>(flag).getValue();
  };
  // In a saved model, the product has taken in the scale.
  auto fused = dyn_cast_or_null<FusedMatmulOp>(scores);
  if (fused && fused->getNumOperands() == 2 &&
      fused.getActivation() == "identity" && fused.getPostShift() == 0)
    factor *= fused.getPostScale();
  else if (!isa_and_present<MatmulOp>(scores))
    return failure();
  if (!scores->hasOneUse() || isSet("transpose_x"))
    return failure();
  Value q = unscaled(scores->getOperand(0), factor),
        k = unscaled(scores->getOperand(1), factor), v = mix.getY();
  if (typeOf(q).rank() != 4 || typeOf(k).rank() != 4 || typeOf(v).rank() != 4)
    return failure();

  if (!isSet("transpose_y"))
    k = TransposeOp::create(rewriter, helperLoc(scores->getLoc()), {k},
                            {{"perm", std::vector<int64_t>{0, 1, 3, 2}}});
  rewriter.replaceOp(mix,
                     FusedAttentionOp::create(rewriter, mix.getLoc(), {q, k, v},
                                              {{"scale", factor}}));
  return success();
}

namespace {

struct FuseAttentionPass : pd::impl::FuseAttentionPassBase<FuseAttentionPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(fuseAttention);
    if (failed(applyPatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
