#include "pirc/Meta/Volume.h"

#include "Rows.h"

using namespace pirc;

namespace pirc::body {
/// The result's rows are [frame, part, tap], and x's are [frame, part].
struct TapRows {
  int64_t operator()(int64_t row) const {
    int64_t part = row / taps % parts, frame = row / taps / parts,
            position = frame % depth.out,
            reach = (firstTap + row % taps) * depth.dilation;
    int64_t source = depth.origin(position) + reach;
    if (isTransposed) {
      source = position + depth.padBefore - reach;
      source = source % depth.stride == 0 ? source / depth.stride : -1;
    }
    if (source < 0 || source >= depth.in)
      return -1;
    return ((frame / depth.out * depth.in + source) * parts + part) * width;
  }
  Window depth;
  int64_t firstTap, taps, parts, width;
  bool isTransposed;
};

template <class T>
struct PoolVolumeWithIndex {
  void operator()(int64_t index) const {
    const Window &d = depth.h, &h = frame.h, &w = frame.w;
    int64_t row = index / w.out, plane = row / h.out, best = -1;
    const T *volume = x + plane / d.out * d.in * h.in * w.in;
    auto planes = depth.span(d, plane % d.out),
         rows = frame.span(h, row % h.out),
         columns = frame.span(w, index % w.out);
    for (int64_t i = planes.begin; i < planes.end; ++i)
      for (int64_t j = rows.begin; j < rows.end; ++j)
        for (int64_t k = columns.begin; k < columns.end; ++k)
          if (int64_t at = (i * h.in + j) * w.in + k;
              best < 0 || volume[at] > volume[best] || std::isnan(volume[at]))
            best = at;
    out[index] = best < 0 ? lowestOf<T>() : volume[best];
    storeOptional(positions, index, best);
  }
  const T *x;
  T *out;
  int32_t *positions;
  PoolGeometry depth, frame;
};
} // namespace pirc::body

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
          body::PoolVolumeWithIndex<T>{op.x.as<T>(), op.out.as<T>(),
                                       dataOf<int32_t>(op.mask),
                                       poolOnPlane(Plane::Depth, op.call),
                                       poolOnPlane(Plane::Frame, op.call)});
}

void pirc::addVolumeKernels(KernelRegistry &r) {
  addPortable<ops::UnfoldDepth>(r, kAnyDType, PIRC_UNTYPED(unfoldDepth));
  addPortable<ops::MaxPool3dWithIndex>(r, Floats(), PIRC_TYPED(poolWithIndex));
}
