#ifndef PIRC_META_RESIZE_H
#define PIRC_META_RESIZE_H

#include "pirc/Meta/Rules.h"

namespace pirc {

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
    Request request{op.outSize,
                    op.sizeTensor,
                    op.scaleTensor,
                    op.scale,
                    Dims{op.outD, op.outH, op.outW},
                    op.dataFormat.ends_with('C'),
                    op.alignCorners,
                    op.alignMode == 0 && !op.alignCorners};
    if constexpr (requires { op.asFormat4; })
      request.asFormat4 = op.asFormat4;
    else
      request.asFormat4 = request.antialiases = true;
    return {op.x, request};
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
    bool asFormat4 = false, antialiases = false;
  };
  ResizeGeometry(const TensorView &x, const Request &request);
  static void resolve(ResizeAxis &axis, const Request &request, int64_t index,
                      int64_t count);

  Dims shape;
};

/// How often the nearest neighbour repeats each pixel, or 0 if it does more.
int64_t repeatsAlong(ResizeAxis axis);

/// The shape of the grid that `theta` gives for images of `outputShape`.
Dims affineGridShape(const TensorView &theta, const TensorView &outputShape);

} // namespace pirc

#endif // PIRC_META_RESIZE_H
