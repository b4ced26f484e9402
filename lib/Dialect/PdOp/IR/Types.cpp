#include "pirc/Dialect/PdOp/Types.h"

#include "mlir/IR/Builders.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Support/Message.h"

using namespace mlir;
using namespace pirc;

Type pd::toElementType(MLIRContext *context, DType dtype) {
  Builder builder(context);
  switch (dtype) {
  case DType::None:
    return builder.getNoneType();
  case DType::Bool:
    return builder.getI1Type();
  case DType::U8:
    return builder.getIntegerType(8, /*isSigned=*/false);
  case DType::F16:
    return builder.getF16Type();
  case DType::BF16:
    return builder.getBF16Type();
  case DType::F32:
    return builder.getF32Type();
  case DType::F64:
    return builder.getF64Type();
  case DType::C64:
    return ComplexType::get(builder.getF32Type());
  case DType::C128:
    return ComplexType::get(builder.getF64Type());
  default:
    return builder.getIntegerType(8 * sizeOf(dtype));
  }
}

template <class Printable>
static std::string spell(Printable printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

DType pd::toDType(Type element) {
  if (element.isF32())
    return DType::F32;
  for (auto i = 0U; i <= static_cast<unsigned>(DType::C128); ++i)
    if (element == toElementType(element.getContext(), static_cast<DType>(i)))
      return static_cast<DType>(i);
  fail("has the unsupported dtype ", spell(element));
}

Type pd::toType(MLIRContext *context, const TensorView &tensor,
                Attribute encoding) {
  Type element = toElementType(context, tensor.dtype);
  if (tensor.dtype == DType::None)
    return element;
  Dims shape = tensor.shape;
  std::ranges::replace(shape, kDynamic, ShapedType::kDynamic);
  return RankedTensorType::get({shape.begin(), shape.end()}, element, encoding);
}

Type pd::withView(Type old, const TensorView &tensor) {
  return isa<ArrayType>(old) ? old : toType(old.getContext(), tensor);
}

TensorView pd::toView(Type type) {
  if (isa<NoneType>(type))
    return {};
  if (isa<ArrayType>(type))
    return {DType::U8, {kDynamic}};
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || isa<NoneType>(tensor.getElementType()))
    fail("has the type ", spell(type), ", which is not a ranked tensor");
  TensorView view{toDType(tensor.getElementType()), Ints(tensor.getShape())};
  std::ranges::replace(view.shape, ShapedType::kDynamic, kDynamic);
  return view;
}

Attribute pd::toAttribute(MLIRContext *context, const AttrValue &value) {
  Builder builder(context);
  return std::visit<Attribute>(
      llvm::makeVisitor(
          [&](bool flag) { return builder.getBoolAttr(flag); },
          [&](int64_t number) { return builder.getI64IntegerAttr(number); },
          [&](double number) { return builder.getF64FloatAttr(number); },
          [&](const std::string &text) { return builder.getStringAttr(text); },
          [&](DType dtype) {
            return TypeAttr::get(toElementType(context, dtype));
          },
          [&](const std::vector<int64_t> &list) {
            return builder.getDenseI64ArrayAttr(list);
          },
          [&](const std::vector<double> &list) {
            return builder.getDenseF64ArrayAttr(list);
          }),
      value);
}

std::optional<AttrValue> pd::toAttrValue(Attribute attr, AttrKind kind) {
  std::optional<AttrValue> value;
  if (auto flag = dyn_cast_if_present<BoolAttr>(attr))
    value = flag.getValue();
  else if (auto integer = dyn_cast_if_present<IntegerAttr>(attr))
    value = integer.getValue().trySExtValue();
  else if (auto number = dyn_cast_if_present<FloatAttr>(attr))
    value = number.getValueAsDouble();
  else if (auto text = dyn_cast_if_present<StringAttr>(attr))
    value = text.str();
  else if (auto type = dyn_cast_if_present<TypeAttr>(attr))
    value = toDType(type.getValue());
  else if (auto ints = dyn_cast_if_present<DenseI64ArrayAttr>(attr))
    value = ints.asArrayRef().vec();
  else if (auto floats = dyn_cast_if_present<DenseF64ArrayAttr>(attr))
    value = floats.asArrayRef().vec();
  if (value && value->index() != static_cast<size_t>(kind))
    value.reset();
  return value;
}
