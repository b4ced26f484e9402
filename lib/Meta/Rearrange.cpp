#include "pirc/Meta/Padding.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Meta/Unfold.h"

using namespace pirc;

Padding Padding::of(const ops::Pad &op) {
  require(std::ssize(op.paddings) == 2 * op.x.rank(),
          "needs two paddings for each axis of ", op.x, ", not ", op.paddings);
  Padding padding;
  for (size_t i = 0; i < op.paddings.size(); ++i)
    (i % 2 ? padding.after : padding.before).append(op.paddings[i]);
  return padding;
}

Padding Padding::of(const ops::Pad3d &op) {
  requireRank(op.x, 5, "x");
  requireElements(&op.paddings, 6, "paddings");
  std::vector<int64_t> amounts =
      readList(op.paddings).value_or(std::vector(6, kUnknown));
  Padding padding{Dims::filled(5, 0), Dims::filled(5, 0)};
  for (int64_t i = 0; i < 6; ++i)
    (i % 2 ? padding.after
           : padding.before)[(op.dataFormat == "NCDHW" ? 4 : 3) - i / 2] =
        amounts[i];
  return padding;
}

Dims Padding::appliedTo(const Dims &shape) const {
  Dims padded = Dims::filled(shape.size(), kDynamic);
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == kDynamic || before[axis] == kUnknown ||
        after[axis] == kUnknown)
      continue;
    requireAtLeast(Dims{before[axis], after[axis]}, -shape[axis], "paddings");
    padded[axis] = shape[axis] + before[axis] + after[axis];
    require(padded[axis] >= 0, "crops more than there is of the shape ", shape);
  }
  return padded;
}

void ops::Pad::infer() const {
  requireElements(&padValue, 1, "pad_value");
  out = {x.dtype, Padding::of(*this).appliedTo(x.shape)};
}

void ops::Pad3d::infer() const {
  Padding padding = Padding::of(*this);
  out = {x.dtype, padding.appliedTo(x.shape)};
  for (int64_t axis = 0; axis < x.rank() && mode != "constant"; ++axis) {
    int64_t most = std::max(padding.before[axis], padding.after[axis]),
            size = x.shape[axis];
    require(most <= 0 || size == kDynamic ||
                (mode == "reflect" ? most < size : size > 0),
            "cannot pad ", x, " by ", most, " in the mode \"", mode, "\"");
  }
}

static int64_t diagonalLength(int64_t rows, int64_t columns, int64_t offset) {
  if (rows == kDynamic || columns == kDynamic)
    return kDynamic;
  return std::max<int64_t>(offset < 0 ? std::min(rows + offset, columns)
                                      : std::min(rows, columns - offset),
                           0);
}

static Dims diagonalOf(const TensorView &x, int64_t offset, int64_t axis1,
                       int64_t axis2) {
  requireAtLeast(Dims{offset}, INT32_MIN, "offset");
  int64_t down = normalizeAxis(axis1, x.rank()),
          across = normalizeAxis(axis2, x.rank());
  require(down != across, "needs two different axes of ", x);
  Dims shape = reducedShape(x.shape, Dims{down, across}, false);
  shape.append(diagonalLength(x.shape[down], x.shape[across], offset));
  return shape;
}

void ops::Diagonal::infer() const {
  out = {x.dtype, diagonalOf(x, offset, axis1, axis2)};
}

void ops::FillDiagonalTensor::infer() const {
  // Paddle gives a single diagonal an axis of size 1.
  bool isRow = x.rank() == 2 && y.rank() == 2;
  Dims shape = diagonalOf(x, offset, dim1, dim2);
  if (isRow)
    shape.insert(0, 1);
  mergeShapes(y.shape, shape, "has values and diagonals whose shapes");
  out = like(x);
}

void ops::DiagEmbed::infer() const {
  require(input.rank() > 0, "needs vectors, not ", input);
  requireAtLeast(Dims{offset}, INT32_MIN, "offset");
  int64_t down = normalizeAxis(dim1, input.rank() + 1),
          across = normalizeAxis(dim2, input.rank() + 1),
          length = input.shape.back();
  require(down != across, "needs two different axes");
  out = {input.dtype, input.shape.dropBack(1)};
  for (int64_t axis : {std::min(down, across), std::max(down, across)})
    out.shape.insert(axis,
                     length == kDynamic ? length : length + std::abs(offset));
}

void ops::Diag::infer() const {
  require(x.rank() <= 2, "needs a vector or a matrix, not ", x);
  requireAtLeast(Dims{offset}, INT32_MIN, "offset");
  out = {x.dtype, Dims::filled(x.rank() == 2 ? 1 : 2, kDynamic)};
  if (x.shape.contains(kDynamic))
    return;
  std::ranges::fill(
      out.shape, x.rank() == 2 ? diagonalLength(x.shape[0], x.shape[1], offset)
                               : x.numElements() + std::abs(offset));
}

void ops::RepeatInterleave::infer() const {
  require(x.rank() > 0, "cannot repeat a tensor of rank 0");
  requireAtLeast(Dims{repeats}, 0, "repeats");
  out = like(x);
  int64_t &size = out.shape[normalizeAxis(axis, x.rank())];
  size =
      mergeSizes(Dims{size, repeats}.product(), std::max(outputSize, kDynamic),
                 "has repeats and an output_size whose totals");
}

/// The positions of channels, height and width.
static Dims imageAxes(const TensorView &x, std::string_view format) {
  requireRank(x, 4, "x");
  return format == "NHWC" ? Dims{3, 1, 2} : Dims{1, 2, 3};
}

void ops::PixelShuffle::infer() const {
  requireAtLeast(Dims{upscaleFactor}, 1, "upscale_factor");
  Dims axes = imageAxes(x, dataFormat);
  out = like(x);
  out.shape[axes[0]] =
      divideSize(x.shape[axes[0]], upscaleFactor * upscaleFactor, "channels");
  for (int64_t axis : axes.dropFront(1))
    out.shape[axis] = Dims{x.shape[axis], upscaleFactor}.product();
}

void ops::PixelUnshuffle::infer() const {
  Dims axes = imageAxes(x, dataFormat);
  out = like(x);
  for (int64_t axis : axes.dropFront(1))
    out.shape[axis] = divideSize(x.shape[axis], downscaleFactor, "pixels");
  out.shape[axes[0]] =
      Dims{x.shape[axes[0]], downscaleFactor, downscaleFactor}.product();
}

void ops::ChannelShuffle::infer() const {
  divideSize(x.shape[imageAxes(x, dataFormat)[0]], groups, "channels");
  out = like(x);
}

static ConvGeometry windowsIn(const TensorView &images, const auto &op) {
  require(op.kernelSizes.size() == 2 && op.paddings.size() == 4,
          "needs two kernel_sizes and four paddings");
  requireAtLeast(op.kernelSizes, 1, "kernel_sizes");
  TensorView filter{images.dtype, {1, kDynamic}};
  filter.shape.append(op.kernelSizes);
  Dims paddings = permute(op.paddings, Dims{0, 2, 1, 3});
  return {images,
          filter,
          {op.strides, paddings, op.dilations, "EXPLICIT", "NCHW", 1}};
}

ConvGeometry pirc::windowsOf(const ops::Unfold &op) {
  return windowsIn(op.x, op);
}

void ops::Fold::infer() const {
  requireRank(x, 3, "x");
  require(outputSizes.size() == 2, "needs two output_sizes");
  requireAtLeast(outputSizes, 1, "output_sizes");
  out = {x.dtype, {x.shape[0], kDynamic, outputSizes[0], outputSizes[1]}};
  ConvGeometry conv = windowsIn(out, *this);
  mergeSizes(x.shape[2], Dims{conv.h.out, conv.w.out}.product(),
             "has columns and windows whose numbers");
  out.shape[1] = divideSize(x.shape[1], conv.h.size * conv.w.size, "rows");
}

void ops::Unfold::infer() const {
  ConvGeometry conv = windowsOf(*this);
  out = {x.dtype,
         {conv.batch, Dims{conv.inChannels, conv.h.size, conv.w.size}.product(),
          Dims{conv.h.out, conv.w.out}.product()}};
}
