// What each format version changed:
//
//   2. A tensor array has a type. It was a tensor of bytes, and each op that
//      read from one stated a `dtype`, to which it converted, and a `rank`.

#include "pirc/Dialect/PdOp/Upgrade.h"

#include "mlir/IR/Verifier.h"
#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

bool pd::hasOldForm(Operation *op) {
  if (!isa<ArrayOpInterface>(op))
    return false;
  Value array = op->getNumOperands() ? op->getOperand(0) : op->getResult(0);
  auto bytes = dyn_cast<RankedTensorType>(array.getType());
  return (bytes && bytes.getElementType().isUnsignedInteger(8)) ||
         (op->hasAttr("dtype") && op->hasAttr("rank"));
}

std::optional<TensorView> pd::oldReadType(DictionaryAttr attrs) {
  std::optional<AttrValue> dtype =
                               toAttrValue(attrs.get("dtype"), AttrKind::DType),
                           rank = toAttrValue(attrs.get("rank"), AttrKind::Int);
  if (!dtype || !rank)
    return std::nullopt;
  return unknownSizes(std::get<DType>(*dtype), std::get<int64_t>(*rank));
}

/// Moves a reader's conversion to a cast of its own, if the op is a reader.
static CastOp splitConversion(Operation *op) {
  std::optional<TensorView> stated = oldReadType(op->getAttrDictionary());
  if (!stated)
    return nullptr;
  op->removeAttr("dtype");
  op->removeAttr("rank");
  Value read = op->getResult(isa<ArrayPopOp>(op));
  if (!areCompatible(typeOf(read), *stated))
    read.setType(toType(op->getContext(), *stated));
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  auto cast = CastOp::create(builder, helperLoc(op->getLoc()), {read},
                             {{"dtype", stated->dtype}});
  read.replaceAllUsesExcept(cast, cast);
  return cast;
}

LogicalResult pd::upgrade(func::FuncOp program) {
  SmallVector<Operation *> old;
  program.walk([&](Operation *op) {
    if (hasOldForm(op))
      old.push_back(op);
  });
  if (old.empty())
    return success();
  SmallVector<CastOp> casts;
  for (Operation *op : old)
    if (failed(reportErrors(op, [&] {
          if (CastOp cast = splitConversion(op))
            casts.push_back(cast);
        })))
      return failure();
  if (failed(typeArrays(program)))
    return failure();
  // Among declared types, a cast that seems idle may not be.
  for (CastOp cast : casts) {
    if (!hasDeclaredTypes(cast) &&
        cast.getX().getType() == cast.getOut().getType()) {
      cast.getOut().replaceAllUsesWith(cast.getX());
      cast.erase();
    }
  }
  return verify(program);
}
