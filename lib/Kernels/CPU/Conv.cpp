#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ConvSum.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::ops;

namespace pirc::body {
/// One item is a few neighbours in a row of the result.
template <class T>
struct Convolve {
  static constexpr int64_t kRun = 8;

  /// The input that a filter's tap reads for an output, or -1 if there is none.
  int64_t tapSource(const Window &window, int64_t position, int64_t tap) const {
    int64_t at = window.origin(position) + tap * window.dilation;
    if (transposed) {
      at = position + window.padBefore - tap * window.dilation;
      at = at % window.stride == 0 ? at / window.stride : -1;
    }
    return at >= 0 && at < window.in ? at : -1;
  }

  void operator()(int64_t item) const {
    int64_t channel = item % channels, group = channel / filters,
            runs = ceilDiv(w.out, kRun), taps = h.size * w.size;
    int64_t first = item / channels % runs * kRun,
            y = item / channels / runs % h.out,
            n = item / channels / runs / h.out;
    const T *image = input + n * in[0] + group * depth * in[1];
    const T *weights = filter + taps * (transposed ? group * depth * filters +
                                                         channel % filters
                                                   : channel * depth);
    int64_t depthStride = transposed ? filters * taps : taps;
    for (int64_t x = first; x < first + kRun && x < w.out; ++x) {
      Sum<T> sum = 0;
      for (int64_t i = 0; i < h.size; ++i) {
        int64_t top = tapSource(h, y, i);
        for (int64_t j = 0; top >= 0 && j < w.size; ++j) {
          int64_t left = tapSource(w, x, j);
          for (int64_t c = 0; left >= 0 && c < depth; ++c)
            sum +=
                Sum<T>(widen(image[c * in[1] + top * in[2] + left * in[3]])) *
                widen(weights[c * depthStride + i * w.size + j]);
        }
      }
      sums[n * out[0] + channel * out[1] + y * out[2] + x * out[3]] =
          Wide<T>(sum);
    }
  }

  const T *input, *filter;
  Wide<T> *sums;
  Window h, w;
  Dims in, out;
  int64_t channels, depth, filters;
  bool transposed;
};

/// Adds one input's share to one of the sums of `fused_conv2d_sum`.
template <class T>
struct ConvolveEnlarged {
  void operator()(int64_t item) const {
    int64_t channel = item % channels, x = item / channels % w.out,
            y = item / channels / w.out % h.out,
            n = item / channels / w.out / h.out;
    Sum<T> sum = isFirst ? 0 : sums[item];
    for (int64_t tap = 0; tap < h.size * w.size; ++tap) {
      int64_t top = h.origin(y) + tap / w.size * h.dilation,
              left = w.origin(x) + tap % w.size * w.dilation;
      if (top < 0 || top >= h.in || left < 0 || left >= w.in)
        continue;
      const T *pixel =
          input + n * in[0] + top / down * in[1] + left / across * in[2];
      const T *weights =
          filter + n * filterStride + (tap * channels + channel) * depth;
      for (int64_t c = 0; c < depth; ++c)
        sum += Sum<T>(widen(pixel[c])) * widen(weights[c]);
    }
    sums[item] = Wide<T>(sum);
  }

  const T *input, *filter;
  Wide<T> *sums;
  Window h, w;
  Dims in;
  int64_t down, across, channels, depth, filterStride;
  bool isFirst;
};
} // namespace pirc::body

template <class T>
static void sumConvolutions(const FusedConv2dSum &op) {
  ConvGeometry conv = geometryOf(op);
  TensorView sums = scratchFor(op, kDTypeOf<Wide<T>>, conv.outputShape());
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const TensorView &input = op.inputs[i], &filter = op.filters[i];
    Dims strides = rowMajorStrides(input.shape);
    for (int64_t axis = 0; axis < 3; ++axis)
      strides[axis] *= input.shape[axis] != 1;
    bool varies = filter.rank() == 5 && filter.shape[0] != 1;
    forEach(op, sums.numElements(), input.shape[3] * conv.h.size * conv.w.size,
            body::ConvolveEnlarged<T>{
                input.as<T>(), filter.as<T>(), sums.as<Wide<T>>(), conv.h,
                conv.w, strides, op.scales[2 * i], op.scales[2 * i + 1],
                conv.outChannels, input.shape[3],
                varies ? filter.shape.dropFront(1).product() : 0, i == 0});
  }
  applyEpilogue(op, Epilogue::of(op), sums, 3, op.out);
}

template <class T>
static void convolve(const OpView &op, const ConvGeometry &conv,
                     const Epilogue &epilogue) {
  using Body = body::Convolve<T>;
  const TensorView &out = op.call.results[0];
  bool isPlain = epilogue.isEmpty() && !kIsHalf<T>;
  TensorView sums =
      isPlain ? out : scratchFor(op, kDTypeOf<Wide<T>>, conv.outputShape());
  int64_t depth = conv.inChannels / conv.groups;
  forEach(op,
          conv.batch * conv.h.out * ceilDiv(conv.w.out, Body::kRun) *
              conv.outChannels,
          Body::kRun * (depth + 1) * conv.h.size * conv.w.size,
          Body{op.call.operands[0].as<T>(), op.call.operands[1].as<T>(),
               sums.as<Wide<T>>(), conv.h, conv.w, conv.inputStrides(),
               conv.outputStrides(), conv.outChannels, depth,
               conv.outChannels / conv.groups, conv.transposed});
  if (!isPlain)
    applyEpilogue(op, epilogue, sums, conv.channelsLast ? 3 : 1, out);
}

template <class... Ops>
static void addConvs(KernelRegistry &registry) {
  (addPortable<Ops>(registry, AllFloats(),
                    []<class T>(const Ops &op) {
                      convolve<T>(op, ConvGeometry::of(op), Epilogue::of(op));
                    }),
   ...);
}

void pirc::addConvKernels(KernelRegistry &registry) {
  addConvs<Conv2d, DepthwiseConv2d, FusedConv2d, Conv2dTranspose,
           DepthwiseConv2dTranspose, FusedConv2dTranspose>(registry);
  addPortable<FusedConv2dSum>(registry, AllFloats(),
                              PIRC_TYPED(sumConvolutions));
}
