#include "pirc/Support/DTypeSet.h"

#include <array>

using namespace pirc;

namespace {
struct Description {
  std::string_view name;
  size_t size;
};
} // namespace

static constexpr std::array<Description, 13> kDescriptions{{
    {"none", 0},
    {"bool", 1},
    {"i8", 1},
    {"u8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
    {"c64", 8},
    {"c128", 16},
}};

size_t pirc::sizeOf(DType dtype) {
  return kDescriptions[static_cast<size_t>(dtype)].size;
}

std::string_view pirc::nameOf(DType dtype) {
  return kDescriptions[static_cast<size_t>(dtype)].name;
}

std::optional<DType> pirc::parseDType(std::string_view name) {
  for (DType dtype : kAnyDType.members())
    if (nameOf(dtype) == name)
      return dtype;
  return std::nullopt;
}

std::vector<DType> DTypeSet::members() const {
  std::vector<DType> dtypes;
  for (size_t i = 0; i < kDescriptions.size(); ++i)
    if (contains(static_cast<DType>(i)))
      dtypes.push_back(static_cast<DType>(i));
  return dtypes;
}
