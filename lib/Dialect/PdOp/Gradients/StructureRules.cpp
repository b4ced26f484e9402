// The gradient of an if is an if on the same condition. Each branch computes
// its forward values again, so the first one need not keep them.

#include "Backward.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "pirc/Dialect/PdOp/RandomOps.h"
#include "pirc/Dialect/PdOp/TrainingOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// Makes the branches give the same values each time that they run.
static void fixSeeds(IfOp op) {
  OpBuilder builder(op);
  GraphBuilder graph{builder, helperLoc(op.getLoc())};
  StringRef unrepeatable;
  op.walk([&](SchemaOp inner) {
    auto dropout = dyn_cast<DropoutOp>(*inner);
    if (dropout && !dropout.getIsTest() && !dropout.getFixSeed() &&
        !dropout.getSeedTensor())
      dropout.getSeedTensorMutable().assign(graph.make<RandintOp>(
          {graph.ints({1})},
          {{"low", int64_t{0}}, {"high", int64_t{INT32_MAX}}}));
    else if (inner.getSchema().has(OpFlag::Random) &&
             !isa<DropoutOp, GuardedSqueezeOp, AssertOp>(inner))
      unrepeatable = inner->getName().getStringRef();
  });
  require(unrepeatable.empty(), "has the random op '", unrepeatable.str(),
          "' in a branch");
}

static void branchRule(IfOp op, Backward &b) {
  fixSeeds(op);
  SetVector<Value> used;
  getUsedValuesDefinedAbove(op->getRegions(), used);
  SmallVector<Value> wanted =
      llvm::filter_to_vector(used, [&](Value value) { return b.wants(value); });
  auto isArray = [](Value value) { return isa<ArrayType>(value.getType()); };
  require(llvm::none_of(wanted, isArray) &&
              llvm::none_of(op->getResults(), isArray),
          "passes a tensor array");
  auto backward = IfOp::create(b.builder, b.loc, ValueRange(wanted).getTypes(),
                               op.getCond());
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), backward->getRegions())) {
    OpBuilder::InsertionGuard guard(b.builder);
    b.builder.createBlock(&to);
    IRMapping copies;
    SmallVector<Operation *> ops;
    for (Operation &inner : from.front().without_terminator())
      ops.push_back(b.builder.clone(inner, copies));
    Backward branch(b.builder, b.loc, b.faults);
    for (Value value : wanted)
      branch.activate(value);
    branch.propagate(ops);
    for (auto [result, yielded] :
         llvm::zip_equal(op->getResults(), from.front().back().getOperands()))
      branch.give(copies.lookupOrDefault(yielded), b.find(result));
    branch.sweep(ops);
    YieldOp::create(b.builder, b.loc,
                    llvm::map_to_vector(wanted, [&](Value value) -> Value {
                      return branch.gradientOf(value);
                    }));
  }
  for (auto [value, gradient] : llvm::zip_equal(wanted, backward->getResults()))
    b.give(value, gradient);
}

void pd::addStructureRules(MLIRContext &context) {
  addRule<IfOp>(context, PIRC_RULE(branchRule));
}
