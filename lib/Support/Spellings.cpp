#include "pirc/Support/Spellings.h"

#include "pirc/Support/Message.h"

#include <charconv>
#include <ranges>

using namespace pirc;

static std::string lowercase(std::string_view name) {
  std::string lower(name);
  for (char &c : lower)
    if (c >= 'A' && c <= 'Z')
      c += 'a' - 'A';
  return lower;
}

template <class T>
static std::optional<T> parseNumber(std::string_view text) {
  T number = 0;
  const char *begin = std::to_address(text.begin()), *end = begin + text.size();
  auto [stop, error] = std::from_chars(begin, end, number);
  return error == std::errc() && stop == end ? std::optional(number)
                                             : std::nullopt;
}

std::optional<int> pirc::parseDevice(std::string_view name) {
  size_t colon = name.find(':');
  std::string kind = lowercase(name.substr(0, colon));
  std::optional<uint16_t> index = parseNumber<uint16_t>(
      colon == std::string_view::npos ? "0" : name.substr(colon + 1));
  if (kind == "cpu" && index == 0)
    return -1;
  if (kind == "cuda" || kind == "gpu")
    return index;
  return std::nullopt;
}

std::optional<DType> pirc::parsePrecision(std::string_view name) {
  static constexpr std::pair<std::string_view, DType> kPrecisions[] = {
      {"f32", DType::F32},  {"fp32", DType::F32},  {"float32", DType::F32},
      {"f16", DType::F16},  {"fp16", DType::F16},  {"float16", DType::F16},
      {"half", DType::F16}, {"bf16", DType::BF16}, {"bfloat16", DType::BF16}};
  std::string lower = lowercase(name);
  for (auto [spelling, dtype] : kPrecisions)
    if (spelling == lower)
      return dtype;
  return std::nullopt;
}

void pirc::addNamedShape(std::string_view text,
                         std::map<std::string, Dims> &shapes) {
  auto check = [&](bool condition) {
    require(condition, "a shape is written as NAME=-1x3x32x-1, with at most ",
            kMaxRank, " sizes, not as '", text, "'");
  };
  // A name may hold a '=' too.
  size_t equals = text.rfind('=');
  check(equals != std::string_view::npos && equals + 1 < text.size());
  Dims shape;
  for (auto piece : std::views::split(text.substr(equals + 1), 'x')) {
    std::string_view word(piece.begin(), piece.end());
    int64_t size =
        word == "?" ? kDynamic : parseNumber<int64_t>(word).value_or(INT64_MIN);
    check(size >= kDynamic && shape.size() < kMaxRank);
    shape.append(size);
  }
  std::string_view name = text.substr(0, equals);
  require(shapes.emplace(name, shape).second, "the shape of '", name,
          "' is given twice");
}

std::string pirc::joinSizes(const Dims &shape, std::string_view separator) {
  std::string text;
  for (int64_t size : shape)
    text += message(text.empty() ? "" : separator, size);
  return text;
}
