#ifndef PIRC_SUPPORT_DTYPESET_H
#define PIRC_SUPPORT_DTYPESET_H

#include "pirc/Support/DType.h"

#include <initializer_list>
#include <vector>

namespace pirc {

class DTypeSet {
public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (DType dtype : dtypes)
      bits |= bit(dtype);
  }

  constexpr bool contains(DType dtype) const { return bits & bit(dtype); }
  constexpr bool overlaps(DTypeSet other) const { return bits & other.bits; }
  constexpr DTypeSet operator|(DTypeSet other) const {
    other.bits |= bits;
    return other;
  }
  std::vector<DType> members() const;

private:
  static constexpr unsigned bit(DType dtype) {
    return 1U << static_cast<unsigned>(dtype);
  }
  unsigned bits = 0;
};

inline constexpr DTypeSet kBool{DType::Bool};
inline constexpr DTypeSet kI8{DType::I8}, kU8{DType::U8}, kF32{DType::F32};
inline constexpr DTypeSet kU8OrF32 = kU8 | kF32;
inline constexpr DTypeSet kIndex{DType::I32, DType::I64};
inline constexpr DTypeSet kInteger =
    kIndex | DTypeSet{DType::I8, DType::U8, DType::I16};
inline constexpr DTypeSet kHalf{DType::F16, DType::BF16};
inline constexpr DTypeSet kFloat = kHalf | DTypeSet{DType::F32, DType::F64};
inline constexpr DTypeSet kComplex{DType::C64, DType::C128};
inline constexpr DTypeSet kIntegral = kInteger | kBool;
inline constexpr DTypeSet kNumber = kInteger | kFloat;
inline constexpr DTypeSet kReal = kNumber | kBool;
inline constexpr DTypeSet kAnyDType = kReal | kComplex;

/// The dtype in which float arithmetic on `dtype` is carried out.
constexpr DType computeType(DType dtype) {
  return kHalf.contains(dtype) ? DType::F32 : dtype;
}

/// The dtype of a complex number's parts; for a real one, its own.
constexpr DType partType(DType dtype) {
  return dtype == DType::C64    ? DType::F32
         : dtype == DType::C128 ? DType::F64
                                : dtype;
}
constexpr DType complexType(DType dtype) {
  return dtype == DType::F64 ? DType::C128 : DType::C64;
}

/// The next dtype that holds every value of `dtype`, for ops with no kernel
/// of their own in it; `None` if there is none.
constexpr DType widerType(DType dtype) {
  if (kHalf.contains(dtype))
    return DType::F32;
  if (dtype == DType::I32)
    return DType::I64;
  return kIntegral.contains(dtype) && dtype != DType::I64 ? DType::I32
                                                          : DType::None;
}

} // namespace pirc

#endif // PIRC_SUPPORT_DTYPESET_H
