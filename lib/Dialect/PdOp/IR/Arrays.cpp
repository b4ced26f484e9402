// How the types of arrays and of their elements follow from each other.

#include "pirc/Dialect/PdOp/Arrays.h"

#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Dialect/PdOp/Upgrade.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static ArrayType arrayIn(TypeRange operands) {
  require(!operands.empty(), "needs an array");
  auto array = dyn_cast<ArrayType>(operands.front());
  if (!array)
    fail("takes an array, not ", describe(operands.front()));
  return array;
}

/// Sets the type of what is read: the elements', or else the stated one with
/// unknown sizes. Returns whether the array said.
static bool refineRead(TypeRange operands, DictionaryAttr attrs, Type &result) {
  if (RankedTensorType element = arrayIn(operands).getTensorType())
    return result = element, true;
  TensorView stated = oldReadType(attrs).value_or(toView(result));
  result =
      toType(attrs.getContext(), unknownSizes(stated.dtype, stated.rank()));
  return false;
}

void CreateArrayOp::refineResultTypes(TypeRange, DictionaryAttr attrs,
                                      MutableArrayRef<Type> results) {
  results[0] =
      ArrayType::get(attrs.getContext(), NoneType::get(attrs.getContext()));
}

void AssignArrayOp::refineResultTypes(TypeRange operands, DictionaryAttr,
                                      MutableArrayRef<Type> results) {
  results[0] = arrayIn(operands);
}

void SliceArrayOp::refineResultTypes(TypeRange operands, DictionaryAttr,
                                     MutableArrayRef<Type> results) {
  results[0] = arrayIn(operands);
}

void ArrayWriteOp::refineResultTypes(TypeRange operands, DictionaryAttr attrs,
                                     MutableArrayRef<Type> results) {
  require(operands.size() > 1 && !isa<ArrayType>(operands[1]),
          "needs a tensor to write");
  results[0] = joinArrays(arrayIn(operands),
                          ArrayType::get(attrs.getContext(), operands[1]));
}

void ArrayLengthOp::refineResultTypes(TypeRange operands, DictionaryAttr,
                                      MutableArrayRef<Type>) {
  arrayIn(operands);
}

void ArrayReadOp::refineResultTypes(TypeRange operands, DictionaryAttr attrs,
                                    MutableArrayRef<Type> results) {
  refineRead(operands, attrs, results[0]);
}

void ArrayPopOp::refineResultTypes(TypeRange operands, DictionaryAttr attrs,
                                   MutableArrayRef<Type> results) {
  results[0] = arrayIn(operands);
  refineRead(operands, attrs, results[1]);
}

void ArrayToTensorOp::refineResultTypes(TypeRange operands,
                                        DictionaryAttr attrs,
                                        MutableArrayRef<Type> results) {
  if (!refineRead(operands, attrs, results[0]))
    return;
  Adaptor op(ValueRange(), attrs);
  TensorView joined = toView(results[0]);
  int64_t axis = normalizeAxis(op.getAxis(), joined.rank() + op.getUseStack());
  if (op.getUseStack())
    joined.shape.insert(axis, kDynamic);
  else if (joined.rank() > 0)
    joined.shape[axis] = kDynamic;
  results[0] = toType(attrs.getContext(), joined);
}

SmallVector<Type> pd::refinedTypesOf(ArrayOpInterface op) {
  SmallVector<Type> types(op->getResultTypes());
  op.refineResultTypes(op->getOperandTypes(), op->getAttrDictionary(), types);
  return types;
}

namespace {
/// Follows arrays from where they are made. Their types only ever widen.
class ArrayFlow {
public:
  LogicalResult run(Operation *root);

private:
  void reach(Value value, ArrayType type);
  LogicalResult visit(OpOperand &use);

  DenseSet<Value> reached;
  SmallVector<Value> widened;
};
} // namespace

void ArrayFlow::reach(Value value, ArrayType type) {
  if (!reached.insert(value).second) {
    type = joinArrays(cast<ArrayType>(value.getType()), type);
    if (type == value.getType())
      return;
  }
  value.setType(type);
  widened.push_back(value);
}

LogicalResult ArrayFlow::visit(OpOperand &use) {
  auto array = cast<ArrayType>(use.get().getType());
  Operation *user = use.getOwner();
  for (Value destination : destinationsOf(use))
    reach(destination, array);
  if (isa<AssignOp, ShareDataOp>(user)) {
    OpBuilder builder(user);
    Value copy = AssignArrayOp::create(builder, user->getLoc(), {use.get()});
    user->getResult(0).replaceAllUsesWith(copy);
    user->erase();
    reach(copy, array);
  } else if (isa<AssignArrayOp, SliceArrayOp, ArrayWriteOp, ArrayPopOp>(user) &&
             use.getOperandNumber() == 0) {
    return reportErrors(user, [&] {
      reach(user->getResult(0),
            cast<ArrayType>(refinedTypesOf(cast<ArrayOpInterface>(user))[0]));
    });
  }
  return success();
}

LogicalResult ArrayFlow::run(Operation *root) {
  root->walk([&](CreateArrayOp op) {
    reach(op, cast<ArrayType>(refinedTypesOf(op)[0]));
  });
  while (!widened.empty())
    for (OpOperand &use :
         llvm::make_early_inc_range(widened.pop_back_val().getUses()))
      if (failed(visit(use)))
        return failure();
  return success();
}

static void leaveOutArrays(func::FuncOp program, func::ReturnOp terminator) {
  llvm::BitVector arrays;
  for (Type type : terminator.getOperandTypes())
    arrays.push_back(isa<ArrayType>(type));
  if (arrays.none())
    return;
  // A default name goes by the position, which is about to change.
  for (unsigned index : llvm::seq(arrays.size()))
    program.setResultAttr(
        index, kNameAttr,
        StringAttr::get(program.getContext(), outputName(program, index)));
  for (unsigned index : arrays.set_bits())
    emitWarning(terminator.getOperand(index).getLoc())
        << "the output '" << outputName(program, index)
        << "' is left out, as it is a tensor array";
  terminator->eraseOperands(arrays);
  (void)program.eraseResults(arrays);
}

LogicalResult pd::typeArrays(func::FuncOp program) {
  if (failed(ArrayFlow().run(program)))
    return failure();
  auto typeRead = [](ArrayOpInterface op) {
    return WalkResult(reportErrors(op, [&] {
      for (auto [result, type] :
           llvm::zip_equal(op->getResults(), refinedTypesOf(op)))
        if (hasDeclaredTypes(op) || !areCompatibleTypes(result.getType(), type))
          result.setType(type);
    }));
  };
  if (program.walk(typeRead).wasInterrupted())
    return failure();
  if (auto terminator = dyn_cast<func::ReturnOp>(program.front().back())) {
    leaveOutArrays(program, terminator);
    program.setType(program.getFunctionType().clone(
        program.getArgumentTypes(), terminator.getOperandTypes()));
  }
  return success();
}
