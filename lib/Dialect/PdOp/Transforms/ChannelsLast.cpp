// Walks the program once. An op that prefers NHWC is given it. An op that does
// not mind follows an operand that is already NHWC. All others read a transpose
// back to NCHW, which is erased if nothing does.

#include "Fusing.h"
#include "Relayout.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"

namespace pirc::pd {
#define GEN_PASS_DEF_CHANNELSLASTPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static constexpr std::array<int64_t, 4> kToNhwc{0, 2, 3, 1},
    kToNchw{0, 3, 1, 2};

namespace {

class Relayout {
public:
  explicit Relayout(MLIRContext *context) : builder(context) {}
  void visit(SchemaOp op);
  /// Once all ops are visited.
  void redirectShapes(func::FuncOp program);

private:
  Value transpose(Location loc, Value value, Ints perm) {
    return TransposeOp::create(
        builder, helperLoc(loc), {value},
        {{"perm", std::vector(perm.begin(), perm.end())}});
  }
  void adopt(Value image, Value twin);
  bool visitTokens(SchemaOp op);
  Value toNhwc(Value value, Operation *user);
  bool remapAxes(SchemaOp op, SmallVector<Value> &operands,
                 SmallVector<NamedValue> &changes);

  OpBuilder builder;
  /// The NHWC form of a value, and the values whose first form that is.
  DenseMap<Value, Value> twins;
  DenseSet<Value> bornNhwc;
};

struct ChannelsLastPass : pd::impl::ChannelsLastPassBase<ChannelsLastPass> {
  void runOnOperation() override {
    func::FuncOp program = getOperation();
    auto relayOut = [&] {
      Relayout relayout(&getContext());
      for (Operation *op : opsInOrder(program))
        if (auto schemaOp = dyn_cast<SchemaOp>(op);
            schemaOp && failed(reportErrors(op->getLoc(), op->getName(),
                                            [&] { relayout.visit(schemaOp); })))
          return failure();
      relayout.redirectShapes(program);
      return cleanUp(program);
    };
    if (failed(withoutFusions(program, relayOut)))
      signalPassFailure();
  }
};

} // namespace

Value Relayout::toNhwc(Value value, Operation *user) {
  Dims shape = typeOf(value).shape;
  if (shape.size() < 4 && shape.product() == 1)
    return value;
  Value &twin = twins[value];
  if (twin)
    return twin;
  OpBuilder::InsertionGuard guard(builder);
  moveOutOfRegions(builder, value, user);
  Location loc = helperLoc(user->getLoc());
  if (shape.size() < 4)
    value = UnsqueezeOp::create(
        builder, loc,
        {value, createInts(builder, loc, Dims::filled(4 - shape.size(), 0))});
  return twin = transpose(loc, value, kToNhwc);
}

/// Renumbers the op's `axis`. Fails if it is not known, or if the op drops axes
/// and would leave the others in another order.
bool Relayout::remapAxes(SchemaOp op, SmallVector<Value> &operands,
                         SmallVector<NamedValue> &changes) {
  if (auto axis = op->getAttrOfType<IntegerAttr>("axis")) {
    changes.push_back({"axis", kToNchw[normalizeAxis(axis.getInt(), 4)]});
    return true;
  }
  std::optional<Tensor> listed = contentsOf(operands.back());
  if (!listed)
    return false;
  Dims axes = readDims(*listed, "axis");
  if (typeOf(op->getResult(0)).rank() < 4) {
    unsigned dropped = reducedAxes(axes, 4);
    if (!(dropped & 0b0010) && (dropped & 0b1100) != 0b1100)
      return false;
  }
  operands.back() =
      createInts(builder, helperLoc(op.getLoc()), permute(Ints(kToNchw), axes));
  return true;
}

void Relayout::redirectShapes(func::FuncOp program) {
  IRRewriter rewriter(builder);
  SmallVector<TransposeOp> transposes;
  program.walk([&](TransposeOp op) {
    if (bornNhwc.contains(op))
      transposes.push_back(op);
  });
  for (TransposeOp op : transposes)
    readShapesThrough(op, rewriter);
}

void Relayout::adopt(Value image, Value twin) {
  twins[image] = twin;
  bornNhwc.insert(image);
}

/// Tokens, [batch, pixel, channel], are an image in NHWC but for a view. So the
/// transposes that go with a reshape between the two can cancel.
bool Relayout::visitTokens(SchemaOp op) {
  static const Dims kSwap{0, 2, 1};
  if (!isa<TransposeOp, FusedMatmulOp, ReshapeOp, FlattenOp>(op))
    return false;
  Value x = op->getOperand(0), result = op->getResult(0);
  auto before = x.getDefiningOp<TransposeOp>();
  Value tokens =
      before && Dims(Ints(before.getPerm())) == kSwap ? before.getX() : Value();
  if (auto own = dyn_cast<TransposeOp>(*op)) {
    if (Dims(Ints(own.getPerm())) == Dims(Ints(kToNchw)) &&
        typeOf(x).shape.back() != kDynamic)
      adopt(result, x);
    return true;
  }
  if (auto product = dyn_cast<FusedMatmulOp>(*op)) {
    if (tokens && product.getTransposeX()) {
      product->setOperand(0, tokens);
      product->setAttr("transpose_x", builder.getBoolAttr(false));
    }
    return false;
  }
  Dims from = typeOf(x).shape, to = typeOf(result).shape;
  bool splits = tokens && to.size() == 4,
       merges = bornNhwc.contains(x) && to.size() == 3;
  auto reshape = dyn_cast<ReshapeOp>(*op);
  if (!(splits || merges) || from[1] <= 0 || from[1] != to[1] ||
      !(reshape ? keepsBatch(reshape, x)
                : normalizeAxis(cast<FlattenOp>(op).getStartAxis(), 4) == 2))
    return false;
  builder.setInsertionPoint(op);
  GraphBuilder graph{builder, helperLoc(op.getLoc())};
  Value view;
  if (reshape) {
    Value sizes = graph.cast(reshape.getShape(), DType::I64);
    view = graph.reshape(splits ? tokens : twins[x],
                         {graph.slice(sizes, 0, 0, 1),
                          graph.slice(sizes, 0, 2, to.size()),
                          graph.ints({to[1]})});
    view.setType(withView(
        view.getType(),
        {typeOf(x).dtype, permute(to, splits ? Ints(kToNhwc) : Ints(kSwap))}));
  } else {
    view = graph.flatten(twins[x], 1, 2);
  }
  Value replacement =
      transpose(op.getLoc(), view, splits ? Ints(kToNchw) : Ints(kSwap));
  if (splits)
    adopt(replacement, view);
  result.replaceAllUsesWith(replacement);
  op->erase();
  return true;
}

void Relayout::visit(SchemaOp op) {
  if (visitTokens(op))
    return;
  const OpSchema &schema = op.getSchema();
  SmallVector<Value> operands(op->getOperands());
  SmallVector<unsigned> images;
  for (auto [index, value] : llvm::enumerate(operands)) {
    // A gradient op may read only the shape of an image.
    if (!isImage(op, index) &&
        !(specOf(op, index).role == Role::Type && typeOf(value).rank() == 4))
      continue;
    if (typeOf(value).rank() > 4)
      return;
    images.push_back(index);
  }
  if (!schema.has(OpFlag::PrefersChannelsLast) &&
      llvm::none_of(images,
                    [&](unsigned i) { return bornNhwc.contains(operands[i]); }))
    return;

  builder.setInsertionPoint(op);
  SmallVector<NamedValue> changes;
  if (auto format = op->getAttrOfType<StringAttr>("data_format")) {
    if (format != "NCHW")
      return;
    changes.push_back({"data_format", std::string("NHWC")});
  } else if (!schema.has(OpFlag::Elementwise) &&
             !(isa<SumLikeOp>(op) && images.size() == 2) &&
             !(schema.has(OpFlag::AlongAxis) &&
               remapAxes(op, operands, changes))) {
    return;
  }
  for (unsigned index : images)
    operands[index] = toNhwc(operands[index], op);

  SchemaOp twin =
      recreate(builder, channelsLastLoc(op.getLoc()), op, operands, changes);
  for (auto [old, result] :
       llvm::zip_equal(op->getResults(), twin->getResults())) {
    Value replacement = result;
    if (typeOf(result).rank() == 4 && !schema.has(OpFlag::GivesWeights)) {
      replacement = transpose(op.getLoc(), result, kToNchw);
      adopt(replacement, result);
    }
    old.replaceAllUsesWith(replacement);
  }
  operands = op->getOperands();
  op->erase();
  // At once, so that a long program's ops stay close together in memory.
  for (Value value : operands)
    if (bornNhwc.contains(value) && value.use_empty()) {
      bornNhwc.erase(value);
      twins.erase(value);
      value.getDefiningOp()->erase();
    }
}
