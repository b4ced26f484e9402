// Paddle's gradient ops. Each becomes a function that holds its forward op,
// which is differentiated as any program is, and then inlined.

#include "Backward.h"
#include "mlir/IR/IRMapping.h"
#include "pirc/Dialect/PdOp/GradientOps.h"
#include "pirc/Dialect/PdOp/LossOps.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Meta/Training.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static const OpSchema &forwardOf(SchemaOp op) {
  StringRef name = op.getSchema().name;
  name.consume_back("_grad");
  std::string forward = name.consume_back("_triple")
                            ? name.str() + "_double_grad"
                        : name.consume_back("_double") ? name.str() + "_grad"
                                                       : name.str();
  return *lookupSchema(op->getContext(), forward);
}

namespace {
class Expansion {
public:
  Expansion(SchemaOp op, GraphBuilder &outer)
      : op(op), schema(op.getSchema()), forward(forwardOf(op)), outer(outer),
        builder(op), graph{builder, outer.loc},
        function(func::FuncOp::create(builder, outer.loc, "gradient",
                                      builder.getFunctionType({}, {}))) {
    builder.setInsertionPointToStart(function->addEntryBlock());
  }
  Results run();

private:
  Value pass(Value value, Role role);
  OperandGroup given(std::string_view name) const {
    int index = schema.findOperand(name);
    return index < 0 ? OperandGroup() : groups[index];
  }
  OperandGroup forwardOperand(const OperandSpec &spec);
  OperandGroup gradientsOf(std::string_view result) const;
  void buildForward();
  Results differentiate();
  Results inlineInto(ValueRange gradients);

  SchemaOp op;
  const OpSchema &schema, &forward;
  GraphBuilder &outer;
  OpBuilder builder;
  GraphBuilder graph;
  OwningOpRef<func::FuncOp> function;
  /// The gradient op's operands and the forward op's, inside the function.
  OperandGroups groups, forwardGroups;
  /// Arguments that are given only for their shapes.
  SmallVector<Value> standIns;
  /// For each value that the function returns: its gradient, and what the
  /// gradient op was given for it.
  SmallVector<Value> seeds, known;
  IRMapping arguments;
};
} // namespace

Value Expansion::pass(Value value, Role role) {
  // Rules read axes and sizes from constants.
  if (role == Role::Host || role == Role::Shape)
    if (std::optional<Tensor> contents = contentsOf(value))
      return createConstant(builder, graph.loc, *contents);
  if (kHalf.contains(typeOf(value).dtype))
    value = outer.cast(value, DType::F32);
  Value argument = function->front().addArgument(value.getType(), graph.loc);
  arguments.map(argument, value);
  return argument;
}

OperandGroup Expansion::forwardOperand(const OperandSpec &spec) {
  auto reducesAll = op->getAttrOfType<BoolAttr>("reduce_all");
  if (spec.name == "axis" && reducesAll && reducesAll.getValue())
    return graph.ints({});
  OperandGroup group = given(spec.name);
  if (!group.empty() || spec.arity != Arity::One)
    return group;
  OperandGroup result = given(forward.results[0].name);
  Value model =
      result.empty()
          ? groups[operandShapedLike(StaticCall(op).get(), spec.name)][0]
          : result[0];
  model = arguments.lookup(model);
  // A gradient that is left out is zero.
  if (schema.findOperand(spec.name) >= 0)
    return pass(outer.make<FullLikeOp>({model, outer.ints({0})}), spec.role);
  return standIns.emplace_back(pass(model, spec.role));
}

OperandGroup Expansion::gradientsOf(std::string_view result) const {
  for (auto [spec, group] : llvm::zip_equal(schema.operands, groups))
    if (spec.name != result && differentiatedName(spec.name) == result &&
        forward.findOperand(spec.name) < 0)
      return group;
  return {};
}

void Expansion::buildForward() {
  for (auto [spec, group] : llvm::zip_equal(schema.operands, groupsOf(op)))
    groups.emplace_back(ValueRange(llvm::map_to_vector(
        group, [&](Value value) { return pass(value, spec.role); })));
  for (const OperandSpec &spec : forward.operands)
    forwardGroups.push_back(forwardOperand(spec));
  NamedAttrList attrs(op->getAttrDictionary());
  if (auto all = op->getAttrOfType<BoolAttr>("reduce_all");
      all && all.getValue() && op->hasAttr("axis"))
    attrs.set("axis", builder.getDenseI64ArrayAttr({}));

  SmallVector<Type> types;
  for (const ResultSpec &spec : forward.results) {
    OperandGroup gradients = gradientsOf(spec.name),
                 own = forward.findOperand(spec.name) < 0 ? given(spec.name)
                                                          : OperandGroup();
    size_t count = spec.arity == Arity::List ? gradients.size() : 1;
    gradients.resize(count);
    own.resize(count);
    for (auto [gradient, value] : llvm::zip_equal(gradients, own)) {
      seeds.push_back(gradient);
      known.push_back(value);
      types.push_back(gradient ? gradient.getType()
                      : value  ? value.getType()
                               : builder.getNoneType());
    }
  }
  SchemaOp made =
      createOp(builder, graph.loc, forward, forwardGroups, attrs, types);
  SmallVector<Value> returned;
  for (auto [index, result] : llvm::enumerate(made->getResults())) {
    if (isa<NoneType>(result.getType()) || (!seeds[index] && !known[index]))
      continue;
    seeds[returned.size()] = seeds[index];
    known[returned.size()] = known[index];
    returned.push_back(result);
  }
  func::ReturnOp::create(builder, graph.loc, returned);
  function->setType(builder.getFunctionType(
      function->front().getArgumentTypes(), ValueRange(returned).getTypes()));
}

/// Paddle has given scalars the shape [1], and flattened statistics.
static Value fitted(Term value, Value result) {
  TensorView own = typeOf(value), wanted = typeOf(result);
  own.dtype = wanted.dtype;
  if (!areCompatible(own, wanted))
    require(own.numElements() == wanted.numElements(), "is given ",
            typeOf(value), " for a result of ", wanted);
  return (areCompatible(own, wanted) ? value : value.shapedLike(result))
      .castTo(wanted.dtype);
}

Results Expansion::differentiate() {
  Block &body = function->front();
  SmallVector<Operation *> ops(
      llvm::make_pointer_range(body.without_terminator()));
  builder.setInsertionPoint(body.getTerminator());
  std::vector<Backward::Fault> faults;
  Backward b(builder, graph.loc, faults);

  Results wanted;
  for (const ResultSpec &spec : schema.results) {
    int index = forward.findOperand(differentiatedName(spec.name));
    // A result of another name has the gradients of the first operands.
    for (const OperandGroup &group :
         index < 0 ? ArrayRef(forwardGroups) : ArrayRef(forwardGroups[index]))
      if (group.empty() && spec.arity != Arity::List)
        wanted.emplace_back();
      else
        llvm::append_range(wanted, group);
  }
  wanted.resize(op->getNumResults());
  for (auto [value, result] : llvm::zip_equal(wanted, op->getResults()))
    if (value = result.use_empty() ? nullptr : value; value)
      b.activate(value);
  b.propagate(ops);
  SmallVector<Value> results(body.getTerminator()->getOperands());
  for (auto [result, seed] : llvm::zip_first(results, seeds))
    if (seed) {
      b.activate(result);
      b.give(result, fitted(b(seed), result));
    }
  b.sweep(ops);
  if (!faults.empty())
    fail("cannot be decomposed, as '", faults[0].op.getStringRef().str(), "' ",
         faults[0].cause.empty() ? "has no gradient rule" : faults[0].cause);
  for (Value &value : wanted)
    value = value ? b.gradientOf(value) : value;

  // What the forward pass has computed need not be computed again.
  body.getTerminator()->setOperands({});
  builder.setInsertionPointToStart(&body);
  for (auto [result, value] : llvm::zip_first(results, known)) {
    if (!value || isa<BlockArgument>(result) || result.use_empty())
      continue;
    if (typeOf(value).rank() == typeOf(result).rank())
      result.replaceAllUsesWith(graph.cast(value, typeOf(result).dtype));
  }
  return wanted;
}

Results Expansion::inlineInto(ValueRange gradients) {
  Block &body = function->front();
  body.getTerminator()->setOperands(llvm::filter_to_vector(
      gradients, [](Value value) { return bool(value); }));
  SmallVector<Operation *> ops(
      llvm::make_pointer_range(body.without_terminator()));
  for (Operation *inner : llvm::reverse(ops))
    if (inner->use_empty())
      inner->erase();
  for (Value standIn : standIns)
    for (OpOperand &use : standIn.getUses())
      if (auto reader = dyn_cast<SchemaOp>(use.getOwner()))
        require(specOf(reader, use.getOperandNumber()).role == Role::Type,
                "is not given all that its gradient rule reads");
  for (Operation &inner : body.without_terminator())
    outer.builder.clone(inner, arguments);
  return llvm::map_to_vector(gradients, [&](Value value) {
    return value ? arguments.lookup(value) : value;
  });
}

Results Expansion::run() {
  buildForward();
  require(succeeded(makeDifferentiable(*function)), "cannot be decomposed");
  return inlineInto(differentiate());
}

static LogicalResult expandThroughRule(SchemaOp op, PatternRewriter &rewriter) {
  if (!op.getSchema().has(OpFlag::IsGradient) ||
      !op.getSchema().has(OpFlag::Decomposed))
    return failure();
  replaceWithExpansion(op, Width::AsGiven, rewriter, [&](GraphBuilder &graph) {
    return Expansion(op, graph).run();
  });
  return success();
}

// These are not given enough to build their forward op.

template <class Op>
  requires llvm::is_one_of<Op, ReshapeGradOp, FlattenGradOp, SqueezeGradOp,
                           UnsqueezeGradOp>::value
static Value invert(Op op, GraphBuilder &graph) {
  return Term(graph, op.getOutGrad()).shapedLike(op.getX());
}

static Value invert(TransposeGradOp op, GraphBuilder &graph) {
  return graph.transpose(
      op.getOutGrad(),
      inversePermutation(op.getPerm(), typeOf(op.getOutGrad()).rank()));
}

static Value invert(ReshapeDoubleGradOp op, GraphBuilder &graph) {
  return Term(graph, op.getXGradGrad2()).shapedLike(op.getOutGrad());
}

static Value invert(SplitGradOp op, GraphBuilder &graph) {
  return graph.make<ConcatOp>({op.getOutGrad(), op.getAxis()});
}

static Value invert(UnstackGradOp op, GraphBuilder &graph) {
  return graph.make<StackOp>({op.getOutGrad()}, {{"axis", op.getAxis()}});
}

static Value invert(PixelShuffleGradOp op, GraphBuilder &graph) {
  return graph.make<PixelUnshuffleOp>(
      {op.getOutGrad()}, {{"downscale_factor", op.getUpscaleFactor()},
                          {"data_format", op.getDataFormat().str()}});
}

static Value invert(PixelUnshuffleGradOp op, GraphBuilder &graph) {
  return graph.make<PixelShuffleOp>(
      {op.getOutGrad()}, {{"upscale_factor", op.getDownscaleFactor()},
                          {"data_format", op.getDataFormat().str()}});
}

static Value invert(ChannelShuffleGradOp op, GraphBuilder &graph) {
  int64_t axis = op.getDataFormat() == "NHWC" ? 3 : 1;
  Dims order{0, 1, 2, 3, 4};
  std::swap(order[axis], order[axis + 1]);
  Value grid = graph.unflatten(op.getOutGrad(), axis, {}, {op.getGroups()});
  return graph.flatten(graph.transpose(grid, order), axis, 2);
}

static Value invert(WarpctcGradOp op, GraphBuilder &graph) {
  require(op.getLogitsLength() != nullptr, "does not support LoD sequences");
  return ctcGradient(graph, op.getWarpctcgrad(), op.getLossGrad(),
                     op.getLogitsLength(), op.getNormByTimes());
}

void pd::addGradientDecompositions(RewritePatternSet &patterns) {
  addDecompositions<ReshapeGradOp, FlattenGradOp, SqueezeGradOp,
                    UnsqueezeGradOp, TransposeGradOp, SplitGradOp,
                    UnstackGradOp, PixelShuffleGradOp, PixelUnshuffleGradOp,
                    ReshapeDoubleGradOp, ChannelShuffleGradOp, WarpctcGradOp>(
      patterns, Width::AsGiven,
      [](auto op, GraphBuilder &graph) { return Results{invert(op, graph)}; });
  addDecompositions<SqrtDoubleGradOp>(
      patterns, Width::Widened, [](SqrtDoubleGradOp op, GraphBuilder &graph) {
        Term share(graph, graph.divide(op.getXGradGrad2(), op.getOut()));
        return Results{-share.apply<MultiplyOp>(op.getXGrad()), share * 0.5};
      });
  addPattern(patterns, "expand-gradient", expandThroughRule, /*benefit=*/0);
}
