// Pooling, resizing and sampling.

#include "Backward.h"
#include "pirc/Dialect/PdOp/GradientOps.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/SampleOps.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Dialect/PdOp/VolumeOps.h"
#include "pirc/Meta/Deformable.h"
#include "pirc/Meta/SampleOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// For a resize and its gradient op, each of which is the other's gradient.
template <class Resize, class Adjoint>
static void addResizeRules(MLIRContext &context) {
  addRule<Resize>(context, [](Resize op, Backward &b) {
    b.give(op.getX(),
           b.makeLike<Adjoint>({op.getX(), op.getOutSize(), op.getSizeTensor(),
                                op.getScaleTensor(), b.slope()}));
  });
  addRule<Adjoint>(context, [](Adjoint op, Backward &b) {
    b.give(op.getOutputGrad(),
           b.makeLike<Resize>({b.slope(), op.getOutSize(), op.getSizeTensor(),
                               op.getScaleTensor()}));
  });
}

static Value flattenPixels(Backward &b, Value images) {
  return b.flatten(images, 2, typeOf(images).rank() - 2);
}

static void spatialRule(Pool2dGradOp op, Backward &b) {
  if (op.getPoolingType() == "avg")
    return b.give(op.getOutGrad(),
                  b.makeLike<Pool2dOp>({b.slope(), op.getKernelSize()}));
  require(op.getPaddingAlgorithm() != "SAME",
          "has no gradient for a maximum with the padding SAME");
  bool isLast = op.getDataFormat() == "NHWC";
  auto toNchw = [&](Value image) {
    return isLast ? b.transpose(image, {0, 3, 1, 2}) : image;
  };
  Dims size = constantDims(op.getKernelSize(), "kernel_size");
  SmallVector<NamedValue> changes{
      {"kernel_size", std::vector(size.begin(), size.end())}};
  if (op.getPaddingAlgorithm() == "VALID")
    changes.push_back({"paddings", std::vector<int64_t>{0, 0}});
  auto pool = b.makeLike<MaxPool2dWithIndexOp>({toNchw(op.getX())}, changes)
                  .getDefiningOp<MaxPool2dWithIndexOp>();
  Value winners = b.saved(pool.getMask());
  Value picked = b.make<TakeAlongAxisOp>(
      {flattenPixels(b, toNchw(b.slope())), flattenPixels(b, winners)},
      {{"axis", int64_t{2}}});
  picked = b(picked).shapedLike(winners);
  b.give(op.getOutGrad(), isLast ? b.transpose(picked, {0, 2, 3, 1}) : picked);
}

template <class Op>
static void indexedPoolRule(Op op, Backward &b) {
  Term winners = b(flattenPixels(b, b.saved(op.getMask())));
  // A window outside the image has no winner.
  Term hasOne = winners >= 0;
  Value sums = b.make<PutAlongAxisOp>(
      {b.zerosLike(flattenPixels(b, op.getX())), winners.where(hasOne),
       b(flattenPixels(b, b.slope())).where(hasOne)},
      {{"axis", int64_t{2}}, {"reduce", std::string("add")}});
  b.give(op.getX(), b(sums).shapedLike(op.getX()));
}

/// Blends the pixels of [n, channel, ...] around points, which have a tensor of
/// [n, point] for each axis. Gives [n, point, channel]. Outside, pixels are 0.
static Term blendAround(Backward &b, Value images, ArrayRef<Term> positions) {
  DType dtype = typeOf(images).dtype;
  Value pixels =
      b.flatten(b.transpose(flattenPixels(b, images), {0, 2, 1}), 0, 2);
  Term image =
           b(b.alongAxis(b.positions(b.sizes(images, 0, 1), DType::I64), 0, 2)),
       sum;
  for (unsigned corner = 0; corner < 1U << positions.size(); ++corner) {
    Term row = image, weight;
    for (auto [axis, position] : llvm::enumerate(positions)) {
      bool isHigh = corner >> axis & 1;
      Term low = position.apply<FloorOp>(), at = isHigh ? low + 1 : low,
           size = b(b.sizeAlong(images, int64_t(2 + axis), DType::I64));
      Term isInside =
          (at >= 0) & at.apply<LessThanOp>(size.castTo(typeOf(at).dtype));
      Term share =
          (isHigh ? position - low : low + 1 - position).where(isInside);
      weight = weight ? weight * share : share;
      row = row * size + at.where(isInside).castTo(DType::I64);
    }
    Value last = b.ints({-1});
    Term part = b(pixels).apply<GatherNdOp>(row.apply<UnsqueezeOp>(last)) *
                weight.castTo(dtype).apply<UnsqueezeOp>(last);
    sum = sum ? sum + part : part;
  }
  return sum;
}

static Term positionOf(GridSampleOp op, Term coordinate, Term size) {
  Term span = op.getAlignCorners() ? size - 1 : size,
       position = coordinate.affine(0.5, 0.5) * span;
  if (op.getPaddingMode() == "reflection") {
    Term period = (span * 2).clipped(1, INFINITY);
    position = position.apply<AbsOp>().apply<RemainderOp>(period);
    position = position.apply<MinimumOp>(period - position);
  }
  position = op.getAlignCorners() ? position : position - 0.5;
  if (op.getPaddingMode() != "zeros")
    position = position.where(position > 0)
                   .where(position.apply<LessThanOp>(size - 1), size - 1);
  return op.getMode() == "nearest" ? position.apply<RoundOp>() : position;
}

static void spatialRule(GridSampleOp op, Backward &b) {
  b.through([&] {
    int64_t axes = typeOf(op.getX()).rank() - 2;
    Value points = b.flatten(op.getGrid(), 1, axes);
    SmallVector<Term> positions;
    for (int64_t axis = 0; axis < axes; ++axis)
      positions.push_back(positionOf(
          op, b(b.pick(points, 2, axes - 1 - axis)),
          b(b.sizeAlong(op.getX(), 2 + axis, typeOf(points).dtype))));
    return b(b.transpose(blendAround(b, op.getX(), positions), {0, 2, 1}))
        .shapedLike(op.getOut());
  });
}

static void spatialRule(DeformableUnfoldOp op, Backward &b) {
  ConvGeometry conv = undeformed(ops::DeformableUnfold(StaticCall(op).get()));
  require(conv.h.size != kDynamic && conv.w.size != kDynamic,
          "needs a filter of known sizes");
  b.through([&] {
    // Each group of channels that shares its offsets counts as an image.
    Value images = b.flatten(
              b.unflatten(op.getX(), 1, {op.getDeformableGroups()}, {}), 0, 2),
          count = b.sizes(images, 0, 1),
          offsets = b.reshape(op.getOffset(),
                              {count, b.ints({conv.h.size, conv.w.size, 2}),
                               b.sizes(op.getOffset(), 2, 4)});
    DType dtype = typeOf(offsets).dtype;
    SmallVector<Term> positions;
    for (int64_t axis = 0; const Window &window : {conv.h, conv.w}) {
      Term taps = b(b.alongAxis(b.positions(b.ints({window.size}), dtype),
                                1 + axis, 5)),
           outputs = b(b.alongAxis(
               b.positions(b.sizes(offsets, 4 + axis, 5 + axis), dtype),
               3 + axis, 5));
      Term position =
          b(b.pick(offsets, 3, axis++)) + taps * double(window.dilation) +
          outputs.affine(double(window.stride), -double(window.padBefore));
      positions.push_back(b(b.flatten(position, 1, 4)));
    }
    Term samples = blendAround(b, images, positions);
    if (op.getMask())
      samples = samples * b(b.reshape(op.getMask(), {count, b.ints({-1, 1})}))
                              .castTo(typeOf(samples).dtype);
    return b(b.transpose(samples, {0, 2, 1})).shapedLike(op.getOut());
  });
}

void pd::addSpatialRules(MLIRContext &context) {
  addRule<Pool2dOp>(context, [](Pool2dOp op, Backward &b) {
    b.give(op.getX(),
           b.makeLike<Pool2dGradOp>(
               {op.getX(), op.getOut(), b.slope(), op.getKernelSize()}));
  });
  addRule<Pool2dGradOp, GridSampleOp, DeformableUnfoldOp>(
      context, PIRC_RULE(spatialRule));
  addRule<MaxPool2dWithIndexOp, MaxPool3dWithIndexOp>(
      context, PIRC_RULE(indexedPoolRule));
  addResizeRules<NearestInterpOp, NearestInterpGradOp>(context);
  addResizeRules<LinearInterpOp, LinearInterpGradOp>(context);
  addResizeRules<BilinearInterpOp, BilinearInterpGradOp>(context);
  addResizeRules<TrilinearInterpOp, TrilinearInterpGradOp>(context);
  addResizeRules<BicubicInterpOp, BicubicInterpGradOp>(context);
  addRule<AffineGridOp>(context, [](AffineGridOp op, Backward &b) {
    b.give(op.getInput(), b.makeLike<AffineGridGradOp>(
                              {op.getInput(), b.slope(), op.getOutputShape()}));
  });
  addRule<AffineGridGradOp>(context, [](AffineGridGradOp op, Backward &b) {
    b.give(op.getOutputGrad(),
           b.makeLike<AffineGridOp>({b.slope(), op.getOutputShape()}));
  });
  // As in Paddle, the boxes count as constants.
  addRule<RoiAlignOp>(context, [](RoiAlignOp op, Backward &b) {
    b.give(op.getX(),
           b.makeLike<RoiAlignGradOp>(
               {op.getX(), op.getBoxes(), op.getBoxesNum(), b.slope()}));
  });
  addRule<RoiAlignGradOp>(context, [](RoiAlignGradOp op, Backward &b) {
    b.give(op.getOutGrad(), b.makeLike<RoiAlignOp>(
                                {b.slope(), op.getBoxes(), op.getBoxesNum()}));
  });
}
