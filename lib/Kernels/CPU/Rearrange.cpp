#include "Rows.h"
#include "pirc/Meta/Padding.h"
#include "pirc/Meta/Unfold.h"

#include <numeric>

using namespace pirc;

namespace pirc::body {
enum class Border : uint8_t { Reflect, Replicate, Wrap };

/// Takes a row of the result to the one of x that is `shifts` before it.
struct ShiftedRows {
  int64_t operator()(int64_t row) const {
    int64_t offset = 0;
    for (int64_t axis = to.size() - 1, stride = width; axis >= 0;
         stride *= from[axis--]) {
      int64_t size = from[axis], at = row % to[axis] - shifts[axis];
      row /= to[axis];
      if (at < 0 || at >= size)
        at = border == Border::Wrap ? (at % size + size) % size
             : border == Border::Replicate
                 ? std::clamp<int64_t>(at, 0, size - 1)
             : at < 0 ? -at
                      : 2 * (size - 1) - at;
      offset += at * stride;
    }
    return offset;
  }
  Dims from, to, shifts;
  int64_t width;
  Border border;
};

struct TrianglePositions {
  int64_t operator()(int64_t i) const {
    int64_t above = i % columns - i / columns % rows;
    return (isUpper ? above >= diagonal : above <= diagonal) ? i : -1;
  }
  int64_t rows, columns, diagonal;
  bool isUpper;
};

struct WindowElements {
  int64_t operator()(int64_t index) const {
    int64_t row = index / w.out, tap = row / h.out;
    int64_t y = h.origin(row % h.out) + tap / w.size % h.size * h.dilation,
            x = w.origin(index % w.out) + tap % w.size * w.dilation;
    if (y < 0 || y >= h.in || x < 0 || x >= w.in)
      return -1;
    return (tap / w.size / h.size * h.in + y) * w.in + x;
  }
  Window h, w;
};

/// Channels below `earlier` come from the frame before, and the others below
/// `later` from the frame after.
struct ShiftedFrames {
  int64_t operator()(int64_t row) const {
    int64_t at = row * width, channel = at / split.inner % split.size;
    int64_t step = channel < earlier ? -1
                   : channel < later ? 1
                                     : 0,
            frame = at / frameSize % frames + step;
    return frame < 0 || frame >= frames ? -1 : at + step * frameSize;
  }
  AxisSplit split;
  int64_t width, frameSize, frames, earlier, later;
};
} // namespace pirc::body

static void shift(const OpView &op, const TensorView &x, const TensorView &out,
                  const Dims &shifts, body::Border border) {
  int64_t axes = x.rank();
  while (axes > 0 && shifts[axes - 1] == 0 &&
         x.shape[axes - 1] == out.shape[axes - 1])
    --axes;
  int64_t width = x.shape.dropFront(axes).product();
  gatherRows(op, x, out, width,
             body::ShiftedRows{x.shape.slice(0, axes), out.shape.slice(0, axes),
                               shifts, width, border});
}

template <class Op>
static void padWithValue(const Op &op) {
  Padding padding = Padding::of(op);
  Strided from = Strided::of(op.x), to = Strided::of(op.out);
  Dims kept = op.x.shape;
  for (int64_t axis = 0; axis < kept.size(); ++axis) {
    int64_t before = padding.before[axis];
    kept[axis] += std::min<int64_t>(before, 0) +
                  std::min<int64_t>(padding.after[axis], 0);
    kept[axis] = std::max<int64_t>(kept[axis], 0);
    Strided &moved = before < 0 ? from : to;
    moved.offset += std::abs(before) * moved.strides[axis];
  }
  if (kComplex.contains(op.x.dtype)) {
    TensorView parts{
        partType(op.x.dtype), {op.out.numElements(), 2}, op.out.data},
        value = scratchFor(op, parts.dtype, {2});
    fill(op, value, 0);
    fill(op, {value.dtype, {}, value.data}, op.padValue);
    copyStrided(op, parts.shape, parts.dtype,
                Strided::broadcast(value, parts.shape), Strided::of(parts));
  } else {
    fill(op, op.out, op.padValue);
  }
  copyStrided(op, kept, op.x.dtype, from, to);
}

static void pad3d(const ops::Pad3d &op) {
  using body::Border;
  if (op.mode == "constant")
    return padWithValue(op);
  shift(op, op.x, op.out, Padding::of(op).before,
        op.mode == "reflect"    ? Border::Reflect
        : op.mode == "circular" ? Border::Wrap
                                : Border::Replicate);
}

static void roll(const ops::Roll &op) {
  Dims shape = op.axis.empty() || op.x.rank() == 0 ? Dims{op.x.numElements()}
                                                   : op.x.shape,
       shifts = Dims::filled(shape.size(), 0);
  for (int64_t i = 0; i < op.shifts.numElements(); ++i) {
    int64_t axis =
        op.axis.empty() ? 0 : normalizeAxis(op.axis[i], shape.size());
    shifts[axis] += loadInt(op.shifts, i) % shape[axis];
  }
  shift(op, {op.x.dtype, shape, op.x.data}, {op.x.dtype, shape, op.out.data},
        shifts, body::Border::Wrap);
}

template <class Op>
static void keepTriangle(const Op &op) {
  gatherRows(op, op.x, op.out, 1,
             body::TrianglePositions{op.x.shape[op.x.rank() - 2],
                                     op.x.shape.back(), op.diagonal,
                                     std::is_same_v<Op, ops::Triu>});
}

static void diag(const ops::Diag &op) {
  bool extracts = op.x.rank() == 2;
  const TensorView &matrix = extracts ? op.x : op.out,
                   &vector = extracts ? op.out : op.x;
  int64_t columns = matrix.shape[1];
  Strided diagonal{matrix.data,
                   {columns + 1},
                   op.offset < 0 ? -op.offset * columns : op.offset},
      dense{vector.data, {1}};
  if (!extracts)
    fill(op, op.out, op.paddingValue);
  copyStrided(op, {vector.numElements()}, op.x.dtype,
              extracts ? diagonal : dense, extracts ? dense : diagonal);
}

static void repeatInterleave(const ops::RepeatInterleave &op) {
  AxisSplit split(op.x.shape, op.axis);
  Dims shape{split.outer * split.size, op.repeats, split.inner};
  copyStrided(op, shape, op.x.dtype, {op.x.data, {split.inner, 0, 1}},
              {op.out.data, rowMajorStrides(shape)});
}

static void unfold(const ops::Unfold &op) {
  ConvGeometry conv = windowsOf(op);
  gatherRows(op, op.x, op.out, 1, body::WindowElements{conv.h, conv.w});
}

static void temporalShift(const ops::TemporalShift &op) {
  AxisSplit split(op.x.shape, op.dataFormat == "NHWC" ? 3 : 1);
  float share = float(split.size) * float(op.shiftRatio);
  auto earlier = int64_t(share), later = int64_t(2 * share);
  int64_t width = std::gcd(std::gcd(earlier, later), split.size) * split.inner;
  gatherRows(op, op.x, op.out, width,
             body::ShiftedFrames{split, width,
                                 op.x.shape.dropFront(1).product(), op.segNum,
                                 earlier, later});
}

static void diagonal(const ops::Diagonal &op) {
  Dims strides = rowMajorStrides(op.x.shape), axes{op.axis1, op.axis2},
       own = permute(strides, axes);
  Strided from{op.x.data, reducedShape(strides, axes, /*keepDims=*/false),
               std::abs(op.offset) * own[op.offset < 0 ? 0 : 1]};
  from.strides.append(own[0] + own[1]);
  copyStrided(op, op.out.shape, op.out.dtype, from, Strided::of(op.out));
}

void pirc::addRearrangeKernels(KernelRegistry &r) {
  addPortable<ops::Pad>(r, kAnyDType, PIRC_UNTYPED(padWithValue));
  addPortable<ops::Pad3d>(r, kReal, PIRC_UNTYPED(pad3d));
  addPortable<ops::Roll>(r, kAnyDType, PIRC_UNTYPED(roll));
  addPortable<ops::Tril>(r, kAnyDType, PIRC_UNTYPED(keepTriangle));
  addPortable<ops::Triu>(r, kAnyDType, PIRC_UNTYPED(keepTriangle));
  addPortable<ops::Diag>(r, kReal, PIRC_UNTYPED(diag));
  addPortable<ops::RepeatInterleave>(r, kAnyDType,
                                     PIRC_UNTYPED(repeatInterleave));
  addPortable<ops::Unfold>(r, kAnyDType, PIRC_UNTYPED(unfold));
  addPortable<ops::TemporalShift>(r, kAnyDType, PIRC_UNTYPED(temporalShift));
  addPortable<ops::Diagonal>(r, kAnyDType, PIRC_UNTYPED(diagonal));
}
