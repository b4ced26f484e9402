#include "pirc/Meta/FourierOps.h"
#include "pirc/Meta/Rules.h"

#include <bit>

using namespace pirc;

/// Checks the axes, and returns the one that is listed last.
static int64_t lastOf(Ints axes, const TensorView &x) {
  require(x.rank() > 0 && !axes.empty() &&
              std::popcount(reducedAxes(axes, x.rank())) == std::ssize(axes) &&
              !permute(x.shape, axes).contains(0),
          "cannot transform the axes ", axes, " of ", x);
  return normalizeAxis(axes.back(), x.rank());
}

void ops::FftC2c::infer() const {
  lastOf(axes, x);
  out = like(x);
}

void ops::FftR2c::infer() const {
  out = {complexType(x.dtype), x.shape};
  if (int64_t &size = out.shape[lastOf(axes, x)]; onesided && size != kDynamic)
    size = size / 2 + 1;
}

void ops::FftC2r::infer() const {
  requireAtLeast(Dims{lastDimSize}, 0, "last_dim_size");
  out = {partType(x.dtype), x.shape};
  int64_t &size = out.shape[lastOf(axes, x)];
  size = lastDimSize ? lastDimSize : size == kDynamic ? size : 2 * (size - 1);
  require(size != 0, "cannot transform ", x, " without a last_dim_size");
}

static int64_t countFrames(int64_t size, int64_t length, int64_t hop) {
  requireAtLeast(Dims{length}, 1, "a frame's length");
  requireAtLeast(Dims{hop}, 1, "hop_length");
  require(size == kDynamic || size >= length, "cannot cut frames of ", length,
          " from a signal of ", size);
  return size == kDynamic ? size : (size - length) / hop + 1;
}

void ops::Frame::infer() const {
  require(axis == 0 || axis == -1, "does not support axis = ", axis);
  require(x.rank() > 0, "needs signals, not ", x);
  int64_t time = normalizeAxis(axis, x.rank());
  out = like(x);
  out.shape[time] = countFrames(x.shape[time], frameLength, hopLength);
  out.shape.insert(axis == 0 ? 1 : time, frameLength);
}

void ops::OverlapAdd::infer() const {
  require(axis == 0 || axis == -1, "does not support axis = ", axis);
  require(x.rank() >= 2, "needs frames, not ", x);
  requireAtLeast(Dims{hopLength}, 1, "hop_length");
  int64_t first = axis == 0 ? 0 : x.rank() - 2,
          frames = x.shape[first + (axis != 0)],
          length = x.shape[first + (axis == 0)];
  require(frames != 0 && (length == kDynamic || hopLength <= length),
          "cannot overlap the frames ", x, " with hop_length = ", hopLength);
  out = like(x);
  out.shape.erase(first);
  out.shape[first] = frames == kDynamic || length == kDynamic
                         ? kDynamic
                         : Dims{frames - 1, hopLength}.product() + length;
}

void ops::Stft::infer() const {
  requireRank(x, 2, "x");
  int64_t frames = countFrames(x.shape[1], nFft, hopLength);
  requireElements(&window, nFft, "window");
  out = {complexType(x.dtype),
         {x.shape[0], onesided ? nFft / 2 + 1 : nFft, frames}};
}
