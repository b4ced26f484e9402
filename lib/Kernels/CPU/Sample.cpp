#include "pirc/Kernels/Bodies/Sample.h"
#include "Boxes.h"
#include "pirc/Meta/Deformable.h"
#include "pirc/Meta/SampleOps.h"

using namespace pirc;

template <class T>
static void gridSample(const ops::GridSample &op) {
  Dims sizes = op.x.shape.dropFront(2);
  int64_t channels = op.x.shape[1];
  forEach(op, op.out.numElements() / channels, 100 + 8 * channels,
          body::SampleGrid<T>{op.x.as<T>(), op.grid.as<T>(), op.out.as<T>(),
                              sizes, channels, sizes.product(),
                              op.out.shape.dropFront(2).product(),
                              op.alignCorners, op.paddingMode == "reflection",
                              op.paddingMode != "zeros", op.mode == "nearest"});
}

/// The image that each box is in.
template <class Op>
static const int64_t *imagesOf(const Op &op) {
  const Dims &shape = op.x.shape;
  require(op.boxesNum || shape[0] == 1, "needs boxes_num for a batch of ",
          shape[0]);
  std::vector<int64_t> starts = boxStarts(op.boxesNum, op.boxes.shape[0]),
                       images;
  for (int64_t image = 0; image < shape[0]; ++image)
    images.resize(starts[image + 1], image);
  return uploadScratch<int64_t>(op, images);
}

template <class T>
static void roiPool(const ops::RoiPool &op) {
  const Dims &shape = op.x.shape;
  forEach(op, op.out.numElements(), /*cost=*/200,
          body::PoolBoxes<T>{op.x.as<T>(), op.boxes.as<T>(), imagesOf(op),
                             op.out.as<T>(), dataOf<int64_t>(op.argMax),
                             shape[1], shape[2], shape[3], op.pooledHeight,
                             op.pooledWidth, T(op.spatialScale)});
}

template <class T, bool kIsBackward>
static void alignBoxes(const auto &op, const TensorView &images,
                       const TensorView &cells) {
  const Dims &shape = images.shape;
  forEach(op, cells.numElements() / shape[1],
          kIsBackward ? kInOrder : 400 + 32 * shape[1],
          body::AlignBoxes<T, kIsBackward>{
              images.as<T>(), op.boxes.template as<T>(), imagesOf(op),
              cells.as<T>(), shape[1], shape[2], shape[3], op.pooledHeight,
              op.pooledWidth, op.samplingRatio, T(op.spatialScale),
              T(op.aligned ? 0.5 : 0)});
}

template <class T>
static void deformableUnfold(const ops::DeformableUnfold &op) {
  ConvGeometry conv = undeformed(op);
  int64_t channels = conv.inChannels / op.deformableGroups;
  forEach(op, op.offset.numElements() / 2, 100 + 8 * channels,
          body::UnfoldDeformed<T>{op.x.as<T>(), op.offset.as<T>(),
                                  dataOf<T>(op.mask), op.out.as<T>(), conv.h,
                                  conv.w, channels});
}

void pirc::addSampleKernels(KernelRegistry &r) {
  addPortable<ops::GridSample>(r, Floats(), PIRC_TYPED(gridSample));
  addPortable<ops::RoiAlign>(r, Floats(), []<class T>(const auto &op) {
    alignBoxes<T, false>(op, op.x, op.out);
  });
  addPortable<ops::RoiAlignGrad>(r, Floats(), []<class T>(const auto &op) {
    fill(op, op.xGrad, 0);
    alignBoxes<T, true>(op, op.xGrad, op.outGrad);
  });
  addPortable<ops::DeformableUnfold>(r, Floats(), PIRC_TYPED(deformableUnfold));
  addPortable<ops::RoiPool>(r, Floats(), PIRC_TYPED(roiPool));
}
