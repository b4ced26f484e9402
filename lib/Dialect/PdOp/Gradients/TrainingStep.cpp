// Makes a training step of an inference program, and tells the two apart again.

#include "Differentiate.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/Gradients.h"
#include "pirc/Dialect/PdOp/LossOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
#include "pirc/Dialect/PdOp/TrainingOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {
class TrainingStep {
public:
  TrainingStep(func::FuncOp program, const TrainingOptions &options)
      : program(program), options(options),
        builder(program.front().getTerminator()),
        graph{builder, helperLoc(program.getLoc())} {}
  LogicalResult build();

private:
  Term addInput(StringRef name, const TensorView &type);
  Value crossEntropy(Value output);
  Value ctc(Value output);
  Term lossOf(Term output);
  void clip(MutableArrayRef<NamedGradient> gradients);
  void update(const NamedGradient &parameter, Value rate);

  func::FuncOp program;
  const TrainingOptions &options;
  OpBuilder builder;
  GraphBuilder graph;
};
} // namespace

Term TrainingStep::addInput(StringRef name, const TensorView &type) {
  unsigned count = program.getNumArguments();
  for (unsigned index : llvm::seq(count))
    require(inputName(program, index) != name,
            "the program has an input named '", name.str(), "' already");
  (void)program.insertArgument(
      count, toType(builder.getContext(), type),
      builder.getDictionaryAttr({{kNameAttr, builder.getStringAttr(name)}}),
      graph.loc);
  return {graph, program.getArgument(count)};
}

/// Exported models end in the function that these losses would apply.
template <class Op>
static Value logitsOf(Value output) {
  auto last = output.getDefiningOp<Op>();
  return last ? last.getX() : output;
}

Value TrainingStep::crossEntropy(Value output) {
  auto softmax = output.getDefiningOp<SoftmaxOp>();
  Dims shape = typeOf(output).shape;
  require(!shape.empty(),
          "cross_entropy needs an output with an axis of classes");
  int64_t axis = normalizeAxis(softmax ? softmax.getAxis() : -1, shape.size());
  shape.erase(axis);
  Value label = addInput("label", {DType::I64, shape})
                    .apply<UnsqueezeOp>(graph.ints({axis}));
  return CrossEntropyWithSoftmaxOp::create(builder, graph.loc,
                                           {logitsOf<SoftmaxOp>(output), label},
                                           {{"axis", axis}})
      .getLoss();
}

Value TrainingStep::ctc(Value output) {
  TensorView type = typeOf(output);
  require(type.rank() == 3, "ctc needs an output of [batch, time, class], not ",
          type);
  Value label = addInput("label", {DType::I64, {type.shape[0], kDynamic}}),
        lengths = addInput("label_length", {DType::I64, {type.shape[0]}}),
        steps = graph.make<ExpandOp>(
            {graph.sizes(output, 1, 2), graph.sizes(output, 0, 1)});
  return graph.make<WarpctcOp>(
      {graph.transpose(logitsOf<SoftmaxOp>(output), {1, 0, 2}), label, steps,
       lengths});
}

Term TrainingStep::lossOf(Term output) {
  StringRef kind = options.loss;
  if (kind == "cross_entropy" || kind == "ctc")
    return {graph, kind == "ctc" ? ctc(output) : crossEntropy(output)};
  if (kind == "output")
    return output;
  require(kind == "mse" || kind == "l1" || kind == "binary_cross_entropy",
          "the loss is cross_entropy, binary_cross_entropy, mse, l1, ctc or "
          "output, not '",
          options.loss, "'");
  Term label = addInput("label", typeOf(output));
  if (kind == "binary_cross_entropy")
    return Term(graph, logitsOf<SigmoidOp>(output))
        .apply<SigmoidCrossEntropyWithLogitsOp>(label);
  // Unlike a subtraction, this refuses a label that would broadcast.
  auto compared =
      createOp(builder, graph.loc, HuberLossOp::getSchema(), {output, label},
               {{"delta", builder.getF64FloatAttr(1)}},
               {output.getType(), output.getType()});
  Term error(graph, compared->getResult(1));
  return kind == "mse" ? error.squared() : error.apply<AbsOp>();
}

void TrainingStep::clip(MutableArrayRef<NamedGradient> gradients) {
  SmallVector<Value> squares =
      llvm::map_to_vector(gradients, [&](const NamedGradient &each) {
        return graph.cast(graph.make<SquaredL2NormOp>({each.gradient}),
                          DType::F64);
      });
  Term norm =
      Term(graph, graph.sum(graph.concat(squares, 0), {0})).apply<SqrtOp>();
  Term factor =
      norm.number(options.clipNorm) / norm.clipped(options.clipNorm, INFINITY);
  for (NamedGradient &each : gradients)
    each.gradient = graph.multiply(each.gradient,
                                   factor.castTo(typeOf(each.gradient).dtype));
}

void TrainingStep::update(const NamedGradient &parameter, Value rate) {
  constexpr double kMomentum = 0.9, kBeta1 = 0.9, kBeta2 = 0.999,
                   kEpsilon = 1e-8;
  TensorView type = typeOf(parameter.value);
  require(parameter.value.getDefiningOp() != nullptr, "'", parameter.name,
          "' is an input, and only parameters are trained");
  auto addState = [&](StringRef suffix, const Dims &shape,
                      double first) -> Value {
    auto own = cast<ShapedType>(
        toType(builder.getContext(), {computeType(type.dtype), shape}));
    auto state = ParameterOp::create(
        builder, graph.loc, own, parameter.name + suffix.str(),
        DenseElementsAttr::get(
            own, builder.getFloatAttr(own.getElementType(), first)));
    state->setAttr(kStopGradientAttr, builder.getUnitAttr());
    return state;
  };
  Term value(graph, parameter.value), gradient(graph, parameter.gradient);
  StringRef kind = options.optimizer;
  if (options.weightDecay > 0 && kind != "adamw")
    gradient = gradient + value * options.weightDecay;
  SchemaOp step;
  if (kind == "sgd") {
    step = SgdOp::create(builder, graph.loc, {value, rate, gradient});
  } else if (kind == "momentum") {
    step = MomentumOp::create(
        builder, graph.loc,
        {value, gradient, addState("_velocity", type.shape, 0), rate},
        {{"mu", kMomentum}});
  } else {
    require(kind == "adam" || kind == "adamw",
            "the optimizer is sgd, momentum, adam or adamw, not '",
            options.optimizer, "'");
    auto number = [&](double given) {
      return createScalar(builder, graph.loc, given);
    };
    step = AdamwOp::create(
        builder, graph.loc,
        {value,
         gradient,
         rate,
         addState("_moment1", type.shape, 0),
         addState("_moment2", type.shape, 0),
         {},
         addState("_beta1_pow", {1}, kBeta1),
         addState("_beta2_pow", {1}, kBeta2),
         {},
         {},
         number(kBeta1),
         number(kBeta2),
         number(kEpsilon)},
        {{"with_decay", kind == "adamw"}, {"coeff", options.weightDecay}});
  }
  OperandGroups groups = groupsOf(step);
  for (auto [result, operand] : step.getSchema().mutations)
    for (Value old : groups[operand])
      SetParameterOp::create(
          builder, graph.loc,
          old.getDefiningOp<ParameterOp>().getParameterName(),
          step->getResult(result));
}

LogicalResult TrainingStep::build() {
  for (double setting : {options.learningRate.value_or(0), options.weightDecay,
                         options.clipNorm})
    require(std::isfinite(setting) && setting >= 0,
            "the learning rate, the weight decay and the norm to clip to are 0 "
            "or more, not ",
            setting);
  require(program.getOps<SetParameterOp>().empty(),
          "the program writes its parameters already; load it as it is");
  Term loss = lossOf({graph, findOutput(program, options.output)})
                  .apply<MeanOp>(graph.ints({}));
  insertOutput(program, 0, "loss", loss);
  FailureOr<std::vector<NamedGradient>> found =
      differentiate(program, loss, options.parameters);
  std::vector<NamedGradient> gradients =
      found.value_or(std::vector<NamedGradient>());
  if (gradients.empty())
    return failure();
  if (options.clipNorm > 0)
    clip(gradients);
  Value rate = options.learningRate
                   ? graph.number(*options.learningRate, DType::F64)
                   : addInput("learning_rate", {DType::F64, {}});
  for (const NamedGradient &each : gradients)
    update(each, rate);
  return success();
}

LogicalResult pd::addTrainingStep(func::FuncOp program,
                                  const TrainingOptions &options) {
  return transformProgram(
      program, [&] { return TrainingStep(program, options).build(); });
}

SmallVector<Operation *> pd::networkParametersOf(func::FuncOp program) {
  // An optimiser reads its state directly or, as a learning rate, through a few
  // ops.
  SetVector<Operation *> settings;
  program.walk([&](SchemaOp op) {
    if (!op.getSchema().has(OpFlag::Updates) &&
        !isa<CheckFiniteAndUnscaleOp, UpdateLossScalingOp>(op))
      return;
    for (auto [spec, group] :
         llvm::zip_equal(op.getSchema().operands, groupsOf(op)))
      if (!llvm::is_contained(
              {"param", "grad", "x", "skip_update", "found_infinite"},
              spec.name) &&
          !group.empty())
        settings.insert(group[0].getDefiningOp());
  });
  for (size_t next = 0; next < settings.size(); ++next)
    if (auto op = dyn_cast_or_null<SchemaOp>(settings[next]);
        op && !isa<UpdateLossScalingOp>(op))
      for (Value operand : op->getOperands())
        settings.insert(operand.getDefiningOp());
  SmallVector<Operation *> parameters;
  for (auto parameter : program.getOps<ParameterOp>())
    if (!settings.contains(parameter))
      parameters.push_back(parameter);
  return parameters;
}
