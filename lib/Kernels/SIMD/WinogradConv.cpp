// Convolution with stride 1 by Winograd's method: tiles of the input and the
// filter are transformed, multiplied point by point over the channels, and
// transformed back.
//
// A 3x3 filter uses F(4, 3), with a quarter of the multiplications. A larger
// one is cut into 3x3 blocks, and uses F(3, 3). Its tiles are then as far apart
// as the blocks, so all blocks read the same transformed tiles.

#include "CookToom.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "WinogradConv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

// Points near 1 lose fewer bits than the usual 0, 1 and 2.
constexpr CookToom<4> kFour({0, 0.625, -0.625, 1.5, -1.5});
constexpr CookToom<3> kThree({0, 0.75, -0.75, 1.75});

/// Calls `put(row, sum)` for matrix * column. Zeros and ones cost nothing.
template <auto kMatrix, size_t N, class Put>
HWY_INLINE void multiplyColumn(const Vec (&column)[N], Put put) {
#pragma unroll
  for (size_t row = 0; row < kMatrix.size(); ++row) {
    Vec sum = splat(0);
    bool isFirst = true;
#pragma unroll
    for (size_t back = 1; back <= N; ++back) {
      if (float factor = kMatrix[row][N - back]; factor != 0) {
        Vec term = column[N - back];
        sum = std::exchange(isFirst, false)
                  ? hn::Mul(term, splat(factor))
                  : hn::MulAdd(term, splat(factor), sum);
      }
    }
    put(row, sum);
  }
}

/// Calls `put(i, j, value)` for matrix * square * matrix^T.
template <auto kMatrix, class Get, class Put>
HWY_INLINE void transformSquare(Get get, Put put) {
  constexpr size_t kRows = kMatrix.size(), kColumns = kMatrix[0].size();
  Vec half[kRows][kColumns];
#pragma unroll
  for (size_t j = 0; j < kColumns; ++j) {
    Vec column[kColumns];
#pragma unroll
    for (size_t i = 0; i < kColumns; ++i)
      column[i] = get(i, j);
    multiplyColumn<kMatrix>(column,
                            [&](size_t i, Vec sum) { half[i][j] = sum; });
  }
#pragma unroll
  for (size_t i = 0; i < kRows; ++i)
    multiplyColumn<kMatrix>(half[i],
                            [&](size_t j, Vec sum) { put(i, j, sum); });
}

template <auto kMatrices>
class Winograd {
public:
  static int64_t packedSize(const ConvGeometry &conv) {
    return kArea * panelsOf(conv).packedSize();
  }
  static void pack(ThreadPool &threads, const ConvGeometry &conv,
                   const float *filter, Word *packed);
  static void run(const ConvArguments &arguments) {
    Winograd(arguments).runBands();
  }

private:
  static constexpr int64_t kSide = kMatrices.kPoints, kStep = kSide - 2,
                           kArea = kSide * kSide;

  static int64_t blocksOf(const Window &window) {
    return ceilDiv(window.size, 3);
  }
  static Panels panelsOf(const ConvGeometry &conv) {
    return {blocksOf(conv.h) * blocksOf(conv.w) * conv.inChannels,
            roundUp(conv.outChannels, kLanes)};
  }

  explicit Winograd(const ConvArguments &arguments) : arguments(arguments) {}

  /// An output tile's first input tile. The input has a margin of further
  /// tiles.
  int64_t sourceOf(int64_t tile) const {
    return (tile / across / down * gridHeight + tile / across % down) *
               gridWidth +
           tile % across;
  }
  void transformInput(int64_t source, float *to) const;
  void transformOutput(int64_t tile, const float *from) const;
  void runBand(int64_t first, int64_t count, float *inputs, float *sums,
               const Word **starts) const;
  void runBands();

  const ConvArguments &arguments;
  const ConvGeometry &conv = arguments.conv;
  ThreadPool &threads = arguments.context.threads;
  Panels panels = panelsOf(conv);
  int64_t down = ceilDiv(conv.h.out, kStep),
          across = ceilDiv(conv.w.out, kStep);
  int64_t gridHeight = down + blocksOf(conv.h) - 1,
          gridWidth = across + blocksOf(conv.w) - 1;
  int64_t margin = (gridHeight - down) * gridWidth + gridWidth - across;
  int64_t pieces = blocksOf(conv.h) * blocksOf(conv.w),
          depth = roundUp(conv.inChannels, kLanes);
  float *zeros = nullptr;
};

template <auto kMatrices>
void Winograd<kMatrices>::pack(ThreadPool &threads, const ConvGeometry &conv,
                               const float *filter, Word *packed) {
  Panels panels = panelsOf(conv);
  int64_t taps = conv.h.size * conv.w.size, channels = conv.inChannels,
          size = panels.packedSize();
  threads.run(panels.count, [&](int64_t panel, int) {
    int64_t left = panels.firstColumn(panel),
            width = panels.firstColumn(panel + 1) - left;
    for (int64_t k = 0; k < panels.k; ++k) {
      int64_t top = k / channels / blocksOf(conv.w) * 3,
              first = k / channels % blocksOf(conv.w) * 3;
      for (int64_t j = 0; j < width; j += kLanes) {
        float block[3][3][kLanes] = {};
        for (int64_t lane = 0;
             lane < std::min(kLanes, conv.outChannels - left - j); ++lane) {
          const float *own =
              filter + ((left + j + lane) * channels + k % channels) * taps;
          for (int64_t y = top; y < std::min(top + 3, conv.h.size); ++y)
            for (int64_t x = first; x < std::min(first + 3, conv.w.size); ++x)
              block[y - top][x - first][lane] = own[y * conv.w.size + x];
        }
        float *to = asFloats(packed) + left * panels.k + k * width + j;
        transformSquare<kMatrices.filter>(
            [&](size_t y, size_t x) { return load(block[y][x]); },
            [&](size_t y, size_t x, Vec value) {
              save(value, to + (y * kSide + x) * size);
            });
      }
    }
  });
}

/// Writes one tile as [point, channel].
template <auto kMatrices>
void Winograd<kMatrices>::transformInput(int64_t source, float *to) const {
  int64_t image = source / gridWidth / gridHeight, stride = depth;
  int64_t top = conv.h.origin(source / gridWidth % gridHeight * kStep);
  int64_t left = conv.w.origin(source % gridWidth * kStep);
  for (const Source &part : arguments.sources) {
    int64_t channels = part.channels;
    const float *pixels[kSide][kSide];
    for (int64_t i = 0; i < kSide; ++i) {
      bool hasRow = uint64_t(top + i) < uint64_t(conv.h.in);
      const float *row =
          part.data.as<float>() +
          ((image * conv.h.in + top + i) * conv.w.in + left) * channels;
      for (int64_t j = 0; j < kSide; ++j)
        pixels[i][j] = hasRow && uint64_t(left + j) < uint64_t(conv.w.in)
                           ? row + j * channels
                           : zeros;
    }
    forVectors(channels, [&](int64_t c, auto access) {
      transformSquare<kMatrices.input>(
          [&](size_t i, size_t j) { return access.load(pixels[i][j] + c); },
          [&](size_t i, size_t j, Vec value) {
            access.save(value, to + (i * kSide + j) * stride + c);
          });
    });
    to += channels;
  }
}

template <auto kMatrices>
void Winograd<kMatrices>::transformOutput(int64_t tile,
                                          const float *from) const {
  const Epilogue &epilogue = *arguments.output.epilogue;
  int64_t top = tile / across % down * kStep, left = tile % across * kStep,
          channels = conv.outChannels;
  int64_t height = std::min(kStep, conv.h.out - top),
          width = std::min(kStep, conv.w.out - left);
  int64_t rowStride = conv.w.out * channels, stride = panels.n;
  int64_t start =
      (tile / across / down * conv.h.out + top) * rowStride + left * channels;
  const float *residual = (arguments.output.residual + start).as<float>(),
              *biases = arguments.output.bias;
  float *out = arguments.output.out.as<float>() + start;
  bool isRelu = epilogue.isSequenceOf({StepKind::Relu});
  float low = isRelu ? 0 : -INFINITY;
  forVectors(channels, [&](int64_t c, auto access) {
    Vec bias = biases ? access.load(biases + c) : splat(0);
    transformSquare<kMatrices.output>(
        [&](size_t i, size_t j) {
          return load(from + (i * kSide + j) * stride + c);
        },
        [&](int64_t i, int64_t j, Vec sum) {
          if (i >= height || j >= width)
            return;
          int64_t at = i * rowStride + j * channels + c;
          sum = hn::Add(
              sum, residual ? hn::Add(bias, access.load(residual + at)) : bias);
          access.save(atLeast(sum, low), out + at);
        });
  });
  for (int64_t i = 0; !isRelu && !epilogue.steps.empty() && i < height; ++i)
    arguments.output.applySteps(out + i * rowStride,
                                {width, channels, channels});
}

template <auto kMatrices>
void Winograd<kMatrices>::runBand(int64_t first, int64_t count, float *inputs,
                                  float *sums, const Word **starts) const {
  int64_t base = sourceOf(first),
          sources = sourceOf(first + count - 1) - base + margin + 1;
  threads.forRanges(sources, kArea * depth, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      transformInput(base + i, inputs + i * kArea * depth);
  });
  for (int64_t row = 0; row < count; ++row) {
    const float *own = inputs + (sourceOf(first + row) - base) * kArea * depth;
    for (int64_t i = 0, piece = 0; i < blocksOf(conv.h); ++i)
      for (int64_t j = 0; j < blocksOf(conv.w); ++j, ++piece)
        starts[piece * count + row] =
            asWords(own) + (i * gridWidth + j) * kArea * depth;
  }
  // The points alone would not divide evenly among many threads.
  int64_t groups =
      std::min(panels.count, ceilDiv<int64_t>(6 * threads.size(), kArea));
  threads.run(kArea * groups, [&](int64_t task, int) {
    int64_t point = task / groups, group = task % groups;
    multiply({starts, count, pieces, {&conv.inChannels, 1}, point * depth},
             panels, arguments.packed + point * panels.packedSize(),
             group * panels.count / groups, (group + 1) * panels.count / groups,
             OutputTile::plain(sums + point * panels.n, kArea * panels.n));
  });
  threads.forRanges(count, kArea * panels.n, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      transformOutput(first + i, sums + i * kArea * panels.n);
  });
}

template <auto kMatrices>
void Winograd<kMatrices>::runBands() {
  KernelContext &context = arguments.context;
  zeros = context.scratch<float>(depth);
  std::fill_n(zeros, depth, 0.0F);
  // Each band streams all the weights, so it is as short as they allow: then
  // its tiles stay in cache between the three steps.
  int64_t fewWeights = Cpu::host().l2Bytes * 5 / 4 / int64_t{sizeof(Word)};
  int64_t tiles = conv.batch * down * across;
  int64_t most = pieces > 1                       ? kMaxBlockRows
                 : packedSize(conv) <= fewWeights ? 2 * kRowUnit
                                                  : 8 * kRowUnit;
  int64_t band = roundUp(
      ceilDiv(tiles, std::max<int64_t>(ceilDiv(tiles, most), 1)), kRowUnit);
  int64_t bands = band ? ceilDiv(tiles, band) : 0, sources = 0;
  for (int64_t first = 0; first < tiles; first += band)
    sources = std::max(sources, sourceOf(std::min(first + band, tiles) - 1) -
                                    sourceOf(first) + margin + 1);

  // With enough bands, each has one thread. Otherwise all threads work on each.
  int64_t lanes = bands >= 4 * threads.size() ? threads.size() : 1;
  int64_t inputSize = sources * kArea * depth,
          sumSize = band * kArea * panels.n;
  auto *floats = context.scratch<float>(lanes * (inputSize + sumSize));
  auto *starts = context.scratch<const Word *>(lanes * pieces * band);
  auto runOne = [&](int64_t index, int thread) {
    context.checkDeadline();
    float *inputs = floats + thread * (inputSize + sumSize);
    runBand(index * band, std::min(band, tiles - index * band), inputs,
            inputs + inputSize, starts + thread * pieces * band);
  };
  if (lanes > 1)
    return threads.run(bands, runOne);
  for (int64_t index = 0; index < bands; ++index)
    runOne(index, 0);
}

} // namespace

const ConvAlgorithm kWinogradConv{
    "winograd",           Winograd<kFour>::packedSize, Winograd<kFour>::pack,
    Winograd<kFour>::run, /*readsBf16=*/false,         /*writesBf16=*/false};
const ConvAlgorithm kBlockedWinogradConv{"winograd",
                                         Winograd<kThree>::packedSize,
                                         Winograd<kThree>::pack,
                                         Winograd<kThree>::run,
                                         /*readsBf16=*/false,
                                         /*writesBf16=*/false};

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
