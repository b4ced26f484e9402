#include "pirc/Meta/ConvSum.h"

#include "pirc/Meta/Epilogue.h"

#include <numeric>

using namespace pirc;

namespace {

/// The size of the upsampled inputs along one axis.
class CommonSize {
public:
  explicit CommonSize(bool broadcasts) : broadcasts(broadcasts) {}

  void add(int64_t given, int64_t scale = 1) {
    if (broadcasts && given == 1) {
      unit = std::lcm(unit, scale);
      require(unit <= INT32_MAX, "has scales with no small common multiple");
      return;
    }
    isSettled = true;
    size = mergeSizes(size, Dims{given, scale}.product(),
                      "has inputs whose upsampled sizes");
  }
  int64_t get() const {
    require(size == kDynamic || size % unit == 0, "cannot broadcast a size of ",
            unit, " to ", size);
    return isSettled ? size : unit;
  }

private:
  bool broadcasts, isSettled = false;
  int64_t size = kDynamic, unit = 1;
};

} // namespace

ConvGeometry pirc::geometryOf(const ops::FusedConv2dSum &op) {
  size_t count = op.inputs.size();
  require(count > 0 && op.filters.size() == count &&
              op.scales.size() == 2 * count,
          "needs a filter and two scales for each of its inputs");
  constexpr int64_t kMostScale = 1 << 14;
  for (int64_t scale : op.scales)
    require(scale >= 1 && scale <= kMostScale, "needs scales from 1 to ",
            kMostScale, ", not ", op.scales);
  CommonSize batch(op.broadcasts), height(op.broadcasts), width(op.broadcasts);
  Dims window = Dims::filled(3, kDynamic);
  int64_t channels = 0;
  for (size_t i = 0; i < count; ++i) {
    const TensorView &input = op.inputs[i], &filter = op.filters[i];
    requireRank(input, 4, "each input");
    require(filter.rank() == 4 || filter.rank() == 5,
            "needs filters of rank 4 or 5, not ", filter);
    batch.add(input.shape[0]);
    height.add(input.shape[1], op.scales[2 * i]);
    width.add(input.shape[2], op.scales[2 * i + 1]);
    if (filter.rank() == 5)
      batch.add(filter.shape[0]);
    window = mergeShapes(window,
                         filter.shape.dropFront(filter.rank() - 4).dropBack(1),
                         "has filters whose shapes");
    int64_t depth = mergeSizes(input.shape[3], filter.shape.back(),
                               "has an input and a filter whose channels");
    require(depth != 0, "has the empty filter ", filter);
    require(depth <= INT32_MAX, "has too many channels in ", filter);
    channels =
        depth == kDynamic || channels == kDynamic ? kDynamic : channels + depth;
  }
  DType dtype = op.call.keyType();
  return {{dtype, {batch.get(), height.get(), width.get(), channels}},
          {dtype, {window[2], channels, window[0], window[1]}},
          {op.strides, op.paddings, op.dilations, op.paddingAlgorithm, "NHWC",
           /*groups=*/1}};
}

void ops::FusedConv2dSum::infer() const {
  ConvGeometry conv = geometryOf(*this);
  out = inferWithAddends(*this, conv.outputShape(), conv.outChannels);
}

ConvGeometry pirc::geometryOf(const ops::Conv2dFilterGrad &op) {
  requireRank(op.outGrad, 4, "out_grad");
  requireElements(&op.kernelSize, 2, "kernel_size");
  bool isLast = op.dataFormat == "NHWC";
  const Dims &sums = op.outGrad.shape;
  Dims filter{sums[isLast ? 3 : 1], kDynamic};
  filter.append(readShape(op.kernelSize, op.kernelSize));
  ConvGeometry conv(op.input, {op.input.dtype, filter}, ConvAttrs::of(op));
  divideSize(conv.inChannels, conv.groups, "channels");
  conv.batch = mergeSizes(conv.batch, sums[0], "has batches whose sizes");
  for (int axis = isLast ? 1 : 2; Window *window : {&conv.h, &conv.w}) {
    int64_t most = std::exchange(window->out, sums[axis++]);
    require(most == kDynamic || window->out <= most, "has the gradient ",
            op.outGrad, ", which is too large for the input ", op.input);
  }
  return conv;
}
