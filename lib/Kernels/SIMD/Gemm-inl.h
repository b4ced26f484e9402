// One matrix product, with run-time sizes, that serves matmuls and
// convolutions. Only the right matrix is packed. The left one is read where it
// is, through pointers, so a convolution needs no unfolded copy of its input.

#if defined(PIRC_SIMD_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_GEMM_INL_H
#undef PIRC_SIMD_GEMM_INL_H
#else
#define PIRC_SIMD_GEMM_INL_H
#endif

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

/// A multiple of every tile's height.
inline constexpr int64_t kRowUnit = 12;

/// How a [k, n] matrix is packed: in panels of a few vectors' width, each of
/// which is contiguous.
struct Panels {
  Panels(int64_t k, int64_t n);

  int64_t firstColumn(int64_t panel) const {
    return panel * vectors / count * kLanes;
  }
  int64_t packedSize() const { return k * vectors * kLanes; }
  /// Packs the panels [first, last) of the matrix whose element (i, j) is at
  /// `offsetOfRow(i) + j * columnStride`.
  void pack(const float *matrix, FunctionRef<int64_t(int64_t)> offsetOfRow,
            int64_t columnStride, float *packed, int64_t first,
            int64_t last) const;
  void pack(ThreadPool &threads, const float *matrix,
            FunctionRef<int64_t(int64_t)> offsetOfRow, int64_t columnStride,
            float *packed) const;

  int64_t k, n, vectors, count;
};

/// Rows of the left matrix. Each is made of `pieces` runs of `length` elements;
/// piece p of row r starts at `starts[p * count + r] + offset`.
struct Rows {
  const float *const *starts;
  int64_t count, pieces, length, offset = 0;
};

/// Where the first row's result goes, and what is done to it.
struct Target {
  /// For the row `row` of a dense result.
  static Target at(const Epilogue &epilogue, float *out, int64_t row,
                   int64_t stride) {
    return {epilogue, dataOrNull(epilogue.bias),
            offsetOrNull(dataOrNull(epilogue.residual), row * stride),
            out + row * stride, stride};
  }

  const Epilogue &epilogue;
  const float *bias, *residual;
  float *out;
  int64_t stride;
};

/// Computes the columns of the panels [first, last), on this thread.
void multiply(const Rows &rows, const Panels &panels, const float *packed,
              int64_t first, int64_t last, const Target &target);

/// A product cut into tasks: blocks of rows, times groups of panels.
class Partition {
public:
  struct Task {
    int64_t firstRow, rows, firstPanel, lastPanel;
  };

  Partition(const ThreadPool &threads, int64_t rows, const Panels &panels);
  /// Calls `body(task, thread)` for each task.
  void run(ThreadPool &threads,
           FunctionRef<void(const Task &, int)> body) const;

  /// The most rows in a task.
  int64_t height;

private:
  int64_t rows, panels, blocks, groups;
  bool isWorthThreads, splitsWeights;
};

/// `rows` rows of the left matrix, `stride` apart, times the packed matrix.
void multiplyDense(const float *left, int64_t rows, int64_t stride,
                   const Panels &panels, const float *packed, int64_t first,
                   int64_t last, const Target &target);

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
