#include "pirc/Meta/Resize.h"
#include "pirc/Meta/SpatialOps.h"
#include "pirc/Support/Elements.h"

using namespace pirc;

/// Sets the size and the ratio of the `index`th of `count` spatial axes.
void ResizeGeometry::resolve(ResizeAxis &axis, const Request &request,
                             int64_t index, int64_t count) {
  int64_t size = request.sizes[3 - count + index];
  double scale = 0;
  auto rounded = [&](double value) -> double {
    return request.asFormat4 ? value : static_cast<float>(value);
  };
  if (!request.sizeTensors.empty()) {
    require(std::ssize(request.sizeTensors) == count, "needs ", count,
            " sizes in size_tensor, not ", request.sizeTensors.size());
    size = readInt(request.sizeTensors[index], "size_tensor");
  } else if (const TensorView *scales = request.scaleTensor) {
    bool isShared = scales->numElements() == 1;
    requireElements(scales, isShared ? 1 : count, "scale_tensor");
    size = kUnknown;
    if (scales->data) {
      scale = rounded(loadFloat(*scales, isShared ? 0 : index));
      require(scale > 0, "needs a positive scale, not ", scale);
    }
  } else if (!request.scales.empty()) {
    require(std::ssize(request.scales) >= count, "needs ", count, " scales");
    scale = rounded(request.scales[index]);
    require(scale > 0, "needs a positive scale, not ", scale);
  }
  if (scale > 0)
    size = axis.in == kDynamic
               ? kUnknown
               : convert<int64_t>(rounded(rounded(double(axis.in)) * scale));
  axis.scale = request.outSize || float(scale) != scale ? 0 : float(scale);
  if (request.outSize && request.sizeTensors.empty()) {
    requireElements(request.outSize, count, "out_size");
    size = request.outSize->data ? loadInt(*request.outSize, index) : kUnknown;
  }
  require(size > 0 || size == kUnknown, "needs a positive size, not ", size);

  axis.out = std::max(size, kDynamic);
  axis.alignCorners = request.alignCorners;
  axis.halfPixel = request.halfPixel;
  auto in = static_cast<float>(axis.in), out = static_cast<float>(axis.out);
  // Paddle 3.3 takes a lone sample of a signal or a volume from the middle,
  // and that of an antialiased image.
  bool centres = request.asFormat4 && (count != 2 || request.antialiases) &&
                 !request.alignCorners;
  if (axis.out > 1 || (axis.out == 1 && centres))
    axis.ratio = request.alignCorners ? (in - 1) / (out - 1)
                 : scale > 0          ? float(1 / scale)
                                      : in / out;
}

ResizeGeometry::ResizeGeometry(const TensorView &x, const Request &request)
    : shape(x.shape) {
  int64_t count = x.rank() - 2, first = request.channelsLast ? 1 : 2;
  outer = shape.slice(0, first).product();
  inner = shape.dropFront(first + count).product();
  std::array axes{&d, &h, &w};
  for (int64_t i = 0; i < count; ++i) {
    ResizeAxis &axis = *axes[3 - count + i];
    axis.in = shape[first + i];
    require(axis.in != 0, "cannot resize the empty ", x);
    resolve(axis, request, i, count);
    shape[first + i] = axis.out;
  }
  // A scale that changes no size is a copy.
  if (shape == x.shape)
    d.ratio = h.ratio = w.ratio = 1;
}

int64_t pirc::repeatsAlong(ResizeAxis axis) {
  // Positions are in f32, so beyond some size they would go astray anyway.
  constexpr int64_t kMostRepeats = 64, kMostSize = 1 << 16, kChecked = 4096;
  int64_t count =
      axis.in > 0 ? axis.out / axis.in : convert<int64_t>(axis.scale);
  if (count < 1 || count > kMostRepeats || axis.in > kMostSize)
    return 0;
  if (axis.in == kDynamic) {
    if (axis.scale != float(count) || (axis.alignCorners && count > 1))
      return 0;
    axis = {.in = kChecked, .out = kChecked * count, .ratio = 1 / axis.scale};
  }
  for (int64_t i = 0; i < axis.in; ++i)
    if (axis.nearest(i * count) != i || axis.nearest((i + 1) * count - 1) != i)
      return 0;
  return axis.out == count * axis.in ? count : 0;
}

Dims pirc::affineGridShape(const TensorView &theta,
                           const TensorView &outputShape) {
  requireRank(theta, 3, "input");
  int64_t spatial = theta.shape[1];
  if (spatial == kDynamic)
    spatial = theta.shape[2] != kDynamic ? theta.shape[2] - 1
                                         : outputShape.numElements() - 2;
  require(spatial == 2 || spatial == 3,
          "needs maps of shape [N, 2, 3] or [N, 3, 4], not ", theta);
  mergeSizes(theta.shape[2], spatial + 1, "has maps whose columns and axes");
  requireElements(&outputShape, spatial + 2, "output_shape");
  Dims shape =
      readShape(outputShape, {DType::None, Dims::filled(spatial + 2, 0)});
  shape[0] = theta.shape[0];
  shape.erase(1);
  shape.append(spatial);
  return shape;
}

void ops::AffineGrid::infer() const {
  output = {input.dtype, affineGridShape(input, outputShape)};
}
