// Convolution of images whose pixels are repeated. A tap gives the same product
// for every copy of a pixel, so each pixel is multiplied by each tap once, at
// the small size. A result then adds up the products that its window covers:
// down the taps first, for whole small pixels, and then across them.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "UpsampledConv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// Sums are read and written in whole vectors, so buffers have this to spare.
constexpr int64_t kSlack = kLanes;

template <int kVectors>
HWY_INLINE void addUp(const float *const *runs, int64_t count, int64_t at,
                      float *out) {
  Vec sums[kVectors];
  std::ranges::fill(sums, splat(0));
#pragma nounroll
  for (int64_t i = 0; i < count; ++i)
    for (int v = 0; v < kVectors; ++v)
      sums[v] = hn::Add(sums[v], load(runs[i] + at + v * kLanes));
  for (int v = 0; v < kVectors; ++v)
    save(sums[v], out + v * kLanes);
}

/// out = the sum of `count` runs, each from `offset` on.
HWY_INLINE void addRuns(const float *const *runs, int64_t count, int64_t offset,
                        int64_t width, float *out) {
  for (; width > 3 * kLanes;
       width -= 4 * kLanes, offset += 4 * kLanes, out += 4 * kLanes)
    addUp<4>(runs, count, offset, out);
  if (width > 2 * kLanes)
    addUp<3>(runs, count, offset, out);
  else if (width > kLanes)
    addUp<2>(runs, count, offset, out);
  else if (width > 0)
    addUp<1>(runs, count, offset, out);
}

/// PartialVector of one image's result.
struct Region {
  int64_t image, top, bottom, left, right;
};

/// One input's products under a region, for the few rows that a window spans.
class Products {
public:
  Products(KernelContext &context, const ConvGeometry &conv,
           const SmallInput &input, int64_t stripWidth)
      : conv(conv), input(input), tapRow(conv.w.size * conv.outChannels),
        slots((conv.h.extent() + input.down - 2) / input.down + 1),
        mostColumns(
            std::min(((stripWidth - 1) * conv.w.stride + conv.w.extent()) /
                             input.across +
                         2,
                     conv.w.in / input.across)),
        ring(context.scratch<float>(slots * mostColumns * input.panels.n +
                                    kSlack)),
        mixed(context.scratch<float>(mostColumns * tapRow + kSlack)),
        rowInSlot(context.scratch<int64_t>(slots)),
        runs(context.scratch<const float *>(conv.h.size)) {}

  void enter(const Region &region) {
    image = region.image;
    int64_t end = conv.w.origin(region.right - 1) + conv.w.extent();
    first = std::max<int64_t>(conv.w.origin(region.left), 0) / input.across;
    columns = std::max<int64_t>(
        ceilDiv(std::clamp<int64_t>(end, 0, conv.w.in), input.across) - first,
        0);
    std::fill_n(rowInSlot, slots, -1);
  }

  /// Where `mixRow` leaves tap column `j`'s share of the result `x`.
  const float *shareOf(int64_t x, int64_t j, const float *zeros) const {
    int64_t column = conv.w.origin(x) + j * conv.w.dilation;
    return column < 0 || column >= conv.w.in
               ? zeros
               : mixed + (column / input.across - first) * tapRow +
                     j * conv.outChannels;
  }

  void mixRow(int64_t y) {
    int64_t count = 0;
    for (int64_t i = 0; i < conv.h.size; ++i)
      if (int64_t row = conv.h.origin(y) + i * conv.h.dilation;
          row >= 0 && row < conv.h.in)
        runs[count++] = productsOf(row / input.down) + i * tapRow;
    for (int64_t column = 0; column < columns; ++column)
      addRuns(runs, count, column * input.panels.n, tapRow,
              mixed + column * tapRow);
  }

private:
  const float *productsOf(int64_t row) {
    const Panels &panels = input.panels;
    float *products = ring + row % slots * mostColumns * panels.n;
    int64_t pixel =
        (image * (conv.h.in / input.down) + row) * (conv.w.in / input.across) +
        first;
    if (std::exchange(rowInSlot[row % slots], row) != row)
      multiplyDense(input.words + pixel * panels.words, columns, panels.words,
                    panels, input.packed, 0, panels.count,
                    OutputTile::plain(products, panels.n));
    return products;
  }

  const ConvGeometry &conv;
  const SmallInput &input;
  int64_t tapRow, slots, mostColumns, image = 0, first = 0, columns = 0;
  float *ring, *mixed;
  int64_t *rowInSlot;
  const float **runs;
};

/// One thread's memory, and its work.
class Worker {
public:
  Worker(KernelContext &context, const ConvGeometry &conv,
         std::span<const SmallInput> inputs, int64_t stripWidth,
         const OutputTile &output)
      : conv(conv), output(output),
        terms(std::ssize(inputs) * conv.w.size + (output.bias ? 1 : 0)),
        sums(context.scratch<float>(stripWidth * conv.outChannels + kSlack)),
        zeros(context.scratch<float>(2 * conv.outChannels + kSlack)),
        shares(context.scratch<const float *>(stripWidth * terms)),
        products(context, inputs.size()) {
    std::fill_n(zeros, 2 * conv.outChannels + kSlack, 0.0F);
    if (output.bias)
      std::copy_n(output.bias, conv.outChannels, zeros + conv.outChannels);
    for (const SmallInput &input : inputs)
      products.add({context, conv, input, stripWidth});
  }

  void compute(const Region &region) {
    int64_t channels = conv.outChannels, width = region.right - region.left;
    for (Products &each : products)
      each.enter(region);
    const float **next = shares;
    for (int64_t x = region.left; x < region.right; ++x) {
      for (const Products &each : products)
        for (int64_t j = 0; j < conv.w.size; ++j)
          *next++ = each.shareOf(x, j, zeros);
      if (output.bias)
        *next++ = zeros + channels;
    }
    for (int64_t y = region.top; y < region.bottom; ++y) {
      for (Products &each : products)
        each.mixRow(y);
      OutputTile own = output.from(
          (region.image * conv.h.out + y) * conv.w.out + region.left);
      int64_t pixelBytes = channels * own.out.elementSize();
      for (int64_t x = 0; x < width; ++x) {
        for (int64_t at = 0; at < pixelBytes; at += kCacheLine)
          __builtin_prefetch(own.out.as<char>() + x * pixelBytes + at);
        addRuns(shares + x * terms, terms, 0, channels, sums + x * channels);
      }
      storeResults(sums, {width, channels, channels}, own);
    }
  }

private:
  const ConvGeometry &conv;
  const OutputTile &output;
  int64_t terms;
  /// The bias follows the zeros.
  float *sums, *zeros;
  const float **shares;
  ScratchList<Products> products;
};

} // namespace

void convolveUpsampled(KernelContext &context, const ConvGeometry &conv,
                       std::span<const SmallInput> inputs,
                       const OutputTile &output) {
  // Regions compute their borders twice, so they are as large as the second
  // cache level and the threads allow.
  int64_t cachedProducts =
      Cpu::host().l2Bytes * 3 / 16 / int64_t{sizeof(float)};
  constexpr int64_t kLeastWidth = 32, kLeastHeight = 8, kTasksPerThread = 4;
  int64_t productsPerColumn = 0;
  for (const SmallInput &input : inputs)
    productsPerColumn += ceilDiv(input.panels.n * conv.w.stride, input.across);
  int64_t width =
      ceilDiv(conv.w.out,
              ceilDiv(conv.w.out, std::max(cachedProducts / productsPerColumn,
                                           kLeastWidth)));
  int64_t strips = ceilDiv(conv.w.out, width), threads = context.threads.size();
  int64_t bands = std::min(
      ceilDiv(conv.h.out, kLeastHeight),
      threads > 1 ? ceilDiv(kTasksPerThread * threads, conv.batch * strips)
                  : 1);
  ScratchList<Worker> workers(context, threads);
  for (int64_t thread = 0; thread < threads; ++thread)
    workers.add({context, conv, inputs, width, output});
  context.threads.run(conv.batch * bands * strips, [&](int64_t task,
                                                       int thread) {
    context.checkDeadline();
    int64_t left = task % strips * width, band = task / strips % bands;
    workers[thread].compute({task / strips / bands, band * conv.h.out / bands,
                             (band + 1) * conv.h.out / bands, left,
                             std::min(left + width, conv.w.out)});
  });
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
