#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ConvOps.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::ops;

/// The input that a filter's tap reads for an output, or -1 if there is none.
static int64_t tapSource(const Window &window, int64_t position, int64_t tap,
                         bool transposed) {
  int64_t at = window.origin(position) + tap * window.dilation;
  if (transposed) {
    at = position + window.padBefore - tap * window.dilation;
    at = at % window.stride == 0 ? at / window.stride : -1;
  }
  return at >= 0 && at < window.in ? at : -1;
}

template <class T>
static void convolve(const OpView &op, const ConvGeometry &conv,
                     const TensorView &sums) {
  bool transposed = conv.transposed;
  const T *input = op.call.operands[0].as<T>();
  const T *filter = op.call.operands[1].as<T>();
  Dims in = conv.inputStrides(), out = conv.outputStrides();
  int64_t depth = conv.inChannels / conv.groups;
  int64_t filters = conv.outChannels / conv.groups;
  int64_t taps = conv.h.size * conv.w.size;
  int64_t depthStride = transposed ? filters * taps : taps;
  int64_t rows = conv.batch * conv.h.out * conv.outChannels;
  forEach(op, rows, conv.w.out * depth * taps, [&](int64_t row) {
    int64_t channel = row % conv.outChannels, group = channel / filters;
    int64_t y = row / conv.outChannels % conv.h.out;
    int64_t n = row / conv.outChannels / conv.h.out;
    const T *image = input + n * in[0] + group * depth * in[1];
    const T *weights = filter + taps * (transposed ? group * depth * filters +
                                                         channel % filters
                                                   : channel * depth);
    for (int64_t x = 0; x < conv.w.out; ++x) {
      Sum<T> sum = 0;
      for (int64_t i = 0; i < conv.h.size; ++i) {
        int64_t top = tapSource(conv.h, y, i, transposed);
        for (int64_t j = 0; top >= 0 && j < conv.w.size; ++j) {
          int64_t left = tapSource(conv.w, x, j, transposed);
          for (int64_t c = 0; left >= 0 && c < depth; ++c)
            sum += Sum<T>(image[c * in[1] + top * in[2] + left * in[3]]) *
                   weights[c * depthStride + i * conv.w.size + j];
        }
      }
      sums.as<T>()[n * out[0] + channel * out[1] + y * out[2] + x * out[3]] =
          static_cast<T>(sum);
    }
  });
}

template <class T, class Op>
static void conv(const Op &op) {
  ConvGeometry geometry = ConvGeometry::of(op);

  if constexpr (requires { op.activation; }) {
    TensorView sums =
        op.call.context->scratchTensor(op.out.dtype, geometry.outputShape());
    convolve<T>(op, geometry, sums);
    applyEpilogue(op, Epilogue::of(op), sums, geometry.channelsLast ? 3 : 1,
                  op.out);
  } else {
    convolve<T>(op, geometry, op.out);
  }
}

template <class... Ops>
static void addConvs(KernelRegistry &registry) {
  (addPortable<Ops>(registry, Floats(), PIRC_TYPED(conv)), ...);
}

void pirc::addConvKernels(KernelRegistry &registry) {
  addConvs<Conv2d, DepthwiseConv2d, FusedConv2d, Conv2dTranspose,
           DepthwiseConv2dTranspose, FusedConv2dTranspose>(registry);
}
