// The copies that channels-last networks are full of, whose runs are too short
// for memcpy.

#include "pirc/Meta/MovementOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Movement.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

void concat(const ops::Concat &op) {
  int64_t rows = AxisSplit(op.out.shape, -1).outer,
          stride = op.out.shape.back();
  op.call.context->threads.forRanges(
      rows, stride, [&](int64_t begin, int64_t end) {
        // A few rows of every part at a time, so that the result is written
        // once.
        constexpr int64_t kBand = 16;
        for (int64_t top = begin; top < end; top += kBand) {
          float *corner = op.out.as<float>() + top * stride;
          for (const TensorView &part : op.x) {
            int64_t width = part.shape.back();
            const float *from = part.as<float>() + top * width;
            float *to = std::exchange(corner, corner + width);
            for (int64_t row = top; row < std::min(top + kBand, end);
                 ++row, from += width, to += stride)
              forVectors(width, [&](int64_t at, auto access) {
                access.save(access.load(from + at), to + at);
              });
          }
        }
      });
}

const char *checkConcat(const Call &call) {
  ops::Concat op(call);
  bool isLast =
      op.axis.data &&
      normalizeAxis(loadInt(op.axis), op.out.rank()) == op.out.rank() - 1;
  return isLast ? nullptr : "it joins along the last axis";
}

void interleaveColours(const ops::Transpose &op) {
  int64_t pixels = op.x.shape[2] * op.x.shape[3];
  for (int64_t image = 0; image < op.x.shape[0]; ++image) {
    const float *red = op.x.as<float>() + image * 3 * pixels,
                *green = red + pixels, *blue = green + pixels;
    float *to = op.out.as<float>() + image * 3 * pixels;
    op.call.context->threads.forRanges(
        pixels, /*cost=*/1, [=](int64_t at, int64_t end) {
          for (; at + kLanes <= end; at += kLanes)
            hn::StoreInterleaved3(load(red + at), load(green + at),
                                  load(blue + at), kTag, to + 3 * at);
          for (; at < end; ++at)
            std::ranges::copy(std::array{red[at], green[at], blue[at]},
                              to + 3 * at);
        });
  }
}

const char *checkTranspose(const Call &call) {
  ops::Transpose op(call);
  return Dims(op.perm) == Dims{0, 2, 3, 1} && op.x.shape[1] == 3
             ? nullptr
             : "it interleaves three channels";
}

void addMovements(KernelRegistry &registry) {
  add<ops::Concat, concat>(registry, Layout::Any, checkConcat);
  add<ops::Transpose, interleaveColours>(registry, Layout::Any, checkTranspose);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pirc::simd {
HWY_EXPORT(addMovements);
void addMovementKernels(KernelRegistry &registry) {
  HWY_DYNAMIC_DISPATCH(addMovements)(registry);
}
} // namespace pirc::simd
#endif
