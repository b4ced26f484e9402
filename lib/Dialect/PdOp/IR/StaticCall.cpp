#include "pirc/Dialect/PdOp/StaticCall.h"

#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Types.h"

#include <numeric>

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

StaticCall::StaticCall(SchemaOp op)
    : StaticCall(op.getSchema(), op->getAttrDictionary(), groupSizesOf(op),
                 op->getOperands(), op->getResultTypes()) {}

StaticCall::StaticCall(const OpSchema &schema, DictionaryAttr attributes,
                       ArrayRef<int32_t> groupSizes, ValueRange values,
                       TypeRange resultTypes)
    : schema(schema), groupSizes(groupSizes.vec()) {
  for (const AttrSpec &spec : schema.attrs) {
    std::optional<AttrValue> value =
        toAttrValue(attributes.get(StringRef(spec.name)), spec.kind);
    if (!value)
      fail("lacks a valid attribute '", spec.name, "'");
    attrs.push_back(std::move(*value));
  }
  llvm::append_range(results, llvm::map_range(resultTypes, toView));
  llvm::append_range(operands, llvm::map_range(values, typeOf));
  require(
      groupSizes.size() == schema.operands.size() &&
          llvm::all_of(groupSizes, [](int32_t size) { return size >= 0; }) &&
          std::accumulate(groupSizes.begin(), groupSizes.end(), size_t{0}) <=
              values.size(),
      "has operand groups that do not match its operands");
  for (auto [index, value] : llvm::enumerate(values)) {
    areConstant.push_back(isConstant(value));
    Role role = get().specOf(index).role;
    if ((role == Role::Shape || role == Role::Host) && isSmall(operands[index]))
      if (std::optional<Tensor> contents = contentsOf(value))
        setOperand(index, *contents);
  }
}

void StaticCall::setOperand(unsigned index, const Tensor &contents) {
  operands[index] = held.emplace_back(contents);
}

LogicalResult pd::reportErrors(std::optional<Location> loc, OperationName op,
                               function_ref<void()> body) {
  try {
    body();
    return success();
  } catch (const Error &error) {
    return emitOptionalError(loc, "'", op, "' op ", error.what());
  }
}

LogicalResult pd::reportErrors(Operation *op, function_ref<void()> body) {
  try {
    body();
    return success();
  } catch (const Error &error) {
    return op->emitOpError(error.what());
  }
}

void pd::checkAgainstRule(StaticCall &call) {
  std::vector<TensorView> stated = call.results;
  inferResults(call.get());
  for (auto [index, given, inferred] : llvm::enumerate(stated, call.results))
    require(areCompatible(given, inferred), "gives ", inferred, " as result ",
            index, ", not ", given);
}
