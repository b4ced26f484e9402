#include "pirc/Paddle/Program.h"
#include "pirc/Support/Brackets.h"
#include "pirc/Support/Message.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <simdjson.h>

using namespace pirc;
using namespace pirc::paddle;
using llvm::StringRef;
using JsonArray = simdjson::dom::array;
using Json = simdjson::dom::element;

/// What follows the dialect's number and the kind: "f32" in "0.t_f32".
static StringRef tagOf(Json json) {
  StringRef tag = std::string_view(json["#"]);
  return tag.contains('_') ? tag.split('_').second : tag;
}

/// The array under a key that may be absent.
static std::vector<Json> itemsOf(Json json, std::string_view key) {
  std::vector<Json> items;
  if (Json value; !json[key].get(value) && !value.is_null())
    for (Json item : JsonArray(value))
      items.push_back(item);
  return items;
}

static Type readType(Json json) {
  StringRef tag = tagOf(json);
  if (tag == "NULL")
    return {};
  if (tag == "dtensor") {
    std::vector<int64_t> sizes;
    for (Json size : JsonArray(json["D"].at(1)))
      sizes.push_back(size);
    return declaredTensor(&DTypeNames::json, tagOf(json["D"].at(0)), sizes);
  }
  if (tag == "dense_tensor_array")
    return {Type::Array};
  if (tag != "vec")
    return {.kind = Type::Unsupported, .name = tag.str()};
  Type list{Type::List};
  for (Json element : itemsOf(json, "D"))
    list.elements.push_back(readType(element));
  return list;
}

static Attribute readAttribute(Json json);

/// Goes by what the JSON holds, as tags differ between Paddle's releases.
static Attribute readData(Json json) {
  if (json.is_object())
    return readAttribute(json);
  if (json.is_bool())
    return {bool(json)};
  if (json.is_int64())
    return {int64_t(json)};
  if (json.is_number())
    return {double(json)};
  if (json.is_string())
    return {std::string(std::string_view(json))};
  if (json.is_null())
    return {};
  Attribute::List list;
  for (Json element : JsonArray(json))
    list.push_back(readData(element));
  return {list};
}

static Attribute readAttribute(Json json) {
  if (std::string_view name; !json["VD"].get(name)) {
    double value = 0;
    require(llvm::to_float(name, value), "it has the unknown number '", name,
            "'");
    return {value};
  }
  Json data;
  if (json["D"].get(data) || !json["#"].is_string())
    return {};
  return readData(tagOf(json) == "scalar" ? data.at(1).value() : data);
}

static std::string readName(StringRef name) {
  static constexpr StringRef kDialects[] = {"builtin", "pd_op", "cf",
                                            "custom_op", "pd_dist"};
  auto [dialect, op] = name.split('.');
  if (size_t number = 0;
      !dialect.getAsInteger(10, number) && number < std::size(kDialects))
    return (kDialects[number] + "." + op).str();
  return name.str();
}

static Value readResult(Json json) { return {json["%"], readType(json["TT"])}; }

static const char *faultOf(const simdjson::simdjson_error &error) {
  return error.error() == simdjson::NO_SUCH_FIELD ||
                 error.error() == simdjson::INDEX_OUT_OF_BOUNDS
             ? "lacks a field"
             : "has a field of the wrong kind";
}

static Block readRegion(Json region, int depth);

static Op readOp(Json json, int depth) {
  Op op{readName(std::string_view(json["#"]))};
  if (op.name == "p") {
    op.name = "builtin.parameter";
    op.attrs.emplace_back("parameter_name", readData(json["A"].at(3)));
    op.results.push_back(readResult(json["O"]));
    // They are persistable, stop_gradient and trainable.
    if (std::vector<Json> flags = itemsOf(json, "OA"); flags.size() > 1)
      op.attrs.emplace_back("stop_gradient",
                            Attribute{Attribute::List{readData(flags[1])}});
    return op;
  }
  for (Json operand : itemsOf(json, "I"))
    op.operands.push_back(operand["%"]);
  for (Json result : itemsOf(json, "O"))
    op.results.push_back(readResult(result));
  for (std::string_view key : {"A", "OA"})
    for (Json attr : itemsOf(json, key))
      op.attrs.emplace_back(std::string_view(attr["N"]),
                            readAttribute(attr["AT"]));
  for (Json region : itemsOf(json, "regions"))
    op.regions.push_back(readRegion(region, depth + 1));
  return op;
}

static Block readRegion(Json region, int depth) {
  require(depth <= kMaxNesting, "its regions nest more than ", kMaxNesting,
          " deep");
  std::vector<Json> blocks = itemsOf(region, "blocks");
  require(blocks.size() <= 1, "it has a region of several blocks");
  Block block;
  for (Json json : blocks) {
    for (Json argument : itemsOf(json, "args"))
      block.arguments.push_back({argument["#"], readType(argument["TT"])});
    for (Json op : JsonArray(json["ops"])) {
      try {
        block.ops.push_back(readOp(op, depth));
      } catch (const simdjson::simdjson_error &error) {
        std::string_view name;
        fail("it is a malformed Paddle program: op ", block.ops.size() + 1,
             depth ? " of a region" : "",
             op["#"].get(name) ? "" : ", '" + readName(name) + "',", " ",
             faultOf(error));
      }
    }
  }
  return block;
}

/// Paddle 3.3 changed the arithmetic of resizing, and only the format's version
/// tells which is meant.
static void markResizes(Block &block) {
  for (Op &op : block.ops) {
    if (op.name.starts_with("pd_op.") &&
        (op.name.ends_with("_interp") || op.name.ends_with("_interp_grad")))
      op.attrs.emplace_back("as_format4", Attribute{true});
    for (Block &region : op.regions)
      markResizes(region);
  }
}

/// simdjson does not say where a fault is, so LLVM's slower parser finds it.
[[noreturn]] static void refuseInvalid(StringRef json) {
  requireShallow(json);
  // The spaces tell a text that ends too soon from a fault in its last byte.
  json = json.rtrim();
  llvm::Expected<llvm::json::Value> value =
      llvm::json::parse(json.str() + "  ");
  require(!value, "it is not valid JSON: a number or an escape is malformed, "
                  "or is out of range");
  // Such as "[1:7, byte=7]: Expected object key".
  std::string error = llvm::toString(value.takeError());
  auto [place, cause] = StringRef(error).split("]: ");
  size_t end = 0;
  llvm::to_integer(place.split('=').second, end);
  StringRef read = json.take_front(end);
  require(end <= json.size(), "it is truncated: it ends in line ",
          1 + read.count('\n'));
  fail("it is not valid JSON in line ", 1 + read.count('\n'), ", near column ",
       std::max<size_t>(end - (read.rfind('\n') + 1), 1), ": ",
       cause.take_front().lower(), cause.substr(1));
}

Block paddle::readJson(StringRef json) {
  simdjson::dom::parser parser;
  Json root;
  require(!parser.allocate(json.size(), kMaxBrackets + 1),
          "it is too large to read");
  if (parser.parse(json.data(), json.size()).get(root))
    refuseInvalid(json);
  std::string_view magic;
  require(!root["base_code"]["magic"].get(magic) && magic == "pir",
          "it is JSON, but not a Paddle program");
  int64_t version = 0;
  require(!root["base_code"]["version"].get(version),
          "its format version is missing, or is not written as an integer");
  require(version >= 1 && version <= kNewestFormat, "its format version, ",
          version, ", is unknown: pirc reads versions 1 to ", kNewestFormat);
  try {
    require(!itemsOf(root["program"]["regions"].at(0), "blocks").empty(),
            "its program has no block");
    Block program = readRegion(root["program"]["regions"].at(0), 0);
    if (version >= int64_t(Format::V4))
      markResizes(program);
    return program;
  } catch (const simdjson::simdjson_error &error) {
    fail("it is a malformed Paddle program: it ", faultOf(error));
  }
}
