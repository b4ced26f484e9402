#include "Backward.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Term geluSlope(Term x, bool approximates) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (!approximates)
    return (x * (1 / sqrt2)).apply<ErfOp>().affine(0.5, 0.5) +
           x * (x.squared() * -0.5).apply<ExpOp>() * (inv_sqrtpi / sqrt2);
  constexpr double kLinear = 2 * sqrt2 * inv_sqrtpi,
                   kCubic = 0.044715 * kLinear;
  Term gate = (x * x.squared().affine(kCubic, kLinear)).apply<SigmoidOp>();
  return gate * (x * (1 - gate) * x.squared().affine(3 * kCubic, kLinear) + 1);
}

static Term swishSlope(Term x) {
  Term gate = x.apply<SigmoidOp>();
  return gate * (x * (1 - gate) + 1);
}

static Term softplusSlope(Term x, double threshold) {
  return x.apply<SigmoidOp>().where(x <= threshold, x.number(1));
}

static Term mishSlope(Term x, double threshold) {
  Term gate = x.apply<SoftplusOp>({{"threshold", threshold}}).apply<TanhOp>();
  return gate + x * (1 - gate.squared()) * softplusSlope(x, threshold);
}

/// e^x where x is not positive. The clip keeps a second derivative finite.
static Term expBelowZero(Term x) {
  return x.clipped(-INFINITY, 1).apply<ExpOp>();
}

static Term logitGradient(Term x, double margin, Term g) {
  Term inner = x.clipped(margin, 1 - margin);
  return (g / (inner * (1 - inner))).where((x >= margin) & (x <= 1 - margin));
}

void pd::addActivationRules(MLIRContext &context) {
  PIRC_FORMULA(ReluOp, g.where(out > 0));
  PIRC_FORMULA(Relu6Op, g.where((out > 0) & (out < 6)));
  PIRC_FORMULA(LeakyReluOp, g.where(x > 0, g * op.getNegativeSlope()));
  PIRC_FORMULA(ThresholdedReluOp, g.where(x > op.getThreshold()));
  PIRC_FORMULA(SigmoidOp, g * out * (1 - out));
  PIRC_FORMULA(TanhOp, g * (1 - out.squared()));
  PIRC_FORMULA(StanhOp,
               g * (1 - (x * op.getScaleA()).apply<TanhOp>().squared()) *
                   (op.getScaleA() * op.getScaleB()));
  PIRC_FORMULA(HardsigmoidOp, (g * op.getSlope()).where((out > 0) & (out < 1)));
  PIRC_FORMULA(HardswishOp,
               g.where(x >= 3, (g * x.affine(1.0 / 3, 0.5)).where(x > -3)));
  PIRC_FORMULA(HardtanhOp, g.where((x > op.getTMin()) & (x < op.getTMax())));
  PIRC_FORMULA(SwishOp, g * swishSlope(x));
  PIRC_FORMULA(SiluOp, g * swishSlope(x));
  PIRC_FORMULA(GeluOp, g * geluSlope(x, op.getApproximate()));
  PIRC_FORMULA(MishOp, g * mishSlope(x, op.getLambda()));
  PIRC_FORMULA(EluOp, g.where(x > 0, g * expBelowZero(x) * op.getAlpha()));
  PIRC_FORMULA(CeluOp, g.where(x > 0, g * (x.clipped(-INFINITY, 1e-30) *
                                           (1 / op.getAlpha()))
                                              .apply<ExpOp>()));
  PIRC_FORMULA(SeluOp,
               (g * op.getScale())
                   .where(out > 0, g * (out + op.getScale() * op.getAlpha())));
  PIRC_FORMULA(SoftsignOp, g / (x.apply<AbsOp>() + 1).squared());
  PIRC_FORMULA(SoftplusOp,
               g * softplusSlope(x * op.getBeta(), op.getThreshold()));
  PIRC_FORMULA(LogsigmoidOp, g * (-x).apply<SigmoidOp>());
  PIRC_FORMULA(SoftshrinkOp, g.where(x.apply<AbsOp>() > op.getThreshold()));
  PIRC_FORMULA(HardshrinkOp, g.where(x.apply<AbsOp>() > op.getThreshold()));
  PIRC_FORMULA(TanhShrinkOp, g * x.apply<TanhOp>().squared());
  PIRC_FORMULA(LogitOp, logitGradient(x, op.getEps(), g));
}
