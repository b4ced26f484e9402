// Pixels that lie a large power of two apart fall into the same few sets of the
// first cache level, and evict each other within one window. So a slab, one
// cache line of channels from a block of pixels, is first copied together.

#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "DepthwiseSlabs.cpp"
#include <hwy/foreach_target.h>

#include "Depthwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kDepth = kCacheLine / sizeof(float);

/// One vector of channels, along one output row of a block.
struct Line {
  /// At the first row of the window that is not padding.
  const float *input, *taps;
  const float *bias, *residual;
  float *out;
  int64_t rows, rowStride, outputs, channels;
  RegisterEpilogue inRegisters;
};

template <int kWidth, int kStride>
void computeLine(const Line &given) {
  const Line line = given;
  for (int64_t x = 0; x < line.outputs; x += kTile) {
    Vec sums[kTile];
    std::ranges::fill(sums, line.bias ? load(line.bias) : splat(0));
    const float *input = line.input + x * kStride * kDepth;
    for (int64_t row = 0; row < line.rows; ++row)
      addWindowRow<kWidth, kStride>(sums, input + row * line.rowStride, kDepth,
                                    line.taps + row * kWidth * kLanes,
                                    [](int) { return false; });
    float *out = line.out + x * line.channels;
    for (int i = 0; i < kTile; ++i)
      __builtin_prefetch(out + i * line.channels + kDepth, 0, /*locality=*/2);
    saveTile(sums, line.outputs - x,
             line.residual ? line.residual + x * line.channels : nullptr, out,
             line.channels, line.inRegisters, FullVector());
  }
}

struct LineKernel {
  template <int kWidth, int kStride>
  static constexpr LineKernel of() {
    return {computeLine<kWidth, kStride>};
  }
  void (*compute)(const Line &);
};

struct Range {
  int64_t size() const { return end - begin; }
  /// The inputs that these outputs read, without padding.
  Range inputs(const Window &window) const {
    return {std::clamp<int64_t>(window.origin(begin), 0, window.in),
            std::clamp<int64_t>(window.origin(end - 1) + window.size, 0,
                                window.in)};
  }
  int64_t begin, end;
};

/// A task's share of the output.
struct Block {
  int64_t image;
  Range rows, columns, channels;
};

/// Its columns of padding stay zero. Rows of padding are left out.
struct Slab {
  float *pixels;
  int64_t rowStride;
};

template <class T>
void fill(Slab slab, const T *input, const ConvGeometry &conv,
          const Block &block) {
  constexpr int64_t kPerLine = kCacheLine / sizeof(T);
  Range rows = block.rows.inputs(conv.h),
        columns = block.columns.inputs(conv.w);
  int64_t channels = conv.inChannels, left = conv.w.origin(block.columns.begin);
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    const T *from =
        input +
        ((block.image * conv.h.in + y) * conv.w.in + columns.begin) * channels;
    float *to = slab.pixels + (y - rows.begin) * slab.rowStride;
    for (int64_t x = columns.begin; x < columns.end; ++x, from += channels) {
      __builtin_prefetch(from + kPerLine, 0, /*locality=*/2);
      copyRow(from, to + (x - left) * kDepth, kDepth);
    }
  }
}

void computeBlock(const ConvArguments &arguments, LineKernel kernel,
                  const Block &block, Slab slab) {
  const auto &[context, conv, sources, packed, output] = arguments;
  const Window &h = conv.h, &w = conv.w;
  auto rowAt = [&](int64_t y, int64_t channel) {
    return output.from((block.image * h.out + y) * w.out + block.columns.begin,
                       channel);
  };
  Range inputs = block.rows.inputs(h);
  std::fill_n(slab.pixels, inputs.size() * slab.rowStride, 0.0F);
  Line line{.rowStride = slab.rowStride,
            .outputs = block.columns.size(),
            .channels = conv.outChannels,
            .inRegisters = RegisterEpilogue(*output.epilogue)};
  for (int64_t c = block.channels.begin; c < block.channels.end; c += kDepth) {
    sources.front().data.visit(
        [&](auto *input) { fill(slab, input + c, conv, block); });
    for (int64_t y = block.rows.begin; y < block.rows.end; ++y) {
      Range rows = Range{y, y + 1}.inputs(h);
      line.rows = rows.size();
      for (int64_t lane = 0; lane < kDepth; lane += kLanes) {
        OutputTile own = rowAt(y, c + lane);
        line.input =
            slab.pixels + (rows.begin - inputs.begin) * slab.rowStride + lane;
        line.taps = asFloats(packed) + ((c + lane) * h.size +
                                        (rows.begin - h.origin(y)) * kLanes) *
                                           w.size;
        line.bias = own.bias;
        line.residual = own.residual.as<float>();
        line.out = own.out.as<float>();
        kernel.compute(line);
      }
    }
  }
  for (int64_t y = block.rows.begin;
       !line.inRegisters.isComplete && y < block.rows.end; ++y) {
    OutputTile row = rowAt(y, block.channels.begin);
    row.applySteps(row.out.as<float>(),
                   {line.outputs, block.channels.size(), line.channels});
  }
}

/// Whether a tile reads more cache lines than their sets have room for.
bool thrashes(const ConvGeometry &conv, int64_t elementSize) {
  int64_t ways = Cpu::host().l1Ways, wayBytes = Cpu::host().l1Bytes / ways;
  int64_t sets = wayBytes / std::gcd(conv.inChannels * elementSize, wayBytes);
  return std::min(conv.h.size, conv.h.in) *
             std::min((kTile - 1) * conv.w.stride + conv.w.size, conv.w.in) >
         ways * sets;
}

} // namespace

bool convolveInSlabs(const ConvArguments &arguments) {
  const auto &[context, conv, sources, packed, output] = arguments;
  const Window &h = conv.h, &w = conv.w;
  const auto *kernel = kernelsFor<LineKernel>(w);
  if (!kernel || !kernelsFor<LineKernel>(h) || output.isConverted() ||
      !thrashes(conv, sources.front().data.elementSize()))
    return false;

  constexpr int64_t kSlabColumns = 48, kSlabPixels = 400, kTasksPerThread = 4;
  int64_t width = roundUp<int64_t>(
      ceilDiv(w.out, ceilDiv(w.out * w.stride, kSlabColumns)), kTile);
  int64_t columns = (width - 1) * w.stride + w.size,
          rows = std::max(kSlabPixels / columns, h.size);
  int64_t height = rows >= h.in ? h.out : (rows - h.size) / h.stride + 1;
  int64_t bands = ceilDiv(h.out, height), strips = ceilDiv(w.out, width),
          blocks = conv.batch * bands * strips,
          slabs = conv.inChannels / kDepth;
  int64_t groups = std::min(
      slabs, ceilDiv(kTasksPerThread * context.threads.size(), blocks));
  PerThread<float> memory(context, rows * columns * kDepth);
  context.threads.run(blocks * groups, [&](int64_t task, int thread) {
    int64_t group = task % groups, strip = task / groups % strips,
            band = task / groups / strips % bands;
    computeBlock(arguments, *kernel,
                 {task / groups / strips / bands,
                  {band * h.out / bands, (band + 1) * h.out / bands},
                  {strip * width, std::min((strip + 1) * width, w.out)},
                  {group * slabs / groups * kDepth,
                   (group + 1) * slabs / groups * kDepth}},
                 {memory[thread], columns * kDepth});
  });
  return true;
}

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
