#include "pirc/Kernels/Bodies/Box.h"
#include "Boxes.h"
#include "Rows.h"
#include "pirc/Meta/PriorBox.h"

using namespace pirc;

template <class T>
static void priorBox(const ops::PriorBox &op) {
  auto height = double(op.image.shape[2]), width = double(op.image.shape[3]);
  bool hasSteps = op.stepW != 0 && op.stepH != 0;
  const Dims &shape = op.out.shape;
  forEach(op, op.out.numElements() / 4, /*cost=*/64,
          body::PriorBoxes<T>{uploadScratch<double>(op, anchorSizes(op)),
                              op.out.as<T>(), shape[2], shape[1], op.offset,
                              hasSteps ? op.stepW : width / double(shape[1]),
                              hasSteps ? op.stepH : height / double(shape[0]),
                              width, height, op.clip});
  TensorView variances = scratchFor(op, op.var.dtype, {4});
  storeAll(op, variances, op.variances);
  copyStrided(op, shape, op.var.dtype, Strided::broadcast(variances, shape),
              Strided::of(op.var));
}

template <class T>
static void boxCoder(const ops::BoxCoder &op) {
  TensorView variances =
      op.priorBoxVar ? *op.priorBoxVar : scratchFor(op, kDTypeOf<T>, {4});
  if (!op.priorBoxVar)
    op.variance.empty() ? fill(op, variances, 1)
                        : storeAll(op, variances, op.variance);
  bool encodes = op.codeType == "encode_center_size";
  forEach(op, op.outputBox.numElements() / 4, /*cost=*/100,
          body::CodeBoxes<T>{op.priorBox.as<T>(), variances.as<T>(),
                             op.targetBox.as<T>(), op.outputBox.as<T>(),
                             op.outputBox.shape[1], op.priorBoxVar ? 4 : 0,
                             T(!op.boxNormalized), encodes,
                             !encodes && op.axis == 1});
}

template <class T>
static void yoloBox(const ops::YoloBox &op) {
  forEach(op, op.boxes.numElements() / 4, 200 + 30 * op.classNum,
          body::YoloBoxes<T>{op.x.as<T>(), op.imgSize.as<int64_t>(),
                             uploadScratch<int64_t>(op, op.anchors),
                             op.boxes.as<T>(), op.scores.as<T>(),
                             std::ssize(op.anchors) / 2, op.classNum,
                             op.x.shape[2], op.x.shape[3], T(op.confThresh),
                             T(op.downsampleRatio), T(op.scaleXY),
                             T(op.iouAwareFactor), op.iouAware, op.clipBbox});
}

template <class T>
static void distribute(const ops::DistributeFpnProposals &op) {
  int64_t count = op.fpnRois.shape[0];
  std::vector<int64_t> starts = boxStarts(op.roisNum, count), levels(count),
                       restore(count);
  auto *found = scratchFor<int64_t>(op, count);
  forEach(op, count, /*cost=*/64,
          body::PyramidLevels<T>{op.fpnRois.as<T>(), found, op.minLevel,
                                 op.maxLevel, op.referLevel, T(op.referScale),
                                 T(op.pixelOffset)});
  readBytes(op, levels.data(), found, count * sizeof(int64_t));

  for (int64_t level = 0, placed = 0; level < std::ssize(op.multiFpnRois);
       ++level) {
    std::vector<int64_t> rows, counts(starts.size() - 1);
    for (size_t image = 0; image < counts.size(); ++image) {
      for (int64_t row = starts[image]; row < starts[image + 1]; ++row) {
        if (levels[row] != level)
          continue;
        rows.push_back(row);
        restore[row] = placed++;
        ++counts[image];
      }
    }
    op.call.context->allocate(op.multiFpnRois[level], {std::ssize(rows), 4});
    gatherRows(op, op.fpnRois, op.multiFpnRois[level], 4,
               body::ListedRows{uploadScratch<int64_t>(op, rows),
                                std::ssize(rows),
                                AxisSplit(op.fpnRois.shape, 0)});
    allocateAndStore(op, &op.multiLevelRoisNum[level], counts);
  }
  allocateAndStore(op, &op.restoreIndex, restore);
}

void pirc::addBoxKernels(KernelRegistry &r) {
  addPortable<ops::PriorBox>(r, Floats(), PIRC_TYPED(priorBox));
  addPortable<ops::BoxCoder>(r, Floats(), PIRC_TYPED(boxCoder));
  addPortable<ops::YoloBox>(r, Floats(), PIRC_TYPED(yoloBox));
  addPortable<ops::DistributeFpnProposals>(r, Floats(), PIRC_TYPED(distribute));
}
