// Finds softmax(scale * q k^T + mask) v.

#include "Fusing.h"
#include "Relayout.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/Syntax.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Spellings.h"

namespace pirc::pd {
#define GEN_PASS_DEF_FUSEATTENTIONPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// What `value` is a constant multiple of. Multiplies `factor` by the constant.
static Value unscaled(Value value, double &factor) {
  auto scale = value.getDefiningOp<ScaleOp>();
  std::optional<Tensor> constant =
      scale && scale.getBias() == 0 && value.hasOneUse()
          ? contentsOf(scale.getScale())
          : std::nullopt;
  if (!constant)
    return value;
  factor *= loadFloat(*constant);
  return scale.getX();
}

namespace {

/// scale * q k^T + mask, where k may be given transposed.
struct Scores {
  static std::optional<Scores> of(Value value, Value mask = nullptr);

  /// Makes `mask` stand for the `where` too.
  void mergeMasks(GraphBuilder &graph);

  Value q, k, mask;
  /// Replaces some scores with `fill`: those where its condition holds, if that
  /// `hides` them, or else the others.
  WhereOp where;
  double fill = 0;
  bool hides = false, isMaskAfterWhere = false;
  double scale = 1;
  bool isTransposed = false;
};

/// Keys or values, each of whose heads is repeated for several of the queries'.
struct Repeated {
  /// `value` is in BHSD once its axes are taken in `order`, and so is `source`.
  static std::optional<Repeated> of(Value value, const Dims &order);

  Value source;
  Dims order;
  int64_t copies;
};

/// Some heads of a tensor in BSHD.
struct Heads {
  /// Looks through what put them in BHSD, after the axes are taken in `order`.
  static std::optional<Heads> behind(Value value, const Dims &order);

  /// Of rank 5 if the heads are one `group` of several.
  Value tensor;
  int64_t group = 0;
};

} // namespace

static constexpr double kSwallowing = -1e30;

std::optional<Scores> Scores::of(Value value, Value mask) {
  if (!value.hasOneUse())
    return std::nullopt;
  if (auto add = value.getDefiningOp<AddOp>(); add && !mask) {
    std::optional<Scores> found = of(add.getX(), add.getY());
    return found ? found : of(add.getY(), add.getX());
  }
  if (auto where = value.getDefiningOp<WhereOp>()) {
    // A score this low has no weight beside a real one. One that is far lower
    // also swallows whatever is added to it.
    constexpr double kLow = -1e4;
    for (bool hides : {true, false}) {
      std::optional<Tensor> fill =
          contentsOf(hides ? where.getX() : where.getY());
      std::optional<Scores> found =
          fill && fill->numElements() == 1 &&
                  loadFloat(*fill) <= (mask ? kSwallowing : kLow)
              ? of(hides ? where.getY() : where.getX(), mask)
              : std::nullopt;
      if (!found || found->where || typeOf(value).rank() != 4)
        continue;
      found->where = where;
      found->fill = std::min(loadFloat(*fill), kSwallowing);
      found->hides = hides;
      found->isMaskAfterWhere = bool(mask);
      return found;
    }
    return std::nullopt;
  }
  Scores scores{.mask = mask};
  Operation *product = unscaled(value, scores.scale).getDefiningOp();
  // In a saved model, the product has taken in the mask.
  if (auto fused = dyn_cast_or_null<FusedMatmulOp>(product)) {
    if (fused.getBias() || (fused.getResidual() && (mask || scores.scale != 1)))
      return std::nullopt;
    scores.mask = mask ? mask : fused.getResidual();
  } else if (!isa_and_present<MatmulOp>(product)) {
    return std::nullopt;
  }
  auto isSet = [&](StringRef flag) {
    return product->getAttrOfType<BoolAttr>(flag).getValue();
  };
  scores.q = unscaled(product->getOperand(0), scores.scale);
  scores.k = unscaled(product->getOperand(1), scores.scale);
  scores.isTransposed = !isSet("transpose_y");
  if (!product->hasOneUse() || isSet("transpose_x") ||
      typeOf(scores.q).rank() != 4 || typeOf(scores.k).rank() != 4 ||
      typeOf(value).rank() != 4 || (mask && typeOf(mask).rank() > 4))
    return std::nullopt;
  return scores;
}

void Scores::mergeMasks(GraphBuilder &graph) {
  if (!where)
    return;
  DType dtype = computeType(typeOf(where).dtype);
  Value given = mask ? graph.cast(mask, dtype) : Value(),
        low = graph.number(fill, dtype),
        kept = given && !isMaskAfterWhere ? given : graph.number(0, dtype);
  mask = graph.make<WhereOp>(
      {where.getCondition(), hides ? low : kept, hides ? kept : low});
  if (isMaskAfterWhere)
    mask = graph.add(mask, given);
}

std::optional<Repeated> Repeated::of(Value value, const Dims &order) {
  Operation *op = value.getDefiningOp();
  int64_t axis = order[1];
  if (auto transpose = dyn_cast_or_null<TransposeOp>(op))
    return of(transpose.getX(), permute(Ints(transpose.getPerm()), order));
  if (auto repeat = dyn_cast_or_null<RepeatInterleaveOp>(op))
    return normalizeAxis(repeat.getAxis(), 4) == axis &&
                   typeOf(repeat.getX()).shape[axis] > 0 &&
                   repeat.getRepeats() > 0
               ? std::optional(
                     Repeated{repeat.getX(), order, repeat.getRepeats()})
               : std::nullopt;
  // A new axis after the heads is widened, and then merged with them.
  Operation *widen = isa_and_present<ReshapeOp, FlattenOp>(op)
                         ? op->getOperand(0).getDefiningOp()
                         : nullptr;
  auto insert = isa_and_present<ExpandOp, TileOp>(widen)
                    ? widen->getOperand(0).getDefiningOp<UnsqueezeOp>()
                    : nullptr;
  std::optional<Tensor> at =
      insert ? contentsOf(insert.getAxis()) : std::nullopt;
  if (!at || typeOf(insert.getX()).rank() != 4 ||
      typeOf(widen->getResult(0)).rank() != 5 ||
      normalizeAxis(loadInt(*at), 5) != axis + 1)
    return std::nullopt;
  Dims narrow = typeOf(insert.getX()).shape,
       wide = typeOf(widen->getResult(0)).shape, merged = narrow;
  int64_t copies = wide[axis + 1];
  wide.erase(axis + 1);
  merged[axis] *= copies;
  std::optional<Tensor> times = contentsOf(widen->getOperand(1));
  auto reshape = dyn_cast<ReshapeOp>(op);
  if (copies <= 0 || narrow[axis] <= 0 || narrow[3] <= 0 || wide != narrow ||
      typeOf(value).shape != merged ||
      (isa<TileOp>(widen) &&
       (!times || readDims(*times, "repeats").product() != copies)) ||
      (reshape ? !keepsBatch(reshape, insert.getX())
               : normalizeAxis(cast<FlattenOp>(op).getStartAxis(), 5) != axis))
    return std::nullopt;
  return Repeated{insert.getX(), order, copies};
}

/// The queries of the heads that share keys count as more queries of one head.
/// Returns how many heads that is.
static int64_t groupQueries(Scores &scores, Value &v, GraphBuilder &graph) {
  std::optional<Repeated> keys = Repeated::of(scores.k, scores.isTransposed
                                                            ? Dims{0, 1, 3, 2}
                                                            : Dims{0, 1, 2, 3}),
                          values = Repeated::of(v, {0, 1, 2, 3});
  Dims mask = Dims::filled(scores.mask ? 4 - typeOf(scores.mask).rank() : 4, 1);
  if (scores.mask)
    mask.append(typeOf(scores.mask).shape);
  int64_t heads = typeOf(v).shape[1];
  if (!keys || !values || keys->copies != values->copies || heads <= 0 ||
      typeOf(scores.q).shape[1] != heads ||
      typeOf(scores.k).shape[1] != heads || mask[1] == kDynamic)
    return 1;
  int64_t copies = keys->copies;
  auto fold = [&](Value x) {
    return graph.flatten(graph.unflatten(x, 1, {}, {copies}), 2, 2);
  };
  if (mask[1] != 1 || mask[2] != 1)
    scores.mask = fold(graph.make<ExpandOp>(
        {scores.mask,
         graph.concat({graph.ints({typeOf(scores.mask).rank() < 4 ? 1 : -1,
                                   std::max(mask[1], copies)}),
                       graph.sizes(scores.q, 2, 3), graph.ints({-1})},
                      0)}));
  auto inOrder = [&](const Repeated &each) {
    return llvm::is_sorted(each.order)
               ? each.source
               : graph.transpose(each.source, each.order);
  };
  scores.q = fold(scores.q);
  scores.k = inOrder(*keys);
  scores.isTransposed = false;
  v = inOrder(*values);
  return copies;
}

std::optional<Heads> Heads::behind(Value value, const Dims &order) {
  Dims swapped{0, 2, 1, 3};
  if (auto transpose = value.getDefiningOp<TransposeOp>()) {
    Dims both = permute(Ints(transpose.getPerm()), order);
    return both == swapped ? Heads{transpose.getX()}
                           : behind(transpose.getX(), both);
  }
  // One projection gives all three, as [batch, position, 3, head, depth].
  auto pick = value.getDefiningOp<SliceOp>();
  auto transpose =
      pick ? pick.getInput().getDefiningOp<TransposeOp>() : nullptr;
  std::optional<Tensor> start =
      pick ? contentsOf(pick.getStarts()) : std::nullopt;
  if (!transpose || !start || !llvm::is_sorted(order) ||
      Dims(Ints(transpose.getPerm())) != Dims{2, 0, 3, 1, 4} ||
      Dims(Ints(pick.getAxes())) != Dims{0} ||
      Dims(Ints(pick.getDecreaseAxis())) != Dims{0} ||
      !isConstant(pick.getEnds()))
    return std::nullopt;
  int64_t group = loadInt(*start);
  Dims shape = typeOf(transpose.getX()).shape;
  if (group < 0 || group >= shape[2] || shape[3] <= 0)
    return std::nullopt;
  return Heads{transpose.getX(), group};
}

/// Attention on the tensors that the heads were cut from, if those of the keys
/// and the values were.
static Value attendInPlace(const Scores &scores, Value v, GraphBuilder &graph) {
  std::array<Value, 3> operands{scores.q, scores.k, v};
  std::vector<int64_t> firstHeads;
  int64_t count = typeOf(v).shape[1];
  std::array<Heads, 3> found;
  bool hasGroups = false, hasEqualCounts = true;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    std::optional<Heads> heads = Heads::behind(
        operand, index == 1 && scores.isTransposed ? Dims{0, 1, 3, 2}
                                                   : Dims{0, 1, 2, 3});
    if (!heads && index > 0)
      return nullptr;
    found[index] = heads.value_or(Heads());
    hasGroups |= heads && typeOf(heads->tensor).rank() == 5;
    hasEqualCounts &= typeOf(operand).shape[1] == count;
  }
  if (hasGroups && !hasEqualCounts)
    return nullptr;
  if (!found[0].tensor)
    found[0].tensor = graph.transpose(scores.q, {0, 2, 1, 3});
  for (auto [operand, heads] : llvm::zip_equal(operands, found)) {
    operand = typeOf(heads.tensor).rank() == 5
                  ? graph.flatten(heads.tensor, 2, 2)
                  : heads.tensor;
    if (hasGroups)
      firstHeads.push_back(heads.group * count);
  }
  return graph.make<FusedAttentionOp>(
      {operands[0], operands[1], operands[2], scores.mask},
      {{"scale", scores.scale},
       {"layout", std::string("BSHD")},
       {"heads", hasGroups ? count : 0},
       {"first_heads", firstHeads}});
}

namespace {
struct FuseAttention : OpRewritePattern<MatmulOp> {
  FuseAttention(MLIRContext *context, const Target &target,
                std::optional<DType> precision)
      : OpRewritePattern(context), target(target), precision(precision) {
    setDebugName("fuse-attention");
  }
  bool isSupported(const Scores &scores, MatmulOp mix, bool isInPlace) const;
  LogicalResult matchAndRewrite(MatmulOp mix,
                                PatternRewriter &rewriter) const override;

  const Target &target;
  std::optional<DType> precision;
};
} // namespace

bool FuseAttention::isSupported(const Scores &scores, MatmulOp mix,
                                bool isInPlace) const {
  const OpSchema &schema = FusedAttentionOp::getSchema();
  NamedAttrList attrs;
  attrs.set("layout",
            StringAttr::get(getContext(), isInPlace ? "BSHD" : "BHSD"));
  addDefaults(getContext(), schema, attrs);
  SmallVector<Value> operands{scores.q, scores.k, mix.getY()};
  if (WhereOp where = scores.where; scores.mask || where)
    operands.push_back(where ? where.getOut() : scores.mask);
  StaticCall call(schema, attrs.getDictionary(getContext()),
                  {1, 1, 1, operands.size() > 3}, operands,
                  mix->getResultTypes());
  for (auto [index, operand] : llvm::enumerate(call.operands)) {
    // Without a precision, only the mask and the layout are asked about.
    if (!precision)
      operand = unknownSizes(DType::BF16, operand.rank());
    else if (operand.dtype == DType::F32)
      operand.dtype = *precision;
    if (index == 1 && scores.isTransposed)
      std::swap(operand.shape[2], operand.shape[3]);
    if (index < 3 && isInPlace)
      std::swap(operand.shape[1], operand.shape[2]);
  }
  return target.supports(call.get());
}

LogicalResult FuseAttention::matchAndRewrite(MatmulOp mix,
                                             PatternRewriter &rewriter) const {
  auto softmax = mix.getX().getDefiningOp<SoftmaxOp>();
  if (!softmax)
    return failure();
  if (!softmax->hasOneUse())
    return rewriter.notifyMatchFailure(mix, "the softmax has other readers");
  if (mix.getTransposeX() || mix.getTransposeY())
    return rewriter.notifyMatchFailure(mix, "it transposes an operand");
  if (typeOf(mix.getY()).rank() != 4)
    return rewriter.notifyMatchFailure(mix, "the values are not of rank 4");
  if (softmax.getAxis() != -1 && softmax.getAxis() != 3)
    return rewriter.notifyMatchFailure(mix,
                                       "the softmax is not along the keys");
  std::optional<Scores> scores = Scores::of(softmax.getX());
  if (!scores)
    return rewriter.notifyMatchFailure(
        mix, "the scores are not scale * q k^T + mask, of rank 4, with a "
             "constant scale and no other readers");
  if (!isSupported(*scores, mix, /*isInPlace=*/false))
    return rewriter.notifyMatchFailure(
        mix, "the target has no fast kernel for its dtype, depth or mask");

  emitRemark(mix.getLoc()) << "fuses attention, and stores no scores";
  GraphBuilder helpers{rewriter, helperLoc(mix.getLoc())};
  bool readsInPlace = isSupported(*scores, mix, /*isInPlace=*/true);
  scores->mergeMasks(helpers);
  Value v = mix.getY();
  int64_t copies = groupQueries(*scores, v, helpers);
  GraphBuilder last{rewriter, copies > 1 ? helpers.loc : mix.getLoc()};
  Value result = readsInPlace ? attendInPlace(*scores, v, helpers) : nullptr;
  if (result) {
    result = last.transpose(result, {0, 2, 1, 3});
  } else {
    Value k = scores->isTransposed ? helpers.transpose(scores->k, {0, 1, 3, 2})
                                   : scores->k;
    result = last.make<FusedAttentionOp>({scores->q, k, v, scores->mask},
                                         {{"scale", scores->scale}});
  }
  if (copies > 1)
    result = GraphBuilder{rewriter, mix.getLoc()}.flatten(
        helpers.unflatten(result, 2, {copies}, {}), 1, 2);
  rewriter.replaceOp(mix, result);
  return success();
}

namespace {

struct FuseAttentionPass : pd::impl::FuseAttentionPassBase<FuseAttentionPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp program = getOperation();
    FailureOr<Target> target = parseTarget(program, device, isa);
    std::optional<DType> dtype = parsePrecision(precision);
    bool isValid = dtype || precision.empty();
    if (!isValid)
      emitError(program.getLoc(), "the precision is f32, bf16 or f16, not '")
          << precision << "'";
    if (failed(target) || !isValid)
      return signalPassFailure();
    RewritePatternSet patterns(&getContext());
    patterns.add<FuseAttention>(&getContext(), *target, dtype);
    if (target->place == Place::Cpu && dtype)
      addPattern(patterns, "reorder-cache", reorderCache);
    if (failed(withoutFusions(program, [&] {
          return applyPatterns(program, std::move(patterns));
        })))
      signalPassFailure();
  }
};

} // namespace
