// Bodies that only a GPU runs, on 16-bit floats. One item takes one warp;
// `Team::multiplyTiles` says which thread holds which numbers.

#ifndef PIRC_KERNELS_BODIES_TENSORCORES_H
#define PIRC_KERNELS_BODIES_TENSORCORES_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {

/// The first `count` of kCount elements that are `step` apart, and then zeros.
template <int kCount, bool kIsAligned = false, class T>
Pack<unsigned, kCount / 2> loadTerms(const T *from, int64_t step,
                                     int64_t count) {
  using Words = Pack<unsigned, kCount / 2>;
  if constexpr (kIsAligned)
    return count > 0 ? *reinterpret_cast<const Words *>(from) : Words{};
  Words words{};
#pragma unroll
  for (int i = 0; i < kCount; ++i)
    if (i < count)
      words.lanes[i / 2] |= unsigned(from[i * step].bits) << (i % 2 * 16);
  return words;
}

/// Where a layer's numbers are. A matmul is a convolution of one row of pixels.
struct TiledLayer {
  static constexpr int kRows = 16, kColumns = 32;

  Window h, w;
  int rows, columns, depth, channels;
  /// Of the weights, whose taps are `depth` apart.
  int columnStride, depthStride;
  /// A transposed convolution spreads a row of sums over this many lines of the
  /// result.
  int lines;
};

/// A small layer with all of its epilogue. A sum may take its terms in any
/// order, so each thread loads eight neighbours at once.
template <class T, bool kAlignedInput, bool kAlignedWeights, class Finish>
struct MultiplyInTiles {
  static constexpr int kBlocks = TiledLayer::kColumns / 8;

  /// Null in the padding.
  const T *pixelUnder(int row, int tap) const {
    const Window &h = layer.h, &w = layer.w;
    int line = row / int(w.out),
        y = int(h.origin(line % int(h.out))) +
            tap / int(w.size) * int(h.dilation),
        x = int(w.origin(row % int(w.out))) +
            tap % int(w.size) * int(w.dilation);
    return row < layer.rows && y >= 0 && y < h.in && x >= 0 && x < w.in
               ? input +
                     ((line / int(h.out) * h.in + y) * w.in + x) * layer.depth
               : nullptr;
  }

  void store(int row, int column, float sum) const {
    if (row >= layer.rows || column >= layer.columns)
      return;
    int width = int(layer.w.out), run = layer.columns / layer.lines,
        channel = column % layer.channels,
        at =
            ((row / width * layer.lines + column / run) * width + row % width) *
                run +
            column % run;
    out[at] = finish(sum + elementOr(bias, channel, 0) +
                         (residual ? widen(residual[at]) : 0),
                     channel);
  }

  template <class Warp>
  void operator()(int64_t item, Warp warp) const {
    int across = ceilDiv(layer.columns, TiledLayer::kColumns),
        left = int(item) % across * TiledLayer::kColumns,
        row = int(item) / across * TiledLayer::kRows + warp.rank / 4;
    float sums[kBlocks][4] = {};
    for (int tap = 0; tap < layer.h.size * layer.w.size; ++tap) {
      const T *upper = pixelUnder(row, tap), *lower = pixelUnder(row + 8, tap);
      for (int start = 0; start < layer.depth; start += 32) {
        int k = start + warp.rank % 4 * 8, rest = layer.depth - k;
        auto first =
                 loadTerms<8, kAlignedInput>(upper + k, 1, upper ? rest : 0),
             second =
                 loadTerms<8, kAlignedInput>(lower + k, 1, lower ? rest : 0);
#pragma unroll
        for (int block = 0; block < kBlocks; ++block) {
          if (left + 8 * block >= layer.columns)
            continue;
          int column = left + 8 * block + warp.rank / 4;
          auto terms = loadTerms<8, kAlignedWeights>(
              weights + column * layer.columnStride +
                  (tap * layer.depth + k) * layer.depthStride,
              layer.depthStride, column < layer.columns ? rest : 0);
#pragma unroll
          for (int i = 0; i < 4; ++i)
            warp.template multiplyTiles<T>(sums[block], first.lanes[i],
                                           second.lanes[i], terms.lanes[i]);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < 4 * kBlocks; ++i)
      store(row + i % 4 / 2 * 8, left + i / 4 * 8 + warp.rank % 4 * 2 + i % 2,
            sums[i / 4][i % 4]);
  }

  const T *input, *weights, *residual;
  const float *bias;
  T *out;
  TiledLayer layer;
  Finish finish;
};

/// Attention for 16 queries of a head that is at most 8 * kBlocks deep. It
/// takes eight keys at a time, and rescales what it has summed when a larger
/// score comes, so it stores no scores.
template <class T, int kBlocks>
struct AttendInTiles {
  static constexpr int kQueries = 16;

  /// One query's softmax so far. Each thread has a part of the total.
  struct Running {
    float peak = -std::numeric_limits<float>::infinity(), total = 0;
  };

  template <class Warp>
  void operator()(int64_t item, Warp warp) const {
    constexpr float kLowest = -std::numeric_limits<float>::infinity();
    int tiles = ceilDiv(queries, kQueries), group = warp.rank / 4,
        pair = warp.rank % 4 * 2, row = int(item % tiles) * kQueries + group;
    int64_t head = item / tiles;
    const T *headKeys = k + kAt.at(head), *values = v + vAt.at(head);
    const float *headMask = mask + maskAt.at(head);
    unsigned asked[kBlocks][2];
#pragma unroll
    for (int i = 0; i < 2 * kBlocks; ++i) {
      int own = row + i % 2 * 8, d = i / 2 * 8 + pair;
      asked[i / 2][i % 2] = loadTerms<2>(q + qAt.at(head, own) + d, 1,
                                         own < queries ? depth - d : 0)
                                .lanes[0];
    }
    Running running[2];
    float mixed[kBlocks][4] = {};
#pragma unroll 1
    for (int first = 0; first < keys; first += 8) {
      float scores[4] = {};
      const T *key = headKeys + (first + group) * kAt.row + pair;
#pragma unroll
      for (int i = 0; i < kBlocks; ++i)
        warp.template multiplyTiles<T>(
            scores, asked[i][0], asked[i][1],
            loadTerms<2>(key + 8 * i, 1,
                         first + group < keys ? depth - 8 * i - pair : 0)
                .lanes[0]);
      unsigned shares[2];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        float *own = scores + 2 * half;
#pragma unroll
        for (int i = 0, at = first + pair, query = row + 8 * half; i < 2;
             ++i, ++at)
          own[i] =
              at >= keys
                  ? kLowest
                  : own[i] * scale +
                        (mask && query < queries
                             ? headMask[query * maskAt.row + at * maskAt.column]
                             : 0);
        auto larger = [](float a, float b) { return a > b ? a : b; };
        float peak = larger(running[half].peak,
                            warp.reduceRow(larger(own[0], own[1]), larger)),
              shift = peak == kLowest ? 0 : peak,
              fade = std::exp(running[half].peak - shift);
        T low(std::exp(own[0] - shift)), high(std::exp(own[1] - shift));
        shares[half] = low.bits | unsigned(high.bits) << 16;
        running[half] = {peak,
                         running[half].total * fade + widen(low) + widen(high)};
#pragma unroll
        for (int i = 0; i < 2 * kBlocks; ++i)
          mixed[i / 2][2 * half + i % 2] *= fade;
      }
      const T *value = values + (first + pair) * vAt.row + group;
#pragma unroll
      for (int i = 0; i < kBlocks; ++i)
        warp.template multiplyTiles<T>(
            mixed[i], shares[0], shares[1],
            loadTerms<2>(value + 8 * i, vAt.row,
                         8 * i + group < valueDepth ? keys - first - pair : 0)
                .lanes[0]);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float total = warp.reduceRow(running[half].total,
                                   [](float a, float b) { return a + b; });
      T *result = out + outAt.at(head, row + 8 * half);
#pragma unroll
      for (int i = 0; i < 2 * kBlocks; ++i)
        if (int d = i / 2 * 8 + pair + i % 2;
            row + 8 * half < queries && d < valueDepth)
          result[d] = T(mixed[i / 2][2 * half + i % 2] / total);
    }
  }

  const T *q, *k, *v;
  const float *mask;
  T *out;
  HeadStrides qAt, kAt, vAt, maskAt, outAt;
  int queries, keys, depth, valueDepth;
  float scale;
};

} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_TENSORCORES_H
