// Products with one, two or four columns, such as a mask's. Each result is a
// vector of partial sums, and as many as there are lanes are reduced together.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "NarrowGemm.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// Lane i is the sum of the lanes of `vectors[i]`.
HWY_INLINE Vec sumEach(Vec (&vectors)[kLanes]) {
#pragma unroll
  for (int64_t count = kLanes / 2; count > 0; count /= 2)
#pragma unroll
    for (int64_t i = 0; i < count; ++i) {
      Vec low = vectors[2 * i], high = vectors[2 * i + 1];
      vectors[i] = hn::Add(hn::ConcatEven(kTag, high, low),
                           hn::ConcatOdd(kTag, high, low));
    }
  return vectors[0];
}

template <int kColumns, class Product>
void sumRows(const Rows &rows, const Word *packed, int64_t words, Vec bias,
             float *out) {
  constexpr int kRows = kLanes / kColumns;
  for (int64_t top = 0; top < rows.count; top += kRows, out += kLanes) {
    typename Product::Sums sums[kLanes];
    std::ranges::fill(sums, splat(0));
    const float *weights = asFloats(packed);
    for (int64_t piece = 0; piece < rows.pieces;) {
      for (int64_t length : rows.lengths) {
        // Past the last row, that one stands in.
        const Word *left[kRows];
        for (int r = 0; r < kRows; ++r)
          left[r] = rows.starts[piece * rows.count +
                                std::min(top + r, rows.count - 1)];
        forVectors(length, [&](int64_t k, auto access) {
#pragma unroll
          for (int i = 0; i < kRows * kColumns; ++i)
            sums[i] = Product::multiplyAdd(
                access.load(asFloats(left[i / kColumns]) + rows.offset + k),
                access.load(weights + i % kColumns * words + k), sums[i]);
        });
        weights += length;
        ++piece;
      }
    }
    save(hn::Add(sumEach(sums), bias), out);
  }
}

template <class Product>
constexpr std::array kSummers{sumRows<1, Product>, sumRows<2, Product>,
                              sumRows<4, Product>};

} // namespace

void multiplyNarrow(const Rows &rows, const Panels &panels, const Word *packed,
                    const OutputTile &output) {
  float bias[kLanes], sums[kMaxBlockRows * 4 + kLanes];
  for (int64_t lane = 0; lane < kLanes; ++lane)
    bias[lane] = elementOr(output.bias, lane & (panels.n - 1), 0);
  visitProduct(panels.dtype, [&]<class Product>() {
    kSummers<Product>[panels.n / 2](rows, packed, panels.words, load(bias),
                                    sums);
  });
  storeResults(sums, {rows.count, panels.n, panels.n}, output);
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
