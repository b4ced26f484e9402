#include "pirc/Kernels/Bodies/Volume.h"
#include "pirc/Kernels/Bodies/Spatial.h"
#include "pirc/Meta/Volume.h"

#include "Rows.h"

using namespace pirc;

static void unfoldDepth(const ops::UnfoldDepth &op) {
  Window depth = depthWindowOf(op);
  int64_t taps = op.tap < 0 ? depth.size : 1,
          frame = op.x.shape.dropFront(2).product(),
          width = taps == 1 ? frame : op.x.shape[4] / op.groups;
  gatherRows(op, op.x, op.out, width,
             body::TapRows{depth, std::max<int64_t>(op.tap, 0), taps,
                           frame / width, width, op.transposed});
}

template <class T>
static void poolWithIndex(const ops::MaxPool3dWithIndex &op) {
  forEach(op, op.out.numElements(), /*cost=*/200,
          body::PoolWithIndex<T>{op.x.as<T>(), op.out.as<T>(),
                                 dataOf<int32_t>(op.mask),
                                 poolOnPlane(Plane::Frame, op.call),
                                 poolOnPlane(Plane::Depth, op.call)});
}

void pirc::addVolumeKernels(KernelRegistry &r) {
  addPortable<ops::UnfoldDepth>(r, kAnyDType, PIRC_UNTYPED(unfoldDepth));
  addPortable<ops::MaxPool3dWithIndex>(r, Floats(), PIRC_TYPED(poolWithIndex));
}
