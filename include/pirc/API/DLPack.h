// pirc's dtypes in DLPack's terms, for the C and Python interfaces.

#ifndef PIRC_API_DLPACK_H
#define PIRC_API_DLPACK_H

#include "pirc/Support/Tensor.h"

#include <array>

namespace pirc {

struct DLPackType {
  DType dtype;
  /// A `DLDataTypeCode`.
  uint8_t code, bits;
};

inline constexpr std::array<DLPackType, 12> kDLPackTypes{
    {{DType::Bool, 6, 8},
     {DType::I8, 0, 8},
     {DType::U8, 1, 8},
     {DType::I16, 0, 16},
     {DType::I32, 0, 32},
     {DType::I64, 0, 64},
     {DType::F16, 2, 16},
     {DType::BF16, 4, 16},
     {DType::F32, 2, 32},
     {DType::F64, 2, 64},
     {DType::C64, 5, 64},
     {DType::C128, 5, 128}}};

/// `Type` is a `DLDataType`, or nanobind's copy of it.
template <class Type>
Type toDLPack(DType dtype) {
  for (DLPackType known : kDLPackTypes)
    if (known.dtype == dtype)
      return {known.code, known.bits, 1};
  return {};
}

/// `DType::None` if pirc has no such dtype.
template <class Type>
DType fromDLPack(Type type) {
  for (DLPackType known : kDLPackTypes)
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1)
      return known.dtype;
  return DType::None;
}

/// Whether DLPack's strides, which may be null, are those of a dense tensor.
inline bool isRowMajor(const TensorView &tensor, const int64_t *strides) {
  if (!strides || tensor.shape.contains(0))
    return true;
  for (int64_t axis = tensor.rank() - 1, dense = 1; axis >= 0;
       dense *= tensor.shape[axis--])
    if (tensor.shape[axis] != 1 && strides[axis] != dense)
      return false;
  return true;
}

} // namespace pirc

#endif // PIRC_API_DLPACK_H
