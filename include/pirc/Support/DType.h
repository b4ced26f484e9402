#ifndef PIRC_SUPPORT_DTYPE_H
#define PIRC_SUPPORT_DTYPE_H

#include "pirc/Support/Export.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace pirc {

/// The type of a tensor's elements. `None` marks an absent tensor.
enum class DType : uint8_t {
  None,
  Bool,
  I8,
  U8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  C64,
  C128,
};

PIRC_API size_t sizeOf(DType dtype);
/// The short name, such as "f32".
PIRC_API std::string_view nameOf(DType dtype);
PIRC_API std::optional<DType> parseDType(std::string_view name);

} // namespace pirc

#endif // PIRC_SUPPORT_DTYPE_H
