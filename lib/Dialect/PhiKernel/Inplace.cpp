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

static bool canOverwrite(CallOp op, AliasPair pair,
                         const phi::AliasAnalysis &aliases) {
  OpOperand &operand = op->getOpOperand(pair.operand);
  if (!aliases.isLastReadOfTemporary(operand) ||
      !areCompatible(pd::typeOf(operand.get()),
                     pd::typeOf(op.getResult(pair.result))))
    return false;
  // The same elements in the same order are read before they are written.
  bool readsInStep = op.getSchema().has(OpFlag::Elementwise);
  return llvm::none_of(op->getOpOperands(), [&](OpOperand &other) {
    return &other != &operand && aliases.mayAlias(other.get(), operand.get()) &&
           !(readsInStep && other.get() == operand.get());
  });
}

namespace {
struct InplacePass : phi::impl::InplacePassBase<InplacePass> {
  void runOnOperation() override {
    const auto &aliases = getAnalysis<phi::AliasAnalysis>();
    getOperation().walk([&](CallOp op) {
      SmallVector<int32_t> marks;
      for (AliasPair pair : op.getInplaceCandidates())
        if (canOverwrite(op, pair, aliases))
          llvm::append_values(marks, pair.result, pair.operand);
      op.setInplace(marks);
    });
    if (failed(verifyInplace(getOperation())))
      signalPassFailure();
  }
};
} // namespace
