#include "Backward.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {
/// A reduction's operand, and its result and gradient with the reduced axes
/// kept.
struct Reduced {
  Reduced(Operation *op, Backward &b, Ints listed, bool keepsAxes)
      : x(b(op->getOperand(0))) {
    int64_t rank = typeOf(x).rank();
    unsigned mask = reducedAxes(listed, rank);
    for (int64_t axis = 0; axis < rank; ++axis)
      if (mask >> axis & 1)
        axes.append(axis);
    auto kept = [&](Term term) {
      return keepsAxes || axes.empty() ? term
                                       : term.apply<UnsqueezeOp>(b.ints(axes));
    };
    out = kept(b(op->getResult(0)));
    g = kept(b.slope());
  }

  template <class Op>
  static Reduced of(Op op, Backward &b) {
    Dims listed;
    if constexpr (std::is_same_v<Op, PNormOp>)
      listed = op.getAsvector() ? Dims() : Dims{op.getAxis()};
    else if constexpr (std::is_convertible_v<decltype(op.getAxis()), Value>)
      listed = constantDims(op.getAxis(), "axis");
    else
      listed = Ints(op.getAxis());
    if constexpr (requires { op.getReduceAll(); })
      listed = op.getReduceAll() ? Dims() : listed;
    return {op, b, listed, op.getKeepdim()};
  }

  Term x, out, g;
  Dims axes;
};
} // namespace

/// `formula(op, reduced, backward)` is the operand's gradient.
template <class... Ops, class Formula>
static void addReduction(MLIRContext &context, Formula) {
  addRule<Ops...>(context, [](auto op, Backward &b) {
    b.give(op.getX(), Formula()(op, Reduced::of(op, b), b));
  });
}

static Term isZero(Term x) { return x.apply<EqualOp>(x.number(0)); }

static Term normGradient(PNormOp op, const Reduced &r) {
  double power = op.getPorder();
  Term size = r.x.apply<AbsOp>(), turned = r.g * r.x.apply<SignOp>();
  if (power == 0 || power == 1)
    return power == 0 ? Term() : turned;
  if (std::isinf(power))
    return turned.where(size.apply<EqualOp>(r.out));
  if (power == 2)
    return r.x * (r.g / r.out).where(r.out > 0);
  return (turned * (size / r.out).apply<PowOp>({{"y", power - 1}}))
      .where(size > 0);
}

/// The product of the others, without dividing by a zero.
static Term productGradient(const Reduced &r, Backward &b) {
  Term isGap = isZero(r.x), own = isGap.castTo(typeOf(r.x).dtype),
       filled = r.x + own;
  Term product =
      b(b.make<ProdOp>({filled, b.ints(r.axes)}, {{"keepdim", true}}));
  return (r.g * product / filled).where(own.summed(r.axes).apply<EqualOp>(own));
}

static void cumprodRule(CumprodOp op, Backward &b) {
  Term x = b(op.getX()), isGap = isZero(x),
       gaps = isGap.castTo(typeOf(x).dtype);
  Value axis = b.ints({op.getDim()});
  Term isReached =
      isZero(b.makeLike<CumsumOp>({gaps, axis}, {{"exclusive", true}}));
  // The first zero's gradient is what it would be for a one.
  Term filled = x + gaps.where(isReached);
  auto later = [&](Term products) {
    return b.makeLike<CumsumOp>({b.slope() * products, axis},
                                {{"reverse", !op.getReverse()}});
  };
  b.give(x, later(b.makeLike<CumprodOp>({filled}))
                .where(isGap, later(b(op.getOut())) / (x + gaps))
                .where(isReached));
}

void pd::addReduceRules(MLIRContext &context) {
  addReduction<SumOp>(context, [](SumOp, const Reduced &r, Backward &b) {
    return r.g.apply<ExpandOp>(b.sizesOf(r.x));
  });
  addReduction<MeanOp>(context, [](MeanOp, const Reduced &r, Backward &b) {
    Term wide = r.g.castTo(computeType(typeOf(r.g).dtype));
    return (wide / b.countAlong(r.x.castTo(typeOf(wide).dtype), r.axes))
        .apply<ExpandOp>(b.sizesOf(r.x));
  });
  // As in Paddle, equal extremes each get all of the gradient, but share
  // amax's.
  addReduction<MaxOp, MinOp>(context,
                             [](Operation *, const Reduced &r, Backward &) {
                               return r.g.where(r.x.apply<EqualOp>(r.out));
                             });
  addReduction<AmaxOp, AminOp>(
      context, [](Operation *, const Reduced &r, Backward &) {
        Term wins = r.x.apply<EqualOp>(r.out).castTo(typeOf(r.x).dtype);
        return wins * (r.g / wins.summed(r.axes));
      });
  addReduction<LogsumexpOp>(context,
                            [](LogsumexpOp, const Reduced &r, Backward &) {
                              return r.g * (r.x - r.out).apply<ExpOp>();
                            });
  addReduction<VarOp>(context, [](VarOp op, const Reduced &r, Backward &b) {
    Term count = b.countAlong(r.x, r.axes);
    return (r.x - r.x.summed(r.axes) / count) *
           (r.g * 2 / (count - op.getCorrection()));
  });
  addReduction<PNormOp>(context, [](PNormOp op, const Reduced &r, Backward &) {
    return normGradient(op, r);
  });
  addReduction<ProdOp>(context, [](ProdOp, const Reduced &r, Backward &b) {
    return productGradient(r, b);
  });
  PIRC_FORMULA(SquaredL2NormOp,
               x * (g.apply<ReshapeOp>(g.graph->ints({})) * 2));
  addRule<SumLikeOp>(context, [](SumLikeOp op, Backward &b) {
    b.give(op.getX(), b.slope().apply<ExpandOp>(b.sizesOf(op.getX())));
  });
  addRule<CumsumOp>(context, [](CumsumOp op, Backward &b) {
    b.give(op.getX(), b.makeLike<CumsumOp>({b.slope(), op.getAxis()},
                                           {{"reverse", !op.getReverse()}})
                          .shapedLike(op.getX()));
  });
  addRule<CumprodOp>(context, PIRC_RULE(cumprodRule));
}
