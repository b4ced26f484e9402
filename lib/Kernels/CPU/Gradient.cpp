// The gradients that no forward op computes well.

#include "pirc/Kernels/Bodies/Gradient.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ConvSum.h"
#include "pirc/Meta/GradientOps.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/SpatialOps.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void affineGridGrad(const AffineGridGrad &op) {
  BaseGrid grid = baseGridOf(op.outputGrad.shape, op.alignCorners);
  int64_t points = grid.sizes.product();
  forEachLine(op, {op.inputGrad.numElements(), points}, 100,
              body::AffineGridGrad<T>{op.outputGrad.as<T>(),
                                      op.inputGrad.as<T>(), grid, points});
}

template <class T>
static void filterGrad(const Conv2dFilterGrad &op) {
  ConvGeometry conv = geometryOf(op);
  forEachLine(op, {op.out.numElements(), conv.batch * conv.h.out * conv.w.out},
              32,
              body::FilterGrad<T>{op.input.as<T>(), op.outGrad.as<T>(),
                                  op.out.as<T>(), conv.h, conv.w,
                                  conv.inputStrides(), conv.outputStrides(),
                                  conv.batch, conv.inChannels / conv.groups,
                                  conv.outChannels / conv.groups});
}

template <class T>
static void poolGrad(const Pool2dGrad &op) {
  PoolGeometry pool = PoolGeometry::of(op);
  forEach(
      op, op.x.numElements(), /*cost=*/200,
      body::PoolGrad<T>{op.x.as<T>(), op.out.as<T>(), op.outGrad.as<T>(),
                        op.xGrad.as<T>(), pool,
                        pool.strides(pool.channels, pool.h.in, pool.w.in),
                        pool.strides(pool.channels, pool.h.out, pool.w.out)});
}

template <class T, int kTaps>
static void resizeGrad(const OpView &op, const ResizeGeometry &resize,
                       TensorView gradient) {
  using Body = body::ResizeGrad<T, kTaps>;
  Dims shape{resize.outer, resize.d.out, resize.h.out, resize.w.out,
             resize.inner};
  for (int64_t index = 0;
       const ResizeAxis &axis : {resize.d, resize.h, resize.w}) {
    shape[++index] = axis.in;
    if (index < 3 && axis.in == 1 && axis.out == 1)
      continue;
    TensorView next =
        index == 3 ? op.call.results[0] : scratchFor(op, gradient.dtype, shape);
    AxisSplit split(shape, index);
    fill(op, next, 0);
    forEach(op, split.outer * ceilDiv(split.inner, Body::kRun),
            32 * kTaps * (axis.out + 1),
            Body{gradient.as<T>(), next.as<T>(), axis, split.inner});
    gradient = next;
  }
}

template <class Op, int kTaps>
static void addResizeGrad(KernelRegistry &registry) {
  addPortable<Op>(registry, Floats(), []<class T>(const Op &op) {
    resizeGrad<T, kTaps>(op, ResizeGeometry::of(op), op.outputGrad);
  });
}

void pirc::addGradientKernels(KernelRegistry &r) {
  addPortable<AffineGridGrad>(r, Floats(), PIRC_TYPED(affineGridGrad));
  addPortable<Conv2dFilterGrad>(r, Floats(), PIRC_TYPED(filterGrad));
  addPortable<Pool2dGrad>(r, Floats(), PIRC_TYPED(poolGrad));
  addResizeGrad<NearestInterpGrad, 1>(r);
  addResizeGrad<LinearInterpGrad, 2>(r);
  addResizeGrad<BilinearInterpGrad, 2>(r);
  addResizeGrad<TrilinearInterpGrad, 2>(r);
  addResizeGrad<BicubicInterpGrad, 4>(r);
}
