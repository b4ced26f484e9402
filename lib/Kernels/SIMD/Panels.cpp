// Packs the right matrix of a product.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Panels.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kBand = 16, kMaxWidth = 4 * kLanes;

/// A matrix in a mapped file need not be aligned.
template <class T>
HWY_INLINE T elementAt(const T *address) {
  T element;
  hwy::CopyBytes<sizeof(T)>(reinterpret_cast<const char *>(address), &element);
  return element;
}

template <class T>
HWY_INLINE void transposeSquare(const T *from, int64_t fromStride, float *to,
                                int64_t toStride) {
  Vec lines[kLanes], next[kLanes];
  for (int i = 0; i < kLanes; ++i)
    lines[i] = FullVector().load(from + i * fromStride);
#pragma unroll
  for (int round = 1; round < kLanes; round *= 2) {
#pragma unroll
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      Vec a = lines[i], b = lines[i + kLanes / 2];
      next[2 * i] = hn::InterleaveWholeLower(kTag, a, b);
      next[2 * i + 1] = hn::InterleaveWholeUpper(kTag, a, b);
    }
    std::ranges::copy(next, lines);
  }
  for (int i = 0; i < kLanes; ++i)
    save(lines[i], to + i * toStride);
}

/// A few rows of a matrix.
template <class T>
struct Band {
  Band(const Matrix &matrix, int64_t top, int64_t height)
      : height(height), columnStride(matrix.columnStride),
        hasDenseColumns(height == kBand) {
    for (int64_t i = 0; i < height; ++i) {
      rows[i] = matrix.data.as<T>() + matrix.offsetOfRow(top + i);
      hasDenseColumns &= rows[i] == rows[0] + i;
    }
  }

  /// Copies `filled` columns from `left` on, and pads them to `width`.
  void copy(int64_t left, int64_t filled, int64_t width, float *to) const {
    if (columnStride == 1) {
      for (int64_t i = 0; i < height; ++i)
        forVectors(filled, [&](int64_t j, auto access) {
          save(access.load(rows[i] + left + j), to + i * width + j);
        });
      return;
    }
    int64_t j = 0;
    for (; hasDenseColumns && j + kLanes <= filled; j += kLanes)
      for (int64_t i = 0; i < kBand; i += kLanes)
        transposeSquare(rows[i] + (left + j) * columnStride, columnStride,
                        to + i * width + j, width);
    for (; j < width; ++j)
      for (int64_t i = 0; i < height; ++i)
        to[i * width + j] =
            j < filled ? widen(elementAt(rows[i] + (left + j) * columnStride))
                       : 0;
  }

  std::array<const T *, kBand> rows;
  int64_t height, columnStride;
  bool hasDenseColumns;
};

/// Each two rows become one of words.
void pairRows(const float *from, int64_t height, int64_t width, float *to) {
  constexpr hn::ScalableTag<uint16_t> kHalves;
  for (int64_t i = 0; i < height; i += 2, from += 2 * width, to += width)
    for (int64_t j = 0; j < width; j += kLanes)
      save(hn::BitCast(kTag, hn::InterleaveOdd(
                                 kHalves, hn::BitCast(kHalves, load(from + j)),
                                 hn::BitCast(kHalves, load(from + width + j)))),
           to + j);
}

template <class T>
void packWide(const Panels &panels, const Matrix &matrix, float *packed,
              int64_t first, int64_t last) {
  bool isPaired = panels.dtype == DType::BF16;
  // A few rows at a time, across all panels, keeps both sides in cache.
  for (int64_t top = 0; top < panels.k; top += kBand) {
    Band<T> band(matrix, top, std::min(kBand, panels.k - top));
    for (int64_t panel = first, left = panels.firstColumn(first), right;
         panel < last; ++panel, left = right) {
      right = panels.firstColumn(panel + 1);
      int64_t width = right - left, filled = std::min(right, panels.n) - left;
      float *to = packed + left * panels.words, unpaired[kBand * kMaxWidth];
      band.copy(left, filled, width, isPaired ? unpaired : to + top * width);
      if (isPaired)
        pairRows(unpaired, band.height, width, to + top / 2 * width);
    }
  }
}

template <class T, class Packed>
void packNarrow(const Panels &panels, const Matrix &matrix, Packed *packed) {
  for (int64_t i = 0; i < panels.k; ++i) {
    const T *row = matrix.data.as<T>() + matrix.offsetOfRow(i);
    for (int64_t j = 0; j < panels.n; ++j)
      packed[j * panels.k + i] =
          convert<Packed>(elementAt(row + j * matrix.columnStride));
  }
}

/// Each column has `kRun` neighbours in the sum side by side.
template <int kRun>
void packBytes(const Panels &panels, const Matrix &matrix, Word *packed,
               int64_t first, int64_t last) {
  for (int64_t top = 0; top < panels.k; top += kRun) {
    const int8_t *rows[kRun];
    for (int i = 0; i < kRun; ++i)
      rows[i] = matrix.data.as<int8_t>() + matrix.offsetOfRow(top + i);
    for (int64_t panel = first, left = panels.firstColumn(first), right;
         panel < last; ++panel, left = right) {
      right = panels.firstColumn(panel + 1);
      int64_t filled = std::min(right, panels.n) - left,
              stride = matrix.columnStride;
      int8_t *__restrict to =
          reinterpret_cast<int8_t *>(packed + panels.offsetOf(left)) +
          top * (right - left);
      for (int64_t j = 0; j < filled; ++j)
        for (int i = 0; i < kRun; ++i)
          to[j * kRun + i] = rows[i][(left + j) * stride];
      std::fill(to + filled * kRun, to + (right - left) * kRun, 0);
    }
  }
}

} // namespace

Panels::Panels(int64_t k, int64_t n, DType dtype, bool holdsBytes)
    : k(k), n(n), vectors(ceilDiv(n, kLanes)),
      count(std::max<int64_t>(
          kHas32Registers ? ceilDiv(vectors, 4) : vectors / 2, 1)),
      dtype(dtype), holdsBytes(holdsBytes),
      words(k * int64_t(sizeOf(dtype)) / int64_t{sizeof(Word)}) {}

void Panels::pack(const Matrix &matrix, Word *packed, int64_t first,
                  int64_t last) const {
  if (dtype == DType::U8)
    return visitIntegerProduct([&]<class Product>() {
      packBytes<Product::kRun * sizeof(Word)>(*this, matrix, packed, first,
                                              last);
    });
  if (holdsBytes)
    return packBytes<1>(*this, matrix, packed, first, last);
  matrix.data.visit([&]<class T>(T *) {
    if (!isNarrow())
      return packWide<T>(*this, matrix, asFloats(packed), first, last);
    visitProduct(dtype, [&]<class Product>() {
      packNarrow<T>(*this, matrix,
                    reinterpret_cast<typename Product::Right *>(packed));
    });
  });
}

void Panels::pack(ThreadPool &threads, const Matrix &matrix,
                  Word *packed) const {
  threads.forRanges(count, k * kLanes, [&](int64_t first, int64_t last) {
    pack(matrix, packed, first, last);
  });
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
