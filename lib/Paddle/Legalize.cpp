#include "Legalize.h"

#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// Whether nothing can read the value after this use.
static bool isLastUse(OpOperand &use) {
  for (Operation *op = use.getOwner();; op = op->getParentOp()) {
    Block *block = op->getBlock();
    for (OpOperand &other : use.get().getUses()) {
      Operation *user = block->findAncestorOpInBlock(*other.getOwner());
      if (user && &other != &use &&
          (user == use.getOwner() || op->isBeforeInBlock(user)))
        return false;
    }
    if (block == use.get().getParentBlock())
      return true;
    if (isa<LoopLikeOpInterface>(block->getParentOp()))
      return false;
  }
}

/// Paddle edits an array in place, and its branches share an array's tensors
/// with their results. So each of those gets a copy of one that is read later.
static void copyLiveArrays(Operation *op) {
  if (!isa<ArrayWriteOp, ArrayPopOp, WhileOp, YieldOp>(op))
    return;
  OpBuilder builder(op);
  Location loc = helperLoc(op->getLoc());
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<ArrayType>(operand.get().getType());
    if (!type || isLastUse(operand))
      continue;
    // A copy would have its source's dtype, which another list may not suit.
    if (isa_and_present<NoneType>(type.getElement()))
      operand.set(CreateArrayOp::create(builder, loc, {}));
    else
      operand.set(AssignArrayOp::create(builder, loc, {operand.get()}));
  }
}

/// Paddle's loop writes over its condition, and may free its other operands.
static void copyLiveTensors(WhileOp loop) {
  OpBuilder builder(loop);
  for (OpOperand &operand : loop->getOpOperands())
    if (!isa<ArrayType>(operand.get().getType()) && !isLastUse(operand))
      operand.set(
          AssignOp::create(builder, helperLoc(loop.getLoc()), {operand.get()}));
}

/// Paddle's kernels count these from the start only.
static void countFromStart(Operation *op) {
  if (auto join = dyn_cast<ArrayToTensorOp>(op))
    join.setAxisAttr(Builder(op).getI64IntegerAttr(
        normalizeAxis(join.getAxis(), join.getRank())));
  auto write = dyn_cast<ArrayWriteOp>(op);
  std::optional<Tensor> position =
      write ? contentsOf(write.getI()) : std::nullopt;
  if (!position || loadInt(*position) >= 0)
    return;
  OpBuilder builder(op);
  Location loc = helperLoc(op->getLoc());
  write.getIMutable().set(
      AddOp::create(builder, loc,
                    {ArrayLengthOp::create(builder, loc, {write.getArray()}),
                     createInts(builder, loc, Dims{loadInt(*position)})}));
}

static void expandLinear(LinearV2Op op) {
  IRRewriter rewriter(op);
  Value product =
      MatmulOp::create(rewriter, op.getLoc(), {op.getInput(), op.getWeight()},
                       {{"transpose_y", op.getTransposeWeight()}});
  rewriter.replaceOp(
      op, AddOp::create(rewriter, op.getLoc(), {product, op.getBias()}));
}

LogicalResult paddle::legalize(func::FuncOp program, Format format) {
  auto needsTypes = [&](Operation *op) {
    return isa<ArrayOpInterface>(op) ||
           (format == Format::V3 && isa<LinearV2Op>(op));
  };
  if (failed(expandFused(program)) ||
      (llvm::any_of(opsInOrder(program), needsTypes) &&
       failed(inferTypes(program))))
    return failure();
  for (Operation *op : opsInOrder(program)) {
    auto linear = dyn_cast<LinearV2Op>(op);
    if (failed(reportErrors(op, [&] {
          if (linear && format == Format::V3)
            return expandLinear(linear);
          if (auto loop = dyn_cast<WhileOp>(op))
            copyLiveTensors(loop);
          countFromStart(op);
          copyLiveArrays(op);
        })))
      return failure();
  }
  return success();
}
