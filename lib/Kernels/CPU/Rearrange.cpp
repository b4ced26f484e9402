#include "pirc/Kernels/Bodies/Rearrange.h"
#include "Rows.h"
#include "pirc/Meta/Padding.h"
#include "pirc/Meta/Unfold.h"

#include <numeric>

using namespace pirc;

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
  fill(op, op.out, op.padValue);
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
  addPortable<ops::Pad3d>(r, kAnyDType, PIRC_UNTYPED(pad3d));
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
