// Grows a tree of elementwise ops from each one whose result must be stored.

#include "pirc/Dialect/PdOp/ChainOps.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Meta/Chain.h"
#include "pirc/Meta/MathOps.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Spellings.h"

#include "llvm/ADT/SetVector.h"

namespace pirc::pd {
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {

struct Step {
  std::string name;
  ValueRange operands;
  double a = 0, b = 0;
};

} // namespace

static constexpr StringLiteral kRewrite = "fuse-elementwise";

static bool isElementwise(Operation *given) {
  auto op = dyn_cast_or_null<SchemaOp>(given);
  return op && op.getSchema().has(OpFlag::Elementwise);
}

static std::optional<Step> stepFor(Operation *given) {
  if (!isElementwise(given))
    return std::nullopt;
  auto op = cast<SchemaOp>(given);
  DType from = typeOf(op->getOperand(0)).dtype,
        to = typeOf(op->getResult(0)).dtype;
  if (!kFloat.contains(from) || computeType(from) != computeType(to))
    return std::nullopt;

  StaticCall call(op);
  Step step{std::string(op.getSchema().name), op->getOperands().take_front()};
  if (std::optional<Activation> activation = Activation::of(call.get())) {
    step.name = activation->kind == Activation::GeluTanh ? "gelu_tanh"
                : activation->kind == Activation::Swish  ? "swish"
                                                         : step.name;
    std::tie(step.a, step.b) = std::pair(activation->alpha, activation->beta);
  } else if (isa<CastOp>(op)) {
    step.name = "identity";
  } else if (isa<ScaleOp, ClipOp>(op)) {
    if (!llvm::all_of(llvm::drop_begin(call.operands),
                      [](const TensorView &scalar) { return scalar.data; }))
      return std::nullopt;
    auto scale = dyn_cast<ScaleOp>(given);
    step.a = loadFloat(call.operands[1]);
    step.b = scale ? scale.getBias() : loadFloat(call.operands[2]);
    // The first would round otherwise, and the second is an error to report.
    if (scale ? !scale.getBiasAfterScale() && step.b != 0 : !(step.a <= step.b))
      return std::nullopt;
  } else if (auto round = dyn_cast<RoundOp>(given);
             round && round.getDecimals() != 0) {
    return std::nullopt;
  } else {
    step.operands = op->getOperands();
  }
  return chainStepNamed(step.name) < 0 ? std::nullopt : std::optional(step);
}

static llvm::SetVector<Value>
inputsOf(const llvm::SetVector<Operation *> &tree) {
  llvm::SetVector<Value> inputs;
  for (Operation *op : tree) {
    Step step = *stepFor(op);
    for (Value value : step.operands)
      if (!tree.contains(value.getDefiningOp()))
        inputs.insert(value);
  }
  return inputs;
}

/// Why the tree cannot take in `op`, a step that it reads; or null.
static const char *whyNotAbsorbed(llvm::SetVector<Operation *> tree,
                                  Operation *op) {
  Operation *root = tree.front();
  TensorView type = typeOf(op->getResult(0));
  if (op->getBlock() != root->getBlock())
    return "its reader is in another region";
  if (type.shape != typeOf(root->getResult(0)).shape)
    return "its result is broadcast, so it would be computed many times";
  if (isa<CastOp>(op) && kHalf.contains(type.dtype))
    return "a cast to 16 bits has to round";
  if (!llvm::all_of(op->getUsers(),
                    [&](Operation *user) { return tree.contains(user); }))
    return "its result has other readers";
  tree.insert(op);
  if (tree.size() > ChainStep::kMaxSteps ||
      inputsOf(tree).size() > ChainStep::kMaxInputs)
    return "the chain would have too many steps or inputs";
  return nullptr;
}

/// Each op comes after all of its users.
static llvm::SetVector<Operation *> growTree(Operation *root) {
  llvm::SetVector<Operation *> tree;
  tree.insert(root);
  auto tryToAbsorb = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return stepFor(op) && !whyNotAbsorbed(tree, op) && tree.insert(op);
  };
  while (llvm::any_of(inputsOf(tree), tryToAbsorb)) {
  }
  return tree;
}

/// Says why elementwise neighbours are in different trees.
static void explainSeams(ArrayRef<Operation *> ops,
                         ArrayRef<llvm::SetVector<Operation *>> trees,
                         PassObserver &observer) {
  DenseMap<Operation *, const char *> reasons;
  for (const llvm::SetVector<Operation *> &tree : trees)
    for (Value input : inputsOf(tree))
      if (Operation *op = input.getDefiningOp(); stepFor(op))
        reasons[op] = whyNotAbsorbed(tree, op);
  auto isStep = [](Operation *op) { return stepFor(op).has_value(); };
  auto comesFromStep = [&](Value value) {
    return isStep(value.getDefiningOp());
  };
  for (Operation *op : ops) {
    if (const char *reason = reasons.lookup(op))
      observer.missed(op, kRewrite, reason);
    else if (isElementwise(op) && !isStep(op) &&
             (llvm::any_of(op->getUsers(), isStep) ||
              llvm::any_of(op->getOperands(), comesFromStep)))
      observer.missed(op, kRewrite, "no step of a chain computes it");
  }
}

static void fuse(const llvm::SetVector<Operation *> &tree) {
  llvm::SetVector<Value> inputs = inputsOf(tree), values = inputs;
  std::string steps;
  std::vector<double> constants;
  SmallVector<Location> locations;
  for (Operation *op : llvm::reverse(tree)) {
    Step step = *stepFor(op);
    steps += (steps.empty() ? "" : ", ") + step.name;
    for (Value operand : step.operands)
      steps += message(" ", llvm::find(values, operand) - values.begin());
    llvm::append_values(constants, step.a, step.b);
    values.insert(op->getResult(0));
    locations.push_back(op->getLoc());
  }

  Operation *root = tree.front();
  countStatistic(root, kRewrite);
  OpBuilder builder(root);
  Value fused =
      FusedElementwiseOp::create(builder, builder.getFusedLoc(locations),
                                 {ValueRange(inputs.getArrayRef())},
                                 {{"steps", steps},
                                  {"constants", constants},
                                  {"dtype", typeOf(root->getResult(0)).dtype}});
  fused.setType(root->getResult(0).getType());
  root->getResult(0).replaceAllUsesWith(fused);
  for (Operation *op : tree)
    op->erase();
}

namespace {

struct FuseElementwisePass
    : pd::impl::FuseElementwisePassBase<FuseElementwisePass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(checkDevice(getOperation(), device)) ||
        failed(inferTypesIfDeclared(getOperation())))
      return signalPassFailure();
    // The CPU's fast kernel for chains takes these.
    auto isTaken = [&](Value value) {
      return !namesCpu(device) ||
             DTypeSet{DType::F32, DType::BF16}.contains(typeOf(value).dtype);
    };
    DenseSet<Operation *> taken;
    std::vector<llvm::SetVector<Operation *>> trees;
    SmallVector<Operation *> ops = opsInOrder(getOperation());
    for (Operation *op : llvm::reverse(ops))
      if (!taken.contains(op) && stepFor(op))
        taken.insert_range(trees.emplace_back(growTree(op)));
    PassObserver *observer = PassObserver::of(&getContext());
    if (observer)
      explainSeams(ops, trees, *observer);
    for (const llvm::SetVector<Operation *> &tree : trees) {
      if (tree.size() == 1)
        continue;
      if (isTaken(tree.front()->getResult(0)) &&
          llvm::all_of(inputsOf(tree), isTaken))
        fuse(tree);
      else if (observer)
        observer->missed(tree.front(), kRewrite,
                         "the CPU's chains are in f32 and bf16");
    }
  }
};

} // namespace
