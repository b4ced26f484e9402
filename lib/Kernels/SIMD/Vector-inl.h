// Vectors of f32, and the functions that activations are made of.

#if defined(PIRC_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_VECTOR_INL_H
#undef PIRC_SIMD_VECTOR_INL_H
#else
#define PIRC_SIMD_VECTOR_INL_H
#endif

#include "Simd.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::ScalableTag<float> kTag;
using Vec = hn::Vec<hn::ScalableTag<float>>;
inline constexpr int64_t kLanes = hn::MaxLanes(kTag);

inline constexpr hn::ScalableTag<int32_t> kIntTag;
inline constexpr hn::ScalableTag<uint8_t> kByteTag;

inline constexpr bool kHas32Registers =
    HWY_TARGET != HWY_AVX2 && HWY_TARGET != HWY_SSE2;

HWY_INLINE Vec splat(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vec load(const float *from) { return hn::LoadU(kTag, from); }
HWY_INLINE void save(Vec value, float *to) { hn::StoreU(value, kTag, to); }

inline constexpr hn::Rebind<hwy::bfloat16_t, hn::ScalableTag<float>> kBf16Tag;
HWY_INLINE const hwy::bfloat16_t *native(const BFloat16 *elements) {
  return reinterpret_cast<const hwy::bfloat16_t *>(elements);
}
HWY_INLINE hwy::bfloat16_t *native(BFloat16 *elements) {
  return reinterpret_cast<hwy::bfloat16_t *>(elements);
}

/// Keeps work in the order written. With 16 registers, the compiler's own order
/// runs out of them.
HWY_INLINE Vec inOrder(Vec value) {
#if HWY_TARGET == HWY_AVX2
  asm volatile("" : "+x"(value.raw));
#endif
  return value;
}

/// Keeps one moving pointer, where the compiler would keep one for each step.
template <class T>
HWY_INLINE void advance(T *&pointer, int64_t step) {
  pointer += step;
  asm("" : "+r"(pointer));
}

/// Reads and writes whole vectors.
struct FullVector {
  HWY_INLINE Vec load(const float *from, Vec = splat(0)) const {
    return hn::LoadU(kTag, from);
  }
  HWY_INLINE Vec load(const BFloat16 *from, Vec = splat(0)) const {
    return hn::PromoteTo(kTag, hn::LoadU(kBf16Tag, native(from)));
  }
  HWY_INLINE void save(Vec value, float *to) const {
    hn::StoreU(value, kTag, to);
  }
  HWY_INLINE void save(Vec value, BFloat16 *to) const {
    hn::StoreU(hn::DemoteTo(kBf16Tag, value), kBf16Tag, native(to));
  }
};

/// Reads and writes fewer lanes than a vector has, and no memory beyond them.
struct PartialVector {
  static constexpr hn::Rebind<uint16_t, hn::ScalableTag<float>> kBits{};

  HWY_INLINE Vec load(const float *from, Vec others = splat(0)) const {
    return hn::LoadNOr(others, kTag, from, lanes);
  }
  HWY_INLINE Vec load(const BFloat16 *from, Vec others = splat(0)) const {
    auto halves = hn::BitCast(kBf16Tag, hn::LoadN(kBits, &from->bits, lanes));
    return hn::IfThenElse(hn::FirstN(kTag, lanes), hn::PromoteTo(kTag, halves),
                          others);
  }
  HWY_INLINE void save(Vec value, float *to) const {
#if HWY_TARGET == HWY_AVX2
    // AMD's masked store takes longer than these few.
    hn::Half<hn::ScalableTag<float>> half;
    auto rest = hn::LowerHalf(value);
    if (lanes & 4) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, value);
    }
    if (lanes & 2) {
      hn::StoreU(hn::LowerHalf(rest), hn::Full64<float>(), to + (lanes & 4));
      rest = hn::ConcatUpperUpper(half, rest, rest);
    }
    if (lanes & 1)
      to[lanes & 6] = hn::GetLane(rest);
#else
    hn::StoreN(value, kTag, to, lanes);
#endif
  }
  HWY_INLINE void save(Vec value, BFloat16 *to) const {
    hn::StoreN(hn::BitCast(kBits, hn::DemoteTo(kBf16Tag, value)), kBits,
               &to->bits, lanes);
  }
  size_t lanes;
};

/// Calls `body(offset, access)` for the vectors that make up `count` elements.
template <class Body>
HWY_INLINE HWY_FLATTEN void forVectors(int64_t count, Body body) {
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes)
    body(at, FullVector());
  if (at < count)
    body(at, PartialVector{static_cast<size_t>(count - at)});
}

template <class From, class To>
HWY_INLINE void copyRow(const From *from, To *to, int64_t count) {
  forVectors(count, [&](int64_t at, auto access) {
    access.save(access.load(from + at), to + at);
  });
}

HWY_INLINE void copyRow(const uint8_t *from, uint8_t *to, int64_t count) {
  constexpr int64_t kBytes = hn::MaxLanes(kByteTag);
  int64_t at = 0;
  for (; at + kBytes <= count; at += kBytes)
    hn::StoreU(hn::LoadU(kByteTag, from + at), kByteTag, to + at);
  if (at < count)
    hn::StoreN(hn::LoadN(kByteTag, from + at, count - at), kByteTag, to + at,
               count - at);
}

/// The sum of `term(offset, access)` over a row. Blocks are added up in f64, so
/// that a long row loses nothing.
template <class Term>
HWY_INLINE double sumOver(int64_t count, Term term) {
  constexpr int64_t kBlock = 1024;
  double total = 0;
  for (int64_t start = 0; start < count; start += kBlock) {
    Vec sum = splat(0), other = splat(0);
    forVectors(std::min(kBlock, count - start), [&](int64_t at, auto access) {
      Vec next = hn::Add(other, term(start + at, access));
      other = sum;
      sum = next;
    });
    total += hn::ReduceSum(kTag, hn::Add(sum, other));
  }
  return total;
}

// These keep a NaN: the first two one in `x`, and the others one in either
// operand.
#if HWY_ARCH_ARM_A64
HWY_INLINE Vec larger(Vec a, Vec b) { return Vec(vmaxq_f32(a.raw, b.raw)); }
HWY_INLINE Vec smaller(Vec a, Vec b) { return Vec(vminq_f32(a.raw, b.raw)); }
HWY_INLINE Vec atLeast(Vec x, float low) { return larger(x, splat(low)); }
HWY_INLINE Vec atMost(Vec x, float high) { return smaller(x, splat(high)); }
#else
// On x86, the second operand wins if either is a NaN.
HWY_INLINE Vec atLeast(Vec x, float low) { return hn::Max(splat(low), x); }
HWY_INLINE Vec atMost(Vec x, float high) { return hn::Min(splat(high), x); }
HWY_INLINE Vec larger(Vec a, Vec b) {
  return hn::IfThenElse(hn::IsNaN(a), a, hn::Max(a, b));
}
HWY_INLINE Vec smaller(Vec a, Vec b) {
  return hn::IfThenElse(hn::IsNaN(a), a, hn::Min(a, b));
}
#endif

/// The coefficients go from the constant up.
template <size_t N>
HWY_INLINE Vec polynomial(Vec x, const float (&coefficients)[N]) {
  Vec sum = splat(coefficients[N - 1]);
  for (size_t i = N - 1; i-- > 0;)
    sum = hn::MulAdd(sum, x, splat(coefficients[i]));
  return sum;
}

/// e^x as `power * (1 + fraction)`, to a relative error of 2e-7. It is 0 below
/// -87.7, and infinite above 88.4.
struct Exponential {
  explicit HWY_INLINE Exponential(Vec x) {
    // Adding this rounds to a whole number, and leaves that biased as an
    // exponent.
    constexpr float kRounder = 0x1.8p23F + 127;
    x = atMost(atLeast(x, -88), 89);
    Vec biased =
        hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
    Vec n = hn::Sub(biased, splat(kRounder));
    Vec r = hn::MulAdd(n, splat(2.12194440e-4F),
                       hn::NegMulAdd(n, splat(0.693359375F), x));
    power = hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(kIntTag, biased)));
    fraction =
        hn::Mul(r, polynomial(r, {0.999999707F, 0.499991494F, 0.166676362F,
                                  0.0418979524F, 0.00829032414F}));
  }

  Vec power, fraction;
};

HWY_INLINE Vec exp(Vec x) {
  Exponential e(x);
  return hn::Mul(e.power, hn::Add(e.fraction, splat(1)));
}

/// numerator / (1 + e^-x).
HWY_INLINE Vec timesSigmoid(Vec numerator, Vec x) {
  return hn::Div(numerator, hn::Add(splat(1), exp(hn::Neg(x))));
}

/// By way of e^2x - 1, which does not cancel near 0.
HWY_INLINE Vec tanh(Vec x) {
  Exponential e(atMost(hn::Add(x, x), 20));
  Vec less = hn::MulAdd(e.power, e.fraction, hn::Sub(e.power, splat(1)));
  return hn::Div(less, hn::Add(less, splat(2)));
}

/// max(x, 0) - |x| * Phi(-|x|), to an absolute error of 3e-7. The fourth root
/// of Phi is smooth enough for a minimax polynomial, so there is no exp or
/// division.
HWY_INLINE Vec gelu(Vec x) {
  Vec size = atMost(hn::Abs(x), 5.5F);
  Vec root =
      polynomial(size, {0.840896654F, -0.16774175F, -0.0501560037F,
                        0.00456132119F, 0.0038886916F, -8.84797261e-05F,
                        -0.000290623249F, 5.56817616e-05F, -3.22167386e-06F});
  root = hn::Mul(root, root);
  return hn::NegMulAdd(hn::Mul(size, root), root, atLeast(x, 0));
}

enum class Fold : uint8_t { Sum, Mean, Max, Min, Norm, Squares };
/// Writes `count` elements of a tensor that is never stored, from `begin` on.
using Producer = FunctionRef<void(int64_t begin, int64_t count, float *to)>;
/// In Chain.cpp. Gives `body` what the steps before a reduction compute.
void withProducer(const OpView &op, FunctionRef<void(Producer)> body);
/// In Reduce.cpp. Folds the middle axis of [outer, size, inner].
void reduceMiddle(KernelContext &context, Fold fold, Data x,
                  const AxisSplit &split, Data out,
                  const Producer *producer = nullptr);

/// In Softmax.cpp. `x` and `out` may be the same.
void softmaxRow(const float *x, float *out, int64_t count);

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
