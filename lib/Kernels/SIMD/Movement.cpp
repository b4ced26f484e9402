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

template <class T>
void concat(const ops::Concat &op) {
  int64_t rows = AxisSplit(op.out.shape, -1).outer,
          stride = op.out.shape.back();
  op.call.context->threads.forRanges(
      rows, stride, [&](int64_t begin, int64_t end) {
        // A few rows of every part at a time, so that the result is written
        // once.
        constexpr int64_t kBand = 16;
        for (int64_t top = begin; top < end; top += kBand) {
          T *corner = op.out.as<T>() + top * stride;
          for (const TensorView &part : op.x) {
            int64_t width = part.shape.back();
            const T *from = part.as<T>() + top * width;
            T *to = std::exchange(corner, corner + width);
            for (int64_t row = top; row < std::min(top + kBand, end);
                 ++row, from += width, to += stride)

              copyRow(from, to, width);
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

template <class T>
void interleaveColours(const ops::Transpose &op) {
  using Bits = std::conditional_t<kIsHalf<T>, uint16_t, T>;
  constexpr hn::Rebind<Bits, hn::ScalableTag<float>> kBits;
  int64_t pixels = op.x.shape[2] * op.x.shape[3];
  for (int64_t image = 0; image < op.x.shape[0]; ++image) {
    const Bits *red = op.x.as<Bits>() + image * 3 * pixels,
               *green = red + pixels, *blue = green + pixels;
    Bits *to = op.out.as<Bits>() + image * 3 * pixels;
    op.call.context->threads.forRanges(
        pixels, /*cost=*/1, [=](int64_t at, int64_t end) {
          for (; at + kLanes <= end; at += kLanes)
            hn::StoreInterleaved3(
                hn::LoadU(kBits, red + at), hn::LoadU(kBits, green + at),
                hn::LoadU(kBits, blue + at), kBits, to + 3 * at);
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
  addForBytesToo<ops::Concat>(registry, PIRC_TYPED(concat), Layout::Any,
                              checkConcat);

  addForBytesToo<ops::Transpose>(registry, PIRC_TYPED(interleaveColours),
                                 Layout::Any, checkTranspose);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addMovementKernels, addMovements)
#endif
