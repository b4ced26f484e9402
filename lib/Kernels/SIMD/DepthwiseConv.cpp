// Lanes are channels. A tile is a few outputs along a row, which share their
// inputs: each is loaded once, and goes into every output that it belongs to.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "DepthwiseConv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr int kTile = 8;

int64_t packedSize(const ConvGeometry &conv) {
  return roundUp(conv.outChannels, kLanes) * conv.h.size * conv.w.size;
}

/// As [channel vector, tap, lane].
void pack(ThreadPool &, const ConvGeometry &conv, const float *filter,
          float *packed) {
  int64_t taps = conv.h.size * conv.w.size;
  std::fill_n(packed, packedSize(conv), 0.0F);
  for (int64_t c = 0; c < conv.outChannels; ++c)
    for (int64_t tap = 0; tap < taps; ++tap)
      packed[(c / kLanes * taps + tap) * kLanes + c % kLanes] = *filter++;
}

/// Up to `kTile` pixels of one output row. Rows of padding are left out.
struct Tile {
  /// At the first input row, in the column `left`, which may be padding.
  const float *input;
  /// At the first tap of that row.
  const float *weights;
  const float *bias, *residual;
  float *out;
  int64_t channels, taps, rows, rowStride, left, inputWidth, outputs;
  float low;

  template <class Access>
  HWY_INLINE void save(Vec sum, int64_t at, Access access) const {
    access.save(
        hn::Max(splat(low),
                residual ? hn::Add(sum, access.load(residual + at)) : sum),
        out + at);
  }
};

/// The whole vectors of channels. An edge tile has padding, or too few outputs.
template <int kWidth, int kStride, bool kIsEdge>
void computeTile(const Tile tile) {
  constexpr int kColumns = (kTile - 1) * kStride + kWidth;
  for (int64_t c = 0; c + kLanes <= tile.channels; c += kLanes) {
    Vec sums[kTile];
    std::ranges::fill(sums, tile.bias ? load(tile.bias + c) : splat(0));
    const float *weights = tile.weights + c * tile.taps;
    for (int64_t row = 0; row < tile.rows; ++row, weights += kWidth * kLanes) {
      const float *pixel = tile.input + row * tile.rowStride + c;
      Vec taps[kWidth];
      for (int j = 0; j < kWidth; ++j)
        taps[j] = load(weights + j * kLanes);
#pragma unroll
      for (int column = 0; column < kColumns;
           ++column, pixel += tile.channels) {
        // Keeps one moving pointer, where the compiler would keep one per
        // column.
        asm("" : "+r"(pixel));
        if (kIsEdge &&
            uint64_t(tile.left + column) >= uint64_t(tile.inputWidth))
          continue;
        Vec value = load(pixel);
#pragma unroll
        for (int x = 0; x < kTile; ++x)
          if (int j = column - x * kStride; j >= 0 && j < kWidth)
            sums[x] = hn::MulAdd(value, taps[j], sums[x]);
      }
    }
#pragma unroll
    for (int x = 0; x < kTile; ++x)
      if (!kIsEdge || x < tile.outputs)
        tile.save(sums[x], x * tile.channels + c, Whole());
  }
}

/// Any window, from the channel `first` on.
void computeAnyTile(const Tile &tile, const Window &window, int64_t first) {
  for (int64_t x = 0; x < tile.outputs; ++x) {
    forVectors(tile.channels - first, [&](int64_t offset, auto access) {
      int64_t c = first + offset;
      Vec sum = tile.bias ? access.load(tile.bias + c) : splat(0);
      for (int64_t j = 0; j < window.size; ++j) {
        int64_t column = x * window.stride + j * window.dilation;
        if (uint64_t(tile.left + column) >= uint64_t(tile.inputWidth))
          continue;
        for (int64_t row = 0; row < tile.rows; ++row)
          sum = hn::MulAdd(access.load(tile.input + row * tile.rowStride +
                                       column * tile.channels + c),
                           load(tile.weights + c * tile.taps +
                                (row * window.size + j) * kLanes),
                           sum);
      }
      tile.save(sum, x * tile.channels + c, access);
    });
  }
}

struct TileKernels {
  template <int kWidth, int kStride>
  static constexpr TileKernels of() {
    return {kWidth, kStride, computeTile<kWidth, kStride, false>,
            computeTile<kWidth, kStride, true>};
  }

  int64_t width, stride;
  void (*inner)(Tile), (*edge)(Tile);
};

const TileKernels *kernelsFor(const Window &window) {
  static constexpr TileKernels kKernels[] = {
      TileKernels::of<3, 1>(), TileKernels::of<3, 2>(), TileKernels::of<5, 1>(),
      TileKernels::of<5, 2>(), TileKernels::of<7, 1>()};
  for (const TileKernels &kernels : kKernels)
    if (kernels.width == window.size && kernels.stride == window.stride &&
        window.dilation == 1)
      return &kernels;
  return nullptr;
}

void computeRow(const ConvArguments &arguments, const TileKernels *kernels,
                int64_t line) {
  const auto &[context, conv, epilogue, input, packed, out] = arguments;
  const Window &h = conv.h, &w = conv.w;
  int64_t channels = conv.outChannels, top = h.origin(line % h.out);
  int64_t first = ceilDiv(std::max<int64_t>(-top, 0), h.dilation);
  int64_t last = std::min(h.size, ceilDiv(h.in - top, h.dilation));
  const float *pixels =
      input +
      (line / h.out * h.in + top + first * h.dilation) * w.in * channels;
  Clamp clamp(epilogue);
  for (int64_t x = 0; x < w.out; x += kTile) {
    int64_t at = (line * w.out + x) * channels;
    Tile tile{.input = pixels + w.origin(x) * channels,
              .weights = packed + first * w.size * kLanes,
              .bias = dataOrNull(epilogue.bias),
              .residual = offsetOrNull(dataOrNull(epilogue.residual), at),
              .out = out + at,
              .channels = channels,
              .taps = h.size * w.size,
              .rows = last - first,
              .rowStride = h.dilation * w.in * channels,
              .left = w.origin(x),
              .inputWidth = w.in,
              .outputs = std::min<int64_t>(kTile, w.out - x),
              .low = clamp.low};
    bool isInner = tile.left >= 0 && tile.outputs == kTile &&
                   w.origin(x + kTile - 1) + w.size <= w.in;
    if (kernels)
      (isInner ? kernels->inner : kernels->edge)(tile);
    if (!kernels || channels % kLanes != 0)
      computeAnyTile(tile, w, kernels ? channels - channels % kLanes : 0);
    if (!clamp.isAll)
      activate(epilogue, tile.out, tile.out, {1, tile.outputs * channels, 0});
  }
}

void run(const ConvArguments &arguments) {
  const ConvGeometry &conv = arguments.conv;
  const TileKernels *kernels = kernelsFor(conv.w);
  arguments.context.threads.forRanges(
      conv.batch * conv.h.out, conv.w.out * packedSize(conv) / kLanes,
      [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line)
          computeRow(arguments, kernels, line);
      });
}

} // namespace

const ConvAlgorithm kDepthwiseConv{"depthwise", packedSize, pack, run};

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
