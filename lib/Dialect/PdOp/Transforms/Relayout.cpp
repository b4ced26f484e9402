#include "Relayout.h"

#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static bool startsWith(Value list, int64_t number) {
  std::optional<Tensor> numbers = contentsOf(list);
  return numbers && numbers->numElements() > 0 && loadInt(*numbers) == number;
}

/// A value whose batch size the reshape gives, or null.
static Value batchOf(ReshapeOp op) {
  Value first = op.getShape();
  if (isa_and_present<StackOp, ConcatOp>(first.getDefiningOp()))
    first = first.getDefiningOp()->getOperand(0);
  if (startsWith(first, 0))
    return op.getX();
  auto slice = first.getDefiningOp<SliceOp>();
  Operation *shape = slice && startsWith(slice.getStarts(), 0) &&
                             typeOf(slice).numElements() > 0
                         ? slice.getInput().getDefiningOp()
                         : nullptr;
  return isa_and_present<ShapeOp, Shape64Op>(shape) ? shape->getOperand(0)
                                                    : nullptr;
}

/// An earlier value with the same batch size, or null.
static Value sameBatchBefore(Value value) {
  auto op = value.getDefiningOp<SchemaOp>();
  if (!op || value != op->getResult(0))
    return nullptr;
  bool keeps =
      isa<LayerNormOp>(op) || op->hasAttr("data_format") ||
      (op.getSchema().has(OpFlag::Elementwise) && op->getNumOperands() == 1);
  if (auto reshape = dyn_cast<ReshapeOp>(*op))
    return batchOf(reshape);
  if (auto transpose = dyn_cast<TransposeOp>(*op))
    keeps = !transpose.getPerm().empty() && transpose.getPerm()[0] == 0;
  else if (auto flatten = dyn_cast<FlattenOp>(*op))
    keeps = flatten.getStartAxis() > 0;
  else if (auto concat = dyn_cast<ConcatOp>(*op))
    return contentsOf(concat.getAxis()) &&
                   loadInt(*contentsOf(concat.getAxis())) > 0
               ? concat.getX().back()
               : nullptr;
  else if (auto layer = dyn_cast<LayerOp>(*op))
    keeps = !layer.getResidual() &&
            (keeps || (typeOf(op->getOperand(0)).rank() > 2 &&
                       typeOf(op->getOperand(1)).rank() == 2));
  return keeps && typeOf(op->getOperand(0)).rank() > 0 ? op->getOperand(0)
                                                       : nullptr;
}

bool pd::keepsBatch(ReshapeOp op, Value source) {
  if (int64_t batch = typeOf(source).shape[0]; batch != kDynamic)
    return batch == typeOf(op).shape[0];
  auto lineage = [](Value value) {
    constexpr size_t kLongest = 32;
    SmallVector<Value, kLongest> values;
    for (; value && values.size() < kLongest; value = sameBatchBefore(value))
      values.push_back(value);
    return values;
  };
  return llvm::any_of(lineage(batchOf(op)),
                      [own = lineage(source)](Value value) {
                        return llvm::is_contained(own, value);
                      });
}

static bool readsShape(Operation *op) { return isa<ShapeOp, Shape64Op>(op); }

void pd::readShapesThrough(TransposeOp op, RewriterBase &rewriter) {
  for (Operation *reader :
       llvm::to_vector(llvm::make_filter_range(op->getUsers(), readsShape))) {
    rewriter.setInsertionPoint(reader);
    GraphBuilder graph{rewriter, helperLoc(reader->getLoc())};
    Value sizes = graph.concat(
        llvm::map_to_vector(op.getPerm(),
                            [&](int64_t axis) {
                              axis = normalizeAxis(axis, typeOf(op).rank());
                              return graph.sizes(op.getX(), axis, axis + 1);
                            }),
        0);
    rewriter.replaceOp(reader,
                       graph.cast(sizes, typeOf(reader->getResult(0)).dtype));
  }
}

/// The concat that makes `value`, if it appends to what its loop carries, and
/// only `reader` reads the data of either.
static ConcatOp appendedCache(Value value, Operation *reader) {
  auto concat = value.getDefiningOp<ConcatOp>();
  auto cache = concat ? dyn_cast<BlockArgument>(concat.getX()[0]) : nullptr;
  std::optional<Tensor> axis =
      cache ? contentsOf(concat.getAxis()) : std::nullopt;
  if (!axis || normalizeAxis(loadInt(*axis), 4) != 2 ||
      !isa<WhileOp>(cache.getOwner()->getParentOp()) ||
      cache.getOwner() != concat->getBlock())
    return nullptr;
  OpOperand &next =
      cache.getOwner()->getTerminator()->getOpOperand(cache.getArgNumber() + 1);
  bool isPrivate = next.get() == value &&
                   llvm::count(concat.getX(), cache) == 1 &&
                   llvm::all_of(cache.getUsers(),
                                [&](Operation *user) {
                                  return user == concat || readsShape(user);
                                }) &&
                   llvm::all_of(value.getUses(), [&](OpOperand &use) {
                     return &use == &next || use.getOwner() == reader ||
                            readsShape(use.getOwner());
                   });
  return isPrivate ? concat : nullptr;
}

static const Dims kSwapHeads{0, 2, 1, 3};

/// Gives a value the swapped type, and its readers a transpose back.
static TransposeOp swapHeadsOf(Value value, RewriterBase &rewriter) {
  auto type = cast<RankedTensorType>(value.getType());
  Dims shape = permute(typeOf(value).shape, kSwapHeads);
  value.setType(withView(type, {typeOf(value).dtype, shape}));
  rewriter.setInsertionPointAfterValue(value);
  auto back = GraphBuilder{rewriter, helperLoc(value.getLoc())}
                  .transpose(value, kSwapHeads)
                  .getDefiningOp<TransposeOp>();
  rewriter.replaceAllUsesExcept(value, back, back);
  return back;
}

/// Returns the cache after the concat, in its new order.
static Value reorder(ConcatOp concat, RewriterBase &rewriter) {
  auto cache = cast<BlockArgument>(concat.getX()[0]);
  Operation *loop = cache.getOwner()->getParentOp(),
            *end = cache.getOwner()->getTerminator();
  unsigned index = cache.getArgNumber();
  GraphBuilder graph{rewriter, helperLoc(concat.getLoc())};
  rewriter.setInsertionPoint(loop);
  Value first = graph.transpose(loop->getOperand(index + 1), kSwapHeads);
  rewriter.modifyOpInPlace(loop, [&] { loop->setOperand(index + 1, first); });
  readShapesThrough(swapHeadsOf(loop->getResult(index), rewriter), rewriter);
  readShapesThrough(swapHeadsOf(cache, rewriter), rewriter);

  rewriter.setInsertionPoint(concat);
  SmallVector<Value> parts{cache};
  for (Value part : concat.getX().drop_front())
    parts.push_back(graph.transpose(part, kSwapHeads));
  Value longer = graph.concat(parts, 1),
        back = graph.transpose(longer, kSwapHeads);
  rewriter.modifyOpInPlace(end, [&] { end->setOperand(index + 1, longer); });
  rewriter.replaceOp(concat, back);
  readShapesThrough(back.getDefiningOp<TransposeOp>(), rewriter);
  return longer;
}

LogicalResult pd::reorderCache(FusedAttentionOp op, PatternRewriter &rewriter) {
  if (op.getLayout() != "BHSD" || !op.getFirstHeads().empty())
    return failure();
  ConcatOp keys = appendedCache(op.getK(), op),
           values = appendedCache(op.getV(), op);
  if (!keys || !values || keys == values || op.getQ() == op.getK() ||
      op.getQ() == op.getV())
    return failure();
  // With several sequences, appending would move all but the first anyway.
  if (typeOf(keys).shape[0] > 1)
    return rewriter.notifyMatchFailure(op,
                                       "its cache holds a batch of sequences");
  Value k = reorder(keys, rewriter), v = reorder(values, rewriter);
  rewriter.setInsertionPoint(op);
  GraphBuilder graph{rewriter, helperLoc(op.getLoc())};
  Value result = graph.make<FusedAttentionOp>(
      {graph.transpose(op.getQ(), kSwapHeads), k, v, op.getMask()},
      {{"scale", op.getScale()}, {"layout", std::string("BSHD")}});
  rewriter.replaceOp(
      op, GraphBuilder{rewriter, op.getLoc()}.transpose(result, kSwapHeads));
  return success();
}
