// The AVX-512 instructions that the kernels use and LLVM cannot split up.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

template <class T, int kLanes>
using Vector [[clang::ext_vector_type(kLanes)]] = T;
using Floats = Vector<float, 16>;

// The instructions for bf16 read subnormal numbers as zero.
static float widen(uint32_t bits) {
  auto value = std::bit_cast<float>(bits << 16);
  return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value;
}

// Vectors pass through memory, so that no calling convention is involved.
extern "C" {

void emulateMax(Floats &out, const Floats &a, const Floats &b) {
  out = a > b ? a : b;
}

void emulateMin(Floats &out, const Floats &a, const Floats &b) {
  out = a < b ? a : b;
}

void emulateVpermi2var(Floats &out, const Floats &a,
                       const Vector<int32_t, 16> &index, const Floats &b) {
  for (int i = 0; i < 16; ++i)
    out[i] = (index[i] & 16 ? b : a)[index[i] & 15];
}

void emulateFpclass(uint16_t &out, const Floats &a, const int32_t &classes) {
  constexpr int32_t kNaNs = 0x81;
  if (classes != kNaNs)
    std::abort();
  out = 0;
  for (int i = 0; i < 16; ++i)
    out |= (std::isnan(a[i]) ? 1 : 0) << i;
}

void emulateCvtneps2bf16(Vector<uint16_t, 16> &out, const Floats &a) {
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

void emulateDpbf16ps(Floats &out, const Floats &sum,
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
