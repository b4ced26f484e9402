// The instructions that multiply and add, for each kind of matrix.

#if defined(PIRC_SIMD_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_PRODUCTS_INL_H
#undef PIRC_SIMD_PRODUCTS_INL_H
#else
#define PIRC_SIMD_PRODUCTS_INL_H
#endif

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

#if HWY_ARCH_ARM_A64
inline constexpr bool kHasPairs = true;
inline bool multipliesPairs() { return Cpu::host().isa == Isa::NeonBf16; }
#else
/// Without the instruction it is faster to widen bf16 first. The baseline
/// emulates it all the same, so that every machine can test that path.
inline constexpr bool kHasPairs = HWY_NATIVE_DOT_BF16 || HWY_TARGET == HWY_SSE2;
inline bool multipliesPairs() { return kHasPairs; }
#endif

/// A product's traits: the elements of its matrices, and how a vector of the
/// left one's words times one of the right one's is added to the sums.
template <class LeftElement, class RightElement>
struct ProductOf {
  using Left = LeftElement;
  using Right = RightElement;
  /// Integers too are kept as this, bit for bit.
  using Sums = Vec;
  /// What a vector of the right matrix takes when it is packed.
  static constexpr int64_t kRightWords = kLanes * sizeof(Right) / sizeof(Left);
  /// The words of a sum that one instruction takes from each row.
  static constexpr int kRun = 1;
  /// What the product subtracts from each level.
  static constexpr int kOrigin = 0;

  static HWY_INLINE Vec loadRight(const Word *from) {
    return hn::Load(kTag, asFloats(from));
  }
  /// Done once for a vector of the left matrix, however often it is used.
  static HWY_INLINE Vec prepareLeft(Vec left) { return left; }
};
struct F32Product : ProductOf<float, float> {
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    return hn::MulAdd(left, right, sums);
  }
#if HWY_ARCH_ARM_A64
  /// The same for one lane of `left`, as if it were in all of them.
  template <int kLane>
  static HWY_INLINE Sums multiplyLaneAdd(Vec left, Vec right, Sums sums) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                 : "+w"(sums.raw)
                 : "w"(right.raw), "w"(left.raw), "i"(kLane));
    return sums;
  }
#endif
};

struct ByteWeightsProduct : ProductOf<float, int8_t> {
  static HWY_INLINE Vec loadRight(const Word *from) {
    constexpr hn::Rebind<int8_t, hn::ScalableTag<float>> kBytes;
    return hn::ConvertTo(
        kTag, hn::PromoteTo(
                  kIntTag,
                  hn::LoadU(kBytes, reinterpret_cast<const int8_t *>(from))));
  }
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    return hn::MulAdd(left, right, sums);
  }
};

#if HWY_ARCH_ARM_A64
// One build serves every CPU, so the instructions of extensions are in
// assembly.
#define PIRC_NEON(extension, instruction, first, second)                       \
  asm volatile(".arch_extension " extension "\n" instruction                   \
               : "+w"(sums.raw)                                                \
               : "w"((first).raw), "w"((second).raw), "i"(kLane));             \
  return sums

struct Bf16Product : ProductOf<BFloat16, BFloat16> {
  template <int kLane = 0>
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    PIRC_NEON("bf16", "bfdot %0.4s, %1.8h, %2.8h", right, left);
  }
  template <int kLane>
  static HWY_INLINE Sums multiplyLaneAdd(Vec left, Vec right, Sums sums) {
    PIRC_NEON("bf16", "bfdot %0.4s, %1.8h, %2.2h[%3]", right, left);
  }
};
/// Arm multiplies only signed bytes by signed ones, until i8mm.
struct SignedProduct : ProductOf<uint8_t, int8_t> {
  static constexpr int kOrigin = 128;
  static HWY_INLINE Vec prepareLeft(Vec left) {
    return hn::Xor(left, hn::BitCast(kTag, hn::Set(kByteTag, 128)));
  }
};
/// One product of bytes fits 16 bits, but the sum of two may not.
struct WideningProduct : SignedProduct {
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    int8x16_t a = vreinterpretq_s8_f32(left.raw),
              b = vreinterpretq_s8_f32(right.raw);
    int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b))),
              high = vpaddlq_s16(vmull_high_s8(a, b));
    return Vec(vreinterpretq_f32_s32(
        vaddq_s32(vreinterpretq_s32_f32(sums.raw), vpaddq_s32(low, high))));
  }
};
struct DotProduct : SignedProduct {
  template <int kLane = 0>
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    PIRC_NEON("dotprod", "sdot %0.4s, %1.16b, %2.16b", right, left);
  }
  template <int kLane>
  static HWY_INLINE Sums multiplyLaneAdd(Vec left, Vec right, Sums sums) {
    PIRC_NEON("dotprod", "sdot %0.4s, %1.16b, %2.4b[%3]", right, left);
  }
};
struct I8mmProduct : ProductOf<uint8_t, int8_t> {
  static constexpr int kRun = 2;
  template <int kLane = 0>
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    PIRC_NEON("i8mm", "usdot %0.4s, %1.16b, %2.16b", left, right);
  }
  /// Two rows of eight levels times two such columns, for 2x2 sums.
  template <int kLane = 0>
  static HWY_INLINE Sums multiplySquareAdd(Vec left, Vec right, Sums sums) {
    PIRC_NEON("i8mm", "usmmla %0.4s, %1.16b, %2.16b", left, right);
  }
};
#undef PIRC_NEON

/// Calls `visitor.operator()<Product>()` for this CPU's product of bytes.
template <class Visitor>
HWY_INLINE void visitIntegerProduct(Visitor visitor) {
  if (Isa isa = Cpu::host().isa; isa >= Isa::NeonI8mm)
    visitor.template operator()<I8mmProduct>();
  else if (isa == Isa::NeonDot)
    visitor.template operator()<DotProduct>();
  else
    visitor.template operator()<WideningProduct>();
}
#else
struct Bf16Product : ProductOf<BFloat16, BFloat16> {
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    constexpr hn::ScalableTag<hwy::bfloat16_t> kPairs;
    Vec odd = splat(0);
    sums = hn::ReorderWidenMulAccumulate(kTag, hn::BitCast(kPairs, left),
                                         hn::BitCast(kPairs, right), sums, odd);
    return HWY_NATIVE_DOT_BF16 ? sums : hn::Add(sums, odd);
  }
};
/// x86's own product of pairs of bytes saturates at 16 bits, so this one widens
/// the even bytes and the odd ones first.
struct WideningProduct : ProductOf<uint8_t, int8_t> {
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
    constexpr hn::ScalableTag<uint16_t> kUnsigned;
    constexpr hn::ScalableTag<int16_t> kSigned;
    auto levels = hn::BitCast(kUnsigned, left);
    auto weights = hn::BitCast(kSigned, right);
    auto even = hn::WidenMulPairwiseAdd(
        kIntTag,
        hn::BitCast(kSigned, hn::And(levels, hn::Set(kUnsigned, 0xFF))),
        hn::ShiftRight<8>(hn::ShiftLeft<8>(weights)));
    auto odd = hn::WidenMulPairwiseAdd(
        kIntTag, hn::BitCast(kSigned, hn::ShiftRight<8>(levels)),
        hn::ShiftRight<8>(weights));
    return hn::BitCast(kTag,
                       hn::Add(hn::BitCast(kIntTag, sums), hn::Add(even, odd)));
  }
};
/// In assembly, as none of Highway's targets is AVX2 or AVX-512 with VNNI
/// alone.
struct VnniProduct : ProductOf<uint8_t, int8_t> {
  static HWY_INLINE Sums multiplyAdd(Vec left, Vec right, Sums sums) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0"
        : "+x"(sums.raw)
        : "x"(left.raw), "x"(right.raw));
#elif HWY_TARGET < HWY_AVX2
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(left.raw), "v"(right.raw));
#endif
    return sums;
  }
};

/// Calls `visitor.operator()<Product>()` for this CPU's product of bytes.
template <class Visitor>
HWY_INLINE void visitIntegerProduct(Visitor visitor) {
  if constexpr (HWY_TARGET <= HWY_AVX2)
    if (HWY_TARGET < HWY_AVX3 || hasVnni(Cpu::host().isa))
      return visitor.template operator()<VnniProduct>();
  if constexpr (HWY_TARGET >= HWY_AVX3)
    visitor.template operator()<WideningProduct>();
}
#endif

/// What that product needs of the layers that use it.
struct IntegerFormat {
  static IntegerFormat host() {
    IntegerFormat format;
    visitIntegerProduct([&]<class Product>() {
      format = {Product::kRun * int64_t{sizeof(Word)}, Product::kOrigin};
    });
    return format;
  }

  /// Each run of a row is a multiple of this many levels.
  int64_t run;
  int origin;
};

/// The dtype in which runs of this dtype and length are multiplied.
inline DType productType(DType dtype, int64_t length) {
  return multipliesPairs() && length % 2 == 0 ? dtype : DType::F32;
}
/// Calls `visitor.operator()<Product>()` for a product of floats.
template <class Visitor>
HWY_INLINE void visitProduct(DType dtype, Visitor visitor) {
  if (dtype == DType::BF16)
    visitor.template operator()<Bf16Product>();
  else
    visitor.template operator()<F32Product>();
}

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
