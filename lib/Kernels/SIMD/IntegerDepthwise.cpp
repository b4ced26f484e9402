// Depthwise convolution of levels. The bytes of four input rows are interleaved
// into words, so that one product of words sums four taps of a column.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "IntegerDepthwise.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr int kRowsPerWord = 4, kPixels = 8;
constexpr int64_t kBytes = kLanes * sizeof(Word);

int64_t layersOf(const ConvGeometry &conv) {
  return ceilDiv<int64_t>(conv.h.size, kRowsPerWord);
}

/// Where channels do not fill their vectors, a few pixels count as one that
/// does.
int64_t pixelsJoined(const ConvGeometry &conv) {
  int64_t channels = conv.outChannels;
  return conv.w.stride == 1 && channels < kCacheLine && channels % 4 == 0
             ? kLanes / std::gcd(channels, kLanes)
             : 1;
}

/// Word i is made of byte `at + i` of each row, for `count` of them. Up to a
/// vector of bytes' worth of further words is overwritten.
template <int kRows>
HWY_INLINE void interleave(const uint8_t *const (&rows)[kRowsPerWord],
                           int64_t at, int64_t count, Word *to) {
  constexpr hn::ScalableTag<uint16_t> kHalves;
  // Interleaving works within blocks of 16 bytes, so each block first gets its
  // share of every result.
  auto lane = hn::Iota(kIntTag, 0);
  auto order = hn::IndicesFromVec(
      kIntTag, hn::Add(hn::Mul(hn::And(lane, hn::Set(kIntTag, 3)),
                               hn::Set(kIntTag, kLanes / 4)),
                       hn::ShiftRight<2>(lane)));
  auto step = [&](auto loadBytes) __attribute__((always_inline)) {
    hn::Vec<decltype(kByteTag)> bytes[kRowsPerWord];
    for (int i = 0; i < kRowsPerWord; ++i)
      bytes[i] =
          i >= kRows
              ? hn::Zero(kByteTag)
              : hn::BitCast(
                    kByteTag,
                    hn::TableLookupLanes(
                        hn::BitCast(kIntTag, loadBytes(rows[i] + at)), order));
    auto join = [&](auto first, auto second,
                    Word *pair) __attribute__((always_inline)) {
      auto a = hn::BitCast(kHalves, first), b = hn::BitCast(kHalves, second);
      save(hn::BitCast(kTag, hn::InterleaveLower(kHalves, a, b)),
           asFloats(pair));
      save(hn::BitCast(kTag, hn::InterleaveUpper(kHalves, a, b)),
           asFloats(pair + kLanes));
    };
    join(hn::InterleaveLower(kByteTag, bytes[0], bytes[1]),
         hn::InterleaveLower(kByteTag, bytes[2], bytes[3]), to);
    join(hn::InterleaveUpper(kByteTag, bytes[0], bytes[1]),
         hn::InterleaveUpper(kByteTag, bytes[2], bytes[3]), to + 2 * kLanes);
  };
  for (; count >= kBytes; count -= kBytes, at += kBytes, to += kBytes)
    step([](const uint8_t *from) { return hn::LoadU(kByteTag, from); });
  if (count > 0)
    step([&](const uint8_t *from) { return hn::LoadN(kByteTag, from, count); });
}

/// Some pixels of one output row, and some of their channels.
struct Strip {
  int64_t image, row, left, width, channel, depth;
};

/// A strip's input as words, and its sums, stay in the first cache level.
class Strips {
public:
  Strips(const ConvArguments &arguments, const uint8_t *zeroPoints)
      : arguments(arguments), conv(arguments.conv), channels(conv.outChannels),
        joined(pixelsJoined(conv)),
        width(roundUp<int64_t>(
            ceilDiv(conv.w.out, ceilDiv(conv.w.out, std::max<int64_t>(
                                                        kSums / channels, 32))),
            kPixels * joined)),
        depth(std::min(
            channels,
            roundUp(ceilDiv(channels, ceilDiv(width * channels, kSums)),
                    kCacheLine))),
        columns((width - 1) * conv.w.stride + conv.w.extent()),
        layerSize(roundUp(columns * depth + kBytes, kLanes)),
        offsets(arguments.context.scratch<Word>(joined * channels + kLanes)),
        padding(arguments.context.scratch<uint8_t>(columns * channels)),
        words(arguments.context, layersOf(conv) * layerSize),
        sums(arguments.context, width * depth + kLanes) {
    for (int64_t i = 0; i < joined; ++i)
      std::copy_n(arguments.output.dequantization->offsets, channels,
                  offsets + i * channels);
    for (int64_t x = 0; x < columns; ++x)
      std::copy_n(zeroPoints, channels, padding + x * channels);
  }

  template <class Product>
  void computeRow(int64_t line, int thread) const {
    for (int64_t left = 0; left < conv.w.out; left += width)
      for (int64_t channel = 0; channel < channels; channel += depth) {
        Strip strip{line / conv.h.out,
                    line % conv.h.out,
                    left,
                    std::min(width, conv.w.out - left),
                    channel,
                    std::min(depth, channels - channel)};
        for (int64_t top = 0; top < conv.h.size; top += kRowsPerWord) {
          Word *layer = words[thread] + top / kRowsPerWord * layerSize;
          if (int64_t rows = conv.h.size - top; rows == 1)
            fill<1>(strip, top, layer);
          else if (rows <= 3)
            fill<3>(strip, top, layer);
          else
            fill<4>(strip, top, layer);
        }
        OutputTile output =
            arguments.output.from(line * conv.w.out + left, channel);
        fetchAhead(strip, output);
        sum<Product>(strip, words[thread], sums[thread]);
        storeResults(sums[thread], {strip.width, strip.depth, depth}, output);
      }
  }

private:
  static constexpr int64_t kSums = 2048;

  /// Asks for the strip's results, and for what the strip below it is the first
  /// to read.
  void fetchAhead(const Strip &strip, const OutputTile &output) const {
    auto fetch = [&](Data first, int64_t pixels) {
      int64_t size = first.elementSize(), runs = depth == channels ? 1 : pixels,
              bytes = pixels / runs * strip.depth * size;
      for (int64_t run = 0; run < runs; ++run)
        for (int64_t at = 0; at < bytes; at += kCacheLine)
          __builtin_prefetch(first.as<char>() + run * channels * size + at,
                             /*rw=*/0, /*locality=*/2);
    };
    fetch(output.out, strip.width);
    int64_t end = conv.h.origin(strip.row + 1) + conv.h.extent(),
            left = std::max<int64_t>(conv.w.origin(strip.left), 0);
    for (int64_t y =
             std::max<int64_t>(end - std::min(conv.h.stride, conv.h.size), 0);
         y < std::min(end, conv.h.in); ++y)
      fetch(arguments.sources[0].data +
                (((strip.image * conv.h.in + y) * conv.w.in + left) * channels +
                 strip.channel),
            strip.width * conv.w.stride);
  }

  /// From the window's row `top` on. Any rows beyond it meet zeros in the
  /// filter.
  template <int kRows>
  HWY_NOINLINE HWY_FLATTEN void fill(const Strip &strip, int64_t top,
                                     Word *to) const {
    int64_t left = conv.w.origin(strip.left),
            count = (strip.width - 1) * conv.w.stride + conv.w.extent(),
            begin = std::clamp<int64_t>(-left, 0, count),
            end = std::clamp(conv.w.in - left, begin, count);
    const uint8_t *blank = padding + strip.channel,
                  *blanks[]{blank, blank, blank, blank},
                  *rows[kRowsPerWord] = {};
    for (int i = 0; i < kRows; ++i) {
      int64_t y = conv.h.origin(strip.row) + (top + i) * conv.h.dilation;
      rows[i] =
          y < 0 || y >= conv.h.in || begin == end
              ? blank
              : arguments.sources[0].data.as<uint8_t>() +
                    ((strip.image * conv.h.in + y) * conv.w.in + left + begin) *
                        channels +
                    strip.channel;
    }
    auto copy = [&, channels = channels, depth = depth,
                 own = strip.depth](const auto &from, int64_t pixels) {
      if (depth == channels)
        interleave<kRows>(from, 0, pixels * depth, to);
      else
        for (int64_t x = 0; x < pixels; ++x)
          interleave<kRows>(from, x * channels, own, to + x * depth);
      to += pixels * depth;
    };
    copy(blanks, begin);
    copy(rows, end - begin);
    copy(blanks, count - end);
  }

  /// Pixels and lanes beyond the strip's are computed too, from stale words.
  /// The first channels come last, and overwrite the spare lanes of the pixel
  /// before.
  template <class Product>
  HWY_NOINLINE HWY_FLATTEN void sum(const Strip &strip, const Word *input,
                                    float *to) const {
    int64_t layers = layersOf(conv), taps = conv.w.size,
            tapStep = conv.w.dilation * depth, pitch = joined * depth,
            pixelStep = conv.w.stride * pitch,
            count = ceilDiv(strip.width, joined), layerSize = this->layerSize;
    for (int64_t c = roundUp(joined * strip.depth, kLanes) - kLanes; c >= 0;
         c -= kLanes)
      for (int64_t x = 0; x < count; x += kPixels) {
        Vec tile[kPixels];
        std::ranges::fill(tile, load(asFloats(offsets + strip.channel + c)));
        const Word *weights =
            arguments.packed + (strip.channel + c) * layers * taps;
        for (int64_t layer = 0; layer < layers; ++layer) {
          const Word *pixels = input + layer * layerSize + x * pixelStep + c;
#pragma nounroll
          for (int64_t j = 0; j < taps;
               ++j, weights += kLanes, advance(pixels, tapStep)) {
            Vec column = Product::loadRight(weights);
#pragma unroll
            for (int i = 0; i < kPixels; ++i)
              tile[i] = Product::multiplyAdd(
                  Product::prepareLeft(load(asFloats(pixels + i * pixelStep))),
                  column, tile[i]);
          }
        }
        float *row = to + x * pitch + c;
#pragma unroll
        for (int i = 0; i < kPixels; ++i, advance(row, pitch))
          save(tile[i], row);
      }
  }

  const ConvArguments &arguments;
  const ConvGeometry &conv;
  /// `width` and `depth` are the most of any strip, which reads `columns`.
  int64_t channels, joined, width, depth, columns, layerSize;
  Word *offsets;
  /// A row of zero points.
  uint8_t *padding;
  PerThread<Word> words;
  PerThread<float> sums;
};

} // namespace

int64_t IntegerDepthwise::packedSize(const ConvGeometry &conv) {
  return roundUp(pixelsJoined(conv) * conv.outChannels, kLanes) *
         layersOf(conv) * conv.w.size;
}

/// As [channel vector, layer, column, lane, row].
void IntegerDepthwise::pack(const ConvGeometry &conv, const int8_t *filter,
                            Word *packed) {
  std::fill_n(packed, packedSize(conv), Word{});
  for (int64_t c = 0; c < pixelsJoined(conv) * conv.outChannels; ++c)
    for (int64_t i = 0; i < conv.h.size; ++i)
      for (int64_t j = 0; j < conv.w.size; ++j) {
        int64_t vector =
            (c / kLanes * layersOf(conv) + i / kRowsPerWord) * conv.w.size + j;
        reinterpret_cast<int8_t *>(packed + vector * kLanes +
                                   c % kLanes)[i % kRowsPerWord] =
            filter[(c % conv.outChannels * conv.h.size + i) * conv.w.size + j];
      }
}

void IntegerDepthwise::run(const ConvArguments &arguments,
                           const uint8_t *zeroPoints) {
  const ConvGeometry &conv = arguments.conv;
  Strips strips(arguments, zeroPoints);
  visitIntegerProduct([&]<class Product>() {
    arguments.context.threads.forRanges(
        conv.batch * conv.h.out, conv.w.out * packedSize(conv) / kLanes * 2,
        [&](int64_t begin, int64_t end, int thread) {
          for (int64_t line = begin; line < end; ++line) {
            arguments.context.checkDeadline();
            strips.computeRow<Product>(line, thread);
          }
        });
  });
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
