// A convolution is linear. So where its input is made of terms, by adding,
// concatenating, repeating pixels, scaling or mixing channels, it can convolve
// those terms instead, each with a filter of its own. That pays if they are
// smaller, or if the input then need not be stored.

#include "Restructure.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/SpatialOps.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Support/Elements.h"

#include <bitset>

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

/// A value that the input is linear in, and the best way to convolve it.
struct Term {
  enum Kind : uint8_t { Whole, Sum, Concat, Upsampled, Scaled, Mixed };

  int64_t depth() const { return typeOf(value).shape.back(); }

  Value value;
  /// How often its pixels are repeated in the input.
  int64_t down = 1, across = 1;
  /// Whether it is stored only for this convolution's sake.
  bool isPrivate = true;
  /// Whether its filter differs from image to image.
  bool isScaled = false;
  Kind kind = Whole;
  /// The scale, or the mixing filter.
  Value factor;
  std::vector<Term> terms;
  /// For one pixel of the result.
  double cost = 0;
};

/// For each kind of term but the whole, in their order.
constexpr StringLiteral kSteps[] = {"distribute-sum", "distribute-concat",
                                    "distribute-upsample", "distribute-scale",
                                    "distribute-pointwise"};

class Distribution {
public:
  Distribution(const ConstantConv &conv, ArrayRef<std::string> disabled)
      : conv(conv), disabled(disabled), pixels(cost::rowsOf(conv.result())),
        constantFilterCost(
            std::min(Target{&builtinKernels()}.cost(
                         StaticCall(cast<SchemaOp>(conv.op)).get()),
                     1.0)) {}
  LogicalResult apply(PatternRewriter &rewriter, bool forIntegers);

private:
  double costOfWhole(const Term &term) const;
  std::optional<Term> takeApart(const Term &whole) const;
  void choose(Term &term, int &budget) const;
  void emit(const Term &term, Value filter, GraphBuilder &graph);
  std::string describe() const;
  LogicalResult decline(const Term &input, PatternRewriter &rewriter) const;

  const ConstantConv &conv;
  ArrayRef<std::string> disabled;
  double pixels;
  /// Of a multiply-add, by the algorithm that such a filter allows.
  double constantFilterCost, newCost = 0;
  SmallVector<Value> inputs, filters;
  std::vector<int64_t> scales;
  std::bitset<Term::Mixed + 1> kinds;
  /// One of the inputs that are not upsampled, or -1.
  int64_t fullSize = -1;
};

} // namespace

/// How often the op repeats each pixel, if that is all that it does.
static std::optional<std::pair<int64_t, int64_t>>
repeatsOf(NearestInterpOp op) {
  StaticCall call(cast<SchemaOp>(*op));
  ResizeGeometry resize = ResizeGeometry::of(ops::NearestInterp(call.get()));
  std::pair repeats(repeatsAlong(resize.h), repeatsAlong(resize.w));
  if (op.getDataFormat() != "NHWC" || repeats.first * repeats.second == 0)
    return std::nullopt;
  return repeats;
}

double Distribution::costOfWhole(const Term &term) const {
  const ConvGeometry &shape = conv.shape;
  auto taps = double(conv.taps()), depth = double(term.depth()),
       out = double(shape.outChannels);
  // Packing a filter moves it twice.
  double total =
      term.isScaled ? 2 * cost::kMove * taps * depth * out / pixels : 0;
  if (auto area = double(term.down * term.across); area > 1)
    return total +
           taps * depth * out * double(shape.h.stride * shape.w.stride) / area +
           cost::kAdd * out *
               (double(shape.w.size) + 2 * taps / double(term.across));
  // Each run of channels costs about two more to start.
  return total +
         taps * (depth + 2) * out * (term.isScaled ? 1 : constantFilterCost);
}

/// With the terms' costs left out.
std::optional<Term> Distribution::takeApart(const Term &whole) const {
  Operation *op = whole.value.getDefiningOp();
  if (!op || op->getBlock() != conv.op->getBlock())
    return std::nullopt;
  Term result = whole, inner = whole;
  auto hasDepth = [&](Value value) {
    Dims shape = typeOf(value).shape;
    return shape.size() == 4 && shape.back() == whole.depth();
  };
  auto isChannelScale = [&](Value value) {
    return typeOf(value).shape.slice(1, 3) == Dims{1, 1};
  };
  bool isBinary =
      isa<AddOp, MultiplyOp>(op) && llvm::all_of(op->getOperands(), hasDepth);
  SmallVector<Value> values;
  auto weights = double(conv.taps() * conv.shape.outChannels * whole.depth());

  if (isBinary && isa<AddOp>(op) &&
      llvm::none_of(op->getOperands(), isChannelScale)) {
    result.kind = Term::Sum;
    values = op->getOperands();
  } else if (isBinary && isa<MultiplyOp>(op) &&
             llvm::count_if(op->getOperands(), isChannelScale) == 1) {
    bool isReversed = isChannelScale(op->getOperand(0));
    result.kind = Term::Scaled;
    result.factor = op->getOperand(!isReversed);
    result.cost = cost::kMove * weights / pixels;
    inner.isScaled = true;
    values = {op->getOperand(isReversed)};
  } else if (auto concat = dyn_cast<ConcatOp>(op)) {
    std::optional<Tensor> axis = contentsOf(concat.getAxis());
    if (!axis || normalizeAxis(loadInt(*axis), 4) != 3)
      return std::nullopt;
    result.kind = Term::Concat;
    values = concat.getX();
  } else if (auto resize = dyn_cast<NearestInterpOp>(op)) {
    auto repeats = repeatsOf(resize);
    if (!repeats)
      return std::nullopt;
    result.kind = Term::Upsampled;
    inner.down *= repeats->first;
    inner.across *= repeats->second;
    values = {resize.getX()};
  } else if (std::optional<ConstantConv> mix = ConstantConv::of(whole.value)) {
    // A bias would not reach the padding.
    double folding = weights * double(mix->shape.inChannels);
    if (!mix->isPointwise() || mix->bias || mix->residual ||
        folding > cost::kMostFolding)
      return std::nullopt;
    result.kind = Term::Mixed;
    result.factor = mix->weights;
    result.cost = whole.isScaled ? folding / pixels : 0;
    values = {mix->input};
  } else {
    return std::nullopt;
  }

  if (llvm::is_contained(disabled, kSteps[result.kind - Term::Sum]))
    return std::nullopt;

  inner.isPrivate = whole.isPrivate && whole.value.hasOneUse();
  if (inner.isPrivate) {
    double making = cost::kMove + (result.kind == Term::Mixed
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
    result.terms.push_back(inner);
  }
  return result;
}

void Distribution::choose(Term &term, int &budget) const {
  std::optional<Term> apart = --budget > 0 ? takeApart(term) : std::nullopt;
  term.cost = costOfWhole(term);
  if (!apart)
    return;
  for (Term &each : apart->terms) {
    choose(each, budget);
    apart->cost += each.cost;
  }
  if (apart->cost < term.cost)
    term = std::move(*apart);
}

/// `filter` is the one for `term`, as [image?, h, w, out, in].
void Distribution::emit(const Term &term, Value filter, GraphBuilder &graph) {
  kinds.set(term.kind);
  if (term.kind == Term::Whole) {
    newCost += term.cost;
    if (term.down * term.across == 1)
      fullSize = std::ssize(inputs);
    inputs.push_back(term.value);
    filters.push_back(filter);
    llvm::append_values(scales, term.down, term.across);
  } else if (term.kind == Term::Scaled) {
    filter = graph.make<MultiplyOp>({filter, graph.flatten(term.factor, 1, 0)});
  } else if (term.kind == Term::Mixed) {
    filter = graph.matmul(filter, false,
                          reshapeTo(graph.builder, graph.loc, term.factor,
                                    typeOf(term.factor).shape.dropBack(2)),
                          false);
  }
  int64_t first = 0;
  for (const Term &each : term.terms) {
    emit(each,
         term.kind == Term::Concat
             ? graph.slice(filter, typeOf(filter).rank() - 1, first,
                           first + each.depth())
             : filter,
         graph);
    first += each.depth();
  }
}

std::string Distribution::describe() const {
  SmallVector<StringRef> deeds;
  for (auto [kind, deed] :
       {std::pair(Term::Upsampled, "convolves before upsampling"),
        {Term::Mixed, "composes two linear layers"},
        {Term::Scaled, "moves a gate into the filter"},
        {Term::Concat, "reads a concat's parts in place"}})
    if (kinds[kind])
      deeds.push_back(deed);
  return deeds.empty() ? "convolves a sum's terms" : llvm::join(deeds, ", ");
}

LogicalResult Distribution::decline(const Term &input,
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

static bool isUpsampled(const Term &term) {
  return term.kind == Term::Upsampled || llvm::any_of(term.terms, isUpsampled);
}

LogicalResult Distribution::apply(PatternRewriter &rewriter, bool forIntegers) {
  // Sums of shared values would otherwise take exponential time.
  int budget = 64;
  Term input{conv.input};
  if (input.depth() <= 0)
    return failure();
  double whole = costOfWhole(input);
  choose(input, budget);
  if (input.kind == Term::Whole)
    return PassObserver::of(rewriter.getContext()) ? decline(input, rewriter)
                                                   : failure();
  // The parts would stay in floats, and what makes the input moves only bytes.
  constexpr double kIntegerCost = 0.3;
  if (forIntegers && (!isUpsampled(input) ||
                      kIntegerCost * whole / constantFilterCost < input.cost))
    return rewriter.notifyMatchFailure(conv.op,
                                       "it is less work whole, in integers");

  GraphBuilder graph{rewriter, helperLoc(conv.op->getLoc())};
  emit(input, graph.transpose(conv.weights, {2, 3, 0, 1}), graph);
  NamedAttrList attrs = conv.attrs;
  attrs.set("scales", rewriter.getDenseI64ArrayAttr(scales));
  bool broadcasts = kinds[Term::Sum] || kinds[Term::Scaled];
  attrs.set("broadcasts", rewriter.getBoolAttr(broadcasts));
  // The cost of what is no longer made counts as a cost of the old form.
  remarkOnSaving(conv.op, describe(), newCost + whole - input.cost, newCost);
  auto sumWith = [&](Value bias, Location loc) {
    return createOp(
               rewriter, loc, FusedConv2dSumOp::getSchema(),
               {ValueRange(inputs), ValueRange(filters), bias, conv.residual},
               attrs)
        ->getResult(0);
  };
  if (!forIntegers || broadcasts || fullSize < 0) {
    rewriter.replaceOp(conv.op, sumWith(conv.bias, conv.op->getLoc()));
    return success();
  }
  // An input at full size keeps a convolution of its own, which can be
  // quantised.
  FusedLayer own = conv;
  own.input = inputs[fullSize];
  own.weights = graph.transpose(filters[fullSize], {2, 3, 0, 1});
  inputs.erase(&inputs[fullSize]);
  filters.erase(&filters[fullSize]);
  scales.erase(scales.begin() + 2 * fullSize,
               scales.begin() + 2 * fullSize + 2);
  attrs.set("scales", rewriter.getDenseI64ArrayAttr(scales));
  own.residual = sumWith({}, graph.loc);
  rewriter.replaceOp(conv.op, own.create(rewriter, conv.op->getLoc()));
  return success();
}

ArrayRef<StringLiteral> pd::distributionSteps() { return kSteps; }

void pd::addDistributionPattern(RewritePatternSet &patterns,
                                ArrayRef<std::string> disabled,
                                bool forIntegers) {
  struct Pattern : OpInterfaceRewritePattern<SchemaOp> {
    Pattern(MLIRContext *context, ArrayRef<std::string> disabled,
            bool forIntegers)
        : OpInterfaceRewritePattern(context), disabled(disabled),
          forIntegers(forIntegers) {
      setDebugName("distribute-conv");
    }
    LogicalResult matchAndRewrite(SchemaOp op,
                                  PatternRewriter &rewriter) const override {
      std::optional<ConstantConv> conv = ConstantConv::of(op->getResult(0));
      if (!conv || conv->shape.groups != 1)
        return failure();
      return Distribution(*conv, disabled).apply(rewriter, forIntegers);
    }
    ArrayRef<std::string> disabled;
    bool forIntegers;
  };
  patterns.add<Pattern>(patterns.getContext(), disabled, forIntegers);
}
