// The AVX-512 instructions that the kernels use and LLVM cannot split up.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

template <class T, int kLanes>
using Vector [[clang::ext_vector_type(kLanes)]] = T;
using Floats = Vector<float, 16>;
using Doubles = Vector<double, 8>;
using Longs = Vector<uint64_t, 8>;
using Halves = Vector<uint16_t, 32>;
using Bytes = Vector<uint8_t, 64>;

template <int kLanes, class V>
static void permute(V &out, const V &a, const auto &index, const V &b) {
  for (int i = 0; i < kLanes; ++i)
    out[i] = (index[i] & kLanes ? b : a)[index[i] & (kLanes - 1)];
}

template <class V>
static V rounded(const V &a, int32_t mode) {
  return std::array{
      __builtin_elementwise_roundeven(a), __builtin_elementwise_floor(a),
      __builtin_elementwise_ceil(a), __builtin_elementwise_trunc(a)}[mode & 3];
}

template <int kLanes>
static void truncate(auto &out, const auto &a) {
  for (int i = 0; i < kLanes; ++i)
    out[i] = std::abs(a[i]) < 0x1p31 ? int32_t(a[i]) : INT32_MIN;
}

// The instructions for bf16 read subnormal numbers as zero.
static float widen(uint32_t bits) {
  auto value = std::bit_cast<float>(bits << 16);
  return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value;
}

// Vectors pass through memory, so that no calling convention is involved.
extern "C" {

void emulateMaxPs(Floats &out, const Floats &a, const Floats &b) {
  out = a > b ? a : b;
}

void emulateMinPs(Floats &out, const Floats &a, const Floats &b) {
  out = a < b ? a : b;
}

void emulateMaxPd(Doubles &out, const Doubles &a, const Doubles &b) {
  out = a > b ? a : b;
}

void emulateMinPd(Doubles &out, const Doubles &a, const Doubles &b) {
  out = a < b ? a : b;
}

void emulateVpermi2VarPs(Floats &out, const Floats &a,
                         const Vector<int32_t, 16> &index, const Floats &b) {
  permute<16>(out, a, index, b);
}

void emulateVpermi2VarHi(Halves &out, const Halves &a, const Halves &index,
                         const Halves &b) {
  permute<32>(out, a, index, b);
}

void emulateVpermi2VarQi(Bytes &out, const Bytes &a, const Bytes &index,
                         const Bytes &b) {
  permute<64>(out, a, index, b);
}

void emulatePermvarQi(Bytes &out, const Bytes &a, const Bytes &index) {
  permute<64>(out, a, index, a);
}

void emulatePternlogQ(Longs &out, const Longs &a, const Longs &b,
                      const Longs &c, const int32_t &table) {
  out = 0;
  for (int row = 0; row < 8; ++row)
    if (table >> row & 1)
      out |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
}

// The kernels use these with every lane active.

void emulateMaskGatherDps(Floats &out, const Floats &, const float *const &base,
                          const Vector<int32_t, 16> &index) {
  for (int i = 0; i < 16; ++i)
    out[i] = base[index[i]];
}

void emulateMaskRndscalePs(Floats &out, const Floats &a, const int32_t &mode) {
  out = rounded(a, mode);
}

void emulateMaskRndscalePd(Doubles &out, const Doubles &a,
                           const int32_t &mode) {
  out = rounded(a, mode);
}

void emulateMaskCvtpd2Ps(Vector<float, 8> &out, const Doubles &a) {
  out = __builtin_convertvector(a, Vector<float, 8>);
}

void emulateMaskCvttps2Dq(Vector<int32_t, 16> &out, const Floats &a) {
  truncate<16>(out, a);
}

void emulateMaskCvttpd2Dq(Vector<int32_t, 8> &out, const Doubles &a) {
  truncate<8>(out, a);
}

void emulateFpclassPs(uint16_t &out, const Floats &a, const int32_t &classes) {
  constexpr int32_t kNaNs = 0x81, kInfinities = 0x18;
  if (classes != kNaNs && classes != kInfinities)
    std::abort();
  out = 0;
  for (int i = 0; i < 16; ++i)
    out |= int(classes == kNaNs ? std::isnan(a[i]) : std::isinf(a[i])) << i;
}

void emulateCvtneps2Bf16(Vector<uint16_t, 16> &out, const Floats &a) {
  for (int i = 0; i < 16; ++i) {
    float value = a[i];
    auto bits = std::bit_cast<uint32_t>(value);
    bits = std::isnan(value) ? bits | 0x400000
           : std::fpclassify(value) == FP_SUBNORMAL
               ? bits & 0x80000000
               : bits + 0x7fff + (bits >> 16 & 1);
    out[i] = bits >> 16;
  }
}

void emulateVpdpbusd(Vector<int32_t, 16> &out, const Vector<uint8_t, 64> &a,
                     const Vector<int8_t, 64> &b,
                     const Vector<int32_t, 16> &sum) {
  out = sum;
  for (int i = 0; i < 64; ++i)
    out[i / 4] += a[i] * b[i];
}

void emulateDpbf16Ps(Floats &out, const Floats &sum,
                     const Vector<uint16_t, 32> &a,
                     const Vector<uint16_t, 32> &b) {
  out = sum;
  for (int i = 31; i >= 0; --i)
    out[i / 2] = std::fma(widen(a[i]), widen(b[i]), out[i / 2]);
}
}

// Highway's library would take the claim below at its word.
namespace hwy {
#define PIRC_SORT(T)                                                           \
  void VQSort(T *keys, size_t n, SortAscending) { std::sort(keys, keys + n); }
PIRC_SORT(int32_t)
PIRC_SORT(int64_t)
PIRC_SORT(uint64_t)
PIRC_SORT(uint128_t)
} // namespace hwy

[[gnu::constructor]] static void claimTheInstructions() {
  hwy::SetSupportedTargetsForTest(HWY_AVX3_ZEN4 | HWY_SSE2);
}
