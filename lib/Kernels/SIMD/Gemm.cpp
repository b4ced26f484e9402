#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Gemm.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr bool kHas32Registers =
    HWY_TARGET != HWY_AVX2 && HWY_TARGET != HWY_SSE2;
constexpr int kMaxVectors = kHas32Registers ? 4 : 3;
constexpr int64_t kMaxBlockRows = 16 * kRowUnit;

/// The sums, one row of the panel and one broadcast element fill the registers.
constexpr int tileHeight(int vectors) {
  return vectors == 3 && !kHas32Registers ? 4 : 6;
}

/// One panel's share of a product.
struct Job {
  Rows rows;
  const float *panel, *bias, *residual;
  float *out;
  int64_t stride;
  /// In the last vector.
  size_t lanes;
  float low;
  /// The next panel, which the tiles fetch bit by bit while they compute.
  const char *ahead;
  int64_t aheadStep;
};

template <int kRows, int kVectors, class Last>
HWY_INLINE void saveTile(const Job &job, int64_t row,
                         Vec (&sums)[kRows][kVectors], Last last) {
  Vec low = splat(job.low);
  const float *residual = job.residual;
  float *out = job.out;
  int64_t stride = job.stride;
  auto finish = [&](Vec sum, int64_t at, auto access) {
    access.save(
        hn::Max(low, residual ? hn::Add(sum, access.load(residual + at)) : sum),
        out + at);
  };
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
#pragma unroll
    for (int v = 0; v + 1 < kVectors; ++v)
      finish(sums[r][v], (row + r) * stride + v * kLanes, Whole());
    finish(sums[r][kVectors - 1], (row + r) * stride + (kVectors - 1) * kLanes,
           last);
  }
}

template <int kRows, int kVectors>
void computeTile(Job &job, int64_t row) {
  Vec sums[kRows][kVectors];
  for (int v = 0; v < kVectors; ++v)
    for (int r = 0; r < kRows; ++r)
      sums[r][v] = load(job.bias + v * kLanes);

  const float *weights = job.panel;
  const char *ahead = job.ahead;
  int64_t end = job.rows.offset + job.rows.length, aheadStep = job.aheadStep;
  for (int64_t piece = 0; piece < job.rows.pieces; ++piece) {
    const float *left[kRows];
    for (int r = 0; r < kRows; ++r)
      left[r] = job.rows.starts[piece * job.rows.count + row + r];
    auto step = [&](int64_t k) {
      Vec right[kVectors];
      for (int v = 0; v < kVectors; ++v)
        right[v] = hn::Load(kTag, weights + v * kLanes);
      weights += kVectors * kLanes;
      for (int r = 0; r < kRows; ++r) {
        Vec element = splat(left[r][k]);
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] = hn::MulAdd(element, right[v], sums[r][v]);
      }
    };
    int64_t k = job.rows.offset;
    for (; k + 4 <= end; k += 4, ahead += aheadStep) {
      __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        step(k + i);
    }
#pragma nounroll
    for (; k < end; ++k)
      step(k);
  }
  job.ahead = ahead;
  if (job.lanes == kLanes)
    saveTile(job, row, sums, Whole());
  else
    saveTile(job, row, sums, Part{job.lanes});
}

template <int kVectors>
void computePanel(Job &job) {
  constexpr int kHeight = tileHeight(kVectors);
  static constexpr auto kShortTiles =
      []<int... kLess>(std::integer_sequence<int, kLess...>) {
        return std::array{computeTile<kLess + 1, kVectors>...};
      }(std::make_integer_sequence<int, kHeight - 1>());
  int64_t count = job.rows.count, row = 0;
  job.aheadStep =
      4 * kVectors * kLanes * int64_t{sizeof(float)} / ceilDiv(count, kHeight);
  for (; row + kHeight <= count; row += kHeight)
    computeTile<kHeight, kVectors>(job, row);
  if (row < count)
    kShortTiles[count - row - 1](job, row);
}

} // namespace

Panels::Panels(int64_t k, int64_t n)
    : k(k), n(n), vectors(ceilDiv(n, kLanes)),
      count(std::max<int64_t>(
          kHas32Registers ? ceilDiv(vectors, 4) : vectors / 2, 1)) {}

void Panels::pack(const float *matrix,
                  FunctionRef<int64_t(int64_t)> offsetOfRow,
                  int64_t columnStride, float *packed, int64_t first,
                  int64_t last) const {
  // A few rows at a time, across all panels, keeps both sides in cache.
  constexpr int64_t kBand = 16;
  for (int64_t top = 0; top < k; top += kBand) {
    int64_t height = std::min(kBand, k - top);
    std::array<const float *, kBand> rows;
    for (int64_t i = 0; i < height; ++i)
      rows[i] = matrix + offsetOfRow(top + i);
    for (int64_t panel = first; panel < last; ++panel) {
      int64_t left = firstColumn(panel), width = firstColumn(panel + 1) - left;
      int64_t filled = std::min(width, n - left);
      float *to = packed + left * k + top * width;
      if (columnStride == 1) {
        for (int64_t i = 0; i < height; ++i)
          forVectors(filled, [&](int64_t j, auto access) {
            save(access.load(rows[i] + left + j), to + i * width + j);
          });
        continue;
      }
      for (int64_t j = 0; j < width; ++j)
        for (int64_t i = 0; i < height; ++i)
          to[i * width + j] =
              j < filled ? rows[i][(left + j) * columnStride] : 0;
    }
  }
}

void Panels::pack(ThreadPool &threads, const float *matrix,
                  FunctionRef<int64_t(int64_t)> offsetOfRow,
                  int64_t columnStride, float *packed) const {
  threads.forRanges(count, k * kLanes, [&](int64_t first, int64_t last) {
    pack(matrix, offsetOfRow, columnStride, packed, first, last);
  });
}

void multiply(const Rows &rows, const Panels &panels, const float *packed,
              int64_t first, int64_t last, const Target &target) {
  static constexpr auto kComputers =
      []<int... kLess>(std::integer_sequence<int, kLess...>) {
        return std::array{computePanel<kLess + 1>...};
      }(std::make_integer_sequence<int, kMaxVectors>());
  Clamp clamp(target.epilogue);
  int64_t activated = panels.firstColumn(first);
  for (int64_t panel = first, left = panels.firstColumn(first), right;
       panel < last; ++panel, left = right) {
    right = panels.firstColumn(panel + 1);
    int64_t width = std::min(right, panels.n) - left,
            vectors = (right - left) / kLanes;
    alignas(kAlignment) float bias[kMaxVectors * kLanes] = {};
    if (target.bias)
      forVectors(width, [&](int64_t j, auto access) {
        save(access.load(target.bias + left + j), bias + j);
      });
    Job job{.rows = rows,
            .panel = packed + left * panels.k,
            .bias = bias,
            .residual = offsetOrNull(target.residual, left),
            .out = target.out + left,
            .stride = target.stride,
            .lanes = static_cast<size_t>(width - (vectors - 1) * kLanes),
            .low = clamp.low,
            .ahead = reinterpret_cast<const char *>(packed + right * panels.k)};
    kComputers[vectors - 1](job);
    // Activations run faster on long rows, so they wait while the results fit
    // L1.
    constexpr int64_t kCachedResults = 4096;
    if (!clamp.isAll && (panel + 1 == last ||
                         (right - activated) * rows.count >= kCachedResults)) {
      float *pending = target.out + activated;
      activate(target.epilogue, pending, pending,
               {rows.count, left + width - activated, target.stride});
      activated = right;
    }
  }
}

void multiplyDense(const float *left, int64_t rows, int64_t stride,
                   const Panels &panels, const float *packed, int64_t first,
                   int64_t last, const Target &target) {
  std::array<const float *, kMaxBlockRows> starts;
  for (int64_t top = 0; top < rows; top += kMaxBlockRows) {
    int64_t count = std::min(kMaxBlockRows, rows - top),
            offset = top * target.stride;
    for (int64_t row = 0; row < count; ++row)
      starts[row] = left + (top + row) * stride;
    multiply({starts.data(), count, 1, panels.k}, panels, packed, first, last,
             {target.epilogue, target.bias,
              offsetOrNull(target.residual, offset), target.out + offset,
              target.stride});
  }
}

Partition::Partition(const ThreadPool &threads, int64_t rows,
                     const Panels &panels)
    : rows(rows), panels(panels.count) {
  // Each block streams all the weights. That is free while they fit the second
  // cache level; beyond that, taller blocks stream them less often.
  constexpr int64_t kCachedWeights = 48 * 1024, kSerialWork = 1 << 16,
                    kTasksPerThread = 8;
  int64_t most =
      panels.packedSize() <= kCachedWeights ? 4 * kRowUnit : kMaxBlockRows;
  height = roundUp(ceilDiv(rows, std::max<int64_t>(ceilDiv(rows, most), 1)),
                   kRowUnit);
  blocks = height ? ceilDiv(rows, height) : 0;
  isWorthThreads =
      threads.size() > 1 &&
      std::max(rows, kRowUnit / 2) * panels.packedSize() > kSerialWork;
  groups = isWorthThreads && blocks
               ? std::min(panels.count,
                          ceilDiv(kTasksPerThread * threads.size(), blocks))
               : 1;
  splitsWeights = panels.n > rows;
}

void Partition::run(ThreadPool &threads,
                    FunctionRef<void(const Task &, int)> body) const {
  auto runTask = [&](int64_t task, int thread) {
    // Threads share the smaller matrix, and divide the larger one.
    int64_t block = splitsWeights ? task % blocks : task / groups;
    int64_t group = splitsWeights ? task / blocks : task % groups;
    body({block * height, std::min(height, rows - block * height),
          group * panels / groups, (group + 1) * panels / groups},
         thread);
  };
  if (isWorthThreads)
    return threads.run(blocks * groups, runTask);
  for (int64_t task = 0; task < blocks; ++task)
    runTask(task, 0);
}

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
