#include "mlir/IR/DialectImplementation.h"
#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/Types.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

#define GET_TYPEDEF_CLASSES
#include "pirc/Dialect/PdOp/PdOpTypes.cpp.inc"

void PdOpDialect::addArrayType() { addTypes<ArrayType>(); }

Type ArrayType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  Type element;
  Attribute encoding;
  if (parser.parseLess() ||
      (parser.parseOptionalQuestion() && parser.parseType(element)) ||
      (succeeded(parser.parseOptionalComma()) &&
       parser.parseAttribute(encoding)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<ArrayType>(loc, parser.getContext(), element,
                                      encoding);
}

void ArrayType::print(AsmPrinter &printer) const {
  if (getElement())
    printer << '<' << getElement();
  else
    printer << "<?";
  if (getEncoding())
    printer << ", " << getEncoding();
  printer << '>';
}

LogicalResult ArrayType::verify(function_ref<InFlightDiagnostic()> emitError,
                                Type element, Attribute) {
  if (element && !isa<RankedTensorType, NoneType>(element))
    return emitError() << "an array holds ranked tensors, not " << element;
  return success();
}

ArrayType pd::joinArrays(ArrayType a, ArrayType b) {
  if (isa_and_present<NoneType>(a.getElement()))
    return b;
  if (isa_and_present<NoneType>(b.getElement()))
    return a;
  RankedTensorType x = a.getTensorType(), y = b.getTensorType();
  if (!x || !y || x.getElementType() != y.getElementType() ||
      x.getRank() != y.getRank())
    return ArrayType::get(a.getContext(), Type());
  SmallVector<int64_t> shape;
  for (auto [m, n] : llvm::zip_equal(x.getShape(), y.getShape()))
    shape.push_back(m == n ? m : ShapedType::kDynamic);
  return ArrayType::get(a.getContext(), x.clone(shape));
}

bool pd::areCompatibleTypes(Type a, Type b) {
  auto x = dyn_cast<ArrayType>(a), y = dyn_cast<ArrayType>(b);
  if (x && y && x.getTensorType() && y.getTensorType())
    return areCompatible(toView(x.getElement()), toView(y.getElement()));
  return areCompatible(toView(a), toView(b));
}

std::string pd::describe(Type type) {
  auto array = dyn_cast<ArrayType>(type);
  if (!array)
    return message(toView(type));
  return array.getTensorType()
             ? message("an array of ", toView(array.getElement()))
             : "an array";
}
