#include "Differentiate.h"
#include "pirc/Dialect/PdOp/Gradients.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "llvm/Support/GlobPattern.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static LogicalResult prepareForGradients(func::FuncOp program) {
  if (failed(inferTypesIfDeclared(program)))
    return failure();
  // A mark would go with an op that is decomposed, so it gets an op of its own.
  for (Operation *op : opsInOrder(program)) {
    if (isa<ParameterOp, AssignOp>(op) || !op->removeAttr(kStopGradientAttr))
      continue;
    OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
    for (Value result : op->getResults()) {
      if (result.use_empty() || !isa<RankedTensorType>(result.getType()))
        continue;
      auto barrier =
          AssignOp::create(builder, helperLoc(op->getLoc()), {result});
      barrier->setAttr(kStopGradientAttr, builder.getUnitAttr());
      result.replaceAllUsesExcept(barrier, barrier);
    }
  }
  if (failed(makeDifferentiable(program)))
    return failure();
  return applyPatterns(program, RewritePatternSet(program.getContext()));
}

/// The first few, quoted.
static std::string someOf(ArrayRef<std::string> names) {
  constexpr size_t kMost = 8;
  return names.empty()
             ? "none"
             : "'" + llvm::join(names.take_front(kMost), "', '") + "'" +
                   (names.size() > kMost
                        ? message(" and ", names.size() - kMost, " more")
                        : "");
}

static std::vector<std::string> outputNamesOf(func::FuncOp program) {
  std::vector<std::string> names;
  for (unsigned index : llvm::seq(program.getNumResults()))
    names.push_back(outputName(program, index));
  return names;
}

Value pd::findOutput(func::FuncOp program, StringRef name) {
  std::vector<std::string> names = outputNamesOf(program);
  require(!name.empty() || names.size() == 1,
          "name the output to differentiate; the program has ", someOf(names));
  size_t index = name.empty() ? 0 : llvm::find(names, name) - names.begin();
  require(index < names.size(), "there is no output named '", name.str(),
          "'; the program has ", someOf(names));
  Value output = program.front().back().getOperand(index);
  require(isa<RankedTensorType>(output.getType()) &&
              kFloat.contains(typeOf(output).dtype),
          "the output '", names[index],
          "' is not a tensor of floats, so it has no gradient");
  return output;
}

void pd::insertOutput(func::FuncOp program, unsigned index, StringRef name,
                      Value value) {
  std::vector<std::string> names = outputNamesOf(program);
  require(!llvm::is_contained(names, name), "the program has an output named '",
          name.str(), "' already");
  Builder builder(program);
  // A default name goes by the position, which may change.
  for (size_t later = index; later < names.size(); ++later)
    program.setResultAttr(later, kNameAttr,
                          builder.getStringAttr(names[later]));
  program.front().back().insertOperands(index, value);
  (void)program.insertResult(
      index, value.getType(),
      builder.getDictionaryAttr({{kNameAttr, builder.getStringAttr(name)}}));
}

/// Paddle 1 and 2 do not mark statistics, so they are known by their use.
static bool isTrainable(ParameterOp parameter) {
  return !parameter->hasAttr(kStopGradientAttr) &&
         kFloat.contains(typeOf(parameter).dtype) &&
         llvm::none_of(parameter->getUsers(), [&](Operation *user) {
           auto norm = dyn_cast<BatchNormOp>(user);
           return norm && (norm.getMean() == parameter.getOut() ||
                           norm.getVariance() == parameter.getOut());
         });
}

static std::vector<NamedGradient> findSources(func::FuncOp program,
                                              ArrayRef<std::string> wrt) {
  std::vector<NamedGradient> all, found;
  for (BlockArgument input : program.getArguments())
    all.push_back({inputName(program, input.getArgNumber()), input});
  std::vector<std::string> trainable;
  for (auto parameter : program.getOps<ParameterOp>()) {
    all.push_back({parameter.getParameterName().str(), parameter});
    if (isTrainable(parameter))
      trainable.push_back(all.back().name);
  }
  DenseSet<Value> seen;
  auto take = [&](StringRef name) {
    auto source = std::ranges::find(all, name.str(), &NamedGradient::name);
    if (source != all.end() && seen.insert(source->value).second) {
      require(isa<RankedTensorType>(source->value.getType()) &&
                  (kFloat | kComplex).contains(typeOf(source->value).dtype),
              "'", source->name,
              "' is not a tensor of floats, so it has no gradient");
      found.push_back(*source);
    }
    return source != all.end();
  };
  for (const std::string &entry : wrt.empty() ? ArrayRef(trainable) : wrt) {
    if (take(entry))
      continue;
    std::optional<llvm::GlobPattern> pattern =
        llvm::expectedToOptional(llvm::GlobPattern::create(entry));
    require(llvm::count_if(trainable,
                           [&](StringRef name) {
                             return pattern && pattern->match(name) &&
                                    take(name);
                           }) > 0,
            "there is no input or parameter named '", entry,
            "'; the trainable parameters are ", someOf(trainable));
  }
  return found;
}

FailureOr<std::vector<NamedGradient>>
pd::differentiate(func::FuncOp program, Value target,
                  ArrayRef<std::string> wrt) {
  std::vector<NamedGradient> sources = findSources(program, wrt);
  require(!sources.empty(), "the program has no trainable parameter; in a "
                            "model that pirc has saved, they are constants");
  SmallVector<Operation *> ops(
      llvm::make_pointer_range(program.front().without_terminator()));
  OpBuilder builder(program.front().getTerminator());
  std::vector<Backward::Fault> faults;
  Backward b(builder, helperLoc(target.getLoc()), faults);
  for (const NamedGradient &source : sources)
    b.activate(source.value);
  b.propagate(ops);
  b.give(target, b(target).number(1).apply<ExpandOp>(b.sizesOf(target)));
  b.sweep(ops);
  if (failed(reportFaults(program.getLoc(), faults)))
    return failure();
  // What is not asked for by name is left out if the target does not depend on
  // it.
  std::erase_if(sources, [&](const NamedGradient &source) {
    return !b.find(source.value) && !llvm::is_contained(wrt, source.name);
  });
  require(!sources.empty(), "the output depends on none of the parameters, or "
                            "stop_gradient is set between them");
  for (NamedGradient &source : sources)
    source.gradient = b.gradientOf(source.value);
  return sources;
}

LogicalResult pd::transformProgram(func::FuncOp program,
                                   function_ref<LogicalResult()> body) {
  try {
    return success(succeeded(prepareForGradients(program)) &&
                   succeeded(body()) && succeeded(cleanUp(program)));
  } catch (const Error &error) {
    return emitError(program.getLoc(), error.what());
  }
}

LogicalResult pd::addGradients(func::FuncOp program,
                               const GradientOptions &options) {
  return transformProgram(program, [&] {
    FailureOr<std::vector<NamedGradient>> gradients =
        differentiate(program, findOutput(program, options.of), options.wrt);
    for (const NamedGradient &each :
         gradients.value_or(std::vector<NamedGradient>())) {
      // A second derivative gets the suffix twice.
      std::string name = each.name + "@GRAD";
      while (llvm::is_contained(outputNamesOf(program), name))
        name += "@GRAD";
      insertOutput(program, program.getNumResults(), name, each.gradient);
    }
    return LogicalResult(gradients);
  });
}

namespace pirc::pd {
#define GEN_PASS_DEF_GRADPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

namespace {
struct GradPass : pd::impl::GradPassBase<GradPass> {
  using Base::Base;
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerGradientRules(registry);
  }
  void runOnOperation() override {
    if (failed(addGradients(getOperation(), {of, {wrt.begin(), wrt.end()}})))
      signalPassFailure();
  }
};
} // namespace
