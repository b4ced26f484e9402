// Index arithmetic that rules share with kernel bodies, and so with the GPU.

#ifndef PIRC_META_GEOMETRY_H
#define PIRC_META_GEOMETRY_H

#include "pirc/Support/Tensor.h"

namespace pirc {

/// A tensor seen as [outer, size, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Dims &shape, int64_t axis);
  /// The number of lines along the axis.
  int64_t lines() const { return outer * inner; }
  /// Where a line starts, if the axis has `length` elements.
  int64_t start(int64_t line, int64_t length) const {
    return line / inner * length * inner + line % inner;
  }
  int64_t start(int64_t line) const { return start(line, size); }

  int64_t outer = 1, size = 1, inner = 1;
};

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

struct PoolGeometry : ImageLayout {
  /// The inputs that one output covers along an axis.
  struct Span {
    int64_t begin, end;
    /// What a mean divides by. As in Paddle, it may be 0 or less for a window
    /// outside the image.
    int64_t count;
  };

  /// The maximum of a window outside the image: the lowest f32, in any dtype.
  static constexpr float kEmptyMax = -0x1.fffffep127F;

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
    int64_t end = std::min(limit, window.in);
    return {begin, std::max(begin, end),
            exclusive ? end - begin : limit - origin};
  }

  int64_t channels = 0;
  bool adaptive = false, exclusive = false, isMax = false;
  Window h{}, w{};
};

/// How an interpolation maps one axis. Positions are computed in f32, as
/// Paddle's are: a more exact product would pick other pixels.
struct ResizeAxis {
  struct Blend {
    int64_t low, high;
    float highWeight;
  };

  int64_t nearest(int64_t position) const {
    double source = ratio * static_cast<float>(position);
    return std::min(static_cast<int64_t>(source + (alignCorners ? 0.5 : 0)),
                    in - 1);
  }
  Blend linear(int64_t position) const {
    auto at = static_cast<float>(position);
    float source =
        halfPixel ? std::max(ratio * (at + 0.5F) - 0.5F, 0.0F) : ratio * at;
    int64_t low = std::min(static_cast<int64_t>(source), in - 1);
    return {low, std::min(low + 1, in - 1), source - static_cast<float>(low)};
  }

  int64_t in = 1, out = 1;
  float ratio = 0;
  /// What `in` is multiplied by, if a scale and not a size gives `out`.
  float scale = 0;
  bool alignCorners = false, halfPixel = false;
};

/// A normalisation's input, seen as rows that each have their own statistics.
struct NormRows {
  static NormRows ofLayer(const TensorView &x, int64_t beginAxis);
  static NormRows ofInstance(const TensorView &x);

  /// Which scale and bias apply to an element.
  int64_t parameterOf(int64_t row, int64_t column) const {
    return perColumn ? column : row % parameters;
  }
  void checkParameters(const TensorView *scale, const TensorView *bias) const;

  TensorView statistics;
  int64_t rows, columns, parameters;
  bool perColumn;
};

/// Where a tensor keeps the matrix of each head. A broadcast stride is 0.
struct HeadStrides {
  /// `index` counts the heads of all batches.
  int64_t at(int64_t index, int64_t position = 0) const {
    return start + index / heads * batch + index % heads * head +
           position * row;
  }

  int64_t heads, start, batch, head, row, column;
};

} // namespace pirc

#endif // PIRC_META_GEOMETRY_H
