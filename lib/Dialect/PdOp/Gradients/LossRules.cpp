// Losses, and dropout.

#include "Backward.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/LossOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/TrainingOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static void lossRule(CrossEntropyWithSoftmaxOp op, Backward &b) {
  Term p = b(op.getSoftmax()), g = b.gradientOf(op.getLoss()),
       label = b(op.getLabel()), shares;
  TensorView type = typeOf(p);
  int64_t axis = normalizeAxis(op.getAxis(), type.rank());
  if (op.getSoftLabel()) {
    shares = label.castTo(type.dtype);
    Term logs = op.getUseSoftmax() ? b.makeLike<LogSoftmaxOp>({op.getInput()})
                                   : p.apply<LogOp>();
    b.give(label, -(g * logs));
  } else {
    label = label.castTo(DType::I64);
    g = g.where(
        label.apply<NotEqualOp>(label.number(double(op.getIgnoreIndex()))));
    Value classes = b.positionsAlong(p, axis);
    shares = label.apply<EqualOp>(classes).castTo(type.dtype);
  }
  Term direct = b.find(p);
  if (!op.getUseSoftmax()) {
    Term weights = g * shares;
    b.give(op.getInput(),
           (-(weights / p)).where(weights.apply<NotEqualOp>(p.number(0))));
    return b.give(op.getInput(), direct);
  }
  b.give(op.getInput(),
         g * ((op.getSoftLabel() ? p * shares.summed({axis}) : p) - shares));
  if (direct)
    b.give(op.getInput(), p * (direct - (direct * p).summed({axis})));
}

static void lossRule(SigmoidCrossEntropyWithLogitsOp op, Backward &b) {
  Term x = b(op.getX()), label = b(op.getLabel()),
       whole = label.castTo(DType::I64);
  Term counts =
           whole.apply<NotEqualOp>(whole.number(double(op.getIgnoreIndex()))),
       g = b.slope().where(counts);
  if (op.getNormalize())
    g = g / counts.castTo(typeOf(x).dtype)
                .apply<SumOp>(b.ints({}))
                .clipped(1, INFINITY);
  Term miss = (-x).apply<SigmoidOp>();
  b.give(x, g * (1 - label -
                 (op.getPosWeight() ? miss * b(op.getPosWeight()) : miss)));
  b.give(label, -(g * x));
  b.giveSum(op.getPosWeight(), -(g * x.apply<LogsigmoidOp>()));
}

static void lossRule(BceLossOp op, Backward &b) {
  Term x = b(op.getInput()), label = b(op.getLabel());
  b.give(x, b.slope() * (x - label) / (x * (1 - x)).clipped(1e-12, INFINITY));
  b.give(label, b.slope() * ((-x).apply<Log1pOp>().clipped(-100, INFINITY) -
                             x.apply<LogOp>().clipped(-100, INFINITY)));
}

static void lossRule(HuberLossOp op, Backward &b) {
  Term gradient =
      b.slope() *
      b.saved(op.getResidual()).clipped(-op.getDelta(), op.getDelta());
  if (Term direct = b.find(op.getResidual()))
    gradient = gradient + direct;
  b.give(op.getInput(), -gradient);
  b.give(op.getLabel(), gradient);
}

Value pd::ctcGradient(GraphBuilder &graph, Value slopes, Value lossGrad,
                      Value lengths, bool normByTimes) {
  DType dtype = typeOf(slopes).dtype;
  Term factors = Term(graph, graph.alongAxis(lossGrad, 1, 3)).castTo(dtype);
  if (normByTimes)
    factors = factors / Term(graph, graph.alongAxis(lengths, 1, 3))
                            .castTo(dtype)
                            .clipped(1, INFINITY);
  return graph.multiply(slopes, factors);
}

static void lossRule(WarpctcOp op, Backward &b) {
  Term slopes = b.saved(op.getWarpctcgrad());
  b.give(op.getLogits(), ctcGradient(b, slopes, b.slope(), op.getLogitsLength(),
                                     op.getNormByTimes()));
}

static void lossRule(DropoutOp op, Backward &b) {
  Term g = b.slope(),
       kept = 1 - b(b.reshape(op.getP(), b.ints({}))).castTo(DType::F64);
  bool upscales = op.getMode() == "upscale_in_train";
  if (op.getIsTest())
    return b.give(op.getX(), upscales ? g : g.apply<ScaleOp>(kept));
  Term mask = b.saved(op.getMask()).castTo(DType::Bool);
  b.give(op.getX(),
         (upscales ? g.apply<ScaleOp>(kept.apply<ReciprocalOp>()) : g)
             .where(mask));
}

void pd::addLossRules(MLIRContext &context) {
  addRule<CrossEntropyWithSoftmaxOp, SigmoidCrossEntropyWithLogitsOp, BceLossOp,
          HuberLossOp, WarpctcOp, DropoutOp>(context, PIRC_RULE(lossRule));
}
