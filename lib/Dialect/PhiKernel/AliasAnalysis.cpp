#include "pirc/Dialect/PhiKernel/AliasAnalysis.h"

#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"

using namespace mlir;
using namespace pirc;
using phi::AliasAnalysis;

bool phi::onlyUpdatesState(Operation *op) {
  auto call = dyn_cast<CallOp>(op);
  return call && call.getSchema().has(OpFlag::Updates) &&
         pirc::placeOf(call.getKey().getBackend()) == Place::Cpu &&
         llvm::all_of(op->getResults(), [](Value result) {
           return result.use_empty() ||
                  (result.hasOneUse() &&
                   isa<pd::SetParameterOp>(*result.user_begin()));
         });
}

Operation *phi::commitOf(Block &program) {
  Operation *first = nullptr;
  for (Operation &op : llvm::reverse(program.without_terminator())) {
    if (onlyUpdatesState(&op))
      first = &op;
    else if (!isa<pd::SetParameterOp>(op))
      break;
  }
  return first;
}

bool phi::isReplacedByCommit(OpOperand &operand) {
  auto parameter = operand.get().getDefiningOp<pd::ParameterOp>();
  auto call = cast<CallOp>(operand.getOwner());
  return parameter &&
         llvm::any_of(call.getInplaceCandidates(), [&](AliasPair pair) {
           return pair.operand == operand.getOperandNumber() &&
                  llvm::any_of(call.getResult(pair.result).getUsers(),
                               [&](Operation *store) {
                                 return cast<pd::SetParameterOp>(store)
                                            .getParameterName() ==
                                        parameter.getParameterName();
                               });
         });
}

AliasAnalysis::AliasAnalysis(Operation *program) {
  if (Region &body = program->getRegion(0); !body.empty())
    commit = commitOf(body.front());
  program->walk([&](Operation *op) { visit(op); });
}

bool AliasAnalysis::isView(Operation *op) {
  auto call = dyn_cast<CallOp>(op);
  return call && call.getSchema().has(OpFlag::View);
}

Value AliasAnalysis::rootOf(Value value) const {
  return viewRoots.lookup_or(value, value);
}

SmallVector<Value> AliasAnalysis::possibleRootsOf(Value value) const {
  SmallVector<Value> roots = mergedRoots.lookup(rootOf(value));
  roots.push_back(rootOf(value));
  return roots;
}

void AliasAnalysis::markUse(DenseMap<Value, Operation *> &uses, Value value,
                            Operation *user) {
  if (Operation *ancestor =
          value.getParentBlock()->findAncestorOpInBlock(*user))
    uses[value] = ancestor;
}

void AliasAnalysis::flow(ValueRange sources, Operation *target) {
  for (Value source : sources) {
    for (Value root : possibleRootsOf(source)) {
      if (target->isAncestor(root.getParentBlock()->getParentOp()))
        continue;
      // A loop may pass a value from any of its positions to any other.
      for (Value result : target->getResults())
        if (!llvm::is_contained(mergedRoots[result], root))
          mergedRoots[result].push_back(root);
    }
  }
}

void AliasAnalysis::visit(Operation *op) {
  auto call = dyn_cast<CallOp>(op);
  for (OpOperand &operand : op->getOpOperands()) {
    markUse(lastUsers, operand.get(), op);
    if (call && call.getSpec(operand.getOperandNumber()).role == Role::Type)
      continue;
    // What becomes state is kept beyond the end of the run.
    Operation *reader =
        isa<pd::SetParameterOp>(op) ? op->getBlock()->getTerminator() : op;
    for (Value root : possibleRootsOf(operand.get()))
      if (!isa_and_present<func::ReturnOp>(lastReaders.lookup(root)))
        markUse(lastReaders, root, reader);
  }
  if (isView(op))
    viewRoots[op->getResult(0)] = rootOf(op->getOperand(0));
  for (OpOperand &operand : op->getOpOperands())
    if (!call && !pd::destinationsOf(operand).empty())
      flow(operand.get(),
           isa<RegionBranchOpInterface>(op) ? op : op->getParentOp());
}

const char *AliasAnalysis::whyStillNeeded(OpOperand &operand) const {
  Value root = rootOf(operand.get());
  Operation *maker = root.getDefiningOp();
  if (!maker && !isa<LoopLikeOpInterface>(root.getParentBlock()->getParentOp()))
    return "is an input";
  Operation *user = operand.getOwner();
  bool commits = commit && user->getBlock() == commit->getBlock() &&
                 !user->isBeforeInBlock(commit);
  if (maker && !isa<CallOp, CopyOp>(maker) &&
      !(commits && isReplacedByCommit(operand)))
    return maker->getNumRegions() > 0 ? "comes out of an if or a while"
                                      : "is a weight";
  if (root.getParentBlock() != operand.getOwner()->getBlock())
    return "comes from outside its region";
  Operation *reader = lastReaders.lookup(root);
  if (reader == operand.getOwner())
    return nullptr;
  return isa_and_present<func::ReturnOp>(reader) ? "is an output, or state"
                                                 : "is read later";
}

bool AliasAnalysis::mayAlias(Value a, Value b) const {
  SmallVector<Value> roots = possibleRootsOf(a);
  return llvm::any_of(possibleRootsOf(b), [&](Value root) {
    return llvm::is_contained(roots, root);
  });
}
