// Building and verifying the ops that a schema describes.

#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Dialect/PdOp/Syntax.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Dialect/PdOp/Upgrade.h"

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

static SmallVector<int32_t> sizesOf(const OpSchema &schema,
                                    DictionaryAttr attrs, size_t operands) {
  if (llvm::count_if(schema.operands, isVariable) > 1) {
    auto sizes = attrs.getAs<DenseI32ArrayAttr>(kGroupSizesAttr);
    return llvm::to_vector(sizes ? sizes.asArrayRef() : ArrayRef<int32_t>());
  }
  auto rest = static_cast<int32_t>(operands + 1 - schema.operands.size());
  return llvm::map_to_vector(schema.operands, [&](const OperandSpec &spec) {
    return isVariable(spec) ? rest : 1;
  });
}

static void applyRule(OperationName name, const OpSchema &schema,
                      ValueRange operands, DictionaryAttr attrs,
                      SmallVectorImpl<Type> &types) {
  if (types.empty())
    types.assign(schema.results.size(), NoneType::get(attrs.getContext()));
  if (auto *onArrays = name.getInterface<ArrayOpInterface>())
    onArrays->refineResultTypes(operands.getTypes(), attrs, types);
  StaticCall call(schema, attrs, sizesOf(schema, attrs, operands.size()),
                  operands, types);
  inferResults(call.get());
  for (auto [type, result] : llvm::zip_equal(types, call.results))
    type = withView(type, result);
}

LogicalResult pd::refineSchemaTypes(OperationName name, const OpSchema &schema,
                                    std::optional<Location> loc,
                                    ValueRange operands, DictionaryAttr attrs,
                                    SmallVectorImpl<Type> &types) {
  NamedAttrList all(attrs);
  addDefaults(name.getContext(), schema, all);
  return reportErrors(loc, name, [&] {
    applyRule(name, schema, operands, all.getDictionary(name.getContext()),
              types);
  });
}

void pd::buildSchemaOp(OperationState &state, const OpSchema &schema,
                       ArrayRef<OperandGroup> groups,
                       ArrayRef<NamedValue> attrs) {
  MLIRContext *context = state.getContext();
  addOperandGroups(state, schema, groups);
  for (const NamedValue &attr : attrs)
    state.attributes.set(attr.name, toAttribute(context, attr.value));
  addDefaults(context, schema, state.attributes);
  applyRule(state.name, schema, state.operands,
            state.attributes.getDictionary(context), state.types);
}

SmallVector<int32_t> pd::groupSizesOf(SchemaOp op) {
  return sizesOf(op.getSchema(), op->getAttrDictionary(), op->getNumOperands());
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
  if (hasOldForm(op))
    return success();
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
    if (auto onArrays = dyn_cast<ArrayOpInterface>(op))
      for (auto [index, given, refined] :
           llvm::enumerate(op->getResultTypes(), refinedTypesOf(onArrays)))
        require(areCompatibleTypes(given, refined), "gives ", describe(refined),
                " as result ", index, ", not ", describe(given));
  });
}

/// Whether all that the op's rule checks of this operand is known already.
static bool isSettled(SchemaOp op, OpOperand &operand) {
  bool isStatic = !typeOf(operand.get()).shape.contains(kDynamic);
  switch (specOf(op, operand.getOperandNumber()).role) {
  case Role::Data:
  case Role::Weights:
    return isStatic;
  case Role::Type:
    return isStatic || op->getNumOperands() == 1;
  case Role::Shape:
    return isConstant(operand.get());
  default:
    return false;
  }
}

Speculation::Speculatability pd::speculatabilityOf(Operation *given) {
  auto op = cast<SchemaOp>(given);
  const OpSchema &schema = op.getSchema();
  if (hasDeclaredTypes(op) || op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOpOperands(),
                    [&](OpOperand &operand) { return isSettled(op, operand); }))
    return Speculation::NotSpeculatable;
  // Arithmetic on integers may divide by zero.
  bool takesAnyValues = schema.has(OpFlag::MovesData) ||
                        specOf(op, 0).role == Role::Type ||
                        (schema.has(OpFlag::Elementwise) &&
                         kFloat.contains(typeOf(op->getOperand(0)).dtype));
  bool isFree = schema.has(OpFlag::View) ||
                llvm::all_of(op->getResults(), [](Value result) {
                  return isSmall(typeOf(result));
                });
  return takesAnyValues && isFree ? Speculation::Speculatable
                                  : Speculation::NotSpeculatable;
}
