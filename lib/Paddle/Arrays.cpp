#include "Arrays.h"

#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/StructureOps.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace pirc;

/// A tensor that is written on some path to `array`, or null.
static Value findWritten(Value array) {
  llvm::SetVector<Value> earlier;
  earlier.insert(array);
  for (size_t next = 0; next < earlier.size(); ++next) {
    Value value = earlier[next];
    auto argument = dyn_cast<BlockArgument>(value);
    Operation *op =
        argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
    unsigned index = argument ? argument.getArgNumber()
                              : cast<OpResult>(value).getResultNumber();
    if (auto write = dyn_cast<pd::ArrayWriteOp>(op))
      return write.getX();
    if (auto loop = dyn_cast<pd::WhileOp>(op))
      earlier.insert(loop.getInputs()[index]);
    if (isa<pd::WhileOp, pd::IfOp>(op))
      for (Region &region : op->getRegions())
        earlier.insert(
            region.front().back().getOperand(index + isa<pd::WhileOp>(op)));
    else if (op->getNumOperands() > 0)
      earlier.insert(op->getOperand(0));
  }
  return nullptr;
}

void paddle::typeArrayReads(func::FuncOp program) {
  Builder builder(program.getContext());
  program.walk([&](Operation *op) {
    if (!isa<pd::ArrayReadOp, pd::ArrayPopOp, pd::ArrayToTensorOp>(op))
      return;
    Value written = findWritten(op->getOperand(0));
    auto type =
        written ? dyn_cast<RankedTensorType>(written.getType()) : nullptr;
    if (!type)
      return;
    auto join = dyn_cast<pd::ArrayToTensorOp>(op);
    op->setAttr("dtype", TypeAttr::get(type.getElementType()));
    op->setAttr("rank", builder.getI64IntegerAttr(
                            type.getRank() + (join && join.getUseStack())));
  });
}
