// Grows a tree of elementwise ops from each one whose result must be stored.

#include "pirc/Dialect/PdOp/ChainOps.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/MathOps.h"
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

static std::optional<Step> stepFor(Operation *given) {
  auto op = dyn_cast_or_null<SchemaOp>(given);
  if (!op || !op.getSchema().has(OpFlag::Elementwise))
    return std::nullopt;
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

/// Each op comes after all of its users.
static llvm::SetVector<Operation *> growTree(Operation *root) {
  llvm::SetVector<Operation *> tree;
  tree.insert(root);
  Dims shape = typeOf(root->getResult(0)).shape;
  auto tryToAbsorb = [&](Value value) {
    Operation *op = value.getDefiningOp();
    // A cast to 16 bits has to round, and a smaller result would be computed
    // many times over.
    if (!stepFor(op) || op->getBlock() != root->getBlock() ||
        typeOf(value).shape != shape ||
        (isa<CastOp>(op) && kHalf.contains(typeOf(value).dtype)) ||
        !llvm::all_of(op->getUsers(),
                      [&](Operation *user) { return tree.contains(user); }))
      return false;
    tree.insert(op);
    if (inputsOf(tree).size() <= ChainStep::kMaxInputs)
      return true;
    tree.pop_back();
    return false;
  };
  while (tree.size() < ChainStep::kMaxSteps &&
         llvm::any_of(inputsOf(tree), tryToAbsorb)) {
  }
  return tree;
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
    for (const llvm::SetVector<Operation *> &tree : trees)
      if (tree.size() > 1 && isTaken(tree.front()->getResult(0)) &&
          llvm::all_of(inputsOf(tree), isTaken))
        fuse(tree);
  }
};

} // namespace
