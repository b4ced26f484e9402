// Products with so few rows that packing the right matrix would cost more than
// multiplying by it. They read it where it is, once.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ThinGemm.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

/// The hardware does not follow short rows that lie far apart.
template <class T>
static HWY_INLINE void fetchShortRows(const T *rows, int64_t count,
                                      int64_t length, int64_t stride) {
  constexpr int64_t kShort = 1024 / sizeof(T), kLine = kCacheLine / sizeof(T);
  for (int64_t row = 0; length <= kShort && row < count; ++row)
    for (int64_t at = 0; at < length; at += kLine)
      __builtin_prefetch(rows + row * stride + at);
}

template <class T>
static void dotRowsAs(const float *x, int64_t length, const T *rows,
                      int64_t count, int64_t stride, float *out) {
  constexpr int kRows = 4;
  for (int64_t first = 0; first < count; first += kRows) {
    fetchShortRows(rows + (first + 2 * kRows) * stride, kRows, length, stride);
    const T *own[kRows];
    Vec sums[kRows];
    for (int i = 0; i < kRows; ++i) {
      own[i] = rows + std::min(first + i, count - 1) * stride;
      sums[i] = splat(0);
    }
    forVectors(length, [&](int64_t at, auto access) {
      Vec left = access.load(x + at);
      for (int i = 0; i < kRows; ++i)
        sums[i] = hn::MulAdd(left, access.load(own[i] + at), sums[i]);
    });
    for (int i = 0; i < kRows; ++i)
      out[std::min(first + i, count - 1)] = hn::ReduceSum(kTag, sums[i]);
  }
}

void dotRows(const float *x, int64_t length, Data rows, int64_t count,
             int64_t stride, float *out) {
  rows.visit([&](const auto *data) {
    dotRowsAs(x, length, data, count, stride, out);
  });
}

template <int kRows, class T>
static HWY_INLINE void addRows(const float *factors, const T *rows,
                               int64_t length, int64_t stride, float *out) {
  forVectors(length, [&](int64_t at, auto access) {
    Vec sum = hn::Mul(splat(factors[0]), access.load(rows + at));
    for (int i = 1; i < kRows; ++i)
      sum = hn::MulAdd(splat(factors[i]), access.load(rows + i * stride + at),
                       sum);
    access.save(hn::Add(sum, access.load(out + at)), out + at);
  });
}

void mixRows(const float *factors, int64_t length, Data rows, int64_t count,
             int64_t stride, float *out) {
  constexpr int kRows = 8;
  std::fill_n(out, length, 0.0F);
  rows.visit([&](const auto *data) {
    int64_t row = 0;
    for (; row + kRows <= count; row += kRows) {
      fetchShortRows(data + (row + kRows) * stride, kRows, length, stride);
      addRows<kRows>(factors + row, data + row * stride, length, stride, out);
    }
    for (; row < count; ++row)
      addRows<1>(factors + row, data + row * stride, length, stride, out);
  });
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
