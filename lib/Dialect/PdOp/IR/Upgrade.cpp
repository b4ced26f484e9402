// What each format version changed:
//
//   2. A tensor array has a type. It was a tensor of bytes, and each op that
//      read from one stated a `dtype`, to which it converted, and a `rank`.
//      A fusion is a region. A fused layer named its activation in attributes,
//      and `fused_elementwise` held its steps in a string.

#include "pirc/Dialect/PdOp/Upgrade.h"

#include "mlir/IR/Verifier.h"
#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/ChainOps.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/ConvOps.h"
#include "pirc/Dialect/PdOp/CreationOps.h"
#include "pirc/Dialect/PdOp/Fusion.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Meta/Steps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

bool pd::hasOldForm(Operation *op) {
  auto isSet = [&](const AttrSpec &spec) { return op->hasAttr(spec.name); };
  // Every pass asks this of every op, and an interface takes longer to find.
  if (isa<FusedConv2dOp, FusedConv2dTransposeOp, FusedConv2dSumOp,
          FusedMatmulOp>(op))
    return llvm::any_of(cast<SchemaOp>(op).getSchema().retiredAttrs, isSet);
  if (!isa<CreateArrayOp, AssignArrayOp, SliceArrayOp, ArrayWriteOp,
           ArrayLengthOp, ArrayReadOp, ArrayPopOp, ArrayToTensorOp>(op))
    return isa<FusedElementwiseOp>(op);
  Value array = op->getNumOperands() ? op->getOperand(0) : op->getResult(0);
  auto bytes = dyn_cast<RankedTensorType>(array.getType());
  return (bytes && bytes.getElementType().isUnsignedInteger(8)) ||
         (op->hasAttr("dtype") && op->hasAttr("rank"));
}

std::optional<TensorView> pd::oldReadType(DictionaryAttr attrs) {
  std::optional<AttrValue> dtype =
                               toAttrValue(attrs.get("dtype"), AttrKind::DType),
                           rank = toAttrValue(attrs.get("rank"), AttrKind::Int);
  if (!dtype || !rank)
    return std::nullopt;
  return unknownSizes(std::get<DType>(*dtype), std::get<int64_t>(*rank));
}

/// Moves a reader's conversion to a cast of its own, if the op is a reader.
static CastOp splitConversion(Operation *op) {
  std::optional<TensorView> stated = oldReadType(op->getAttrDictionary());
  if (!stated)
    return nullptr;
  op->removeAttr("dtype");
  op->removeAttr("rank");
  Value read = op->getResult(isa<ArrayPopOp>(op));
  if (!areCompatible(typeOf(read), *stated))
    read.setType(toType(op->getContext(), *stated));
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  auto cast = CastOp::create(builder, helperLoc(op->getLoc()), {read},
                             {{"dtype", stated->dtype}});
  read.replaceAllUsesExcept(cast, cast);
  return cast;
}

namespace {
/// Builds what version 1's steps stood for.
struct StepBuilder {
  template <class Op>
  Value make(ArrayRef<OperandGroup> operands, ArrayRef<NamedValue> attrs = {}) {
    return made.emplace_back(Op::create(builder, loc, operands, attrs))
        ->getResult(0);
  }
  /// `a` and `b` are the op's scalar operands, and then its attributes.
  Value step(StringRef name, ValueRange tensors, double a, double b);

  OpBuilder builder;
  Location loc;
  SmallVector<Operation *> made;
};
} // namespace

Value StepBuilder::step(StringRef name, ValueRange tensors, double a,
                        double b) {
  if (name == "identity" && tensors.size() == 1)
    return make<CastOp>({tensors}, {{"dtype", typeOf(tensors[0]).dtype}});
  const OpSchema *schema =
      lookupSchema(loc.getContext(), name == "gelu_tanh" ? "gelu" : name);
  require(schema && schema->fuses &&
              arityOf(schema->step) == std::ssize(tensors),
          "does not support the step \"", name, "\" on ", tensors.size(),
          " operands");
  SmallVector<double> numbers{b, a};
  OperandGroups operands(tensors.begin(), tensors.end());
  while (operands.size() < schema->operands.size())
    operands.emplace_back(
        createScalar(builder, helperLoc(loc), numbers.pop_back_val()));
  SmallVector<NamedValue> attrs;
  for (const AttrSpec &spec : schema->attrs)
    if (spec.kind == AttrKind::Float)
      attrs.push_back({spec.name, numbers.pop_back_val()});
  if (name == "gelu_tanh")
    attrs.push_back({"approximate", true});
  OperationState state(loc, message("pd_op.", schema->name));
  buildSchemaOp(state, *schema, operands, attrs);
  return made.emplace_back(builder.create(state))->getResult(0);
}

/// activation(result) * post_scale + post_shift.
static void upgradeEpilogue(Operation *op) {
  auto take = [&](StringRef name, double fallback) {
    auto number = cast_if_present<FloatAttr>(op->removeAttr(name));
    return number ? number.getValueAsDouble() : fallback;
  };
  auto named = cast_if_present<StringAttr>(op->removeAttr("activation"));
  StringRef activation = named ? named.strref() : "identity";
  double alpha = take("alpha", 0), beta = take("beta", 0),
         scale = take("post_scale", 1), shift = take("post_shift", 0);
  StepBuilder steps{OpBuilder(op->getBlock(), std::next(op->getIterator())),
                    op->getLoc(),
                    {op}};
  Value result = op->getResult(0);
  if (activation != "identity")
    result = steps.step(activation == "gelu" && alpha != 0 ? "gelu_tanh"
                                                           : activation,
                        result, alpha, beta);
  if (scale != 1 || shift != 0)
    result = steps.step("scale", result, scale, shift);
  result.setType(op->getResult(0).getType());
  if (steps.made.size() > 1) {
    op->getResult(0).replaceAllUsesExcept(result, steps.made[1]);
    fuse(steps.made);
  }
}

/// In "add 0 1, scale 2", a number is an input or, after those, an earlier
/// step.
static void upgradeChain(FusedElementwiseOp op) {
  StaticCall call(op);
  checkAgainstRule(call);
  StepBuilder steps{OpBuilder(op), op.getLoc()};
  DType dtype = toDType(op.getDtype()), wide = computeType(dtype);
  SmallVector<Value> values;
  for (Value input : op.getInputs())
    values.push_back(typeOf(input).dtype == wide
                         ? input
                         : steps.make<CastOp>({input}, {{"dtype", wide}}));
  SmallVector<StringRef> texts;
  op.getSteps().split(texts, ',');
  ArrayRef<double> constants = op.getConstants();
  require(
      constants.size() == 2 * texts.size() && texts.size() <= Step::kMaxSteps,
      "needs up to ", Step::kMaxSteps, " steps, and two constants for each");
  // The inputs that each value depends on.
  SmallVector<llvm::SmallBitVector> sources(
      values.size(), llvm::SmallBitVector(values.size()));
  for (auto [index, own] : llvm::enumerate(sources))
    own.set(index);
  for (auto [index, text] : llvm::enumerate(texts)) {
    SmallVector<StringRef> words;
    llvm::SplitString(text, words);
    require(!words.empty(), "has an empty step");
    SmallVector<Value> operands;
    sources.emplace_back();
    for (StringRef word : llvm::drop_begin(words)) {
      size_t number = 0;
      require(!word.getAsInteger(10, number) && number < values.size(),
              "cannot read the step '", text, "'");
      operands.push_back(values[number]);
      sources.back() |= sources[number];
    }
    values.push_back(steps.step(words[0], operands, constants[2 * index],
                                constants[2 * index + 1]));
  }
  // An input that the result does not depend on still lends it its shape.
  Value result = values.back();
  for (unsigned unread : sources.back().flip().set_bits()) {
    Value zero = createInts(steps.builder, helperLoc(op.getLoc()), Dims{0});
    result = steps.make<AddOp>(
        {result, steps.make<FullLikeOp>({values[unread], zero})});
  }
  if (dtype != wide)
    result = steps.make<CastOp>({result}, {{"dtype", dtype}});
  result.setType(op.getType());
  op.replaceAllUsesWith(result);
  fuse(steps.made);
}

LogicalResult pd::upgrade(func::FuncOp program) {
  SmallVector<Operation *> old;
  program.walk([&](Operation *op) {
    if (hasOldForm(op))
      old.push_back(op);
  });
  if (old.empty())
    return success();
  bool hasArrays = llvm::any_of(old, llvm::IsaPred<ArrayOpInterface>);
  SmallVector<CastOp> casts;
  for (Operation *op : old)
    if (failed(reportErrors(op, [&] {
          if (auto chain = dyn_cast<FusedElementwiseOp>(op))
            upgradeChain(chain);
          else if (!isa<ArrayOpInterface>(op))
            upgradeEpilogue(op);
          else if (CastOp cast = splitConversion(op))
            casts.push_back(cast);
        })))
      return failure();
  for (Operation *op :
       llvm::make_filter_range(old, llvm::IsaPred<FusedElementwiseOp>))
    op->erase();
  if (hasArrays && failed(typeArrays(program)))
    return failure();
  // Among declared types, a cast that seems idle may not be.
  for (CastOp cast : casts) {
    if (!hasDeclaredTypes(cast) &&
        cast.getX().getType() == cast.getOut().getType()) {
      cast.getOut().replaceAllUsesWith(cast.getX());
      cast.erase();
    }
  }
  return verify(program);
}
