// A complex number's gradient holds those of its two parts, as in Paddle.
// Complex arithmetic has been decomposed into these parts.

#include "Backward.h"
#include "pirc/Dialect/PdOp/FourierOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// The transform's adjoint: the other direction, with the same factor.
template <class Adjoint, class Op>
static Term adjointOf(Op op, Backward &b, Value gradient) {
  StringRef scaled = op.getNormalization();
  scaled = scaled == "forward"    ? "backward"
           : scaled == "backward" ? "forward"
                                  : scaled;
  return b.makeLike<Adjoint>({gradient}, {{"forward", !op.getForward()},
                                          {"normalization", scaled.str()}});
}

/// Cuts a spectrum, or pads it with zeros, to the size that x has on `axis`.
static Value fitSpectrum(Backward &b, Value bins, Value x, int64_t axis) {
  Value padded =
      b.concat({bins, b.zeros(b.sizesOf(x), typeOf(bins).dtype)}, axis);
  return b.make<SliceOp>({padded, b.ints({0}), b.sizes(x, axis, axis + 1)},
                         {{"axes", std::vector{axis}}});
}

static void transformRule(FftR2cOp op, Backward &b) {
  int64_t axis = normalizeAxis(op.getAxes().back(), typeOf(op.getX()).rank());
  b.give(op.getX(),
         adjointOf<FftC2cOp>(op, b, fitSpectrum(b, b.slope(), op.getX(), axis))
             .apply<RealOp>());
}

static void transformRule(FftC2rOp op, Backward &b) {
  TensorView type = typeOf(op.getOut());
  int64_t axis = normalizeAxis(op.getAxes().back(), type.rank());
  Term bins = adjointOf<FftR2cOp>(op, b, b.slope());
  // All bins but the first and the middle one stand for their mirror images
  // too.
  Term at =
      b(b.alongAxis(b.positions(b.sizes(bins, axis, axis + 1), DType::F64),
                    axis, type.rank()));
  Term isPaired = (at > 0) & (at * 2).apply<LessThanOp>(
                                 b.sizeAlong(op.getOut(), axis, DType::F64));
  Term copies = isPaired.castTo(computeType(type.dtype)) + 1;
  bins = (bins.apply<RealOp>() * copies)
             .apply<ComplexOp>(bins.apply<ImagOp>() * copies);
  b.give(op.getX(), fitSpectrum(b, bins, op.getX(), axis));
}

void pd::addComplexRules(MLIRContext &context) {
  PIRC_FORMULA(RealOp, g.apply<ComplexOp>(g.number(0)));
  PIRC_FORMULA(ImagOp, g.number(0).apply<ComplexOp>(g));
  PIRC_FORMULA(AsRealOp, g.apply<AsComplexOp>());
  PIRC_FORMULA(AsComplexOp, g.apply<AsRealOp>());
  addRule<ComplexOp>(context, [](ComplexOp op, Backward &b) {
    b.giveSum(op.getReal(), b.slope().apply<RealOp>(), op->getOperands());
    b.giveSum(op.getImag(), b.slope().apply<ImagOp>(), op->getOperands());
  });
  addRule<FftC2cOp>(context, [](FftC2cOp op, Backward &b) {
    b.give(op.getX(), adjointOf<FftC2cOp>(op, b, b.slope()));
  });
  addRule<FftR2cOp, FftC2rOp>(context, PIRC_RULE(transformRule));
  addRule<OverlapAddOp>(context, [](OverlapAddOp op, Backward &b) {
    Dims shape = typeOf(op.getX()).shape;
    int64_t length = shape[op.getAxis() == 0 ? 1 : shape.size() - 2];
    require(length != kDynamic, "needs frames of a known length");
    b.give(op.getX(),
           b.makeLike<FrameOp>({b.slope()}, {{"frame_length", length}}));
  });
}
