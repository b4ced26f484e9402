#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Dialect/PhiKernel/Passes.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"

using namespace mlir;
using namespace pirc;

LogicalResult phi::verifyPlaces(func::FuncOp program, bool hasDevice) {
  auto check = [&](Operation *op) {
    auto isUsable = [&](Value value) {
      return isa<NoneType>(value.getType()) ||
             (phi::isPlaced(value.getType()) &&
              (hasDevice || phi::placeOf(value) == Place::Cpu));
    };
    // A condition is on the host.
    auto keepsPlace = [&](OpOperand &operand) {
      if (!isUsable(operand.get()))
        return false;
      Place place = phi::placeOf(operand.get());
      SmallVector<Value, 2> next = pd::destinationsOf(operand);
      return next.empty()
                 ? place == Place::Cpu
                 : llvm::all_of(next, [&](Value value) {
                     return isUsable(value) && phi::placeOf(value) == place;
                   });
    };
    bool isRight = !isa<pd::FusionOp>(op) &&
                   llvm::all_of(op->getResults(), isUsable) &&
                   llvm::all_of(op->getRegions(), [&](Region &region) {
                     return llvm::all_of(region.getArguments(), isUsable);
                   });
    if (isRight && isa<RegionBranchOpInterface>(op)) {
      isRight = llvm::all_of(op->getOpOperands(), keepsPlace);
      for (Region &region : op->getRegions())
        isRight &=
            llvm::all_of(region.front().back().getOpOperands(), keepsPlace);
    } else if (isRight && isa<pd::ParameterOp, pd::SetParameterOp>(op)) {
      isRight = (phi::placeOf(op->getNumResults() ? op->getResult(0)
                                                  : op->getOperand(0)) ==
                 Place::Gpu) == hasDevice;
    }
    return WalkResult(
        isRight ? success()
                : op->emitOpError(
                      "has a value with no place, or in the wrong one"));
  };
  return failure(program->walk(check).wasInterrupted());
}
