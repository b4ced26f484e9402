// Checks inplace marks without the alias analysis that made them. That one asks
// who reads a value last. This one plays the program forward, notes which
// buffers have been overwritten, and complains when one of those is read.

#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Dialect/PhiKernel/AliasAnalysis.h"
#include "pirc/Dialect/PhiKernel/Passes.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"

namespace pirc::phi {
#define GEN_PASS_DEF_VERIFYINPLACEPASS
#include "pirc/Dialect/PhiKernel/Passes.h.inc"
} // namespace pirc::phi

using namespace mlir;
using namespace pirc;

namespace {

class Checker {
public:
  explicit Checker(Block &program) : commit(phi::commitOf(program)) {}
  LogicalResult play(Block &block);

private:
  using Buffers = llvm::SmallSetVector<Value, 2>;

  /// The buffers that a value may be in, named by the values that began them.
  Buffers buffersOf(Value value) const;
  LogicalResult checkReads(Operation *op);
  LogicalResult overwrite(phi::CallOp op, unsigned operand);
  LogicalResult playRegions(Operation *op);

  DenseMap<Value, Buffers> shared;
  DenseMap<Value, Operation *> overwrittenBy;
  DenseSet<Value> keptAsState;
  Operation *commit;
  bool isCommitting = false;
};

struct VerifyInplacePass : phi::impl::VerifyInplacePassBase<VerifyInplacePass> {
  void runOnOperation() override {
    if (failed(phi::verifyInplace(getOperation())))
      signalPassFailure();
  }
};

} // namespace

Checker::Buffers Checker::buffersOf(Value value) const {
  Buffers buffers = shared.lookup(value);
  if (buffers.empty())
    buffers.insert(value);
  return buffers;
}

LogicalResult Checker::checkReads(Operation *op) {
  auto call = dyn_cast<phi::CallOp>(op);
  for (auto [index, value] : llvm::enumerate(op->getOperands())) {
    if (call && call.getSpec(index).role == Role::Type)
      continue;
    for (Value buffer : buffersOf(value)) {
      if (Operation *writer = overwrittenBy.lookup(buffer)) {
        InFlightDiagnostic error =
            writer->emitOpError("overwrites a value that is read later");
        error.attachNote(op->getLoc()) << "it is read here";
        return error;
      }
    }
  }
  return success();
}

LogicalResult Checker::overwrite(phi::CallOp op, unsigned operand) {
  Value target = op.getOperand(operand);
  for (Value buffer : buffersOf(target)) {
    if (isa<BlockArgument>(buffer) &&
        isa<func::FuncOp>(buffer.getParentBlock()->getParentOp()))
      return op.emitOpError("overwrites an input");
    bool isReplaced =
        isCommitting && phi::isReplacedByCommit(op->getOpOperand(operand));
    if ((isa_and_present<pd::ConstantOp, pd::ParameterOp>(
             buffer.getDefiningOp()) &&
         !isReplaced) ||
        keptAsState.contains(buffer))
      return op.emitOpError("overwrites a weight");
    if (buffer.getParentBlock() != op->getBlock())
      return op.emitOpError("overwrites a value from outside its region");
    for (auto [index, other] : llvm::enumerate(op.getInputs()))
      if (index != operand && buffersOf(other).contains(buffer) &&
          !(other == target && op.getSchema().has(OpFlag::Elementwise)))
        return op.emitOpError("overwrites another of its own operands");
    overwrittenBy[buffer] = op;
  }
  return success();
}

LogicalResult Checker::playRegions(Operation *op) {
  SmallVector<Value> sources;
  for (OpOperand &operand : op->getOpOperands())
    if (!pd::destinationsOf(operand).empty())
      sources.push_back(operand.get());
  for (Region &region : op->getRegions()) {
    if (failed(play(region.front())))
      return failure();
    llvm::append_range(sources, region.front().getTerminator()->getOperands());
  }
  Buffers outer;
  for (Value source : sources)
    for (Value buffer : buffersOf(source))
      if (!op->isAncestor(buffer.getParentBlock()->getParentOp()))
        outer.insert(buffer);
  for (Value result : op->getResults()) {
    shared[result] = outer;
    shared[result].insert(result);
  }
  return success();
}

LogicalResult Checker::play(Block &block) {
  for (Operation &op : block) {
    isCommitting |= &op == commit;
    if (failed(checkReads(&op)))
      return failure();
    if (isa<RegionBranchOpInterface>(op) && failed(playRegions(&op)))
      return failure();
    if (auto store = dyn_cast<pd::SetParameterOp>(op))
      keptAsState.insert_range(buffersOf(store.getValue()));
    auto call = dyn_cast<phi::CallOp>(op);
    if (!call)
      continue;
    if (call.getSchema().has(OpFlag::View))
      shared[call.getResult(0)] = buffersOf(call.getOperand(0));
    for (AliasPair pair : call.getInplacePairs())
      if (failed(overwrite(call, pair.operand)))
        return failure();
  }
  return success();
}

LogicalResult phi::verifyInplace(func::FuncOp program) {
  return success(llvm::all_of(program.getBody(), [](Block &block) {
    return succeeded(Checker(block).play(block));
  }));
}
