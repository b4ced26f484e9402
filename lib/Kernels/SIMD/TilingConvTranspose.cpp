// Where the stride equals the filter's size, each input pixel alone gives one
// tile of the result: a product with one column per element of the tile.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "TilingConvTranspose.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// The columns are padded to whole vectors, so that tiles are stored unmasked.
Panels panelsOf(const ConvGeometry &conv) {
  return {conv.inChannels,
          roundUp(conv.h.size * conv.w.size * conv.outChannels, kLanes)};
}

void pack(ThreadPool &threads, const ConvGeometry &conv, const float *filter,
          float *packed) {
  Panels panels = panelsOf(conv);
  int64_t taps = conv.h.size * conv.w.size, channels = conv.outChannels;
  std::vector<float> matrix(panels.k * panels.n);
  for (int64_t k = 0; k < panels.k; ++k)
    for (int64_t c = 0; c < channels; ++c)
      for (int64_t tap = 0; tap < taps; ++tap)
        matrix[k * panels.n + tap * channels + c] = *filter++;
  panels.pack(
      threads, matrix.data(), [&](int64_t k) { return k * panels.n; }, 1,
      packed);
}

/// Moves one row of each of `count` tiles into the result.
void scatter(const float *tiles, int64_t tileSize, int64_t count, int64_t width,
             const float *residual, float *out) {
  if (width < kLanes) {
    for (int64_t j = 0; j < width; ++j)
      for (int64_t x = 0; x < count; ++x)
        out[x * width + j] =
            tiles[x * tileSize + j] + (residual ? residual[x * width + j] : 0);
    return;
  }
  for (int64_t x = 0; x < count; ++x)
    forVectors(width, [&](int64_t j, auto access) {
      Vec sum = access.load(tiles + x * tileSize + j);
      access.save(residual ? hn::Add(sum, access.load(residual + x * width + j))
                           : sum,
                  out + x * width + j);
    });
}

void run(const ConvArguments &arguments) {
  const auto &[context, conv, epilogue, input, packed, out] = arguments;
  constexpr int64_t kBlock = 4 * kRowUnit;
  Panels panels = panelsOf(conv);
  auto *bias = context.scratch<float>(panels.n);
  for (int64_t j = 0; j < panels.n; ++j)
    bias[j] = elementOr(dataOrNull(epilogue.bias), j % conv.outChannels, 0.0F);
  auto *scratch =
      context.scratch<float>(context.threads.size() * kBlock * panels.n);
  int64_t width = conv.w.size * conv.outChannels;
  context.threads.run(conv.batch * conv.h.in, [&](int64_t line, int thread) {
    float *tiles = scratch + thread * kBlock * panels.n;
    for (int64_t x = 0; x < conv.w.in; x += kBlock) {
      int64_t count = std::min(kBlock, conv.w.in - x);
      multiplyDense(input + (line * conv.w.in + x) * panels.k, count, panels.k,
                    panels, packed, 0, panels.count,
                    {Epilogue(), bias, nullptr, tiles, panels.n});
      for (int64_t i = 0; i < conv.h.size; ++i) {
        int64_t at = ((line * conv.h.size + i) * conv.w.in + x) * width;
        scatter(tiles + i * width, panels.n, count, width,
                offsetOrNull(dataOrNull(epilogue.residual), at), out + at);
        activate(epilogue, out + at, out + at, {1, count * width, 0});
      }
    }
  });
}

} // namespace

const ConvAlgorithm kTilingConvTranspose{
    "tiling",
    [](const ConvGeometry &conv) { return panelsOf(conv).packedSize(); }, pack,
    run};

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
