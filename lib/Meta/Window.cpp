#include "pirc/Meta/Window.h"

#include "pirc/Meta/SpatialOps.h"
#include "pirc/Support/Memory.h"

using namespace pirc;
using std::string_view;

Dims ImageLayout::strides(int64_t channels, int64_t height,
                          int64_t width) const {
  int64_t image = channels * height * width;
  return channelsLast ? Dims{image, 1, width * channels, channels}
                      : Dims{image, height * width, width, 1};
}

/// These keep all arithmetic on windows within 64 bits. A convolution's is
/// lower, as its kernels may pad a copy of the image.
static constexpr int64_t kMostInConv = 1 << 16, kMostInPool = 1 << 28;

static void requireWithin(Ints values, int64_t least, int64_t most,
                          string_view name) {
  for (int64_t value : values)
    require(value >= least && value <= most, "needs ", name, " from ", least,
            " to ", most, ", not ", values);
}

static void requirePair(Ints values, int64_t least, int64_t most,
                        string_view name) {
  require(values.size() == 2, "needs two ", name, ", not ", values);
  requireWithin(values, least, most, name);
}

static void setPadding(Window &window, int axis, Ints paddings, int64_t most,
                       string_view algorithm) {
  require(paddings.size() == 2 || paddings.size() == 4,
          "needs two or four paddings, not ", paddings);
  requireWithin(paddings, 0, most, "paddings");
  if (algorithm == "EXPLICIT") {
    Ints own =
        paddings.subspan(axis * paddings.size() / 2, paddings.size() / 2);
    window.padBefore = own.front();
    window.padAfter = own.back();
  } else if (algorithm == "SAME") {
    // As in Paddle, SAME also cancels the dilation.
    window.dilation = 1;
    int64_t covered = roundUp(window.in, window.stride) - window.stride;
    int64_t total = std::max<int64_t>(covered + window.size - window.in, 0);
    window.padBefore = total / 2;
    window.padAfter = total - window.padBefore;
  }
}

static bool isKnown(const Window &window) {
  return window.in != kDynamic && window.size != kDynamic;
}

static int64_t paddedSize(const Window &window) {
  return window.in + window.padBefore + window.padAfter;
}

void ConvGeometry::readOperands(const TensorView &input,
                                const TensorView &filter,
                                const ConvAttrs &attrs) {
  requireRank(input, 4, "input");
  requireRank(filter, 4, "filter");
  require(!filter.shape.contains(0), "has the empty filter ", filter);
  requirePair(attrs.strides, 1, kMostInConv, "strides");
  requirePair(attrs.dilations, 1, kMostInConv, "dilations");
  require(attrs.groups >= 1 && attrs.groups <= INT32_MAX,
          "does not support groups = ", attrs.groups);
  require(filter.shape[0] == kDynamic || filter.shape[0] % attrs.groups == 0,
          "cannot divide the filter ", filter, " into ", attrs.groups,
          " groups");
  channelsLast = attrs.dataFormat == "NHWC";
  batch = input.shape[0];
  inChannels = input.shape[channelsLast ? 3 : 1];
  groups = attrs.groups;
  for (int axis : {0, 1}) {
    Window &window = axis ? w : h;
    window = {.in = input.shape[axis + (channelsLast ? 1 : 2)],
              .size = filter.shape[axis + 2],
              .stride = attrs.strides[axis],
              .dilation = attrs.dilations[axis]};
    setPadding(window, axis, attrs.paddings, kMostInConv,
               attrs.paddingAlgorithm);
  }
}

static constexpr string_view kChannels =
    "has an input and a filter whose channels";

ConvGeometry::ConvGeometry(const TensorView &input, const TensorView &filter,
                           const ConvAttrs &attrs) {
  readOperands(input, filter, attrs);
  inChannels = mergeSizes(inChannels, Dims{filter.shape[1], groups}.product(),
                          kChannels);
  outChannels = filter.shape[0];
  for (Window *window : {&h, &w}) {
    if (!isKnown(*window))
      continue;
    // As with pools, truncation lets a strided filter overhang a small input.
    int64_t slack = paddedSize(*window) - window->extent();
    window->out = slack / window->stride + 1;
    window->padAfter += std::max<int64_t>(-slack, 0);
    require(window->out > 0 && (window->in > 0 || slack >= 0),
            "cannot fit the filter ", filter, " into the input ", input);
  }
}

ConvGeometry::ConvGeometry(const TensorView &input, const TensorView &filter,
                           const ConvAttrs &attrs, Ints outputPadding,
                           const TensorView &outputSize)
    : transposed(true) {
  readOperands(input, filter, attrs);
  inChannels = mergeSizes(inChannels, filter.shape[0], kChannels);
  outChannels = Dims{filter.shape[1], groups}.product();
  if (!outputPadding.empty())
    requirePair(outputPadding, 0, kMostInConv, "output_padding");
  Dims sizes = readDims(outputSize, "output_size");
  require(sizes.empty() || sizes.size() == 2,
          "needs output_size to be empty or a pair, not ", outputSize);
  for (int axis : {0, 1}) {
    Window &window = axis ? w : h;
    if (!sizes.empty())
      window.out = sizes[axis] == kUnknown ? kDynamic : sizes[axis];
    if (!isKnown(window) || sizes.contains(kUnknown))
      continue;
    int64_t least = (window.in - 1) * window.stride + window.extent() -
                    window.padBefore - window.padAfter;
    if (sizes.empty())
      window.out = least + (outputPadding.empty() ? 0 : outputPadding[axis]);
    int64_t most = least + std::max(window.stride, window.dilation) - 1;
    require(window.out > 0, "has no output for the input ", input);
    require(window.out >= least && window.out <= most, "can give a size from ",
            least, " to ", most,
            ", but output_size or output_padding asks for ", window.out);
  }
}

template <class Op>
PoolGeometry PoolGeometry::of(const Op &op) {
  requireRank(op.x, 4, "x");
  requirePair(op.strides, 1, kMostInPool, "strides");
  PoolGeometry pool;
  pool.isMax = true;
  Dims sizes;
  string_view algorithm = "EXPLICIT";
  if constexpr (requires { op.poolingType; }) {
    algorithm = op.paddingAlgorithm;
    pool.channelsLast = op.dataFormat == "NHWC";
    pool.exclusive = op.exclusive;
    pool.isMax = op.poolingType == "max";
  }
  if constexpr (requires { op.kernelSize.dtype; })
    sizes = readDims(op.kernelSize, "kernel_size");
  else
    sizes = op.kernelSize;
  require(sizes.size() == 2, "needs two sizes in kernel_size, not ",
          sizes.size());
  pool.batch = op.x.shape[0];
  pool.channels = op.x.shape[pool.channelsLast ? 3 : 1];
  pool.adaptive = op.adaptive || op.globalPooling;
  for (int axis : {0, 1}) {
    int64_t size = op.globalPooling ? 1 : sizes[axis];
    if (size != kUnknown)
      requireWithin(Dims{size}, 1, kMostInPool, "kernel_size");
    Window &window = axis ? pool.w : pool.h;
    window = {.in = op.x.shape[axis + (pool.channelsLast ? 1 : 2)],
              .size = std::max(size, kDynamic),
              .stride = op.strides[axis]};
    require(window.in != 0, "cannot pool the empty images ", op.x);
    if (pool.adaptive) {
      window.out = window.size;
      continue;
    }
    setPadding(window, axis, op.paddings, kMostInPool, algorithm);
    if (!isKnown(window))
      continue;
    // Truncation lets a window overhang a small input, as it does in Paddle.
    int64_t slack = paddedSize(window) - window.size;
    window.out =
        (slack + (op.ceilMode ? window.stride - 1 : 0)) / window.stride + 1;
    require(window.out > 0, "cannot fit the window ", sizes, " into ", op.x);
  }
  return pool;
}

template PoolGeometry PoolGeometry::of(const ops::Pool2d &);
template PoolGeometry PoolGeometry::of(const ops::LpPool2d &);
template PoolGeometry PoolGeometry::of(const ops::MaxPool2dWithIndex &);
template PoolGeometry PoolGeometry::of(const ops::Pool2dGrad &);
