#include "Backward.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Meta/Norm.h"
#include "pirc/Meta/NormOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {
/// (x - mean) * inverse, with statistics over `axes` that broadcast against x.
struct Standardization {
  /// Takes `g` as the gradient of that, but for a `factor` that is the same
  /// along the axes.
  void reduce(Term g) {
    total = g.summed(axes);
    moment = (g * (x - mean)).summed(axes) * inverse;
  }
  /// One pass over x and g. The last two are the statistics' own gradients, if
  /// any.
  Term gradient(Backward &b, Term g, Term factor, Term ofMean,
                Term ofVariance) const {
    Term count = b.countAlong(x, axes), slope = -(factor * inverse * moment),
         shift = -(factor * total);
    slope = (ofVariance ? slope + ofVariance * 2 : slope) / count;
    shift = (ofMean ? shift + ofMean : shift) / count - slope * mean;
    return g * factor + (x * slope + shift);
  }
  /// The variance's gradient, from that of `inverse`.
  Term throughInverse(Term gradient) const {
    return gradient ? gradient * inverse * inverse.squared() * -0.5 : gradient;
  }

  Term x, mean, inverse;
  Dims axes;
  Term total, moment;
};

/// Widens values, and gives them a shape. Null stays null.
struct Reshaper {
  Term operator()(Value value) const {
    return value ? b(b.reshape(value, sizes)).castTo(dtype) : Term();
  }
  Backward &b;
  Value sizes;
  DType dtype;
};
} // namespace

static Term widened(Term term) {
  return term.castTo(computeType(typeOf(term).dtype));
}

static Dims axesBetween(int64_t first, int64_t end) {
  return Ints(llvm::to_vector(llvm::seq(first, end)));
}

static Reshaper alongChannels(Backward &b, Term x, int64_t axis) {
  Dims shape = Dims::filled(typeOf(x).rank(), 1);
  shape[axis] = -1;
  return {b, b.ints(shape), typeOf(x).dtype};
}

/// Keeps x's first axes, and has size 1 on the others.
static Reshaper alongFirst(Backward &b, Term x, int64_t count) {
  return {b,
          b.concat({b.sizes(x, 0, count),
                    b.ints(Dims::filled(typeOf(x).rank() - count, 1))},
                   0),
          typeOf(x).dtype};
}

static void giveTotal(Backward &b, Value parameter, Term gradient,
                      const Dims &axes = {}) {
  if (parameter)
    b.give(parameter, gradient.summed(axes).shapedLike(parameter));
}

static void normRule(BatchNormOp op, Backward &b) {
  Term x = widened(b(op.getX())), g = widened(b.slope());
  int64_t rank = typeOf(x).rank(),
          axis = op.getDataFormat() == "NHWC" ? rank - 1 : 1;
  Reshaper shaped = alongChannels(b, x, axis);
  bool isGiven = usesGivenStatistics(ops::BatchNorm(StaticCall(op).get()));
  Standardization norm{
      x, shaped(isGiven ? op.getMean() : b.saved(op.getSavedMean())),
      isGiven ? (shaped(op.getVariance()) + op.getEpsilon()).apply<RsqrtOp>()
              : shaped(b.saved(op.getSavedVariance())),
      axesBetween(0, rank)};
  norm.axes.erase(axis);
  norm.reduce(g);
  giveTotal(b, op.getScale(), norm.moment);
  giveTotal(b, op.getBias(), norm.total);
  Term factor =
      op.getScale() ? norm.inverse * shaped(op.getScale()) : norm.inverse;
  if (!isGiven)
    return b.give(op.getX(),
                  norm.gradient(b, g, factor, shaped(b.find(op.getSavedMean())),
                                norm.throughInverse(
                                    shaped(b.find(op.getSavedVariance())))));
  b.give(op.getX(), g * factor);
  giveTotal(b, op.getMean(), -(factor * norm.total));
  giveTotal(b, op.getVariance(), factor * norm.inverse * norm.moment * -0.5);
}

static void normRule(InstanceNormOp op, Backward &b) {
  Term x = widened(b(op.getX())), g = widened(b.slope());
  Reshaper shaped = alongFirst(b, x, 2);
  Standardization norm{x, shaped(b.saved(op.getSavedMean())),
                       shaped(b.saved(op.getSavedVariance())),
                       axesBetween(2, typeOf(x).rank())};
  norm.reduce(g);
  giveTotal(b, op.getScale(), norm.moment, {0});
  giveTotal(b, op.getBias(), norm.total, {0});
  Term factor = op.getScale()
                    ? norm.inverse * alongChannels(b, x, 1)(op.getScale())
                    : norm.inverse;
  b.give(op.getX(),
         norm.gradient(
             b, g, factor, shaped(b.find(op.getSavedMean())),
             norm.throughInverse(shaped(b.find(op.getSavedVariance())))));
}

/// For a norm whose scale varies within what it standardises. x and g have been
/// reshaped so that `statistics` and `parameters` broadcast against them.
template <class Op>
static void giveScaled(Op op, Backward &b, Term x, Term g, Reshaper statistics,
                       const Dims &axes, Reshaper parameters,
                       const Dims &others) {
  Term variance = statistics(b.saved(op.getVariance()));
  Standardization norm{x, statistics(b.saved(op.getMean())),
                       (variance + op.getEpsilon()).template apply<RsqrtOp>(),
                       axes};
  giveTotal(b, op.getScale(), g * (x - norm.mean) * norm.inverse, others);
  giveTotal(b, op.getBias(), g, others);
  g = op.getScale() ? g * parameters(op.getScale()) : g;
  norm.reduce(g);
  b.give(op.getX(),
         norm.gradient(b, g, norm.inverse, statistics(b.find(op.getMean())),
                       statistics(b.find(op.getVariance())))
             .shapedLike(op.getX()));
}

static void normRule(LayerNormOp op, Backward &b) {
  Term x = widened(b(op.getX()));
  int64_t rank = typeOf(x).rank(), first = op.getBeginNormAxis();
  giveScaled(op, b, x, widened(b.slope()), alongFirst(b, x, first),
             axesBetween(first, rank),
             {b, b.sizes(x, first, rank), typeOf(x).dtype},
             axesBetween(0, first));
}

static void normRule(GroupNormOp op, Backward &b) {
  int64_t rank = typeOf(op.getX()).rank(),
          axis = op.getDataFormat() == "NHWC" ? rank - 1 : 1;
  auto inGroups = [&](Value image) {
    return widened(b(b.unflatten(image, axis, {op.getGroups()}, {})));
  };
  Term x = inGroups(op.getX());
  Dims statistics = Dims::filled(rank + 1, 1), parameters = statistics,
       axes = axesBetween(1, rank + 1), others = axesBetween(0, rank + 1);
  statistics[0] = parameters[axis + 1] = -1;
  statistics[axis] = parameters[axis] = op.getGroups();
  axes.erase(axis - 1);
  others.erase(axis);
  others.erase(axis);
  DType dtype = typeOf(x).dtype;
  giveScaled(op, b, x, inGroups(b.slope()), {b, b.ints(statistics), dtype},
             axes, {b, b.ints(parameters), dtype}, others);
}

void pd::addNormRules(MLIRContext &context) {
  addRule<BatchNormOp, InstanceNormOp, LayerNormOp, GroupNormOp>(
      context, PIRC_RULE(normRule));
  PIRC_FORMULA(SoftmaxOp, out * (g - (g * out).summed({op.getAxis()})));
  PIRC_FORMULA(LogSoftmaxOp, g - out.apply<ExpOp>() * g.summed({op.getAxis()}));
}
