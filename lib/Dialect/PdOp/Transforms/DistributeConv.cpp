// A convolution is linear. So where its input is made of parts, by adding,
// concatenating, repeating pixels, gating or mixing channels, it can convolve
// those parts instead, each with a filter of its own. That pays if they are
// smaller, or if the input then need not be stored.

#include "Restructure.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Support/Elements.h"

#include <bitset>

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

/// A value that the input is linear in, and the best way to convolve it.
struct Part {
  enum Kind : uint8_t { Whole, Sum, Concat, Upsampled, Gated, Mixed };

  int64_t depth() const { return typeOf(value).shape.back(); }

  Value value;
  /// How often its pixels are repeated in the input.
  int64_t down = 1, across = 1;
  /// Whether it is stored only for this convolution's sake.
  bool isPrivate = true;
  /// Whether its filter differs from image to image.
  bool isGated = false;
  Kind kind = Whole;
  /// The gate, or the mixing filter.
  Value factor;
  std::vector<Part> parts;
  /// For one pixel of the result.
  double cost = 0;
};

/// For each kind of part but the whole, in their order.
constexpr StringLiteral kSteps[] = {"distribute-sum", "distribute-concat",
                                    "distribute-upsample", "distribute-gate",
                                    "distribute-pointwise"};

class Distribution {
public:
  Distribution(const ConstantConv &conv, ArrayRef<std::string> disabled)
      : conv(conv), disabled(disabled), pixels(cost::rowsOf(conv.result())) {}
  LogicalResult apply(PatternRewriter &rewriter);

private:
  double costOfWhole(const Part &part) const;
  std::optional<Part> takeApart(const Part &whole) const;
  void choose(Part &part, int &budget) const;
  void emit(const Part &part, Value filter, Parts &builder);
  std::string describe() const;
  LogicalResult decline(const Part &input, PatternRewriter &rewriter) const;

  const ConstantConv &conv;
  ArrayRef<std::string> disabled;
  double pixels, newCost = 0;
  SmallVector<Value> inputs, filters;
  std::vector<int64_t> scales;
  std::bitset<Part::Mixed + 1> kinds;
};

} // namespace

/// How often the op repeats each pixel, if that is all that it does. Unknown
/// sizes are tried at two values.
static std::optional<std::pair<int64_t, int64_t>>
repeatsOf(NearestInterpOp op) {
  StaticCall call(cast<SchemaOp>(*op));
  Dims given = call.operands[0].shape;
  if (op.getDataFormat() != "NHWC")
    return std::nullopt;
  auto repeatsAlong = [](const ResizeAxis &axis) -> int64_t {
    constexpr int64_t kMostRepeats = 64, kMostSize = 1 << 16;
    int64_t count =
        axis.in > 0 && axis.in <= kMostSize ? axis.out / axis.in : 0;
    bool isExact =
        count > 0 && count <= kMostRepeats && axis.out == count * axis.in;
    for (int64_t i = 0; isExact && i < axis.in; ++i)
      isExact = axis.nearest(i * count) == i &&
                axis.nearest((i + 1) * count - 1) == i;
    return isExact ? count : 0;
  };
  std::optional<std::pair<int64_t, int64_t>> found;
  for (int64_t trial : {4099, 1}) {
    for (int axis : {1, 2})
      call.operands[0].shape[axis] =
          given[axis] == kDynamic ? trial : given[axis];
    try {
      ResizeGeometry resize =
          ResizeGeometry::of(ops::NearestInterp(call.get()));
      std::pair repeats(repeatsAlong(resize.h), repeatsAlong(resize.w));
      if (repeats.first * repeats.second == 0 ||
          found.value_or(repeats) != repeats)
        return std::nullopt;
      found = repeats;
    } catch (const Error &) {
      return std::nullopt;
    }
  }
  return found;
}

double Distribution::costOfWhole(const Part &part) const {
  const ConvGeometry &shape = conv.shape;
  auto taps = double(conv.taps()), depth = double(part.depth()),
       out = double(shape.outChannels);
  // Packing a filter moves it twice.
  double total =
      part.isGated ? 2 * cost::kMove * taps * depth * out / pixels : 0;
  if (auto area = double(part.down * part.across); area > 1)
    return total +
           taps * depth * out * double(shape.h.stride * shape.w.stride) / area +
           cost::kAdd * out *
               (double(shape.w.size) + 2 * taps / double(part.across));
  // Each run of channels costs about two more to start.
  return total + taps * (depth + 2) * out *
                     (shape.suitsWinograd() && !part.isGated
                          ? cost::kWinogradShare
                          : 1);
}

/// With the parts' costs left out.
std::optional<Part> Distribution::takeApart(const Part &whole) const {
  Operation *op = whole.value.getDefiningOp();
  if (!op || op->getBlock() != conv.op->getBlock())
    return std::nullopt;
  Part result = whole, inner = whole;
  auto hasDepth = [&](Value value) {
    Dims shape = typeOf(value).shape;
    return shape.size() == 4 && shape.back() == whole.depth();
  };
  auto isGate = [&](Value value) {
    return typeOf(value).shape.slice(1, 3) == Dims{1, 1};
  };
  bool isBinary =
      isa<AddOp, MultiplyOp>(op) && llvm::all_of(op->getOperands(), hasDepth);
  SmallVector<Value> values;
  auto weights = double(conv.taps() * conv.shape.outChannels * whole.depth());

  if (isBinary && isa<AddOp>(op) && llvm::none_of(op->getOperands(), isGate)) {
    result.kind = Part::Sum;
    values = op->getOperands();
  } else if (isBinary && isa<MultiplyOp>(op) &&
             llvm::count_if(op->getOperands(), isGate) == 1) {
    bool isReversed = isGate(op->getOperand(0));
    result.kind = Part::Gated;
    result.factor = op->getOperand(!isReversed);
    result.cost = cost::kMove * weights / pixels;
    inner.isGated = true;
    values = {op->getOperand(isReversed)};
  } else if (auto concat = dyn_cast<ConcatOp>(op)) {
    std::optional<Tensor> axis = contentsOf(concat.getAxis());
    if (!axis || normalizeAxis(loadInt(*axis), 4) != 3)
      return std::nullopt;
    result.kind = Part::Concat;
    values = concat.getX();
  } else if (auto resize = dyn_cast<NearestInterpOp>(op)) {
    auto repeats = repeatsOf(resize);
    if (!repeats)
      return std::nullopt;
    result.kind = Part::Upsampled;
    inner.down *= repeats->first;
    inner.across *= repeats->second;
    values = {resize.getX()};
  } else if (std::optional<ConstantConv> mix = ConstantConv::of(whole.value)) {
    // A bias would not reach the padding.
    double folding = weights * double(mix->shape.inChannels);
    if (!mix->isPointwise() || !mix->isLinear() || mix->bias || mix->residual ||
        folding > cost::kMostFolding)
      return std::nullopt;
    result.kind = Part::Mixed;
    result.factor = mix->weights;
    result.cost = whole.isGated ? folding / pixels : 0;
    values = {mix->input};
  } else {
    return std::nullopt;
  }

  if (llvm::is_contained(disabled, kSteps[result.kind - Part::Sum]))
    return std::nullopt;

  inner.isPrivate = whole.isPrivate && whole.value.hasOneUse();
  if (inner.isPrivate) {
    double making = cost::kMove + (result.kind == Part::Mixed
                                       ? double(typeOf(result.factor).shape[1])
                                       : 0);
    result.cost -= making * double(whole.depth()) *
                   double(conv.shape.h.stride * conv.shape.w.stride) /
                   double(whole.down * whole.across);
  }
  constexpr int64_t kMostScale = 1 << 10;
  for (Value value : values) {
    inner.value = value;
    if (typeOf(value).rank() != 4 || inner.depth() <= 0 ||
        std::max(inner.down, inner.across) > kMostScale)
      return std::nullopt;
    result.parts.push_back(inner);
  }
  return result;
}

void Distribution::choose(Part &part, int &budget) const {
  std::optional<Part> apart = --budget > 0 ? takeApart(part) : std::nullopt;
  part.cost = costOfWhole(part);
  if (!apart)
    return;
  for (Part &each : apart->parts) {
    choose(each, budget);
    apart->cost += each.cost;
  }
  if (apart->cost < part.cost)
    part = std::move(*apart);
}

/// `filter` is the one for `part`, as [image?, h, w, out, in].
void Distribution::emit(const Part &part, Value filter, Parts &builder) {
  kinds.set(part.kind);
  if (part.kind == Part::Whole) {
    newCost += part.cost;
    inputs.push_back(part.value);
    filters.push_back(filter);
    llvm::append_values(scales, part.down, part.across);
  } else if (part.kind == Part::Gated) {
    filter =
        builder.make<MultiplyOp>({filter, builder.flatten(part.factor, 1, 0)});
  } else if (part.kind == Part::Mixed) {
    filter = builder.matmul(filter, false,
                            reshapeTo(builder.builder, builder.loc, part.factor,
                                      typeOf(part.factor).shape.dropBack(2)),
                            false);
  }
  int64_t first = 0;
  for (const Part &each : part.parts) {
    emit(each,
         part.kind == Part::Concat
             ? builder.slice(filter, typeOf(filter).rank() - 1, first,
                             first + each.depth())
             : filter,
         builder);
    first += each.depth();
  }
}

std::string Distribution::describe() const {
  SmallVector<StringRef> deeds;
  for (auto [kind, deed] :
       {std::pair(Part::Upsampled, "convolves before upsampling"),
        {Part::Mixed, "composes two linear layers"},
        {Part::Gated, "moves a gate into the filter"},
        {Part::Concat, "reads a concat's parts in place"}})
    if (kinds[kind])
      deeds.push_back(deed);
  return deeds.empty() ? "convolves a sum's terms" : llvm::join(deeds, ", ");
}

LogicalResult Distribution::decline(const Part &input,
                                    PatternRewriter &rewriter) const {
  if (takeApart(input))
    return rewriter.notifyMatchFailure(
        conv.op, "convolving its input's parts would be no less work");
  auto resize = input.value.getDefiningOp<NearestInterpOp>();
  if (resize && !repeatsOf(resize))
    return rewriter.notifyMatchFailure(
        conv.op, "the resize does not just repeat each pixel");
  return failure();
}

LogicalResult Distribution::apply(PatternRewriter &rewriter) {
  // Sums of shared values would otherwise take exponential time.
  int budget = 64;
  Part input{conv.input};
  if (input.depth() <= 0)
    return failure();
  double whole = costOfWhole(input);
  choose(input, budget);
  if (input.kind == Part::Whole)
    return PassObserver::of(rewriter.getContext()) ? decline(input, rewriter)
                                                   : failure();

  Parts builder{rewriter, helperLoc(conv.op->getLoc())};
  emit(input, builder.transpose(conv.weights, {2, 3, 0, 1}), builder);
  NamedAttrList attrs = conv.attrs;
  attrs.set("scales", rewriter.getDenseI64ArrayAttr(scales));
  attrs.set("broadcasts",
            rewriter.getBoolAttr(kinds[Part::Sum] || kinds[Part::Gated]));
  // The cost of what is no longer made counts as a cost of the old form.
  remarkOnSaving(conv.op, describe(), newCost + whole - input.cost, newCost);
  rewriter.replaceOp(conv.op, createOp(rewriter, conv.op->getLoc(),
                                       FusedConv2dSumOp::getSchema(),
                                       {ValueRange(inputs), ValueRange(filters),
                                        conv.bias, conv.residual},
                                       attrs));
  return success();
}

ArrayRef<StringLiteral> pd::distributionSteps() { return kSteps; }

void pd::addDistributionPattern(RewritePatternSet &patterns,
                                ArrayRef<std::string> disabled) {
  struct Pattern : OpInterfaceRewritePattern<SchemaOp> {
    Pattern(MLIRContext *context, ArrayRef<std::string> disabled)
        : OpInterfaceRewritePattern(context), disabled(disabled) {
      setDebugName("distribute-conv");
    }
    LogicalResult matchAndRewrite(SchemaOp op,
                                  PatternRewriter &rewriter) const override {
      std::optional<ConstantConv> conv = ConstantConv::of(op->getResult(0));
      if (!conv || conv->shape.groups != 1)
        return failure();
      return Distribution(*conv, disabled).apply(rewriter);
    }
    ArrayRef<std::string> disabled;
  };
  patterns.add<Pattern>(patterns.getContext(), disabled);
}
