#include "pirc/API/Limits.h"

#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Support/Limits.h"

using namespace mlir;
using namespace pirc;

namespace {
struct Tally {
  void add(Operation *op);

  size_t ops = 0, operands = 0, splatBytes = 0;
};
} // namespace

static void checkShapes(TypeRange types) {
  for (Type type : types)
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      Dims(Ints(tensor.getShape())).product();
}

void Tally::add(Operation *op) {
  checkShapes(op->getResultTypes());
  for (Region &region : op->getRegions())
    checkShapes(region.getArgumentTypes());
  require(++ops <= kMaxOps, "is past the limit of ", kMaxOps, " ops");
  require((operands += op->getNumOperands()) <= kMaxOperands,
          "is past the limit of ", kMaxOperands, " operands");
  int depth = 0;
  for (Operation *outer = op; outer; outer = outer->getParentOp())
    depth += outer->getNumRegions() > 0;
  // The module and the function do not count.
  require(depth - 2 <= kMaxNesting, "nests regions more than ", kMaxNesting,
          " deep");
  if (auto splat = op->getAttrOfType<SplatElementsAttr>("value"))
    splatBytes += pd::toView(splat.getType()).numBytes();
  require(splatBytes <= kMaxSplatBytes, "is past the limit of ", kMaxSplatBytes,
          " bytes in constants of one repeated element");
}

LogicalResult pirc::checkLimits(ModuleOp module) {
  Tally tally;
  auto check = [&](Operation *op) {
    return WalkResult(pd::reportErrors(op, [&] { tally.add(op); }));
  };
  return failure(module->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}
