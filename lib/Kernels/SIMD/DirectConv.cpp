// In NHWC, the pixels under one row of a filter are contiguous. So an output
// pixel's patch is a few runs of the input, which the product reads in place.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "DirectConv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

Panels panelsOf(const ConvGeometry &conv) {
  return {conv.h.size * conv.w.size * conv.inChannels, conv.outChannels};
}

void pack(ThreadPool &threads, const ConvGeometry &conv, const float *filter,
          float *packed) {
  int64_t taps = conv.h.size * conv.w.size, channels = conv.inChannels;
  panelsOf(conv).pack(
      threads, filter,
      [=](int64_t k) { return k % channels * taps + k / channels; },
      taps * channels, packed);
}

/// Finds the runs of input that output pixels read.
class Patches {
public:
  Patches(const ConvArguments &arguments, int64_t height)
      : conv(arguments.conv), input(arguments.input) {
    // A run that is partly padding has to be copied. For many channels that
    // costs more than it saves to have a run for each tap.
    constexpr int64_t kFewChannels = 32;
    runWidth = conv.w.dilation == 1 && conv.inChannels < kFewChannels
                   ? conv.w.size
                   : 1;
    pieces = conv.h.size * conv.w.size / runWidth;
    length = runWidth * conv.inChannels;
    KernelContext &context = arguments.context;
    startsPerThread = roundUp(pieces * height, kLanes);
    copiesPerThread =
        runWidth > 1 ? roundUp(pieces * height * length, kLanes) : 0;
    starts = context.scratch<const float *>(context.threads.size() *
                                            startsPerThread);
    copies = context.scratch<float>(context.threads.size() * copiesPerThread);
    zeros = context.scratch<float>(length);
    std::fill_n(zeros, length, 0.0F);
  }

  Rows rowsOf(int64_t first, int64_t count, int thread) const {
    const float **table = starts + thread * startsPerThread;
    float *copy = copies + thread * copiesPerThread;
    for (int64_t row = 0, span; row < count; row += span) {
      int64_t line = (first + row) / conv.w.out, x = (first + row) % conv.w.out;
      span = std::min(count - row, conv.w.out - x);
      const float **next = table + row;
      for (int64_t i = 0; i < conv.h.size; ++i) {
        int64_t y = conv.h.origin(line % conv.h.out) + i * conv.h.dilation;
        const float *pixels = input + (line / conv.h.out * conv.h.in + y) *
                                          conv.w.in * conv.inChannels;
        for (int64_t j = 0; j < conv.w.size; j += runWidth, next += count) {
          if (y < 0 || y >= conv.h.in)
            std::fill_n(next, span, zeros);
          else
            pointAlong(pixels, conv.w.origin(x) + j * conv.w.dilation,
                       {next, size_t(span)}, copy);
        }
      }
    }
    return {table, count, pieces, length};
  }

private:
  void pointAlong(const float *pixels, int64_t left,
                  std::span<const float *> runs, float *&copy) const {
    int64_t channels = conv.inChannels, stride = conv.w.stride,
            last = conv.w.in - runWidth;
    for (const float *&run : runs) {
      run = left >= 0 && left <= last ? pixels + left * channels
                                      : padded(pixels, left, copy);
      left += stride;
    }
  }

  HWY_NOINLINE const float *padded(const float *pixels, int64_t left,
                                   float *&copy) const {
    int64_t begin = std::max<int64_t>(left, 0),
            end = std::min(left + runWidth, conv.w.in);
    if (begin >= end)
      return zeros;
    std::fill_n(copy, length, 0.0F);
    std::copy(pixels + begin * conv.inChannels, pixels + end * conv.inChannels,
              copy + (begin - left) * conv.inChannels);
    return std::exchange(copy, copy + length);
  }

  const ConvGeometry &conv;
  const float *input;
  int64_t runWidth, pieces, length, startsPerThread, copiesPerThread;
  const float **starts;
  float *copies, *zeros;
};

void run(const ConvArguments &arguments) {
  const ConvGeometry &conv = arguments.conv;
  ThreadPool &threads = arguments.context.threads;
  Panels panels = panelsOf(conv);
  Partition partition(threads, conv.batch * conv.h.out * conv.w.out, panels);
  Patches patches(arguments, partition.height);
  partition.run(threads, [&](const Partition::Task &task, int thread) {
    multiply(patches.rowsOf(task.firstRow, task.rows, thread), panels,
             arguments.packed, task.firstPanel, task.lastPanel,
             Target::at(arguments.epilogue, arguments.out, task.firstRow,
                        conv.outChannels));
  });
}

} // namespace

const ConvAlgorithm kDirectConv{
    "direct",
    [](const ConvGeometry &conv) { return panelsOf(conv).packedSize(); }, pack,
    run};

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
