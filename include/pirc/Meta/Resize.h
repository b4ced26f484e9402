#ifndef PIRC_META_RESIZE_H
#define PIRC_META_RESIZE_H

#include "pirc/Meta/Rules.h"

namespace pirc {

// Shared with the GPU {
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
  bool alignCorners = false, halfPixel = false;
};
// } Shared with the GPU

/// An interpolation, with its tensors seen as [outer, d, h, w, inner].
struct ResizeGeometry {
  template <class Op>
  static ResizeGeometry of(const Op &op) {
    std::string_view method = op.interpMethod;
    int64_t rank = method == "linear" ? 3 : method == "trilinear" ? 5 : 4;
    require(op.x.rank() == rank || (op.x.rank() == 5 && method == "nearest"),
            "cannot resize ", op.x);
    require(op.alignMode == 0 || op.alignMode == 1,
            "does not support align_mode = ", op.alignMode);
    return ResizeGeometry(op.x, {op.outSize, op.sizeTensor, op.scaleTensor,
                                 op.scale, Dims{op.outD, op.outH, op.outW},
                                 op.dataFormat.ends_with('C'), op.alignCorners,
                                 op.alignMode == 0 && !op.alignCorners});
  }

  const Dims &outputShape() const { return shape; }

  int64_t outer = 1, inner = 1;
  ResizeAxis d, h, w;

private:
  struct Request {
    const TensorView *outSize;
    std::span<const TensorView> sizeTensors;
    const TensorView *scaleTensor;
    std::span<const double> scales;
    Dims sizes;
    bool channelsLast, alignCorners, halfPixel;
  };
  ResizeGeometry(const TensorView &x, const Request &request);
  static void resolve(ResizeAxis &axis, const Request &request, int64_t index,
                      int64_t count);

  Dims shape;
};

/// The shape of the grid that `theta` gives for images of `outputShape`.
Dims affineGridShape(const TensorView &theta, const TensorView &outputShape);

} // namespace pirc

#endif // PIRC_META_RESIZE_H
