#include "mlir/IR/DialectImplementation.h"
#include "pirc/Dialect/PdOp/Syntax.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Meta/Steps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::phi;

#include "pirc/Dialect/PhiKernel/PhiKernelDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "pirc/Dialect/PhiKernel/PhiKernelAttrs.cpp.inc"

static StringRef nameOf(Place place) {
  return place == Place::Cpu ? "cpu" : "gpu";
}

namespace {
/// Prints places as #cpu and #gpu.
struct PlaceAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    auto place = dyn_cast<PlaceAttr>(attr);
    if (!place)
      return AliasResult::NoAlias;
    os << nameOf(place.getValue());
    return AliasResult::FinalAlias;
  }
};
} // namespace

void PhiKernelDialect::initialize() {
  addAttributes<PlaceAttr, KernelKeyAttr, StepAttr>();
  addOperations<CallOp, CopyOp>();
  addInterfaces<PlaceAliases>();
}

template <class Enum>
static ParseResult parseName(AsmParser &parser, Enum &value, StringRef what,
                             std::optional<Enum> (*lookup)(std::string_view)) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  std::optional<Enum> found = lookup(name);
  if (!found)
    return parser.emitError(loc, "unknown ") << what << " '" << name << "'";
  value = *found;
  return success();
}

static std::optional<Place> parsePlace(std::string_view name) {
  for (Place place : {Place::Cpu, Place::Gpu})
    if (nameOf(place) == StringRef(name))
      return place;
  return std::nullopt;
}

Attribute PlaceAttr::parse(AsmParser &parser, Type) {
  Place place{};
  if (parser.parseLess() || parseName(parser, place, "place", parsePlace) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), place);
}

void PlaceAttr::print(AsmPrinter &printer) const {
  printer << '<' << ::nameOf(getValue()) << '>';
}

Attribute KernelKeyAttr::parse(AsmParser &parser, Type) {
  Backend backend{};
  Layout layout{};
  DType dtype{};
  Algorithm algorithm{};
  if (parser.parseLess() ||
      parseName(parser, backend, "backend", parseBackend) ||
      parser.parseComma() || parseName(parser, layout, "layout", parseLayout) ||
      parser.parseComma() || parseName(parser, dtype, "dtype", parseDType) ||
      (succeeded(parser.parseOptionalComma()) &&
       parseName(parser, algorithm, "algorithm", parseAlgorithm)) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), backend, layout, dtype, algorithm);
}

void KernelKeyAttr::print(AsmPrinter &printer) const {
  printer << message("<", pirc::nameOf(getBackend()), ", ",
                     pirc::nameOf(getLayout()), ", ", getDtype());
  if (getAlgorithm() != Algorithm::Direct)
    printer << ", " << pirc::nameOf(getAlgorithm());
  printer << '>';
}

static std::optional<StepKind> parseStepKind(std::string_view name) {
  auto found = std::ranges::find(fusibleOps(), name, &OpSchema::name);
  return found == fusibleOps().end() ? std::nullopt
                                     : std::optional((*found)->step);
}

/// As `<add 0 1>`, or `<leaky_relu 2 [0.1]>`. Constants that are left out are
/// 0.
Attribute StepAttr::parse(AsmParser &parser, Type) {
  StepKind kind{};
  int x = 0, y = 0, z = 0;
  SmallVector<double> constants;
  if (parser.parseLess() || parseName(parser, kind, "step", parseStepKind) ||
      parser.parseInteger(x) || (arityOf(kind) > 1 && parser.parseInteger(y)) ||
      (arityOf(kind) > 2 && parser.parseInteger(z)) ||
      parser.parseCommaSeparatedList(
          AsmParser::Delimiter::OptionalSquare,
          [&] { return parser.parseFloat(constants.emplace_back()); }) ||
      parser.parseGreater())
    return {};
  if (constants.size() > Step().constants.size())
    return parser.emitError(parser.getNameLoc(),
                            "a step has too many constants"),
           Attribute();
  constants.resize(Step().constants.size());
  return get(parser.getContext(), kind, x, arityOf(kind) > 1 ? y : x, z,
             parser.getBuilder().getDenseF64ArrayAttr(constants));
}

void StepAttr::print(AsmPrinter &printer) const {
  printer << '<' << schemaOf(getKind()).name << ' ' << getX();
  if (arityOf(getKind()) > 1)
    printer << ' ' << getY();
  if (arityOf(getKind()) > 2)
    printer << ' ' << getZ();
  ArrayRef<double> constants = getConstants();
  while (!constants.empty() && std::bit_cast<uint64_t>(constants.back()) == 0)
    constants = constants.drop_back();
  if (!constants.empty())
    pd::printFloats(printer << ' ', constants);
  printer << '>';
}

static Attribute encodingOf(Type type) {
  return TypeSwitch<Type, Attribute>(type)
      .Case<RankedTensorType, pd::ArrayType>(
          [](auto known) { return known.getEncoding(); })
      .Default(Attribute());
}

bool phi::isPlaced(Type type) {
  return isa_and_present<PlaceAttr>(encodingOf(type));
}

Place phi::placeOf(Value value) {
  return cast<PlaceAttr>(encodingOf(value.getType())).getValue();
}

Type phi::withPlace(Type type, Place place) {
  auto encoding = PlaceAttr::get(type.getContext(), place);
  if (auto array = dyn_cast<pd::ArrayType>(type))
    return pd::ArrayType::get(type.getContext(), array.getElement(), encoding);
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.cloneWithEncoding(encoding) : type;
}
