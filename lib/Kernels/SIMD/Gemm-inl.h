// One matrix product, with run-time sizes, that serves matmuls and
// convolutions. Only the right matrix is packed. The left one is read where it
// is, through pointers, so a convolution needs no unfolded copy of its input.

#if defined(PIRC_SIMD_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_GEMM_INL_H
#undef PIRC_SIMD_GEMM_INL_H
#else
#define PIRC_SIMD_GEMM_INL_H
#endif

#include "Epilogue-inl.h"
#include "Products-inl.h"

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

/// A multiple of the height of the tiles that do most work.
inline constexpr int64_t kRowUnit = 12;
inline constexpr int64_t kMaxBlockRows = 16 * kRowUnit;

/// A matrix whose element (i, j) is at `offsetOfRow(i) + j * columnStride`.
struct Matrix {
  Data data;
  FunctionRef<int64_t(int64_t)> offsetOfRow;
  int64_t columnStride;
};

/// How a [k, n] matrix is packed: in panels of a few vectors' width, each of
/// which is contiguous. A narrow one is packed column by column.
struct Panels {
  Panels(int64_t k, int64_t n, DType dtype = DType::F32,
         bool holdsBytes = false);

  /// Then lanes run along the sum, as most would idle across the columns.
  bool isNarrow() const {
    return n > 0 && n <= kLanes / 4 && n != 3 && !holdsBytes;
  }
  int64_t firstColumn(int64_t panel) const {
    return panel * vectors / count * kLanes;
  }
  /// Where the panel with this first column starts, in words.
  int64_t offsetOf(int64_t column) const {
    return column * (holdsBytes ? ceilDiv<int64_t>(k, 4) : words);
  }
  int64_t packedSize() const { return offsetOf(vectors * kLanes); }
  /// Packs the panels [first, last).
  void pack(const Matrix &matrix, Word *packed, int64_t first,
            int64_t last) const;
  void pack(ThreadPool &threads, const Matrix &matrix, Word *packed) const;

  int64_t k, n, vectors, count;
  /// Of the left matrix: its `productType`, or u8.
  DType dtype;
  /// Whether the elements are i8, and not of that dtype.
  bool holdsBytes;
  /// In a row of the left matrix.
  int64_t words;
};

/// Rows of the left matrix. Each is made of `pieces` runs of words, whose
/// lengths go round `lengths`. Piece p of row r starts at
/// `starts[p * count + r] + offset`. There are at most `kMaxBlockRows`.
struct Rows {
  const Word *const *starts;
  int64_t count, pieces;
  std::span<const int64_t> lengths;
  int64_t offset = 0;
};

/// Computes the columns of the panels [first, last), on this thread.
void multiply(const Rows &rows, const Panels &panels, const Word *packed,
              int64_t first, int64_t last, const OutputTile &output);
void multiplyNarrow(const Rows &rows, const Panels &panels, const Word *packed,
                    const OutputTile &output);
/// The same for any number of whole rows, `stride` words apart.
void multiplyDense(const Word *left, int64_t rows, int64_t stride,
                   const Panels &panels, const Word *packed, int64_t first,
                   int64_t last, const OutputTile &output);

/// All the columns, for dense rows, on all threads.
void multiplyDense(KernelContext &context, const Word *left, int64_t rows,
                   const Panels &panels, const Word *packed,
                   const OutputTile &output);

/// Up to this many rows of a left matrix do not repay packing the right one.
inline constexpr int64_t kThinRows = 4;
/// For `count` unpacked rows of `length`, `stride` apart: each one's product
/// with x, and their sum when each is multiplied by its factor.
void dotRows(const float *x, int64_t length, Data rows, int64_t count,
             int64_t stride, float *out);
void mixRows(const float *factors, int64_t length, Data rows, int64_t count,
             int64_t stride, float *out);

/// A left matrix as the product reads it.
inline const Word *wordsOf(KernelContext &context, Data data, int64_t count,
                           const Panels &panels) {
  return data.dtype == panels.dtype ? data.as<Word>()
                                    : asWords(widened(context, data, count));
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
