// Finds softmax(scale * q k^T + mask) v.

#include "Fusing.h"
#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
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

  Value q, k, mask;
  double scale = 1;
  bool isTransposed = false;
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

std::optional<Scores> Scores::of(Value value, Value mask) {
  if (!value.hasOneUse())
    return std::nullopt;
  if (auto add = value.getDefiningOp<AddOp>(); add && !mask) {
    std::optional<Scores> found = of(add.getX(), add.getY());
    return found ? found : of(add.getY(), add.getX());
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

/// Attention on the tensors that the heads were cut from, if all three were.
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
    if (!heads)
      return nullptr;
    found[index] = *heads;
    hasGroups |= typeOf(heads->tensor).rank() == 5;
    hasEqualCounts &= typeOf(operand).shape[1] == count;
  }
  if (hasGroups && !hasEqualCounts)
    return nullptr;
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
  if (scores.mask)
    operands.push_back(scores.mask);
  StaticCall call(schema, attrs.getDictionary(getContext()),
                  {1, 1, 1, scores.mask != nullptr}, operands,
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
  GraphBuilder helpers{rewriter, helperLoc(mix.getLoc())},
      last{rewriter, mix.getLoc()};
  if (Value result = isSupported(*scores, mix, /*isInPlace=*/true)
                         ? attendInPlace(*scores, mix.getY(), helpers)
                         : nullptr) {
    rewriter.replaceOp(mix, last.transpose(result, {0, 2, 1, 3}));
    return success();
  }
  Value k = scores->isTransposed ? helpers.transpose(scores->k, {0, 1, 3, 2})
                                 : scores->k;
  rewriter.replaceOp(
      mix, last.make<FusedAttentionOp>({scores->q, k, mix.getY(), scores->mask},
                                       {{"scale", scores->scale}}));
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
    if (failed(withoutFusions(program, [&] {
          return applyPatterns(program, std::move(patterns));
        })))
      signalPassFailure();
  }
};

} // namespace
