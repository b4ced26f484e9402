// Small formulas, and the indexing that other ops already do.

#include "Parts.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Results expand(LerpOp op, Parts &parts) {
  Value distance = parts.make<SubtractOp>({op.getY(), op.getX()});
  return {parts.make<AddOp>(
      {op.getX(), parts.make<MultiplyOp>({op.getWeight(), distance})})};
}

static Results expand(FrobeniusNormOp op, Parts &parts) {
  Value axes = op.getReduceAll() ? parts.ints({}) : op.getAxis();
  return {parts.make<SqrtOp>(
      {parts.make<SumOp>({parts.make<SquareOp>({op.getX()}), axes},
                         {{"keepdim", op.getKeepDim()}})})};
}

static Results expand(DistOp op, Parts &parts) {
  return {parts.make<PNormOp>({parts.make<SubtractOp>({op.getX(), op.getY()})},
                              {{"porder", op.getP()}, {"asvector", true}})};
}

static Results expand(MvOp op, Parts &parts) {
  return {parts.matmul(op.getX(), false, op.getVec(), false)};
}

static Results expand(AddmmOp op, Parts &parts) {
  Value product = parts.matmul(op.getX(), false, op.getY(), false);
  return {parts.make<AddOp>({parts.scale(product, op.getAlpha()),
                             parts.scale(op.getInput(), op.getBeta())})};
}

static Results expand(IsEmptyOp op, Parts &parts) {
  return {parts.make<LogicalNotOp>({parts.make<NumelOp>({op.getX()})})};
}

static Results expand(EqualAllOp op, Parts &parts) {
  Value x = op.getX(), y = op.getY();
  int64_t rank = typeOf(x).rank();
  if (rank != typeOf(y).rank())
    return {parts.number(0, DType::Bool)};
  auto agree = [&](Value a, Value b) {
    return parts.make<AllOp>({parts.make<EqualOp>({a, b})});
  };
  if (rank == 0)
    return {agree(x, y)};
  // Cut to one length, tensors of different shapes can be compared too.
  auto cut = [&](Value a, Value b) {
    Value count = parts.flatten(parts.make<NumelOp>({b}), 0, 0);
    return parts.make<SliceOp>(
        {parts.flatten(a, 0, rank), parts.ints({0}), count},
        {{"axes", std::vector<int64_t>{0}}});
  };
  return {parts.make<LogicalAndOp>(
      {agree(parts.sizes(x, 0, rank), parts.sizes(y, 0, rank)),
       agree(cut(x, y), cut(y, x))})};
}

static Results expand(ReverseOp op, Parts &parts) {
  std::optional<Tensor> listed = contentsOf(op.getAxis());
  if (!listed)
    fail("needs 'axis' to be a constant");
  Dims axes = readDims(*listed, "axis");
  return {parts.make<FlipOp>(
      {op.getX()}, {{"axis", std::vector(axes.begin(), axes.end())}})};
}

template <class Op>
static SmallVector<Value> columnsOf(Op op, Parts &parts) {
  int64_t start = op.getStartIndex(), end = start + op.getLength();
  if (op.getLength() < 0 || (start < 0 && end == 0))
    end = INT32_MAX;
  return llvm::map_to_vector(
      op.getX(), [&](Value x) { return parts.slice(x, 1, start, end); });
}

static Results expand(PartialConcatOp op, Parts &parts) {
  return {parts.concat(columnsOf(op, parts), 1)};
}

static Results expand(PartialSumOp op, Parts &parts) {
  return {parts.make<AddNOp>({ValueRange(columnsOf(op, parts))})};
}

static Results expand(IndexAddOp op, Parts &parts) {
  int64_t rank = typeOf(op.getX()).rank();
  Dims swap = Ints(llvm::to_vector(llvm::seq(rank)));
  std::swap(swap[0], swap[normalizeAxis(op.getAxis(), rank)]);
  Value sums = parts.make<ScatterNdAddOp>(
      {parts.transpose(op.getX(), swap), parts.flatten(op.getIndex(), 1, 0),
       parts.transpose(op.getAddValue(), swap)});
  return {parts.transpose(sums, swap)};
}

static Results expand(SequenceMaskOp op, Parts &parts) {
  Value x = op.getX(), count = parts.cast(op.getMaxLen(), DType::I64);
  TensorView lengths = typeOf(x);
  if (typeOf(op.getY()).shape.back() == kDynamic) {
    Value longest = parts.make<MaxOp>({x, parts.ints({})});
    count = parts.make<WhereOp>(
        {parts.make<LessThanOp>({count, parts.number(0, DType::I64)}),
         parts.cast(longest, DType::I64), count});
  }
  DType dtype = kFloat.contains(lengths.dtype) ? DType::F32 : DType::I64;
  return {parts.make<LessThanOp>(
      {parts.positions(count, dtype),
       parts.flatten(parts.cast(x, dtype), lengths.rank(), 0)})};
}

void pd::addArithmeticDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, Parts &parts) { return expand(op, parts); };
  addDecompositions<MvOp, IsEmptyOp, EqualAllOp, ReverseOp, PartialConcatOp,
                    SequenceMaskOp>(patterns, Width::AsGiven, expander);
  addDecompositions<LerpOp, FrobeniusNormOp, DistOp, AddmmOp, PartialSumOp,
                    IndexAddOp>(patterns, Width::Widened, expander);
}
