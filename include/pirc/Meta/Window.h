// The geometry of convolutions and pools, which rules and kernels share.

#ifndef PIRC_META_WINDOW_H
#define PIRC_META_WINDOW_H

#include "pirc/Meta/Rules.h"

namespace pirc {

// Shared with the GPU {
/// A window that slides along one axis.
struct Window {
  int64_t in, out = kDynamic, size, stride = 1, dilation = 1;
  int64_t padBefore = 0, padAfter = 0;

  /// From the first tap to the last.
  int64_t extent() const { return dilation * (size - 1) + 1; }
  /// Where the window at `position` has its first tap; may be in the padding.
  int64_t origin(int64_t position) const {
    return position * stride - padBefore;
  }
};

/// A batch of images in either layout.
struct ImageLayout {
  Dims shape(int64_t channels, int64_t height, int64_t width) const {
    return channelsLast ? Dims{batch, height, width, channels}
                        : Dims{batch, channels, height, width};
  }
  /// The strides of n, c, h and w, in that order.
  Dims strides(int64_t channels, int64_t height, int64_t width) const;

  bool channelsLast = false;
  int64_t batch = 0;
};
// } Shared with the GPU

struct ConvAttrs {
  template <class Op>
  static ConvAttrs of(const Op &op) {
    return {op.strides,          op.paddings,   op.dilations,
            op.paddingAlgorithm, op.dataFormat, op.groups};
  }

  Ints strides, paddings, dilations;
  std::string_view paddingAlgorithm, dataFormat;
  int64_t groups;
};

struct ConvGeometry : ImageLayout {
  /// A transposed convolution's windows slide over its result, but their `in`
  /// is still the operand's size.
  template <class Op>
  static ConvGeometry of(const Op &op) {
    if constexpr (requires { op.outputSize; })
      return {op.x, op.filter, ConvAttrs::of(op), op.outputPadding,
              op.outputSize};
    else
      return {op.input, op.filter, ConvAttrs::of(op)};
  }

  ConvGeometry(const TensorView &input, const TensorView &filter,
               const ConvAttrs &attrs);

  Dims inputShape() const { return shape(inChannels, h.in, w.in); }
  Dims outputShape() const { return shape(outChannels, h.out, w.out); }
  Dims inputStrides() const { return strides(inChannels, h.in, w.in); }
  Dims outputStrides() const { return strides(outChannels, h.out, w.out); }

  /// Winograd's method pays where there are channels enough to outweigh its
  /// transforms, and few enough that its larger filter does not have to be
  /// fetched from memory for a handful of tiles.
  bool suitsWinograd() const;

  bool transposed = false;
  int64_t inChannels = 0, outChannels = 0, groups = 1;
  Window h{}, w{};

private:
  ConvGeometry(const TensorView &input, const TensorView &filter,
               const ConvAttrs &attrs, Ints outputPadding,
               const TensorView &outputSize);
  void readOperands(const TensorView &input, const TensorView &filter,
                    const ConvAttrs &attrs);
};

// Shared with the GPU {
struct PoolGeometry : ImageLayout {
  /// The inputs that one output covers along an axis.
  struct Span {
    int64_t begin, end;
    /// What a mean divides by.
    int64_t count;
  };

  template <class Op>
  static PoolGeometry of(const Op &op);

  Dims outputShape() const { return shape(channels, h.out, w.out); }
  Span span(const Window &window, int64_t position) const {
    if (adaptive) {
      int64_t begin = position * window.in / window.out;
      int64_t end = ((position + 1) * window.in + window.out - 1) / window.out;
      return {begin, end, end - begin};
    }
    int64_t origin = window.origin(position);
    // As in Paddle, a mean counts as much padding after the image as before it.
    int64_t limit =
        std::min(origin + window.size, window.in + window.padBefore);
    int64_t begin = std::max<int64_t>(origin, 0);
    int64_t end = std::max(begin, std::min(limit, window.in));
    return {begin, end, exclusive ? end - begin : limit - origin};
  }

  int64_t channels = 0;
  bool adaptive = false, exclusive = false, isMax = false;
  Window h{}, w{};
};
// } Shared with the GPU

} // namespace pirc

#endif // PIRC_META_WINDOW_H
