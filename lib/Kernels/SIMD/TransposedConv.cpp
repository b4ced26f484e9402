// A transposed convolution in NHWC. The outputs whose positions agree modulo
// the strides, a phase, meet the same taps. So each phase is a small ordinary
// convolution, and no product is spent on the zeros between the inputs.

#include "pirc/Meta/ConvOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "TransposedConv.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// A phase along one axis: the outputs at `phase - padBefore` modulo the
/// stride.
struct Phase {
  Phase(const Window &window, int64_t phase) : window(window) {
    first = ((phase - window.padBefore) % window.stride + window.stride) %
            window.stride;
    outputs = ceilDiv(std::max<int64_t>(window.out - first, 0), window.stride);
    tapStep = window.stride / std::gcd(window.stride, window.dilation);
    while (firstTap < window.size &&
           firstTap * window.dilation % window.stride != phase)
      ++firstTap;
    taps = ceilDiv(window.size - firstTap, tapStep);
  }
  int64_t tap(int64_t i) const { return firstTap + i * tapStep; }
  /// The input that a tap reads for the first output. Each next one reads the
  /// next input.
  int64_t source(int64_t i) const {
    return (first + window.padBefore - tap(i) * window.dilation) /
           window.stride;
  }

  const Window &window;
  int64_t first, outputs, firstTap = 0, tapStep, taps;
};

class PhasedConv {
public:
  explicit PhasedConv(const ConvGeometry &conv)
      : conv(conv), depth(conv.inChannels / conv.groups),
        filters(conv.outChannels / conv.groups),
        taps(conv.h.size * conv.w.size),
        isDepthwise(depth == 1 && filters == 1) {}

  int64_t packedSize() const {
    return isDepthwise
               ? taps * conv.groups
               : conv.groups * Panels(taps * depth, filters).packedSize();
  }

  void pack(ThreadPool &threads, const float *filter, Word *packed) const {
    forPhases([&](const Phase &down, const Phase &across) {
      auto tapAt = [&](int64_t i) {
        return down.tap(i / across.taps) * conv.w.size +
               across.tap(i % across.taps);
      };
      auto offsetOfRow = [&](int64_t row) {
        return row % depth * filters * taps + tapAt(row / depth);
      };
      Panels panels(down.taps * across.taps * depth, filters);
      for (int64_t i = 0; isDepthwise && i < panels.k; ++i)
        for (int64_t c = 0, tap = tapAt(i); c < conv.groups; ++c)
          *asFloats(packed++) = filter[c * taps + tap];
      for (int64_t group = 0; !isDepthwise && group < conv.groups;
           ++group, packed += panels.packedSize())
        panels.pack(
            threads,
            {filter + group * depth * filters * taps, offsetOfRow, taps},
            packed);
    });
  }

  /// Writes the sums, and adds the bias to them.
  void run(KernelContext &context, const float *x, const Word *packed,
           const float *bias, float *sums) const {
    int64_t channels = conv.outChannels;
    auto *zeros = context.scratch<float>(conv.inChannels);
    std::fill_n(zeros, conv.inChannels, 0);
    PerThread<const Word *> starts(context, taps * kMaxBlockRows);
    PerThread<float> buffers(context, kMaxBlockRows * channels);
    forPhases([&](const Phase &down, const Phase &across) {
      int64_t pieces = down.taps * across.taps;
      Panels panels(pieces * depth, filters), all = panels;
      // In the partition, each group stands for a panel.
      if (conv.groups > 1) {
        all = Panels(panels.k, channels);
        all.count = isDepthwise ? 1 : conv.groups;
      }
      Partition(context.threads, conv.batch * down.outputs * across.outputs,
                all)
          .run(context, [&](const Partition::Task &task, int thread) {
            std::array<float *, kMaxBlockRows> targets;
            const Word **table = starts[thread];
            point(down, across, task, x, zeros, table, sums, targets.data());
            if (isDepthwise)
              return blend(table, task.rows, pieces, asFloats(packed), bias,
                           targets.data());
            OutputTile output{
                &kNoEpilogue, bias, {}, buffers[thread], channels};
            Rows rows{table, task.rows, pieces, {&depth, 1}};
            bool isGrouped = conv.groups > 1;
            int64_t left = isGrouped ? task.firstPanel * filters
                                     : panels.firstColumn(task.firstPanel),
                    right = isGrouped
                                ? task.lastPanel * filters
                                : std::min(channels,
                                           panels.firstColumn(task.lastPanel));
            if (pieces > 0 && !isGrouped)
              multiply(rows, panels, packed, task.firstPanel, task.lastPanel,
                       output);
            for (int64_t group = task.firstPanel;
                 pieces > 0 && isGrouped && group < task.lastPanel; ++group) {
              rows.offset = group * depth;
              multiply(rows, panels, packed + group * panels.packedSize(), 0,
                       panels.count, output.from(0, group * filters));
            }
            for (int64_t row = 0; row < task.rows; ++row)
              if (const float *from =
                      pieces > 0 ? buffers[thread] + row * channels : bias)
                copyRow(from + left, targets[row] + left, right - left);
              else
                std::fill(targets[row] + left, targets[row] + right, 0);
          });
      packed +=
          isDepthwise ? pieces * channels : conv.groups * panels.packedSize();
    });
  }

private:
  template <class Body>
  void forPhases(Body body) const {
    for (int64_t i = 0; i < conv.h.stride; ++i)
      for (int64_t j = 0; j < conv.w.stride; ++j)
        body(Phase(conv.h, i), Phase(conv.w, j));
  }

  /// Finds what each of a task's rows reads, and where its result goes.
  void point(const Phase &down, const Phase &across,
             const Partition::Task &task, const float *x, const float *zeros,
             const Word **table, float *sums, float **targets) const {
    int64_t line = task.firstRow / across.outputs,
            column = task.firstRow % across.outputs;
    for (int64_t row = 0, span; row < task.rows;
         row += span, ++line, column = 0) {
      span = std::min(task.rows - row, across.outputs - column);
      int64_t image = line / down.outputs, y = line % down.outputs,
              start = (image * conv.h.out + down.first + y * conv.h.stride) *
                          conv.w.out +
                      across.first;
      for (int64_t k = 0; k < span; ++k)
        targets[row + k] =
            sums + (start + (column + k) * conv.w.stride) * conv.outChannels;
      for (int64_t i = 0; i < down.taps; ++i)
        for (int64_t j = 0, top = y + down.source(i); j < across.taps; ++j) {
          const Word **runs = table + (i * across.taps + j) * task.rows + row;
          for (int64_t k = 0, left = column + across.source(j); k < span;
               ++k, ++left)
            runs[k] = asWords(
                top >= 0 && top < conv.h.in && left >= 0 && left < conv.w.in
                    ? x + ((image * conv.h.in + top) * conv.w.in + left) *
                              conv.inChannels
                    : zeros);
        }
    }
  }

  void blend(const Word *const *table, int64_t rows, int64_t pieces,
             const float *weights, const float *bias,
             float *const *targets) const {
    for (int64_t row = 0, channels = conv.groups; row < rows; ++row)
      forVectors(channels, [&](int64_t c, auto access) {
        Vec sum = bias ? access.load(bias + c) : splat(0);
#pragma nounroll
        for (int64_t i = 0; i < pieces; ++i)
          sum = hn::MulAdd(access.load(asFloats(table[i * rows + row]) + c),
                           access.load(weights + i * channels + c), sum);
        access.save(sum, targets[row] + c);
      });
  }

  const ConvGeometry &conv;
  int64_t depth, filters, taps;
  bool isDepthwise;
};

template <class Op>
class TransposedConv final : public Kernel {
public:
  explicit TransposedConv(const Call &call) {
    Op op(call);
    ConvGeometry conv = ConvGeometry::of(op);
    if (op.filter.data)
      filter.packOnce(PhasedConv(conv).packedSize(), packer(op, conv));
  }

  bool hasPacked(size_t operand) const override {
    return operand == 1 && filter.isConstant();
  }

  void run(const Call &call) const override {
    Op op(call);
    KernelContext &context = *call.context;
    ConvGeometry conv = ConvGeometry::of(op);
    PhasedConv phased(conv);
    const Word *packed =
        filter.get(context, phased.packedSize(), packer(op, conv));
    const float *x = widened(context, op.x, op.x.numElements());
    int64_t channels = conv.outChannels,
            pixels = conv.batch * conv.h.out * conv.w.out;
    runFused(op, Epilogue::of(op), conv.outputShape(), channels,
             [&](const OutputTile &output) {
               bool isPlain = !output.isConverted() && !output.residual &&
                              output.epilogue->steps.empty();
               float *sums = isPlain
                                 ? output.out.as<float>()
                                 : context.scratch<float>(pixels * channels);
               phased.run(context, x, packed, output.bias, sums);
               if (!isPlain)
                 context.threads.forRanges(
                     pixels, channels, [&](int64_t begin, int64_t end) {
                       storeResults(sums + begin * channels,
                                    {end - begin, channels, channels},
                                    output.from(begin));
                     });
             });
  }

private:
  static auto packer(const Op &op, const ConvGeometry &conv) {
    return [&](Word *packed) {
      KernelContext &context = *op.call.context;
      PhasedConv(conv).pack(
          context.threads, widened(context, op.filter, op.filter.numElements()),
          packed);
    };
  }

  PackedWeights filter;
};

template <class Op>
const char *checkPhases(const Call &call) {
  constexpr int64_t kMostPhases = 1 << 10;
  Op op(call);
  return op.filter.shape.contains(kDynamic) ? "it needs the filter's sizes"
         : op.strides[0] * op.strides[1] > kMostPhases
             ? "its strides are too long"
             : nullptr;
}

template <class... Ops>
void addPhased(KernelRegistry &registry) {
  (registry.add({&Ops::kSchema, Backend::Simd, kDTypes,
                 createKernel<TransposedConv<Ops>>, Layout::NHWC,
                 checkPhases<Ops>, yieldToMatrixUnit}),
   ...);
}

void addTransposedConvs(KernelRegistry &registry) {
  addPhased<ops::Conv2dTranspose, ops::DepthwiseConv2dTranspose,
            ops::FusedConv2dTranspose>(registry);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addTransposedConvKernels, addTransposedConvs)
#endif
