// Grows a fusion downwards from each convolution and matmul.

#include "Fusing.h"
#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Rewriting.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static constexpr StringLiteral kEpilogueRewrite = "fuse-epilogue";

/// The first op of the block, outside `ops`, that reads one of their results or
/// holds an op that does.
static Operation *firstReaderOf(ArrayRef<Operation *> ops) {
  Operation *first = nullptr;
  for (Operation *op : ops)
    for (Operation *user : op->getUsers())
      if (user = op->getBlock()->findAncestorOpInBlock(*user);
          !llvm::is_contained(ops, user) &&
          (!first || user->isBeforeInBlock(first)))
        first = user;
  return first;
}

static bool onlyLastEscapes(ArrayRef<Operation *> ops) {
  return llvm::all_of(ops.drop_back(), [&](Operation *op) {
    return llvm::all_of(op->getUsers(), [&](Operation *user) {
      return llvm::is_contained(ops, user);
    });
  });
}

static const char *whyNotFused(ArrayRef<Operation *> ops,
                               const Target &target) {
  CallSite site(ops);
  return site.fault                ? site.fault
         : site.slowsLayer(target) ? "the layer's kernel does not compute it"
                                   : nullptr;
}

static void explain(Operation *layer, const Target &target,
                    PassObserver &observer) {
  for (Operation *user : layer->getUsers()) {
    auto op = dyn_cast<SchemaOp>(user);
    if (!op || !op.getSchema().has(OpFlag::Elementwise))
      continue;
    const char *reason = user->getBlock() != layer->getBlock()
                             ? "the layer is outside its region"
                             : whyNotFused({layer, user}, target);
    observer.missed(user, kEpilogueRewrite,
                    reason ? reason : "the layer's result has other readers");
  }
}

void pd::fuseEpilogues(func::FuncOp program, const Target &target) {
  for (Operation *layer : opsInOrder(program)) {
    auto op = dyn_cast<SchemaOp>(layer);
    if (!op || !op.getSchema().has(OpFlag::TakesEpilogue) ||
        isa<FusionOp>(layer->getParentOp()))
      continue;
    // x * sigmoid(x) is a fusion only once it has both of its steps.
    SmallVector<Operation *> ops{layer};
    size_t whole = 1;
    while (Operation *next = firstReaderOf(ops)) {
      ops.push_back(next);
      if (whyNotFused(ops, target))
        break;
      whole = onlyLastEscapes(ops) ? ops.size() : whole;
    }
    if (whole > 1)
      countStatistic(fuse(ArrayRef(ops).take_front(whole)), kEpilogueRewrite);
    else if (PassObserver *observer = PassObserver::of(program.getContext()))
      explain(layer, target, *observer);
  }
}
