#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Dialect/PhiKernel/AliasAnalysis.h"
#include "pirc/Dialect/PhiKernel/Passes.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"

namespace pirc::phi {
#define GEN_PASS_DEF_INPLACEPASS
#include "pirc/Dialect/PhiKernel/Passes.h.inc"
} // namespace pirc::phi

using namespace mlir;
using namespace pirc;
using namespace pirc::phi;

static constexpr StringLiteral kRewrite = "inplace";

/// Null, or the rest of "The operand ...".
static const char *whyNotOverwritten(CallOp op, AliasPair pair,
                                     const phi::AliasAnalysis &aliases) {
  OpOperand &operand = op->getOpOperand(pair.operand);
  if (const char *reason = aliases.whyStillNeeded(operand))
    return reason;
  if (!areCompatible(pd::typeOf(operand.get()),
                     pd::typeOf(op.getResult(pair.result))))
    return "has another type than the result";
  // The same elements in the same order are read before they are written.
  bool readsInStep = op.getSchema().has(OpFlag::Elementwise);
  bool isShared = llvm::any_of(op->getOpOperands(), [&](OpOperand &other) {
    return &other != &operand && aliases.mayAlias(other.get(), operand.get()) &&
           !(readsInStep && other.get() == operand.get());
  });
  return isShared ? "shares memory with another operand" : nullptr;
}

static void mark(CallOp op, const phi::AliasAnalysis &aliases) {
  pd::PassObserver *observer = pd::PassObserver::of(op.getContext());
  SmallVector<int32_t> marks;
  SmallVector<std::string> reasons;
  for (AliasPair pair : op.getInplaceCandidates()) {
    if (const char *reason = whyNotOverwritten(op, pair, aliases); !reason)
      llvm::append_values(marks, pair.result, pair.operand);
    else if (observer)
      reasons.push_back(message("operand ", pair.operand, " ", reason));
  }
  op.setInplace(marks);
  if (observer && !marks.empty())
    observer->count(kRewrite);
  else if (observer && !reasons.empty())
    observer->missed(op, kRewrite, llvm::join(reasons, "; "));
}

/// Moves the optimisers' steps to the end, where they are the program's commit.
static void sinkUpdates(Block &body) {
  for (Operation *op : llvm::filter_to_vector(llvm::make_pointer_range(body),
                                              onlyUpdatesState)) {
    op->moveBefore(body.getTerminator());
    for (Operation *store : llvm::to_vector(op->getUsers()))
      store->moveBefore(body.getTerminator());
  }
}

namespace {
struct InplacePass : phi::impl::InplacePassBase<InplacePass> {
  void runOnOperation() override {
    func::FuncOp program = getOperation();
    if (program.walk([](pd::SchemaOp) { return WalkResult::interrupt(); })
            .wasInterrupted())
      emitWarning(program.getLoc(),
                  "--phi-inplace marks kernel calls, and this program is not "
                  "lowered; run --pd-select-kernels first");
    llvm::for_each(program.getBody(), sinkUpdates);
    phi::AliasAnalysis aliases(program);
    program.walk([&](CallOp op) { mark(op, aliases); });
    if (failed(verifyInplace(program)))
      signalPassFailure();
  }
};
} // namespace
