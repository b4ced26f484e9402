#include "GraphBuilder.h"

#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

Value GraphBuilder::number(double value, DType dtype) {
  return createConstant(builder, loc,
                        convertTensor({DType::F64, {}, &value}, dtype));
}

Value GraphBuilder::zeros(Value shape, DType dtype) {
  return cast(
      make<FullWithTensorOp>({ints({0}), shape}, {{"dtype", partType(dtype)}}),
      dtype);
}

Value GraphBuilder::scale(Value x, double factor) {
  return make<ScaleOp>({x, createScalar(builder, loc, factor)});
}

Value GraphBuilder::matmul(Value x, bool transposeX, Value y, bool transposeY) {
  return make<MatmulOp>(
      {x, y}, {{"transpose_x", transposeX}, {"transpose_y", transposeY}});
}

Value GraphBuilder::sum(Value x, const Dims &axes) {
  return axes.empty()
             ? x
             : make<SumOp>({x, ints(axes)}, {{"dtype", typeOf(x).dtype}});
}

Value GraphBuilder::sizes(Value x, int64_t from, int64_t to) {
  Dims known = typeOf(x).shape.slice(from, to);
  return known.contains(kDynamic) ? slice(make<Shape64Op>({x}), 0, from, to)
                                  : ints(known);
}

Value GraphBuilder::concat(ValueRange graph, int64_t axis) {
  return graph.size() == 1 ? graph.front()
                           : make<ConcatOp>({graph, ints({axis})});
}

Value GraphBuilder::reshape(Value x, ValueRange sizes) {
  return make<ReshapeOp>({x, concat(sizes, 0)});
}

Value GraphBuilder::reshapeLike(Value x, Value target) {
  return reshape(x, make<Shape64Op>({target}));
}

Value GraphBuilder::transpose(Value x, const Dims &order) {
  return make<TransposeOp>({x},
                           {{"perm", std::vector(order.begin(), order.end())}});
}

static Dims orderEndingIn(const Dims &axes, int64_t rank) {
  Dims order;
  unsigned mask = axes.empty() ? 0 : reducedAxes(axes, rank);
  for (int64_t axis = 0; axis < rank; ++axis)
    if (!(mask >> axis & 1))
      order.append(axis);
  for (int64_t axis : axes)
    order.append(normalizeAxis(axis, rank));
  return order;
}

Value GraphBuilder::moveLast(Value x, const Dims &axes) {
  return transpose(x, orderEndingIn(axes, typeOf(x).rank()));
}

Value GraphBuilder::moveBack(Value x, const Dims &axes) {
  int64_t rank = typeOf(x).rank();
  return transpose(x, inversePermutation(orderEndingIn(axes, rank), rank));
}

Value GraphBuilder::flatten(Value x, int64_t first, int64_t count) {
  if (count == 0)
    return make<UnsqueezeOp>({x, ints({first})});
  return make<FlattenOp>(
      {x}, {{"start_axis", first}, {"stop_axis", first + count - 1}});
}

Value GraphBuilder::unflatten(Value x, int64_t axis, const Dims &before,
                              const Dims &after) {
  Value rest = make<FloorDivideOp>(
      {sizes(x, axis, axis + 1), ints({before.product() * after.product()})});
  return reshape(x, {sizes(x, 0, axis), ints(before), rest, ints(after),
                     sizes(x, axis + 1, typeOf(x).rank())});
}

Value GraphBuilder::slice(Value x, int64_t axis, int64_t from, int64_t to) {
  return make<SliceOp>({x, ints({from}), ints({to})},
                       {{"axes", std::vector{axis}}});
}

Value GraphBuilder::pick(Value x, int64_t axis, int64_t position) {
  return make<SliceOp>(
      {x, ints({position}), ints({position + 1})},
      {{"axes", std::vector{axis}}, {"decrease_axis", std::vector{axis}}});
}

Value GraphBuilder::alongAxis(Value list, int64_t axis, int64_t rank) {
  Dims shape = Dims::filled(rank - axis, 1);
  shape[0] = -1;
  return reshape(list, ints(shape));
}

Value GraphBuilder::positions(Value count, DType dtype) {
  return make<ArangeOp>({ints({0}), count, ints({1})}, {{"dtype", dtype}});
}

Value GraphBuilder::positionsAlong(Value x, int64_t axis) {
  return alongAxis(positions(sizes(x, axis, axis + 1), DType::I64), axis,
                   typeOf(x).rank());
}

void pd::keepDifferentiable(RewritePatternSet &patterns, OpFlag flag) {
  llvm::erase_if(patterns.getNativePatterns(), [&](const auto &pattern) {
    std::optional<OperationName> op = pattern->getRootKind();
    return op && op->hasInterface<GradientOp>() &&
           op->getInterface<SchemaOp>()->getSchema().has(flag);
  });
}

bool pd::hasOp(func::FuncOp program, function_ref<bool(SchemaOp)> matches) {
  auto find = [&](SchemaOp op) {
    return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return program.walk(find).wasInterrupted();
}

void pd::replaceWithExpansion(SchemaOp op, Width width,
                              PatternRewriter &rewriter,
                              function_ref<Results(GraphBuilder &)> expand) {
  GraphBuilder graph{rewriter, op.getLoc()};
  for (OpOperand &operand : op->getOpOperands())
    if (width == Width::Widened &&
        isData(specOf(op, operand.getOperandNumber()).role))
      operand.set(
          graph.cast(operand.get(), computeType(typeOf(operand.get()).dtype)));
  Results results = expand(graph);
  results.resize(op->getNumResults());
  for (auto [old, part] : llvm::zip_equal(op->getResults(), results)) {
    if (old.use_empty() || isa<NoneType>(old.getType()))
      continue;
    DType dtype = typeOf(old).dtype;
    rewriter.replaceAllUsesWith(
        old, part ? graph.cast(part, dtype)
                  : createConstant(rewriter, op.getLoc(),
                                   Tensor::allocate(dtype, {0})));
  }
  rewriter.eraseOp(op);
}
