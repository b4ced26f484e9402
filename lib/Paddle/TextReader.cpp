// Reads what Paddle prints: the spellings of 2024 and of 3.x, and lowered
// dumps, whose kernels it names as the ops that they came from.

#include "OneDnn.h"
#include "pirc/Paddle/Program.h"
#include "pirc/Support/Message.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace pirc;
using namespace pirc::paddle;
using llvm::StringRef;

namespace {

class Parser {
public:
  explicit Parser(StringRef text) : rest(text), counted(text.begin()) {}
  Block parseProgram();
  /// Of the next token.
  std::pair<unsigned, unsigned> position();

private:
  void skipSpace();
  bool peek(StringRef token) { return skipSpace(), rest.starts_with(token); }
  bool accept(StringRef token) {
    return skipSpace(), rest.consume_front(token);
  }
  void expect(StringRef token) {
    require(accept(token), "expected '", token, "'");
  }
  StringRef take(size_t length) {
    return std::exchange(rest, rest.substr(length)).take_front(length);
  }
  StringRef parseWord();
  /// Parses items that commas separate, up to and with `close`.
  void parseList(StringRef close, llvm::function_ref<void()> parseItem);
  /// Guards the recursion of `parse`.
  template <class Parse>
  auto nested(Parse parse);

  std::string parseString();
  Attribute parseBareAttribute();
  Attribute parseAttribute();
  void parseAttributes(Op &op);
  Type parseTensor();
  Type parseType();
  int64_t parseValue();
  void parseOperands(Op &op);
  void parseResultTypes(Op &op);
  Op parseOp();
  void parseOps(Block &block);
  Block parseRegion();

  StringRef rest;
  const char *counted;
  unsigned line = 1, column = 1;
  int depth = 0;
  llvm::StringMap<int64_t> ids;
};

} // namespace

std::pair<unsigned, unsigned> Parser::position() {
  skipSpace();
  for (; counted < rest.begin(); ++counted) {
    line += *counted == '\n';
    column = *counted == '\n' ? 1 : column + 1;
  }
  return {line, column};
}

void Parser::skipSpace() {
  while ((rest = rest.ltrim()).starts_with("//"))
    take(rest.find('\n'));
}

StringRef Parser::parseWord() {
  skipSpace();
  StringRef word = rest.take_while(
      [](char c) { return llvm::isAlnum(c) || StringRef("_.@/").contains(c); });
  require(!word.empty(),
          rest.empty() ? "the text ends too soon" : "expected a name");
  return take(word.size());
}

void Parser::parseList(StringRef close, llvm::function_ref<void()> parseItem) {
  if (accept(close))
    return;
  do
    parseItem();
  while (accept(","));
  require(accept(close), "expected ',' or '", close, "'");
}

template <class Parse>
auto Parser::nested(Parse parse) {
  require(++depth <= kMaxNesting, "this nests more than ", kMaxNesting,
          " deep");
  auto result = parse();
  --depth;
  return result;
}

/// Paddle escapes quotes, but not backslashes.
std::string Parser::parseString() {
  expect("\"");
  std::string text;
  while (!rest.consume_front("\"")) {
    require(!rest.empty(), "a string has no end");
    bool isEscape = rest.starts_with("\\\"") && !rest.starts_with("\\\",") &&
                    !rest.starts_with("\\\"}");
    text += take(isEscape ? 2 : 1).back();
  }
  return text;
}

/// A number, a flag, or something like `float32`, `Place(cpu)` or
/// `<backend:..>`.
Attribute Parser::parseBareAttribute() {
  size_t length = 0;
  for (int open = 0; length < rest.size() && rest[length] != '\n'; ++length) {
    if (open == 0 && StringRef(",]}").contains(rest[length]))
      break;
    open += StringRef("(<[{").contains(rest[length]) -
            StringRef(")>]}").contains(rest[length]);
  }
  StringRef text = take(length).rtrim();
  require(!text.empty(), "expected an attribute's value");
  if (text == "true" || text == "false")
    return {text == "true"};
  if (int64_t integer = 0; text != "-0" && !text.getAsInteger(10, integer))
    return {integer};
  if (double number = 0; !text.getAsDouble(number))
    return {number};
  return text == "<#AttrNull>" ? Attribute() : Attribute{text.str()};
}

Attribute Parser::parseAttribute() {
  // The 2024 form names the kind, as in (Float)1. A complex number is (1,2).
  if (peek("(") && rest.size() > 1 && llvm::isAlpha(rest[1])) {
    take(1);
    parseWord();
    expect(")");
  }
  if (peek("\""))
    return {parseString()};
  if (!accept("["))
    return parseBareAttribute();
  return nested([&] {
    Attribute::List list;
    parseList("]", [&] { list.push_back(parseAttribute()); });
    return Attribute{list};
  });
}

void Parser::parseAttributes(Op &op) {
  expect("{");
  parseList("}", [&] {
    StringRef name = parseWord();
    expect(":");
    op.attrs.emplace_back(name, parseAttribute());
  });
}

Type Parser::parseTensor() {
  llvm::SmallVector<int64_t> sizes;
  for (int64_t size = 0; !rest.consumeInteger(10, size); expect("x"))
    sizes.push_back(size);
  Type type = declaredTensor(&DTypeNames::text, parseWord(), sizes);
  expect(">");
  return type;
}

Type Parser::parseType() {
  if (accept("<<NULL TYPE>>"))
    return {};
  if (accept("vec["))
    return nested([&] {
      Type list{Type::List};
      parseList("]", [&] { list.elements.push_back(parseType()); });
      return list;
    });
  StringRef name = parseWord();
  if (name.ends_with("tensor") && accept("<"))
    return parseTensor();
  if (accept("<")) {
    take(rest.find_first_of(">\n"));
    expect(">");
  }
  return {.kind =
              name.ends_with("tensor_array") ? Type::Array : Type::Unsupported,
          .name = name.str()};
}

int64_t Parser::parseValue() {
  if (accept("<<NULL VALUE>>"))
    return kNullValue;
  expect("%");
  return ids.try_emplace(parseWord(), ids.size() + 1).first->second;
}

void Parser::parseOperands(Op &op) {
  expect("(");
  parseList(")", [&] {
    if (!accept("cond="))
      accept("inputs=");
    if (!peek(")"))
      op.operands.push_back(parseValue());
  });
}

void Parser::parseResultTypes(Op &op) {
  for (Value &result : op.results) {
    if (&result != op.results.data())
      require(accept(","), "expected a type for each of ", op.results.size(),
              " results");
    result.type = parseType();
  }
}

/// Names a lowered op as its pd_op, or as its own dialect's if it has one.
static void raise(Op &op) {
  StringRef name = op.name;
  if (!name.ends_with("_kernel)") && !name.starts_with("onednn_kernel."))
    return;
  op.name = op.find("op_name") ? op.string("op_name")
                               : "pd_op." + name.split('(').first.str();
}

Op Parser::parseOp() {
  Op op;
  std::tie(op.line, op.column) = position();
  require(accept("("), "expected an op, such as (%0) = \"pd_op.relu\" (...");
  parseList(")", [&] { op.results.push_back({parseValue()}); });
  expect("=");
  op.name = peek("\"") ? parseString() : parseWord().str();
  if (accept("[id:")) {
    parseWord();
    expect("]");
  }
  parseOperands(op);
  // A while has neither attributes nor types, and an if may have no attributes.
  if (op.name == "pd_op.while") {
    op.regions.push_back(parseRegion());
    return op;
  }
  if (peek("{"))
    parseAttributes(op);
  if (accept(":")) {
    expect("(");
    parseList(")", [&] { parseType(); });
  }
  expect("->");
  parseResultTypes(op);
  if (peek("{"))
    do
      op.regions.push_back(parseRegion());
    while (accept("else"));
  raise(op);
  return op;
}

void Parser::parseOps(Block &block) {
  auto parseArgument = [&] {
    block.arguments.push_back({parseValue()});
    if (Op ignored; peek("{"))
      parseAttributes(ignored);
  };
  while (accept("^")) {
    accept("kw:");
    for (; peek("%"); accept(","))
      parseArgument();
  }
  while (!peek("}") && !rest.empty())
    block.ops.push_back(parseOp());
}

Block Parser::parseRegion() {
  return nested([&] {
    Block block;
    expect("{");
    parseOps(block);
    expect("}");
    return block;
  });
}

Block Parser::parseProgram() {
  Block program;
  if (peek("{"))
    program = parseRegion();
  else
    parseOps(program);
  skipSpace();
  require(rest.empty(), "expected the end of the program");
  return program;
}

Block paddle::readText(StringRef text) {
  Parser parser(text);
  try {
    Block program = parser.parseProgram();
    raiseOneDnnOps(program);
    return program;
  } catch (const Error &error) {
    auto [line, column] = parser.position();
    fail(line, ":", column, ": ", error.what());
  }
}

bool paddle::looksLikeText(StringRef text) {
  // No MLIR starts with a parenthesis or a brace, and JSON has a quote next.
  while ((text = text.ltrim()).starts_with("//"))
    text = text.substr(text.find('\n'));
  if (!text.consume_front("{"))
    return text.consume_front("(") && text.ltrim().find_first_of("%)<") == 0;
  return text.ltrim().find_first_of("(/^") == 0;
}
