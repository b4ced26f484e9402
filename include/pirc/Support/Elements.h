// The C++ types behind dtypes, and conversions between them.

#ifndef PIRC_SUPPORT_ELEMENTS_H
#define PIRC_SUPPORT_ELEMENTS_H

#include "pirc/Support/Message.h"

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

namespace pirc {

/// Narrows so that a second rounding, to fewer bits, is still correct.
inline float roundToOdd(double value) {
  auto rounded = static_cast<float>(value);
  if (rounded == value || std::isnan(value))
    return rounded;
  auto bits = std::bit_cast<uint32_t>(rounded);
  bits -= std::abs(rounded) > std::abs(value);
  return std::bit_cast<float>(bits | 1);
}

struct Float16 {
  Float16() = default;
  explicit Float16(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    auto wide = std::bit_cast<uint32_t>(value);
    uint32_t magnitude = wide & 0x7fffffff;
    if (magnitude >= 0x47800000) // At least 2^16, or NaN.
      magnitude = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    else if (magnitude < 0x38800000) // Subnormal: adding 0.5 aligns and rounds.
      magnitude = std::bit_cast<uint32_t>(std::abs(value) + 0.5F) - 0x3f000000;
    else
      magnitude =
          (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    bits = static_cast<uint16_t>((wide >> 16 & 0x8000) | magnitude);
#endif
  }
  explicit operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    uint32_t magnitude = (bits & 0x7fffU) << 13;
    float value = magnitude >= 0x0f800000
                      ? std::bit_cast<float>(magnitude | 0x7f800000)
                      : std::bit_cast<float>(magnitude) * 0x1p112F;
    return bits & 0x8000 ? -value : value;
#endif
  }
  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) {
    auto wide = std::bit_cast<uint32_t>(value);
    wide =
        std::isnan(value) ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1);
    bits = static_cast<uint16_t>(wide >> 16);
  }
  explicit operator float() const {
    return std::bit_cast<float>(uint32_t{bits} << 16);
  }
  uint16_t bits;
};

/// A stored boolean. Unlike `bool`, it may hold any byte that a file did.
struct Bool8 {
  Bool8() = default;
  Bool8(bool value) : byte(value) {}
  operator bool() const { return byte != 0; }
  uint8_t byte;
};

template <class T>
inline constexpr bool kIsHalf =
    std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
inline constexpr DType kDTypeOf = DType::None;
template <>
inline constexpr DType kDTypeOf<Bool8> = DType::Bool;
template <>
inline constexpr DType kDTypeOf<int8_t> = DType::I8;
template <>
inline constexpr DType kDTypeOf<uint8_t> = DType::U8;
template <>
inline constexpr DType kDTypeOf<int16_t> = DType::I16;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::I32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::I64;
template <>
inline constexpr DType kDTypeOf<Float16> = DType::F16;
template <>
inline constexpr DType kDTypeOf<BFloat16> = DType::BF16;
template <>
inline constexpr DType kDTypeOf<float> = DType::F32;
template <>
inline constexpr DType kDTypeOf<double> = DType::F64;

/// `static_cast`, defined for every value: a float beyond i64 saturates, NaN
/// gives 0, and narrower integers wrap.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Bool8>) {
    return value != 0;
  } else if constexpr (kIsHalf<To>) {
    if constexpr (std::is_same_v<From, float>)
      return To(value);
    else
      return To(roundToOdd(static_cast<double>(value)));
  } else if constexpr (std::is_integral_v<To> &&
                       std::is_floating_point_v<From>) {
    if (std::abs(value) < From(0x1p63)) [[likely]]
      return static_cast<To>(static_cast<int64_t>(value));
    return value > 0   ? std::numeric_limits<To>::max()
           : value < 0 ? std::numeric_limits<To>::min()
                       : 0;
  } else {
    return static_cast<To>(value);
  }
}

/// The type in which a stored T is computed.
template <class T>
using Wide = std::conditional_t<kIsHalf<T>, float, T>;

template <class T>
Wide<T> widen(T value) {
  return convert<Wide<T>>(value);
}

/// Elements that the GPU loads or stores with one instruction.
template <class T, int kWidth>
struct alignas(kWidth * sizeof(T) < 16 ? kWidth * sizeof(T) : 16) Pack {
  T lanes[kWidth];
};

/// Calls `visitor.operator()<T>()` with the C++ type of a real dtype.
template <class Visitor>
auto visitReal(DType dtype, Visitor &&visitor) {
  switch (dtype) {
  case DType::Bool:
    return visitor.template operator()<Bool8>();
  case DType::I8:
    return visitor.template operator()<int8_t>();
  case DType::U8:
    return visitor.template operator()<uint8_t>();
  case DType::I16:
    return visitor.template operator()<int16_t>();
  case DType::I32:
    return visitor.template operator()<int32_t>();
  case DType::I64:
    return visitor.template operator()<int64_t>();
  case DType::F16:
    return visitor.template operator()<Float16>();
  case DType::BF16:
    return visitor.template operator()<BFloat16>();
  case DType::F32:
    return visitor.template operator()<float>();
  case DType::F64:
    return visitor.template operator()<double>();
  default:
    fail("the dtype ", dtype, " is not supported here");
  }
}

/// Element access for any real dtype, for where speed does not matter.
template <class To>
To loadAs(const TensorView &tensor, int64_t index) {
  return visitReal(tensor.dtype, [&]<class T>() {
    return convert<To>(tensor.as<T>()[index]);
  });
}

template <class From>
void storeFrom(const TensorView &tensor, int64_t index, From value) {
  visitReal(tensor.dtype,
            [&]<class T>() { tensor.as<T>()[index] = convert<T>(value); });
}

inline double loadFloat(const TensorView &tensor, int64_t index = 0) {
  return loadAs<double>(tensor, index);
}

inline int64_t loadInt(const TensorView &tensor, int64_t index = 0) {
  return loadAs<int64_t>(tensor, index);
}

inline void store(const TensorView &tensor, int64_t index, double value) {
  storeFrom(tensor, index, value);
}

inline void store(const TensorView &tensor, int64_t index, int64_t value) {
  storeFrom(tensor, index, value);
}

/// Converts the elements [begin, end) of `from` into the same ones of `to`.
void convertElements(const TensorView &from, const TensorView &to,
                     int64_t begin, int64_t end);
Tensor convertTensor(const TensorView &from, DType dtype);
/// The largest size of an element that is finite in f32, or 0.
float largestFinite(const TensorView &tensor);

} // namespace pirc

#endif // PIRC_SUPPORT_ELEMENTS_H
