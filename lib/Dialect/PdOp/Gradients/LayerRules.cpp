// Products and convolutions.

#include "Backward.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Meta/ConvOps.h"
#include "pirc/Meta/ConvSum.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static void layerRule(MatmulOp op, Backward &b) {
  Value x = op.getX(), y = op.getY(), g = b.slope();
  bool transposeX = op.getTransposeX(), transposeY = op.getTransposeY();
  auto addAxis = [&](Value &operand, bool &transpose, int64_t axis) {
    if (typeOf(operand).rank() > 1)
      return;
    operand = b.make<UnsqueezeOp>({operand, b.ints({axis})});
    g = b.make<UnsqueezeOp>({g, b.ints({axis})});
    transpose = false;
  };
  addAxis(y, transposeY, -1);
  addAxis(x, transposeX, -2);
  auto give = [&](Value operand, Value matrix, Value product) {
    if (matrix != operand)
      return b.give(operand, b.sumLike(product, matrix).shapedLike(operand));
    // Only the batch broadcasts.
    Value other = operand == x ? y : x;
    if (typeOf(other).rank() == 2)
      return b.give(operand, product);
    b.giveSum(operand, product);
  };
  give(op.getX(), x,
       transposeX ? b.matmul(y, transposeY, g, true)
                  : b.matmul(g, false, y, !transposeY));
  // A batch times one matrix is one product with more rows.
  if (int64_t rank = typeOf(x).rank();
      rank > 2 && typeOf(y).rank() == 2 && !transposeX) {
    x = b.flatten(x, 0, rank - 1);
    g = b.flatten(g, 0, rank - 1);
  }
  give(op.getY(), y,
       transposeY ? b.matmul(g, true, x, transposeX)
                  : b.matmul(x, !transposeX, g, false));
}

namespace {
/// A convolution's windows, for the three ops of which each is the others'
/// gradient.
struct Windows {
  /// Whether the padding depends on sizes that are not known.
  bool isOpen() const {
    return isSame &&
           llvm::any_of(std::array{conv.h, conv.w}, [](const Window &window) {
             return window.stride > 1 && window.in == kDynamic;
           });
  }
  SmallVector<NamedValue> attrs(bool pads = true) const {
    require(conv.h.size != kDynamic && conv.w.size != kDynamic,
            "needs a filter of known sizes");
    const Window &h = conv.h, &w = conv.w;
    return {{"padding_algorithm", std::string(pads ? "EXPLICIT" : "VALID")},
            {"paddings", pads ? std::vector{h.padBefore, h.padAfter,
                                            w.padBefore, w.padAfter}
                              : std::vector<int64_t>{0, 0}},
            {"dilations", std::vector{h.dilation, w.dilation}}};
  }
  Value sizesOf(Backward &b, Value image) const {
    return conv.channelsLast ? b.sizes(image, 1, 3) : b.sizes(image, 2, 4);
  }
  /// The part of an image from `starts` on that is as large as `other`.
  Value crop(Backward &b, Value image, Value starts, Value other) const {
    int64_t first = conv.channelsLast ? 1 : 2;
    return b.make<SliceOp>({image, starts, b.add(starts, sizesOf(b, other))},
                           {{"axes", std::vector{first, first + 1}}});
  }

  /// The gradient of `input`.
  Value spread(Backward &b, Value g, Value filter, Value input) const {
    if (!isOpen())
      return b.makeLike<Conv2dTransposeOp>({g, filter, sizesOf(b, input)},
                                           attrs());
    SmallVector<NamedValue> changes = attrs(/*pads=*/false);
    Dims spare{conv.h.stride - 1, conv.w.stride - 1};
    changes.push_back(
        {"output_padding", std::vector(spare.begin(), spare.end())});
    Term whole =
        b.makeLike<Conv2dTransposeOp>({g, filter, b.ints({})}, changes);
    Term padding =
        b(sizesOf(b, whole)) - b(b.ints(spare)) - b(sizesOf(b, input));
    return crop(
        b, whole,
        padding.apply<MaximumOp>(b.ints({0})).apply<FloorDivideOp>(b.ints({2})),
        input);
  }

  ConvGeometry conv;
  bool isSame;
};
} // namespace

template <class View, class Op>
static Windows windowsOf(Op op) {
  return {ConvGeometry::of(View(StaticCall(op).get())),
          op.getPaddingAlgorithm() == "SAME"};
}

template <class View, class Op>
static void convRule(Op op, Backward &b) {
  Value input = op.getInput(), filter = op.getFilter();
  if (b.wants(input))
    b.give(input, windowsOf<View>(op).spread(b, b.slope(), filter, input));
  b.give(filter, b.makeLike<Conv2dFilterGradOp>(
                     {input, b.slope(), b.sizes(filter, 2, 4)}));
}

template <class View, class Op>
static void transposedRule(Op op, Backward &b) {
  Windows windows = windowsOf<View>(op);
  require(!windows.isOpen(), "needs known sizes for the padding SAME");
  Value x = op.getX(), filter = op.getFilter(),
        sums = b.makeLike<Conv2dOp>({b.slope(), filter}, windows.attrs());
  // Output padding may be as long as a dilation, and so add windows.
  const ConvGeometry &conv = windows.conv;
  bool mayGrow =
      conv.h.dilation > conv.h.stride || conv.w.dilation > conv.w.stride;
  b.give(x, mayGrow ? windows.crop(b, sums, b.ints({0, 0}), x) : sums);
  b.give(filter, b.makeLike<Conv2dFilterGradOp>(
                     {b.slope(), x, b.sizes(filter, 2, 4)}, windows.attrs()));
}

static void layerRule(Conv2dFilterGradOp op, Backward &b) {
  Windows windows{geometryOf(ops::Conv2dFilterGrad(StaticCall(op).get())),
                  op.getPaddingAlgorithm() == "SAME"};
  Value input = op.getInput(), gradient = op.getOutGrad();
  if (b.wants(input))
    b.give(input, windows.spread(b, gradient, b.slope(), input));
  b.give(gradient, windows.crop(b, b.makeLike<Conv2dOp>({input, b.slope()}),
                                b.ints({0, 0}), gradient));
}

static void layerRule(Conv2dOp op, Backward &b) {
  convRule<ops::Conv2d>(op, b);
}
static void layerRule(DepthwiseConv2dOp op, Backward &b) {
  convRule<ops::DepthwiseConv2d>(op, b);
}
static void layerRule(Conv2dTransposeOp op, Backward &b) {
  transposedRule<ops::Conv2dTranspose>(op, b);
}
static void layerRule(DepthwiseConv2dTransposeOp op, Backward &b) {
  transposedRule<ops::DepthwiseConv2dTranspose>(op, b);
}

static void layerRule(CrossOp op, Backward &b) {
  b.give(op.getX(), b.makeLike<CrossOp>({op.getY(), b.slope()}));
  b.give(op.getY(), b.makeLike<CrossOp>({b.slope(), op.getX()}));
}

static void layerRule(InverseOp op, Backward &b) {
  b.give(op.getX(), -b(b.matmul(b.matmul(op.getOut(), true, b.slope(), false),
                                false, op.getOut(), true)));
}

void pd::addLayerRules(MLIRContext &context) {
  addRule<MatmulOp, Conv2dOp, DepthwiseConv2dOp, Conv2dTransposeOp,
          DepthwiseConv2dTransposeOp, Conv2dFilterGradOp, CrossOp, InverseOp>(
      context, PIRC_RULE(layerRule));
}
