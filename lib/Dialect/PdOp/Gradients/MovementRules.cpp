// Views, and ops that copy elements to fixed places.

#include "Backward.h"
#include "pirc/Dialect/PdOp/FourierOps.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/VolumeOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

void pd::scatterBack(SchemaOp op, Backward &b, ArrayRef<NamedValue> changes) {
  SmallVector<Value> operands(op->getOperands()), sources, starts{b.ints({1})};
  for (auto [index, value] : llvm::enumerate(operands)) {
    const OperandSpec &spec = specOf(op, index);
    if (spec.name == "pad_value")
      value = b.number(0, DType::F64);
    if (!isData(spec.role))
      continue;
    sources.push_back(value);
    Value start = starts.back();
    starts.push_back(b.add(start, b.make<NumelOp>({value})));
    DType exact = spec.dtypes.contains(DType::I64) ? DType::I64 : DType::F64;
    value = b(b.make<ArangeOp>({start, starts.back(), b.ints({1})},
                               {{"dtype", exact}}))
                .shapedLike(value);
  }
  Value origins =
      b.cast(recreate(b.builder, b.loc, op, operands, changes)->getResult(0),
             DType::I64);
  Value sums = b.scatterSum(starts.back(), b.reshape(origins, b.ints({-1, 1})),
                            b.reshape(b.slope(), b.ints({-1})));
  for (auto [index, source] : llvm::enumerate(sources))
    b.give(source, b(b.make<SliceOp>({sums, starts[index], starts[index + 1]},
                                     {{"axes", std::vector<int64_t>{0}}}))
                       .shapedLike(source));
}

static SmallVector<Value> gradientsOf(Operation *op, Backward &b) {
  return llvm::map_to_vector(op->getResults(), [&](Value result) -> Value {
    return b.gradientOf(result);
  });
}

/// Gives each of `parts` one result of an op of the kind `Splitter`.
template <class Splitter>
static void giveParts(Backward &b, ValueRange parts,
                      ArrayRef<OperandGroup> operands,
                      ArrayRef<NamedAttribute> attrs = {}) {
  SchemaOp pieces = createOp(b.builder, b.loc, Splitter::getSchema(), operands,
                             attrs, parts.getTypes());
  for (auto [part, gradient] : llvm::zip_equal(parts, pieces->getResults()))
    b.give(part, gradient);
}

static void movementRule(ConcatOp op, Backward &b) {
  int64_t axis = normalizeAxis(constantDims(op.getAxis(), "axis")[0],
                               typeOf(op.getOut()).rank());
  SmallVector<Value> sections = llvm::map_to_vector(
      op.getX(), [&](Value part) { return b.sizes(part, axis, axis + 1); });
  giveParts<SplitOp>(b, op.getX(),
                     {b.slope(), b.concat(sections, 0), b.ints({axis})});
}

static void movementRule(StackOp op, Backward &b) {
  giveParts<UnbindOp>(b, op.getX(), {b.slope()}, op->getAttrs());
}

static void movementRule(SliceOp op, Backward &b) {
  Value steps = b.ints(Dims::filled(std::ssize(op.getAxes()), 1));
  b.give(op.getInput(), b.makeLike<SetValueWithTensorOp>(
                            {b.zerosLike(op.getInput()), b.slope(),
                             op.getStarts(), op.getEnds(), steps},
                            {{"decrease_axes", op.getDecreaseAxis().vec()}}));
}

static void movementRule(StridedSliceOp op, Backward &b) {
  b.give(op.getX(), b.makeLike<SetValueWithTensorOp>(
                        {b.zerosLike(op.getX()), b.slope(), op.getStarts(),
                         op.getEnds(), op.getStrides()}));
}

static void movementRule(MeshgridOp op, Backward &b) {
  for (auto [own, input] : llvm::enumerate(op.getInputs())) {
    Dims others =
        Ints(llvm::to_vector(llvm::seq<int64_t>(op->getNumResults())));
    others.erase(int64_t(own));
    if (Term g = b.find(op->getResult(own)))
      b.give(input, g.summed(others).shapedLike(input));
  }
}

void pd::addMovementRules(MLIRContext &context) {
  addFormula<AssignOp, ShareDataOp>(
      context, [](Operation *, Term, Term, Term g) { return g; });
  addFormula<ReshapeOp, FlattenOp, SqueezeOp, UnsqueezeOp, GuardedSqueezeOp>(
      context,
      [](Operation *, Term x, Term, Term g) { return g.shapedLike(x); });
  PIRC_FORMULA(TransposeOp,
               g.graph->transpose(
                   g, inversePermutation(op.getPerm(), typeOf(x).rank())));
  addRule<FlipOp, TrilOp, TriuOp>(context, [](SchemaOp op, Backward &b) {
    b.give(op->getOperand(0), b.makeLike(op.getSchema(), {b.slope()}));
  });
  addRule<RollOp>(context, [](RollOp op, Backward &b) {
    b.give(op.getX(), b.makeLike<RollOp>({b.slope(), -b(op.getShifts())}));
  });
  addRule<ExpandOp, ExpandAsOp>(context, [](Operation *op, Backward &b) {
    b.giveSum(op->getOperand(0), b.slope());
  });
  addRule<BroadcastTensorsOp>(context, [](Operation *op, Backward &b) {
    for (auto [input, gradient] :
         llvm::zip_equal(op->getOperands(), gradientsOf(op, b)))
      b.giveSum(input, gradient, op->getOperands());
  });
  addRule<SplitOp, SplitWithNumOp>(context, [](auto op, Backward &b) {
    b.give(op.getX(),
           b.make<ConcatOp>({ValueRange(gradientsOf(op, b)), op.getAxis()}));
  });
  addRule<UnbindOp, UnstackOp>(context, [](Operation *op, Backward &b) {
    b.give(op->getOperand(0),
           b.makeLike<StackOp>({ValueRange(gradientsOf(op, b))}));
  });
  addRule<ConcatOp, StackOp, SliceOp, StridedSliceOp, MeshgridOp>(
      context, PIRC_RULE(movementRule));
  addRule<CropOp, DiagonalOp, FrameOp, PadOp, RepeatInterleaveOp,
          SetValueWithTensorOp, TemporalShiftOp, TileOp, UnfoldOp,
          UnfoldDepthOp>(context, PIRC_RULE(scatterBack));
  addRule<Pad3dOp>(context, [](SchemaOp op, Backward &b) {
    scatterBack(op, b, {{"pad_value", 0.0}});
  });
  addRule<DiagOp>(context, [](SchemaOp op, Backward &b) {
    scatterBack(op, b, {{"padding_value", 0.0}});
  });
}
