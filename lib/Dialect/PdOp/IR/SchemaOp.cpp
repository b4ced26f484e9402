// Building and verifying the ops that a schema describes.

#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Syntax.h"
#include "pirc/Dialect/PdOp/Types.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static bool isVariable(const OperandSpec &spec) {
  return spec.arity != Arity::One;
}

void pd::addGroupSizes(OperationState &state, const OpSchema &schema,
                       ArrayRef<int32_t> sizes) {
  if (llvm::count_if(schema.operands, isVariable) > 1)
    state.attributes.set(kGroupSizesAttr,
                         DenseI32ArrayAttr::get(state.getContext(), sizes));
}

static SmallVector<int32_t> sizesOf(const OpSchema &schema,
                                    ArrayRef<OperandGroup> groups) {
  SmallVector<int32_t> sizes(schema.operands.size());
  for (auto [size, group] : llvm::zip(sizes, groups))
    size = static_cast<int32_t>(group.size());
  return sizes;
}

void pd::addOperandGroups(OperationState &state, const OpSchema &schema,
                          ArrayRef<OperandGroup> groups) {
  for (const OperandGroup &group : groups)
    state.addOperands(group);
  addGroupSizes(state, schema, sizesOf(schema, groups));
}

void pd::addDefaults(MLIRContext *context, const OpSchema &schema,
                     NamedAttrList &attrs) {
  for (const AttrSpec &spec : schema.attrs)
    if (spec.makeDefault && !attrs.get(spec.name))
      attrs.append(spec.name, toAttribute(context, spec.makeDefault()));
}

void pd::buildSchemaOp(OperationState &state, const OpSchema &schema,
                       ArrayRef<OperandGroup> groups,
                       ArrayRef<NamedValue> attrs) {
  MLIRContext *context = state.getContext();
  addOperandGroups(state, schema, groups);
  for (const NamedValue &attr : attrs)
    state.attributes.set(attr.name, toAttribute(context, attr.value));
  addDefaults(context, schema, state.attributes);
  if (state.types.empty())
    state.types.assign(schema.results.size(), NoneType::get(context));
  StaticCall call(schema, state.attributes.getDictionary(context),
                  sizesOf(schema, groups), state.operands, state.types);
  inferResults(call.get());
  for (auto [type, result] : llvm::zip_equal(state.types, call.results))
    type = toType(context, result);
}

SmallVector<int32_t> pd::groupSizesOf(SchemaOp op) {
  std::span<const OperandSpec> specs = op.getSchema().operands;
  if (llvm::count_if(specs, isVariable) > 1) {
    auto sizes = op->getAttrOfType<DenseI32ArrayAttr>(kGroupSizesAttr);
    return llvm::to_vector(sizes ? sizes.asArrayRef() : ArrayRef<int32_t>());
  }
  auto rest = static_cast<int32_t>(op->getNumOperands() + 1 - specs.size());
  return llvm::map_to_vector(specs, [&](const OperandSpec &spec) {
    return isVariable(spec) ? rest : 1;
  });
}

OperandGroups pd::groupOperands(ValueRange operands, ArrayRef<int32_t> sizes) {
  OperandGroups groups;
  for (int32_t size : sizes) {
    groups.emplace_back(operands.take_front(size));
    operands = operands.drop_front(size);
  }
  return groups;
}

OperandGroups pd::groupsOf(SchemaOp op) {
  return groupOperands(op->getOperands(), groupSizesOf(op));
}

const OperandSpec &pd::specOf(SchemaOp op, unsigned operand) {
  SmallVector<int32_t> sizes = groupSizesOf(op);
  return Call{.schema = &op.getSchema(), .groupSizes = sizes}.specOf(operand);
}

LogicalResult pd::verifySchemaOp(Operation *op) {
  const OpSchema &schema = cast<SchemaOp>(op).getSchema();
  for (NamedAttribute attr : op->getAttrs()) {
    StringRef name = attr.getName();
    if (schema.findAttr(name) < 0 && name != kGroupSizesAttr &&
        !name.contains('.'))
      return op->emitOpError("has the unknown attribute '") << name << "'";
  }
  if (hasDeclaredTypes(op))
    return success();
  return reportErrors(op, [&] {
    StaticCall call(cast<SchemaOp>(op));
    checkAgainstRule(call);
  });
}
