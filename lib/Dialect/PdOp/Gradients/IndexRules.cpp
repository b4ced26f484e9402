// Ops that read or write where a tensor says. Each kind is the other's
// gradient.

#include "Backward.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/SortOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// Adds each slice of `gradient` along `axis` to the one of x that `index`
/// names.
static void addSlices(Backward &b, Value x, Value index, int64_t axis,
                      Value gradient) {
  int64_t rank = typeOf(x).rank();
  axis = normalizeAxis(axis, rank);
  index = b.reshape(index, b.ints({-1, 1}));
  Value before = b.sizes(x, 0, axis), after = b.sizes(x, axis + 1, rank);
  Dims order = Ints(llvm::to_vector(llvm::seq(rank)));
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Value slices = b.transpose(
            b.reshape(gradient, {before, b.sizes(index, 0, 1), after}), order),
        shape = b.concat({b.sizes(x, axis, axis + 1), before, after}, 0);
  b.give(x, b.transpose(b.scatterSum(shape, index, slices),
                        inversePermutation(order, rank)));
}

static void addAlongAxis(Backward &b, Value x, Value indices, int64_t axis,
                         Value gradient) {
  b.give(x, b(gradient).linearly([&](Term part) {
    return b.make<PutAlongAxisOp>(
        {b.zeros(b.sizesOf(x), typeOf(part).dtype), indices, part},
        {{"axis", axis}, {"reduce", std::string("add")}});
  }));
}

static void indexRule(EmbeddingOp op, Backward &b) {
  Term ids = b(op.getX()).castTo(DType::I64), g = b.slope();
  if (op.getPaddingIdx() != -1) {
    Term counts = ids.apply<NotEqualOp>(ids.number(double(op.getPaddingIdx())));
    ids = ids.where(counts);
    g = g.where(counts.apply<UnsqueezeOp>(b.ints({-1})));
  }
  addSlices(b, op.getWeight(), ids, 0, g);
}

static void indexRule(ScatterOp op, Backward &b) {
  if (op.getOverwrite())
    return scatterBack(op, b);
  Value updates = op.getUpdates(), zeros = b.zerosLike(updates),
        index = b.reshape(op.getIndex(), b.ints({-1}));
  b.give(op.getX(), b.make<ScatterOp>({b.slope(), index, zeros}));
  Term rows = b.slope().apply<IndexSelectOp>(index);
  // There may be more updates than indices.
  b.give(
      updates,
      typeOf(updates).rank() < typeOf(rows).rank()
          ? rows.shapedLike(updates)
          : b.make<ScatterOp>(
                {zeros, b.positions(b.sizes(index, 0, 1), DType::I64), rows}));
}

static void indexRule(IndexPutOp op, Backward &b) {
  if (!op.getAccumulate())
    return scatterBack(op, b);
  SmallVector<Value> columns;
  for (Value index : op.getIndices()) {
    if (typeOf(index).dtype != DType::Bool) {
      columns.push_back(b.cast(index, DType::I64));
      continue;
    }
    Value found = b.make<NonzeroOp>({index});
    for (int64_t axis : llvm::seq(typeOf(index).rank()))
      columns.push_back(b.pick(found, 1, axis));
  }
  SchemaOp alike =
      createOp(b.builder, b.loc, BroadcastTensorsOp::getSchema(),
               {ValueRange(columns)}, {}, ValueRange(columns).getTypes());
  Value coordinates = b.make<StackOp>({ValueRange(alike->getResults())},
                                      {{"axis", int64_t{-1}}});
  b.give(op.getX(), b.slope());
  b.giveSum(op.getValue(), b.slope().apply<GatherNdOp>(coordinates));
}

static void indexRule(PutAlongAxisOp op, Backward &b) {
  if (op.getReduce() == "assign")
    return scatterBack(op, b);
  require(op.getReduce() == "add", "has no gradient for reduce \"",
          op.getReduce().str(), "\"");
  Term g = b.slope();
  Value indices = op.getIndices(), values = op.getValues();
  b.give(op.getArr(),
         op.getIncludeSelf()
             ? g
             : b.makeLike<PutAlongAxisOp>({g, indices, g.number(0)},
                                          {{"reduce", std::string("assign")}}));
  Term taken = b.makeLike<TakeAlongAxisOp>({g, indices});
  if (typeOf(values).numElements() == 1)
    return b.giveSum(values, taken);
  // The values may reach further than the indices.
  int64_t rank = typeOf(values).rank();
  b.give(values, b.make<SetValueWithTensorOp>(
                     {b.zerosLike(values), taken, b.ints(Dims::filled(rank, 0)),
                      b.sizesOf(indices), b.ints(Dims::filled(rank, 1))},
                     {{"axes", std::vector<int64_t>(llvm::seq(rank).begin(),
                                                    llvm::seq(rank).end())}}));
}

void pd::addIndexRules(MLIRContext &context) {
  addRule<EmbeddingOp, ScatterOp, IndexPutOp, PutAlongAxisOp>(
      context, PIRC_RULE(indexRule));
  addRule<MaskedSelectOp, RepeatInterleaveWithTensorIndexOp>(
      context, PIRC_RULE(scatterBack));
  addRule<GatherOp>(context, [](GatherOp op, Backward &b) {
    addSlices(b, op.getX(), op.getIndex(),
              constantDims(op.getAxis(), "axis")[0], b.slope());
  });
  addRule<IndexSelectOp>(context, [](IndexSelectOp op, Backward &b) {
    addSlices(b, op.getX(), op.getIndex(), op.getAxis(), b.slope());
  });
  addRule<GatherNdOp>(context, [](GatherNdOp op, Backward &b) {
    b.give(op.getX(),
           b.scatterSum(b.sizesOf(op.getX()), op.getIndex(), b.slope()));
  });
  addRule<ScatterNdAddOp>(context, [](ScatterNdAddOp op, Backward &b) {
    b.give(op.getX(), b.slope());
    b.give(op.getUpdates(), b.slope().apply<GatherNdOp>(op.getIndex()));
  });
  addRule<TakeAlongAxisOp>(context, [](TakeAlongAxisOp op, Backward &b) {
    addAlongAxis(b, op.getArr(), op.getIndices(), op.getAxis(), b.slope());
  });
  addRule<IndexSampleOp>(context, [](IndexSampleOp op, Backward &b) {
    addAlongAxis(b, op.getX(), op.getIndex(), 1, b.slope());
  });
  addRule<TopkOp, ArgsortOp>(context, [](auto op, Backward &b) {
    addAlongAxis(b, op.getX(), op.getIndices(), op.getAxis(), b.slope());
  });
}
