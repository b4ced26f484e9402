#include "pirc/Paddle/Program.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace pirc;
using namespace pirc::paddle;
using llvm::StringRef;
using Array = llvm::json::Array;
using JsonValue = llvm::json::Value;
using Object = llvm::json::Object;

namespace {
class Writer {
public:
  JsonValue region(const Block &block);

private:
  JsonValue op(const Op &op);

  int regions = 0;
};
} // namespace

template <class Range, class Function>
static Array mapped(const Range &range, Function function) {
  Array array;
  for (const auto &item : range)
    array.push_back(function(item));
  return array;
}

static JsonValue text(const std::string &string) {
  return llvm::json::fixUTF8(string);
}

static JsonValue writeType(const Type &type) {
  if (type.kind == Type::List)
    return Object{{"#", "0.t_vec"}, {"D", mapped(type.elements, writeType)}};
  if (type.kind != Type::Tensor && type.kind != Type::Array)
    return Object{{"#", "NULL"}};
  Object element{{"#", ("0.t_" + namesOf(type.tensor.dtype).json).str()}};
  if (type.kind == Type::Array)
    return Object{
        {"#", "1.t_dense_tensor_array"},
        {"D", Array{std::move(element), Array(type.tensor.shape), "NCHW"}}};
  return Object{{"#", "0.t_dtensor"},
                {"D", Array{std::move(element), Array(type.tensor.shape),
                            "NCHW", Array(), 0}}};
}

static JsonValue writeAttribute(const Attribute &attr) {
  auto tagged = [](StringRef prefix, StringRef tag, JsonValue data,
                   StringRef key = "D") {
    return JsonValue(
        Object{{"#", (prefix + tag).str()}, {key, std::move(data)}});
  };
  if (attr.tag == "place")
    return tagged("1.a_", attr.tag, Array{1, 0, ""});
  if (const auto *list = std::get_if<Attribute::List>(&attr.value)) {
    if (attr.tag != "intarray")
      return tagged("0.a_", "array", mapped(*list, writeAttribute));
    return tagged("1.a_", attr.tag, mapped(*list, [](const Attribute &size) {
                    return std::get<int64_t>(size.value);
                  }));
  }
  if (const auto *string = std::get_if<std::string>(&attr.value)) {
    if (attr.tag != "dtype")
      return tagged("0.a_", attr.tag, text(*string));
    return tagged("1.a_", attr.tag,
                  *string == "Undefined" ? "Undefined(ALL_DTYPE)" : *string);
  }
  if (const auto *flag = std::get_if<bool>(&attr.value))
    return tagged("0.a_", attr.tag, *flag);
  if (const auto *integer = std::get_if<int64_t>(&attr.value))
    return tagged("0.a_", attr.tag, *integer);
  double number = std::get<double>(attr.value);
  if (std::isfinite(number))
    return tagged("0.a_", attr.tag, number);
  // Paddle writes "NaN", but loads only "NAN".
  return tagged("0.a_", attr.tag,
                std::isnan(number) ? "NAN"
                : number > 0       ? "INF"
                                   : "-INF",
                "VD");
}

static JsonValue writeResult(const Value &result) {
  return Object{{"%", result.id}, {"TT", writeType(result.type)}};
}

JsonValue Writer::op(const Op &op) {
  // Paddle's predictor crashes on a parameter that is not marked persistable.
  if (op.name == "builtin.parameter")
    return Object{
        {"#", "p"},
        {"A", Array{0, 1, 1, text(op.string("parameter_name"))}},
        {"O", writeResult(op.results.front())},
        {"OA", op.find("stop_gradient") ? Array{1, 1, 0} : Array{1, 0, 1}}};
  auto [dialect, name] = StringRef(op.name).split('.');
  StringRef number = dialect == "builtin" ? "0."
                     : dialect == "cf"    ? "2."
                                          : "1.";
  Array attrs, optionalAttrs;
  for (const auto &[key, attr] : op.attrs)
    (key == "persistable" || key == "stop_gradient" ? optionalAttrs : attrs)
        .push_back(Object{{"N", key}, {"AT", writeAttribute(attr)}});
  Object json{
      {"#", (number + name).str()},
      {"A", std::move(attrs)},
      {"I", mapped(op.operands, [](int64_t id) { return Object{{"%", id}}; })},
      {"O", mapped(op.results, writeResult)},
      {"OA", std::move(optionalAttrs)}};
  if (!op.regions.empty())
    json["regions"] =
        mapped(op.regions, [&](const Block &block) { return region(block); });
  return json;
}

JsonValue Writer::region(const Block &block) {
  std::string number = std::to_string(regions++);
  Object json{
      {"#", "block_" + number},
      {"args", mapped(block.arguments,
                      [](const Value &argument) {
                        return Object{{"#", argument.id},
                                      {"TT", writeType(argument.type)}};
                      })},
      {"ops", mapped(block.ops, [&](const Op &each) { return op(each); })}};
  return Object{{"#", "region_" + number}, {"blocks", Array{std::move(json)}}};
}

void paddle::writeJson(const Block &program, llvm::raw_ostream &os,
                       Format format) {
  os << JsonValue(Object{
            {"base_code", Object{{"magic", "pir"},
                                 {"trainable", true},
                                 {"version", static_cast<int>(format)}}},
            {"program", Object{{"regions", Array{Writer().region(program)}}}}})
     << '\n';
}
