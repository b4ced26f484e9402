#include "pirc/Dialect/PdOp/StructureOps.h"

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
  for (auto [value, result] : llvm::zip_equal(values, op->getResults()))
    require(areCompatible(typeOf(value), typeOf(result)), verb, " ",
            typeOf(value), " for a result of ", typeOf(result));
}

static ValueRange yieldedBy(Region &region) {
  Block &block = region.front();
  require(!block.empty() && isa<YieldOp>(block.back()),
          "has a region that does not end in a yield");
  return block.back().getOperands();
}

LogicalResult IfOp::verifyRegions() {
  return reportErrors(*this, [&] {
    checkCondition(getCond());
    for (Region *region : getRegions())
      checkFlow(*this, yieldedBy(*region), "yields");
  });
}

LogicalResult WhileOp::verifyRegions() {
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
