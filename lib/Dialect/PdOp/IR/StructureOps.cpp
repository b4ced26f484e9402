#include "pirc/Dialect/PdOp/StructureOps.h"

#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

#define GET_OP_CLASSES
#include "pirc/Dialect/PdOp/StructureOps.cpp.inc"

void PdOpDialect::addStructureOps() {
  addOperations<
#define GET_OP_LIST
#include "pirc/Dialect/PdOp/StructureOps.cpp.inc"
      >();
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

static void checkElements(ElementsAttr elements, Value result) {
  checkDense(elements);
  TensorView type = toView(elements.getType());
  require(type.numElements() != kDynamic && areCompatible(type, typeOf(result)),
          "holds ", type, ", not ", typeOf(result));
}

LogicalResult ConstantOp::verify() {
  return reportErrors(*this, [&] { checkElements(getValue(), getOut()); });
}

LogicalResult ParameterOp::verify() {
  return reportErrors(*this, [&] {
    typeOf(getOut());
    if (ElementsAttr value = getValueAttr())
      checkElements(value, getOut());
  });
}

static void checkCondition(Value value) {
  TensorView type = typeOf(value);
  requireElements(&type, 1, "cond");
}

/// Checks values that become the results of an if or a while.
static void checkFlow(Operation *op, ValueRange values, std::string_view verb) {
  require(values.size() == op->getNumResults(), "has ", op->getNumResults(),
          " results, but ", verb, " ", values.size());
  if (hasDeclaredTypes(op))
    return;
  for (auto [type, result] :
       llvm::zip_equal(values.getTypes(), op->getResultTypes()))
    require(areCompatibleTypes(type, result), verb, " ", describe(type),
            " for a result of ", describe(result));
}

static ValueRange yieldedBy(Region &region) {
  Block &block = region.front();
  require(!block.empty() && isa<YieldOp>(block.back()),
          "has a region that does not end in a yield");
  return block.back().getOperands();
}

LogicalResult IfOp::verify() {
  return reportErrors(*this, [&] {
    checkCondition(getCond());
    for (Region *region : getRegions())
      checkFlow(*this, yieldedBy(*region), "yields");
  });
}

LogicalResult WhileOp::verify() {
  return reportErrors(*this, [&] {
    ValueRange yielded = yieldedBy(getBody());
    require(!yielded.empty(), "must yield its next condition");
    checkCondition(getCond());
    checkCondition(yielded.front());
    checkFlow(*this, getInputs(), "starts with");
    checkFlow(*this, getBody().getArguments(), "carries");
    checkFlow(*this, yielded.drop_front(), "yields");
  });
}

LogicalResult FusionOp::verify() {
  return reportErrors(
      *this, [&] { checkFlow(*this, yieldedBy(getBody()), "yields"); });
}

OpFoldResult FusionOp::fold(FoldAdaptor) {
  bool isEmpty = llvm::hasSingleElement(getBody().front());
  return isEmpty && getYielded().getType() == getType() ? getYielded()
                                                        : OpFoldResult();
}

void FusionOp::getSuccessorRegions(
    RegionBranchPoint point, SmallVectorImpl<RegionSuccessor> &successors) {
  if (point.isParent())
    successors.emplace_back(&getBody());
  else
    successors.emplace_back((*this)->getResults());
}

void IfOp::getSuccessorRegions(RegionBranchPoint point,
                               SmallVectorImpl<RegionSuccessor> &successors) {
  if (point.isParent())
    successors.append({&getThenRegion(), &getElseRegion()});
  else
    successors.emplace_back(getResults());
}

void WhileOp::getSuccessorRegions(
    RegionBranchPoint, SmallVectorImpl<RegionSuccessor> &successors) {
  successors.emplace_back(&getBody(), getBody().getArguments());
  successors.emplace_back(getResults());
}

OperandRange WhileOp::getEntrySuccessorOperands(RegionBranchPoint) {
  return getInputs();
}

SmallVector<Region *> WhileOp::getLoopRegions() { return {&getBody()}; }

MutableOperandRange YieldOp::getMutableSuccessorOperands(RegionBranchPoint) {
  unsigned conditions = isa<WhileOp>((*this)->getParentOp());
  return getValuesMutable().slice(conditions, getNumOperands() - conditions);
}

SmallVector<Value, 2> pd::destinationsOf(OpOperand &operand) {
  Operation *op = operand.getOwner();
  auto exit = dyn_cast<RegionBranchTerminatorOpInterface>(op);
  auto branch =
      dyn_cast<RegionBranchOpInterface>(exit ? op->getParentOp() : op);
  if (!branch)
    return {};
  SmallVector<RegionSuccessor, 2> successors;
  branch.getSuccessorRegions(
      exit ? op->getParentRegion() : RegionBranchPoint::parent(), successors);
  SmallVector<Value, 2> destinations;
  for (RegionSuccessor &successor : successors) {
    OperandRange sources = exit ? exit.getSuccessorOperands(successor)
                                : branch.getEntrySuccessorOperands(successor);
    if (!sources.empty() &&
        operand.getOperandNumber() >= sources.getBeginOperandIndex())
      destinations.push_back(
          successor.getSuccessorInputs()[operand.getOperandNumber() -
                                         sources.getBeginOperandIndex()]);
  }
  return destinations;
}
