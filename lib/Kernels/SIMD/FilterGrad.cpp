// The gradient of a convolution's filter, in NHWC: the product of the result's
// gradient, transposed, and the input's patches.

#include "pirc/Meta/ConvSum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "FilterGrad.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// The pixel that a tap reads for an output, or -1 in the padding.
HWY_INLINE int64_t pixelUnder(const ConvGeometry &conv, int64_t image,
                              int64_t y, int64_t x, int64_t i, int64_t j) {
  int64_t top = conv.h.origin(y) + i * conv.h.dilation,
          left = conv.w.origin(x) + j * conv.w.dilation;
  return top >= 0 && top < conv.h.in && left >= 0 && left < conv.w.in
             ? (image * conv.h.in + top) * conv.w.in + left
             : -1;
}

/// Copies `width` channels of each tap, for the outputs from `first` on.
void copyPatches(const ConvGeometry &conv, const float *channels, int64_t width,
                 int64_t first, int64_t count, float *to) {
  int64_t line = first / conv.w.out, x = first % conv.w.out;
  for (; count > 0; ++line, x = 0)
    for (int64_t image = line / conv.h.out, y = line % conv.h.out;
         x < conv.w.out && count > 0; ++x, --count)
      for (int64_t i = 0; i < conv.h.size; ++i)
        for (int64_t j = 0; j < conv.w.size; ++j, to += width) {
          if (int64_t pixel = pixelUnder(conv, image, y, x, i, j); pixel >= 0)
            copyRow(channels + pixel * conv.inChannels, to, width);
          else
            std::fill_n(to, width, 0);
        }
}

/// A task has all taps of a strip of one group's input channels, and one part
/// of the pixels.
void denseFilterGrad(const OpView &op, const ConvGeometry &conv, const float *x,
                     const float *gradient, const TensorView &out) {
  constexpr int64_t kChunk = 192, kColumns = 288;
  KernelContext &context = *op.call.context;
  int64_t pixels = conv.batch * conv.h.out * conv.w.out,
          taps = conv.h.size * conv.w.size,
          depth = conv.inChannels / conv.groups,
          filters = conv.outChannels / conv.groups,
          strip = std::min(
              depth, std::max<int64_t>(kColumns / taps / 16 * 16, kLanes)),
          strips = ceilDiv(depth, strip), chunks = ceilDiv(pixels, kChunk),
          parts = std::min(chunks, ceilDiv<int64_t>(4 * context.threads.size(),
                                                    strips * conv.groups));
  TensorView rows =
      context.scratchTensor(DType::F32, {conv.outChannels, pixels});
  copyStrided(op, rows.shape, DType::F32,
              {const_cast<float *>(gradient), {1, conv.outChannels}},
              Strided::of(rows));
  int64_t size = out.numElements();
  bool isDirect = parts == 1 && out.dtype == DType::F32;
  float *partial =
      isDirect ? out.as<float>() : context.scratch<float>(parts * size);
  PerThread<float> patches(context, kChunk * taps * strip),
      sums(context, filters * taps * strip);
  PerThread<Word> packed(context, Panels(kChunk, taps * strip).packedSize());

  context.threads.run(
      conv.groups * strips * parts, [&](int64_t task, int thread) {
        int64_t part = task % parts, group = task / parts / strips,
                left = task / parts % strips * strip,
                width = std::min(strip, depth - left), columns = taps * width;
        OutputTile output = OutputTile::plain(sums[thread], columns);
        auto offsetOfRow = [=](int64_t row) { return row * columns; };
        for (int64_t chunk = part * chunks / parts;
             chunk < (part + 1) * chunks / parts; ++chunk) {
          context.checkDeadline();
          int64_t first = chunk * pixels / chunks;
          Panels panels((chunk + 1) * pixels / chunks - first, columns);
          copyPatches(conv, x + group * depth + left, width, first, panels.k,
                      patches[thread]);
          panels.pack({patches[thread], offsetOfRow, 1}, packed[thread], 0,
                      panels.count);
          multiplyDense(
              asWords(rows.as<float>() + group * filters * pixels + first),
              filters, pixels, panels, packed[thread], 0, panels.count, output);
          output.residual = output.out;
        }
        for (int64_t filter = 0; filter < filters; ++filter) {
          const float *from = sums[thread] + filter * columns;
          float *to = partial + part * size +
                      ((group * filters + filter) * depth + left) * taps;
          if (taps == 1)
            copyRow(from, to, width);
          for (int64_t tap = 0; taps > 1 && tap < taps; ++tap)
#pragma clang loop vectorize(disable) unroll_count(4)
            for (int64_t c = 0; c < width; ++c)
              to[c * taps + tap] = from[tap * width + c];
        }
      });
  if (!isDirect)
    reduceMiddle(context, Fold::Sum, partial, AxisSplit({1, parts, size}, 1),
                 out);
}

void depthwiseFilterGrad(const OpView &op, const ConvGeometry &conv,
                         const float *x, const float *gradient,
                         const TensorView &out) {
  KernelContext &context = *op.call.context;
  int64_t channels = conv.inChannels, taps = conv.h.size * conv.w.size,
          size = taps * channels, lines = conv.batch * conv.h.out,
          parts = std::min<int64_t>(lines, 4 * context.threads.size());
  auto *partial = context.scratch<float>(parts * size),
       *totals = context.scratch<float>(size);
  forRows(
      op, parts, lines / parts * conv.w.out * size / kLanes, [&](int64_t part) {
        std::fill_n(partial + part * size, size, 0);
        for (int64_t line = part * lines / parts;
             line < (part + 1) * lines / parts; ++line) {
          context.checkDeadline();
          for (int64_t i = 0; i < conv.h.size; ++i) {
            int64_t top =
                conv.h.origin(line % conv.h.out) + i * conv.h.dilation;
            for (int64_t j = 0; top >= 0 && top < conv.h.in && j < conv.w.size;
                 ++j) {
              int64_t shift = conv.w.origin(0) + j * conv.w.dilation,
                      step = conv.w.stride * channels,
                      first = shift < 0 ? ceilDiv(-shift, conv.w.stride) : 0,
                      end = std::min(
                          conv.w.out,
                          ceilDiv(std::max<int64_t>(conv.w.in - shift, 0),
                                  conv.w.stride)),
                      start =
                          ((line / conv.h.out * conv.h.in + top) * conv.w.in +
                           shift) *
                          channels;
              const float *slopes = gradient + line * conv.w.out * channels;
              float *sums =
                  partial + part * size + (i * conv.w.size + j) * channels;
              forVectors(channels, [&](int64_t c, auto access) {
                Vec sum = splat(0), other = sum;
                for (int64_t at = first; at < end; ++at)
                  other = std::exchange(
                      sum, hn::MulAdd(access.load(x + (start + at * step + c)),
                                      access.load(slopes + at * channels + c),
                                      other));
                access.save(hn::Add(access.load(sums + c), hn::Add(sum, other)),
                            sums + c);
              });
            }
          }
        }
      });
  reduceMiddle(context, Fold::Sum, partial, AxisSplit({1, parts, size}, 1),
               totals);
  Data(out).visit([&]<class T>(T *weights) {
    for (int64_t c = 0; c < channels; ++c)
      for (int64_t tap = 0; tap < taps; ++tap)
        weights[c * taps + tap] = convert<T>(totals[tap * channels + c]);
  });
}

void filterGrad(const ops::Conv2dFilterGrad &op) {
  KernelContext &context = *op.call.context;
  ConvGeometry conv = geometryOf(op);
  if (op.outGrad.numElements() == 0)
    return fill(op, op.out, 0);
  bool isDepthwise =
      conv.groups == conv.inChannels && conv.groups == conv.outChannels;
  (isDepthwise ? depthwiseFilterGrad : denseFilterGrad)(
      op, conv, widened(context, op.input, op.input.numElements()),
      widened(context, op.outGrad, op.outGrad.numElements()), op.out);
}

void addFilterGrads(KernelRegistry &registry) {
  registry.add({&ops::Conv2dFilterGrad::kSchema, Backend::Simd, kDTypes,
                createStateless<ops::Conv2dFilterGrad,
                                decltype(PIRC_UNTYPED(filterGrad))>,
                Layout::NHWC});
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addFilterGradKernels, addFilterGrads)
#endif
