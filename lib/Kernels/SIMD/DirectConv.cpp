// In NHWC, the pixels under one row of a filter are contiguous. So an output
// pixel's patch is a few runs of the input, which the product reads in place.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "DirectConv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

template <class Product>
Panels panelsOf(const ConvGeometry &conv) {
  return {conv.h.size * conv.w.size * conv.inChannels, conv.outChannels,
          kDTypeOf<typename Product::Right>};
}

template <class Product>
void pack(ThreadPool &threads, const ConvGeometry &conv, const float *filter,
          Word *packed) {
  packDirectly(threads, conv, panelsOf<Product>(conv), filter, packed);
}

/// Finds the runs of input that output pixels read: for each tap, or row of
/// taps, one in each source. Sizes are in words.
class Patches {
public:
  Patches(const ConvArguments &arguments, int64_t height, int64_t wordSize,
          const uint8_t *zeroPoints)
      : conv(arguments.conv), sources(arguments.sources),
        runWidth(runWidthFor(arguments)),
        pieces(conv.h.size * conv.w.size / runWidth * std::ssize(sources)),
        lengths(arguments.context.scratch<int64_t>(std::ssize(sources))),
        zeros(arguments.context.scratch<Word>(runWidth * conv.inChannels)),
        starts(arguments.context, pieces * height),
        copies(arguments.context,
               runWidth > 1 ? pieces * height * runWidth * conv.inChannels
                            : 0) {
    std::ranges::transform(sources, lengths, [&](const Source &source) {
      return runWidth * source.channels / wordSize;
    });
    std::fill_n(zeros, runWidth * conv.inChannels, Word{});
    for (int64_t x = 0; zeroPoints && x < runWidth; ++x)
      std::memcpy(zeros + x * conv.inChannels / wordSize, zeroPoints,
                  conv.inChannels);
  }

  Rows rowsOf(int64_t first, int64_t count, int thread) const {
    const Word **table = starts[thread];
    Word *copy = copies[thread];
    int64_t line = first / conv.w.out, x = first % conv.w.out;
    for (int64_t row = 0, span; row < count; row += span, ++line, x = 0) {
      span = std::min(count - row, conv.w.out - x);
      int64_t image = line / conv.h.out, top = conv.h.origin(line % conv.h.out);
      const Word **next = table + row;
      for (int64_t i = 0; i < conv.h.size; ++i) {
        int64_t y = top + i * conv.h.dilation;
        for (int64_t j = 0; j < conv.w.size; j += runWidth) {
          for (size_t s = 0; s < sources.size(); ++s, next += count) {
            int64_t depth = runWidth > 1 ? lengths[s] / runWidth : lengths[s];
            if (y < 0 || y >= conv.h.in)
              std::fill_n(next, span, zeros);
            else
              pointAlong({sources[s].data.as<Word>() +
                              (image * conv.h.in + y) * conv.w.in * depth,
                          depth},
                         conv.w.origin(x) + j * conv.w.dilation, next, span,
                         copy);
          }
        }
      }
    }
    return {table, count, pieces, {lengths, sources.size()}};
  }

private:
  struct Line {
    const Word *pixels;
    int64_t depth;
  };

  /// A run that is partly padding has to be copied. For many channels that
  /// costs more than it saves to have a run for each tap.
  static int64_t runWidthFor(const ConvArguments &arguments) {
    int64_t fewChannels =
        arguments.sources[0].data.dtype == DType::U8 ? 128 : 32;
    const ConvGeometry &conv = arguments.conv;
    return conv.w.dilation == 1 && conv.inChannels < fewChannels &&
                   arguments.sources.size() == 1 && conv.groups == 1
               ? conv.w.size
               : 1;
  }

  void pointAlong(Line line, int64_t left, const Word **runs, int64_t count,
                  Word *&copy) const {
    int64_t stride = conv.w.stride, begin = 0;
    for (; begin < count && left + begin * stride < 0; ++begin)
      runs[begin] = padded(line, left + begin * stride, copy);
    for (; count > begin && left + (count - 1) * stride + runWidth > conv.w.in;
         --count)
      runs[count - 1] = padded(line, left + (count - 1) * stride, copy);
    for (int64_t i = begin; i < count; ++i)
      runs[i] = line.pixels + (left + i * stride) * line.depth;
  }

  HWY_NOINLINE const Word *padded(Line line, int64_t left, Word *&copy) const {
    int64_t begin = std::max<int64_t>(left, 0),
            end = std::min(left + runWidth, conv.w.in);
    if (begin >= end)
      return zeros;
    std::copy_n(zeros, lengths[0], copy);
    std::memcpy(copy + (begin - left) * line.depth,
                line.pixels + begin * line.depth,
                (end - begin) * line.depth * sizeof(Word));
    return std::exchange(copy, copy + lengths[0]);
  }

  const ConvGeometry &conv;
  std::span<const Source> sources;
  int64_t runWidth, pieces, *lengths;
  Word *zeros;
  PerThread<const Word *> starts;
  PerThread<Word> copies;
};

template <class Product>
void run(const ConvArguments &arguments) {
  convolveDirectly(arguments, panelsOf<Product>(arguments.conv));
}

template <class Product>
constexpr ConvAlgorithm kDirect{"direct",
                                [](const ConvGeometry &conv) {
                                  return panelsOf<Product>(conv).packedSize();
                                },
                                pack<Product>,
                                run<Product>,
                                /*readsBf16=*/kIsHalf<typename Product::Left>,
                                /*writesBf16=*/true};

/// Of one group.
ConvGeometry groupOf(ConvGeometry conv) {
  conv.inChannels /= conv.groups;
  conv.outChannels /= conv.groups;
  return conv;
}

int64_t groupedSize(const ConvGeometry &conv) {
  return conv.groups * panelsOf<F32Product>(groupOf(conv)).packedSize();
}

void packGroups(ThreadPool &threads, const ConvGeometry &conv,
                const float *filter, Word *packed) {
  Panels panels = panelsOf<F32Product>(groupOf(conv));
  for (int64_t group = 0; group < conv.groups; ++group)
    packDirectly(threads, groupOf(conv), panels,
                 filter + group * panels.k * panels.n,
                 packed + group * panels.packedSize());
}

/// The groups share one table of pointers, and each reads its part of every
/// run.
void runGroups(const ConvArguments &arguments) {
  const ConvGeometry &conv = arguments.conv;
  Panels panels = panelsOf<F32Product>(groupOf(conv));
  // In the partition, each group stands for a panel.
  Panels all = panels;
  all.count = conv.groups;
  all.vectors *= conv.groups;
  Partition partition(arguments.context.threads,
                      conv.batch * conv.h.out * conv.w.out, all);
  Patches patches(arguments, partition.height, /*wordSize=*/1, nullptr);
  int64_t depth = conv.inChannels / conv.groups;
  partition.run(
      arguments.context, [&](const Partition::Task &task, int thread) {
        Rows rows = patches.rowsOf(task.firstRow, task.rows, thread);
        rows.lengths = {&depth, 1};
        for (int64_t group = task.firstPanel; group < task.lastPanel; ++group) {
          rows.offset = group * depth;
          multiply(rows, panels, arguments.packed + group * panels.packedSize(),
                   0, panels.count,
                   arguments.output.from(task.firstRow, group * panels.n));
        }
      });
}

} // namespace

void packDirectly(ThreadPool &threads, const ConvGeometry &conv,
                  const Panels &panels, Data filter, Word *packed) {
  int64_t taps = conv.h.size * conv.w.size, channels = conv.inChannels;
  auto offsetOfRow = [=](int64_t k) {
    return taps == 1 ? k : k % channels * taps + k / channels;
  };
  panels.pack(threads, {filter, offsetOfRow, taps * channels}, packed);
}

void convolveDirectly(const ConvArguments &arguments, const Panels &panels,
                      const uint8_t *zeroPoints) {
  const ConvGeometry &conv = arguments.conv;
  Partition partition(arguments.context.threads,
                      conv.batch * conv.h.out * conv.w.out, panels);
  Patches patches(arguments, partition.height,
                  int64_t(sizeof(Word) / sizeOf(panels.dtype)), zeroPoints);
  partition.run(
      arguments.context, [&](const Partition::Task &task, int thread) {
        multiply(patches.rowsOf(task.firstRow, task.rows, thread), panels,
                 arguments.packed, task.firstPanel, task.lastPanel,
                 arguments.output.from(task.firstRow));
      });
}

const ConvAlgorithm kDirectConv = kDirect<F32Product>,
                    kBf16DirectConv = kDirect<Bf16Product>,
                    kGroupedConv{"grouped",           groupedSize,
                                 packGroups,          runGroups,
                                 /*readsBf16=*/false, /*writesBf16=*/true};
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
