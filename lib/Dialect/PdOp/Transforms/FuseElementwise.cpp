// Grows a tree of elementwise ops from each one whose result must be stored.

#include "Fusing.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Kernels/Registration.h"

#include "llvm/ADT/SetVector.h"

namespace pirc::pd {
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static constexpr StringLiteral kChainRewrite = "fuse-elementwise";

static bool isElementwise(Operation *given) {
  auto op = dyn_cast_or_null<SchemaOp>(given);
  return op && op.getSchema().has(OpFlag::Elementwise);
}

static llvm::SetVector<Value>
inputsOf(const llvm::SetVector<Operation *> &tree) {
  llvm::SetVector<Value> inputs;
  for (Operation *op : tree)
    for (Value value : stepOperandsOf(op))
      if (!tree.contains(value.getDefiningOp()))
        inputs.insert(value);
  return inputs;
}

/// Why the tree cannot take in `op`, a step that it reads; or null.
static const char *whyNotAbsorbed(const llvm::SetVector<Operation *> &tree,
                                  Operation *op) {
  Operation *root = tree.front();

  if (op->getBlock() != root->getBlock())
    return "its reader is in another region";
  if (typeOf(op->getResult(0)).shape !=
      typeOf(isReduction(root) ? root->getOperand(0) : root->getResult(0))
          .shape)
    return "its result is broadcast, so it would be computed many times";

  if (!llvm::all_of(op->getUsers(),
                    [&](Operation *user) { return tree.contains(user); }))
    return "its result has other readers";
  SmallVector<Operation *> ops{op};
  llvm::append_range(ops, llvm::reverse(tree));
  return CallSite(ops).fault;
}

/// Each op comes after all of its users.
static llvm::SetVector<Operation *> growTree(Operation *root) {
  llvm::SetVector<Operation *> tree;
  tree.insert(root);
  auto tryToAbsorb = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return isStep(op) && !whyNotAbsorbed(tree, op) && tree.insert(op);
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
      if (Operation *op = input.getDefiningOp(); isStep(op))
        reasons[op] = whyNotAbsorbed(tree, op);

  auto comesFromStep = [&](Value value) {
    return isStep(value.getDefiningOp());
  };
  for (Operation *op : ops) {
    if (const char *reason = reasons.lookup(op))
      observer.missed(op, kChainRewrite, reason);
    else if (isElementwise(op) && !isStep(op) &&
             (llvm::any_of(op->getUsers(), isStep) ||
              llvm::any_of(op->getOperands(), comesFromStep)))
      observer.missed(op, kChainRewrite, "no step of a chain computes it");
  }
}

void pd::fuseChains(func::FuncOp program, const Target &target) {
  SmallVector<Operation *> ops = opsInOrder(program);
  llvm::erase_if(
      ops, [](Operation *op) { return isa<FusionOp>(op->getParentOp()); });
  DenseSet<Operation *> taken;
  std::vector<llvm::SetVector<Operation *>> trees;
  auto isFast = [&](const llvm::SetVector<Operation *> &tree) {
    SmallVector<Operation *> chain(llvm::reverse(tree));
    return target.supports(CallSite(chain).describe().get());
  };
  for (Operation *op : llvm::reverse(ops)) {
    if (taken.contains(op) || !(isStep(op) || isReduction(op)))
      continue;
    // Steps that a reduction does not take can still make a chain.
    llvm::SetVector<Operation *> tree = growTree(op);
    if (!isReduction(op) || (tree.size() > 1 && isFast(tree)))
      taken.insert_range(trees.emplace_back(std::move(tree)));
  }
  PassObserver *observer = PassObserver::of(program.getContext());
  if (observer)
    explainSeams(ops, trees, *observer);
  for (const llvm::SetVector<Operation *> &tree : trees) {
    if (tree.size() == 1)
      continue;
    if (isFast(tree))
      countStatistic(fuse(llvm::to_vector(llvm::reverse(tree))), kChainRewrite);
    else if (observer)
      observer->missed(tree.front(), kChainRewrite,
                       "the target has no fast kernel for the chain");
  }
}

Dissolved pd::dissolveFusions(func::FuncOp program) {
  Dissolved had;
  program.walk([&](FusionOp fusion) {
    SmallVector<Operation *> ops = dissolve(fusion);
    (llvm::all_of(ops, isElementwise) ? had.chains
     : isReduction(ops.back())        ? had.reductions
                                      : had.epilogues) = true;
  });
  return had;
}

LogicalResult pd::withoutFusions(func::FuncOp program,
                                 function_ref<LogicalResult()> rewrite) {
  if (failed(inferTypesIfDeclared(program)))
    return failure();
  Dissolved had = dissolveFusions(program);
  if (failed(rewrite()))
    return failure();
  // A GPU takes every fusion but a reduction's, and selection dissolves those
  // that the target does not.
  Target target{&builtinKernels(), Place::Gpu};
  if (had.epilogues)
    fuseEpilogues(program, target);
  if (had.reductions)
    fuseChains(program, Target{&builtinKernels()});
  if (had.chains)
    fuseChains(program, target);
  return success();
}

namespace {
struct FuseElementwisePass
    : pd::impl::FuseElementwisePassBase<FuseElementwisePass> {
  using Base::Base;
  void runOnOperation() override {
    func::FuncOp program = getOperation();
    FailureOr<Target> target = parseTarget(program, device, isa);
    if (failed(target) || failed(inferTypesIfDeclared(program)))
      return signalPassFailure();
    dissolveFusions(program);
    fuseEpilogues(program, *target);
    fuseChains(program, *target);
  }
};
} // namespace
