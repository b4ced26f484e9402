// One matrix product, with run-time sizes, that serves matmuls and
// convolutions. Only the right matrix is packed. The left one is read where it
// is, through pointers, so a convolution needs no unfolded copy of its input.
//
// Its unit is the 32-bit word: an f32, or two bf16 that are neighbours in the
// sum, which one instruction multiplies. Both are addressed as floats.

#if defined(PIRC_SIMD_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_GEMM_INL_H
#undef PIRC_SIMD_GEMM_INL_H
#else
#define PIRC_SIMD_GEMM_INL_H
#endif

#include "Finish-inl.h"

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

/// A multiple of the height of the tiles that do most work.
inline constexpr int64_t kRowUnit = 12;
inline constexpr int64_t kMaxBlockRows = 16 * kRowUnit;

/// Without the instruction it is faster to widen bf16 first. The baseline
/// emulates it all the same, so that every machine can test that path.
inline constexpr bool kHasPairs = HWY_NATIVE_DOT_BF16 || HWY_TARGET == HWY_SSE2;

/// Whether a product reads runs of this length as pairs of bf16.
inline bool readsPairs(DType dtype, int64_t length) {
  return kHasPairs && dtype == DType::BF16 && length % 2 == 0;
}

/// Adds the products of words to `sum`.
template <bool kPairs>
HWY_INLINE Vec multiplyWords(Vec a, Vec b, Vec sum) {
  if constexpr (kPairs) {
    constexpr hn::ScalableTag<hwy::bfloat16_t> kPairTag;
    Vec odd = splat(0);
    sum = hn::ReorderWidenMulAccumulate(kTag, hn::BitCast(kPairTag, a),
                                        hn::BitCast(kPairTag, b), sum, odd);
    return HWY_NATIVE_DOT_BF16 ? sum : hn::Add(sum, odd);
  } else {
    return hn::MulAdd(a, b, sum);
  }
}

/// A matrix whose element (i, j) is at `offsetOfRow(i) + j * columnStride`.
struct Matrix {
  Data data;
  FunctionRef<int64_t(int64_t)> offsetOfRow;
  int64_t columnStride;
};

/// How a [k, n] matrix is packed: in panels of a few vectors' width, each of
/// which is contiguous. A narrow one is packed column by column.
struct Panels {
  Panels(int64_t k, int64_t n, bool isPaired = false);

  /// Then lanes run along the sum, as most would idle across the columns.
  bool isNarrow() const { return n > 0 && n <= kLanes / 4 && n != 3; }
  int64_t firstColumn(int64_t panel) const {
    return panel * vectors / count * kLanes;
  }
  int64_t packedSize() const { return words * vectors * kLanes; }
  /// Packs the panels [first, last).
  void pack(const Matrix &matrix, float *packed, int64_t first,
            int64_t last) const;
  void pack(ThreadPool &threads, const Matrix &matrix, float *packed) const;

  int64_t k, n, vectors, count;
  bool isPaired;
  /// In a column.
  int64_t words;
};

/// Rows of the left matrix. Each is made of `pieces` runs of words, whose
/// lengths go round `lengths`. Piece p of row r starts at
/// `starts[p * count + r] + offset`. There are at most `kMaxBlockRows`.
struct Rows {
  const float *const *starts;
  int64_t count, pieces;
  std::span<const int64_t> lengths;
  int64_t offset = 0;
};

/// Computes the columns of the panels [first, last), on this thread.
void multiply(const Rows &rows, const Panels &panels, const float *packed,
              int64_t first, int64_t last, const Target &target);
void multiplyNarrow(const Rows &rows, const Panels &panels, const float *packed,
                    const Target &target);
/// The same for any number of whole rows, `stride` words apart.
void multiplyDense(const float *left, int64_t rows, int64_t stride,
                   const Panels &panels, const float *packed, int64_t first,
                   int64_t last, const Target &target);

/// A left matrix as the product reads it.
inline const float *wordsOf(KernelContext &context, Data data, int64_t count,
                            bool isPaired) {
  return isPaired ? data.as<float>() : widened(context, data, count);
}

/// A product cut into tasks: blocks of rows, times groups of panels.
class Partition {
public:
  struct Task {
    int64_t firstRow, rows, firstPanel, lastPanel;
  };

  Partition(const ThreadPool &threads, int64_t rows, const Panels &panels);
  /// Calls `body(task, thread)` for each task.
  void run(KernelContext &context,
           FunctionRef<void(const Task &, int)> body) const;

  /// The most rows in a task.
  int64_t height;

private:
  int64_t rows, panels, blocks, groups;
  bool isWorthThreads, splitsWeights;
};

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
