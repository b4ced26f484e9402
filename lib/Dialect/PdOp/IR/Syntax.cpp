#include "pirc/Dialect/PdOp/Syntax.h"

#include "pirc/Dialect/PdOp/Types.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;
using Delimiter = AsmParser::Delimiter;

static ParseResult parseGroup(OpAsmParser &parser, const OperandSpec &spec,
                              ParsedArguments &arguments) {
  auto &operands = arguments.operands;
  size_t before = operands.size();
  if (spec.arity == Arity::List) {
    if (parser.parseOperandList(operands, Delimiter::Square))
      return failure();
  } else if (spec.arity == Arity::One || parser.parseOptionalKeyword("none")) {
    if (parser.parseOperand(operands.emplace_back()))
      return failure();
  }
  arguments.groupSizes.push_back(
      static_cast<int32_t>(operands.size() - before));
  return success();
}

/// Unlike MLIR's own parser, takes 1 for 1.0.
static ParseResult parseNumber(AsmParser &parser, double &value) {
  const char *next = parser.getCurrentLocation().getPointer();
  while (*next == '-' || llvm::isDigit(*next))
    ++next;
  if (*next == '.' || *next == 'x')
    return parser.parseFloat(value);
  int64_t whole = 0;
  ParseResult result = parser.parseInteger(whole);
  value = static_cast<double>(whole);
  return result;
}

static ParseResult parseValue(AsmParser &parser, const AttrSpec *spec,
                              Attribute &value) {
  Builder &builder = parser.getBuilder();
  AttrKind kind = spec ? spec->kind : AttrKind::String;
  if (kind == AttrKind::Ints)
    return success((value = DenseI64ArrayAttr::parse(parser, {})) != nullptr);
  if (kind != AttrKind::Float && kind != AttrKind::Floats)
    return parser.parseAttribute(value);
  SmallVector<double> numbers;
  auto parseOne = [&] { return parseNumber(parser, numbers.emplace_back()); };
  if (kind == AttrKind::Float
          ? parseOne()
          : parser.parseCommaSeparatedList(Delimiter::Square, parseOne))
    return failure();
  value = kind == AttrKind::Float
              ? Attribute(builder.getF64FloatAttr(numbers[0]))
              : builder.getDenseF64ArrayAttr(numbers);
  return success();
}

ParseResult pd::parseArguments(OpAsmParser &parser, const OpSchema &schema,
                               ParsedArguments &arguments) {
  if (parser.parseLParen())
    return failure();
  // Optional operands at the end may be left out, so that an op can gain one.
  bool isClosed = false;
  for (auto [index, spec] : llvm::enumerate(schema.operands)) {
    isClosed = isClosed || (llvm::all_of(schema.operands.subspan(index),
                                         [](const OperandSpec &rest) {
                                           return rest.arity == Arity::Optional;
                                         }) &&
                            succeeded(parser.parseOptionalRParen()));
    if (isClosed)
      arguments.groupSizes.push_back(0);
    else if ((index > 0 && parser.parseComma()) ||
             parseGroup(parser, spec, arguments))
      return failure();
  }
  auto parseEntry = [&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    std::string name;
    if (parser.parseKeywordOrString(&name))
      return failure();
    if (name.empty() || arguments.attrs.get(name))
      return parser.emitError(loc, "expected a new attribute name");
    const AttrSpec *known = nullptr;
    for (const AttrSpec &spec :
         llvm::concat<const AttrSpec>(schema.attrs, schema.retiredAttrs))
      known = spec.name == name ? &spec : known;
    Attribute value = parser.getBuilder().getUnitAttr();
    if (succeeded(parser.parseOptionalEqual()) &&
        parseValue(parser, known, value))
      return failure();
    arguments.attrs.append(name, value);
    return success();
  };
  if ((!isClosed && parser.parseRParen()) ||
      parser.parseCommaSeparatedList(Delimiter::OptionalBraces, parseEntry))
    return failure();
  addDefaults(parser.getContext(), schema, arguments.attrs);
  return success();
}

ParseResult pd::parseSignature(OpAsmParser &parser,
                               const ParsedArguments &arguments,
                               OperationState &state) {
  FunctionType type;
  if (parser.parseColonType(type))
    return failure();
  state.addTypes(type.getResults());
  return parser.resolveOperands(arguments.operands, type.getInputs(),
                                parser.getNameLoc(), state.operands);
}

ParseResult pd::parseSchemaOp(OpAsmParser &parser, OperationState &state,
                              const OpSchema &schema) {
  ParsedArguments arguments;
  if (parseArguments(parser, schema, arguments))
    return failure();
  state.attributes = arguments.attrs;
  addGroupSizes(state, schema, arguments.groupSizes);
  return parseSignature(parser, arguments, state);
}

void pd::printFloats(AsmPrinter &printer, ArrayRef<double> values) {
  printer << '[';
  llvm::interleaveComma(values, printer, [&](double value) {
    printer.printFloat(APFloat(value));
  });
  printer << ']';
}

static void printAttrs(OpAsmPrinter &printer, const OpSchema &schema,
                       DictionaryAttr attrs) {
  llvm::ListSeparator comma;
  bool isOpen = false;
  auto printName = [&](StringRef name) {
    printer << (std::exchange(isOpen, true) ? "" : " {") << StringRef(comma);
    printer.printKeywordOrString(name);
    printer << " = ";
  };
  for (const AttrSpec &spec :
       llvm::concat<const AttrSpec>(schema.attrs, schema.retiredAttrs)) {
    Attribute value = attrs.get(StringRef(spec.name));
    if (!value ||
        (spec.makeDefault &&
         value == toAttribute(attrs.getContext(), spec.makeDefault())))
      continue;
    printName(spec.name);
    if (auto ints = dyn_cast<DenseI64ArrayAttr>(value))
      ints.print(printer);
    else if (auto floats = dyn_cast<DenseF64ArrayAttr>(value))
      printFloats(printer, floats);
    else
      printer.printAttributeWithoutType(value);
  }
  for (NamedAttribute attr : attrs) {
    if (attr.getName().strref().contains('.')) {
      printName(attr.getName());
      printer << attr.getValue();
    }
  }
  printer << (isOpen ? "}" : "");
}

void pd::printArguments(OpAsmPrinter &printer, const OpSchema &schema,
                        ArrayRef<OperandGroup> groups, DictionaryAttr attrs) {
  printer << '(';
  llvm::interleaveComma(llvm::zip_equal(schema.operands, groups), printer,
                        [&](auto operand) {
                          auto [spec, group] = operand;
                          if (spec.arity == Arity::List)
                            printer << '[' << ValueRange(group) << ']';
                          else if (group.empty())
                            printer << "none";
                          else
                            printer << group.front();
                        });
  printer << ')';
  printAttrs(printer, schema, attrs);
}

void pd::printSchemaOp(OpAsmPrinter &printer, Operation *op,
                       const OpSchema &schema) {
  printArguments(printer, schema, groupsOf(cast<SchemaOp>(op)),
                 op->getAttrDictionary());
  printer << " : ";
  printer.printFunctionalType(op);
}
