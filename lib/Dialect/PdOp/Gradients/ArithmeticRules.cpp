// Elementwise functions of one tensor, and of several.

#include "Backward.h"
#include "pirc/Dialect/PdOp/FourierOps.h"
#include "pirc/Dialect/PdOp/RandomOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/SpecialOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// `formula(x, y, out, g)` gives both gradients, in the result's shape.
template <class Op, class Formula>
static void addPair(MLIRContext &context, Formula) {
  addRule<Op>(context, [](Operation *op, Backward &b) {
    Value x = op->getOperand(0), y = op->getOperand(1);
    auto [first, second] =
        Formula()(b(x), b(y), b(op->getResult(0)), b.slope());
    b.giveSum(x, first, op->getOperands());
    b.giveSum(y, second, op->getOperands());
  });
}
#define PIRC_PAIR(Op, ...)                                                     \
  addPair<Op>(context, [](Term x, Term y, Term out, Term g) {                  \
    return std::pair<Term, Term>(__VA_ARGS__);                                 \
  })

/// x's share of a maximum's gradient: all of it if x wins, and half in a tie.
template <class Wins>
static Term shareOfWinner(Term x, Term y, Term g) {
  return g.where(x.apply<Wins>(y), (g * 0.5).where(x.apply<EqualOp>(y)));
}

template <class WinsOrTies>
static std::pair<Term, Term> splitIgnoringNan(Term x, Term y, Term g) {
  Term takesX =
      x.apply<WinsOrTies>(y).template apply<LogicalOrOp>(y.apply<IsnanOp>());
  return {g.where(takesX), g.number(0).where(takesX, g)};
}

static Term isNonzero(Term x) { return x.apply<NotEqualOp>(x.number(0)); }

static Term powGradient(Term x, double power, Term g) {
  return power == 0 ? Term()
         : power == 1
             ? g
             : g * (power == 2 ? x : x.apply<PowOp>({{"y", power - 1}})) *
                   power;
}

static void absRule(AbsOp op, Backward &b) {
  Term x = b(op.getX()), out = b(op.getOut());
  if (!kComplex.contains(typeOf(x).dtype))
    return b.give(x, b.slope() * x.apply<SignOp>());
  Term share = (b.slope() / out).where(out > 0);
  b.give(
      x,
      (x.apply<RealOp>() * share).apply<ComplexOp>(x.apply<ImagOp>() * share));
}

static Term isWithin(ClipOp op, Term x) {
  auto bound = [&](Value limit) {
    return Term(*x.graph, x.graph->reshape(limit, x.graph->ints({})))
        .castTo(typeOf(x).dtype);
  };
  return x.apply<GreaterEqualOp>(bound(op.getMin())) &
         x.apply<LessEqualOp>(bound(op.getMax()));
}

static void whereRule(WhereOp op, Backward &b) {
  Term g = b.slope();
  b.giveSum(op.getX(), g.where(op.getCondition()), op->getOperands());
  b.giveSum(op.getY(), g.number(0).where(op.getCondition(), g),
            op->getOperands());
}

void pd::addArithmeticRules(MLIRContext &context) {
  using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2;
  PIRC_FORMULA(CastOp, g);
  PIRC_FORMULA(IncrementOp, g);
  PIRC_FORMULA(ScaleOp, g.apply<ScaleOp>(op.getScale()));
  PIRC_FORMULA(ClipOp, g.where(isWithin(op, x)));
  PIRC_FORMULA(SquareOp, powGradient(x, 2, g));
  PIRC_FORMULA(PowOp, powGradient(x, op.getY(), g));
  PIRC_FORMULA(SqrtOp, g * 0.5 / out);
  PIRC_FORMULA(RsqrtOp, g * out * out.squared() * -0.5);
  PIRC_FORMULA(ReciprocalOp, -(g * out.squared()));
  PIRC_FORMULA(ExpOp, g * out);
  PIRC_FORMULA(Expm1Op, g * (out + 1));
  PIRC_FORMULA(LogOp, g / x);
  PIRC_FORMULA(Log1pOp, g / (x + 1));
  PIRC_FORMULA(Log2Op, g / (x * ln2));
  PIRC_FORMULA(Log10Op, g / (x * ln10));
  PIRC_FORMULA(ErfOp, g * (-x.squared()).apply<ExpOp>() * (2 * inv_sqrtpi));
  PIRC_FORMULA(SinOp, g * x.apply<CosOp>());
  PIRC_FORMULA(CosOp, -(g * x.apply<SinOp>()));
  PIRC_FORMULA(TanOp, g / x.apply<CosOp>().squared());
  PIRC_FORMULA(SinhOp, g * x.apply<CoshOp>());
  PIRC_FORMULA(CoshOp, g * x.apply<SinhOp>());
  PIRC_FORMULA(AsinOp, g * (1 - x.squared()).apply<RsqrtOp>());
  PIRC_FORMULA(AcosOp, -(g * (1 - x.squared()).apply<RsqrtOp>()));
  PIRC_FORMULA(AtanOp, g / (x.squared() + 1));
  PIRC_FORMULA(AsinhOp, g * (x.squared() + 1).apply<RsqrtOp>());
  PIRC_FORMULA(AcoshOp, g * (x.squared() - 1).apply<RsqrtOp>());
  PIRC_FORMULA(AtanhOp, g / (1 - x.squared()));
  PIRC_FORMULA(LgammaOp, g * x.apply<DigammaOp>());
  PIRC_FORMULA(DigammaOp, g * x.apply<PolygammaOp>({{"n", int64_t{1}}}));
  PIRC_FORMULA(PolygammaOp, g * x.apply<PolygammaOp>({{"n", op.getN() + 1}}));
  PIRC_FORMULA(ErfinvOp, g * out.squared().apply<ExpOp>() * (0.5 / inv_sqrtpi));
  addRule<AbsOp>(context, PIRC_RULE(absRule));

  addRule<CopysignOp>(context, [](CopysignOp op, Backward &b) {
    b.giveSum(op.getX(),
              b.slope() * b(op.getX()).apply<SignOp>() *
                  b(op.getOut()).apply<SignOp>(),
              op->getOperands());
  });
  PIRC_PAIR(AddOp, g, g);
  PIRC_PAIR(SubtractOp, g, -g);
  PIRC_PAIR(MultiplyOp, g * y, g * x);
  PIRC_PAIR(DivideOp, g / y, -(g / y * out));
  PIRC_PAIR(RemainderOp, g, -(g * x.apply<FloorDivideOp>(y)));
  PIRC_PAIR(MaximumOp, shareOfWinner<GreaterThanOp>(x, y, g),
            shareOfWinner<GreaterThanOp>(y, x, g));
  PIRC_PAIR(MinimumOp, shareOfWinner<LessThanOp>(x, y, g),
            shareOfWinner<LessThanOp>(y, x, g));
  PIRC_PAIR(FmaxOp, splitIgnoringNan<GreaterEqualOp>(x, y, g));
  PIRC_PAIR(FminOp, splitIgnoringNan<LessEqualOp>(x, y, g));
  PIRC_PAIR(Atan2Op, g * y / (x.squared() + y.squared()),
            -(g * x / (x.squared() + y.squared())));
  PIRC_PAIR(ElementwisePreluOp, g.where(x > 0, g * y), (g * x).where(x <= 0));
  PIRC_PAIR(ElementwisePowOp,
            (g * y * x.apply<ElementwisePowOp>(y - 1)).where(isNonzero(y)),
            (g * out * x.apply<LogOp>()).where(isNonzero(x)));
  addRule<WhereOp>(context, PIRC_RULE(whereRule));
  addRule<AddNOp>(context, [](AddNOp op, Backward &b) {
    for (Value term : op.getInputs())
      b.giveSum(term, b.slope(), op.getInputs());
  });
  addRule<FullWithTensorOp>(context, [](FullWithTensorOp op, Backward &b) {
    b.give(op.getValue(),
           b.slope().apply<SumOp>(b.ints({})).shapedLike(op.getValue()));
  });
  // These are flat wherever they have a slope, or read floats only as settings.
  addRule<FloorOp, CeilOp, RoundOp, RoundAwayOp, TruncOp, SignOp, FloorDivideOp,
          FullLikeOp, ArangeOp, LinspaceOp, UniformOp, BernoulliOp>(
      context, [](Operation *op, Backward &b) { b.find(op->getResult(0)); });
}
