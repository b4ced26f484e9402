// Depthwise convolution, which reads its input where it is.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "DepthwiseConv.cpp"
#include <hwy/foreach_target.h>

#include "Depthwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

int64_t packedSize(const ConvGeometry &conv) {
  return roundUp(conv.outChannels, kLanes) * conv.h.size * conv.w.size;
}

/// As [channel vector, tap, lane].
void pack(ThreadPool &, const ConvGeometry &conv, const float *filter,
          Word *words) {
  float *packed = asFloats(words);
  int64_t taps = conv.h.size * conv.w.size;
  std::fill_n(packed, packedSize(conv), 0.0F);
  for (int64_t c = 0; c < conv.outChannels; ++c)
    for (int64_t tap = 0; tap < taps; ++tap)
      packed[(c / kLanes * taps + tap) * kLanes + c % kLanes] = *filter++;
}

/// Up to `kTile` pixels of one output row. Rows of padding are left out.
template <class T>
struct Tile {
  /// At the first input row, in the column `left`, which may be padding.
  const T *input;
  /// At the first tap of that row.
  const float *weights;
  const float *bias;
  /// Of one dtype.
  Data residual, out;
  int64_t channels, taps, rows, rowStride, left, inputWidth, outputs;
  RegisterEpilogue inRegisters;
  /// What the next tile will be the first to read and to write. This one asks
  /// for it in order, which its own leaps from pixel to pixel are not.
  const char *nextInput, *nextOut;
  int64_t newRows;

  template <class Access>
  HWY_INLINE void save(Vec (&sums)[kTile], int64_t count, int64_t at,
                       Access access) const {
    if (kIsHalf<T> && out.isBf16())
      saveAs<T>(sums, count, at, access);
    else
      saveAs<float>(sums, count, at, access);
  }
  template <class Out, class Access>
  HWY_INLINE void saveAs(Vec (&sums)[kTile], int64_t count, int64_t at,
                         Access access) const {
    saveTile(sums, count, residual ? residual.as<Out>() + at : nullptr,
             out.as<Out>() + at, channels, inRegisters, access);
  }
};

template <int64_t kBytes>
HWY_INLINE void fetch(const char *from) {
  for (int64_t at = 0; at < kBytes; at += kCacheLine)
    __builtin_prefetch(from + at, /*rw=*/0, /*locality=*/2);
}

/// The whole vectors of channels. An edge tile has padding, or too few outputs.
template <class T, int kWidth, int kStride, bool kIsEdge>
void computeTile(const Tile<T> &given) {
  constexpr int64_t kPixelBytes = kTile * sizeof(T);
  const Tile<T> tile = given;
  for (int64_t c = 0; c + kLanes <= tile.channels; c += kLanes) {
    fetch<kPixelBytes * kLanes>(tile.nextOut + c * kPixelBytes);
    for (int64_t row = 0; row < tile.newRows; ++row)
      fetch<kPixelBytes * kLanes * kStride>(tile.nextInput +
                                            c * kPixelBytes * kStride -
                                            row * tile.rowStride * sizeof(T));
    Vec sums[kTile];
    std::ranges::fill(sums, tile.bias ? load(tile.bias + c) : splat(0));
    for (int64_t row = 0; row < tile.rows; ++row)
      addWindowRow<kWidth, kStride>(
          sums, tile.input + row * tile.rowStride + c, tile.channels,
          tile.weights + c * tile.taps + row * kWidth * kLanes,
          [&](int column) {
            return kIsEdge &&
                   uint64_t(tile.left + column) >= uint64_t(tile.inputWidth);
          });
    tile.save(sums, kIsEdge ? tile.outputs : kTile, c, FullVector());
  }
}

/// Any window, from the channel `first` on.
template <class T>
void computeAnyTile(const Tile<T> &tile, const Window &window, int64_t first) {
  forVectors(tile.channels - first, [&](int64_t offset, auto access) {
    int64_t c = first + offset;
    Vec sums[kTile];
    std::ranges::fill(sums, tile.bias ? access.load(tile.bias + c) : splat(0));
    const float *weights = tile.weights + c * tile.taps;
    for (int64_t row = 0; row < tile.rows; ++row) {
      for (int64_t j = 0; j < window.size; ++j, weights += kLanes) {
        const T *pixels = tile.input + row * tile.rowStride + c;
#pragma unroll
        for (int x = 0; x < kTile; ++x) {
          int64_t column = x * window.stride + j * window.dilation;
          if (uint64_t(tile.left + column) < uint64_t(tile.inputWidth))
            sums[x] = hn::MulAdd(access.load(pixels + column * tile.channels),
                                 load(weights), sums[x]);
        }
      }
    }
    tile.save(sums, tile.outputs, c, access);
  });
}

template <class T>
struct TileKernels {
  template <int kWidth, int kStride>
  static constexpr TileKernels of() {
    return {computeTile<T, kWidth, kStride, false>,
            computeTile<T, kWidth, kStride, true>};
  }
  void (*inner)(const Tile<T> &), (*edge)(const Tile<T> &);
};

template <class T>
void computeRow(const ConvArguments &arguments, const TileKernels<T> *kernels,
                int64_t line, int64_t begin, int64_t end, float *buffer) {
  const auto &[context, conv, sources, packed, output] = arguments;
  const Window &h = conv.h, &w = conv.w;
  int64_t channels = conv.outChannels, top = h.origin(line % h.out);
  int64_t first = ceilDiv(std::max<int64_t>(-top, 0), h.dilation);
  int64_t last = std::min(h.size, ceilDiv(h.in - top, h.dilation));
  const T *pixels =
      sources.front().data.template as<T>() +
      (line / h.out * h.in + top + first * h.dilation) * w.in * channels;
  RegisterEpilogue inRegisters(*output.epilogue);
  bool isBuffered =
      output.isConverted() && !(kIsHalf<T> && output.roundsAtOnce());
  Tile<T> tile{.weights = asFloats(packed) + first * w.size * kLanes,
               .bias = output.bias,
               .out = buffer,
               .channels = channels,
               .taps = h.size * w.size,
               .rows = last - first,
               .rowStride = h.dilation * w.in * channels,
               .inputWidth = w.in,
               .inRegisters = isBuffered ? RegisterEpilogue() : inRegisters,
               .newRows = top <= -h.padBefore ? last - first : h.stride};
  for (int64_t x = begin; x < end; x += kTile) {
    OutputTile own = output.from(line * w.out + x);
    tile.left = w.origin(x);
    tile.input = pixels + tile.left * channels;
    tile.outputs = std::min<int64_t>(kTile, w.out - x);
    bool isLast = x + kTile >= end;
    int64_t nextOut = isLast ? w.out + begin - x : kTile,
            nextInput = isLast ? h.stride * w.in + (begin - x) * w.stride
                               : (kTile - 1) * w.stride + w.size;
    tile.nextOut = (own.out + nextOut * channels).as<char>();
    tile.nextInput = reinterpret_cast<const char *>(
        tile.input + (tile.rows - 1) * tile.rowStride + nextInput * channels);
    if (!isBuffered) {
      tile.residual = own.residual;
      tile.out = own.out;
    }
    bool isInner = tile.left >= 0 && tile.outputs == kTile &&
                   w.origin(x + kTile - 1) + w.size <= w.in;
    if (kernels)
      (isInner ? kernels->inner : kernels->edge)(tile);
    if (!kernels || channels % kLanes != 0)
      computeAnyTile(tile, w, kernels ? channels - channels % kLanes : 0);
    Patch patch{tile.outputs, channels, channels};
    if (isBuffered)
      storeResults(buffer, patch, own);
    else if (!inRegisters.isComplete)
      own.applySteps(own.out.as<float>(), patch);
  }
}

void run(const ConvArguments &arguments) {
  if (convolveInSlabs(arguments))
    return;
  const ConvGeometry &conv = arguments.conv;
  PerThread<float> buffers(arguments.context, kTile * conv.outChannels);
  // Rows are cut into strips, of which a window's worth stays in the second
  // cache level until the next output row.
  int64_t cachedInputs = Cpu::host().l2Bytes / 4 / int64_t{sizeof(float)};
  int64_t column = conv.h.size * conv.w.stride * conv.outChannels;
  int64_t width = roundUp<int64_t>(
      ceilDiv(conv.w.out, ceilDiv(conv.w.out * column, cachedInputs)), kTile);
  int64_t strips = ceilDiv(conv.w.out, width), height = conv.h.out;
  // Up to this, the time follows the size of the input.
  constexpr int64_t kManyTaps = 81;
  bool isSlow = conv.h.size * conv.w.size > kManyTaps;
  arguments.sources.front().data.visit([&]<class T>(T *) {
    const auto *kernels = kernelsFor<TileKernels<T>>(conv.w);
    arguments.context.threads.forRanges(
        conv.batch * strips * height, width * packedSize(conv) / kLanes,
        [&](int64_t begin, int64_t end, int thread) {
          for (int64_t i = begin; i < end; ++i) {
            if (isSlow)
              arguments.context.checkDeadline();
            int64_t left = i / height % strips * width;
            computeRow(arguments, kernels,
                       i / height / strips * height + i % height, left,
                       std::min(left + width, conv.w.out), buffers[thread]);
          }
        });
  });
}

/// Repeats each input channel for each of its filters.
void runMultiplied(const ConvArguments &arguments) {
  ConvGeometry conv = arguments.conv;
  int64_t count = conv.batch * conv.h.in * conv.w.in * conv.inChannels,
          copies = conv.outChannels / conv.inChannels;
  const float *from = arguments.sources[0].data.as<float>();
  auto *repeated = arguments.context.scratch<float>(count * copies);
  arguments.context.threads.forRanges(
      count, copies, [=](int64_t begin, int64_t end) {
        constexpr int64_t kBlock = 256;
        for (; begin < end; begin += kBlock)
          for (int64_t copy = 0; copy < copies; ++copy)
            for (int64_t i = begin; i < std::min(begin + kBlock, end); ++i)
              repeated[i * copies + copy] = from[i];
      });
  conv.groups = conv.inChannels = conv.outChannels;
  Source source{repeated, conv.inChannels};
  run({arguments.context,
       conv,
       {&source, 1},
       arguments.packed,
       arguments.output});
}

} // namespace

const ConvAlgorithm kMultipliedConv{
    "depthwise",   packedSize,          pack,
    runMultiplied, /*readsBf16=*/false, /*writesBf16=*/false};
const ConvAlgorithm kDepthwiseConv{
    "depthwise",        packedSize,         pack, run,
    /*readsBf16=*/true, /*writesBf16=*/true};
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
