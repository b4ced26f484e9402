#include "Boxes.h"
#include "Rows.h"
#include "pirc/Meta/PriorBox.h"

using namespace pirc;

namespace pirc::body {
template <class T>
struct PriorBoxes {
  void operator()(int64_t i) const {
    int64_t row = i / anchors / width, column = i / anchors % width;
    const double *size = sizes + i % anchors * 2;
    auto box =
        Box<T>::around(T((double(column) + offset) * stepX / imageWidth),
                       T((double(row) + offset) * stepY / imageHeight),
                       T(size[0] / imageWidth), T(size[1] / imageHeight));
    (clips ? box.clipped(1, 1) : box).save(out + 4 * i);
  }
  const double *sizes;
  T *out;
  int64_t anchors, width;
  double offset, stepX, stepY, imageWidth, imageHeight;
  bool clips;
};

template <class T>
struct CodeBoxes {
  void operator()(int64_t i) const {
    int64_t row = i / columns, anchor = anchorsAreRows ? row : i % columns;
    const T *variance = variances + anchor * varianceStride;
    auto prior = Box<T>::at(priors + 4 * anchor);
    if (!encodes)
      return prior
          .moved([&](int k) { return targets[4 * i + k] * variance[k]; },
                 offset)
          .save(out + 4 * i);
    auto target = Box<T>::at(targets + 4 * row);
    T w = prior.width(offset), h = prior.height(offset);
    out[4 * i] = ((target.x1 + target.x2 - w) / 2 - prior.x1) / w / variance[0];
    out[4 * i + 1] =
        ((target.y1 + target.y2 - h) / 2 - prior.y1) / h / variance[1];
    out[4 * i + 2] = std::log(std::abs(target.width(offset) / w)) / variance[2];
    out[4 * i + 3] =
        std::log(std::abs(target.height(offset) / h)) / variance[3];
  }
  const T *priors, *variances, *targets;
  T *out;
  int64_t columns, varianceStride;
  T offset;
  bool encodes, anchorsAreRows;
};

template <class T>
struct YoloBoxes {
  void operator()(int64_t i) const {
    int64_t pixels = height * width, anchor = i / pixels % anchors,
            image = i / pixels / anchors, row = i % pixels / width;
    const T *maps = x + image * anchors * (5 + classes + hasIou) * pixels +
                    i % pixels,
            *own = maps + (hasIou * anchors + anchor * (5 + classes)) * pixels;
    auto sigmoid = [](T value) { return 1 / (1 + std::exp(-value)); };
    T confidence = sigmoid(own[4 * pixels]);
    if (hasIou)
      confidence = std::pow(confidence, 1 - iouFactor) *
                   std::pow(sigmoid(maps[anchor * pixels]), iouFactor);
    bool isKept = !(confidence < threshold);
    for (int64_t c = 0; c < classes; ++c)
      scores[i * classes + c] =
          isKept ? confidence * sigmoid(own[(5 + c) * pixels]) : 0;

    T down = T(imageSizes[2 * image]), across = T(imageSizes[2 * image + 1]);
    auto centre = [&](int k) {
      return (sigmoid(own[k * pixels]) - T(0.5)) * scale + T(0.5);
    };
    auto size = [&](int k) {
      return std::exp(own[(2 + k) * pixels]) * T(anchorSizes[2 * anchor + k]) /
             stride;
    };
    auto box =
        Box<T>::around((T(i % width) + centre(0)) * across / T(width),
                       (T(row) + centre(1)) * down / T(height),
                       size(0) * across / T(width), size(1) * down / T(height));
    if (clips)
      box = {std::max(box.x1, T(0)), std::max(box.y1, T(0)),
             std::min(box.x2, across - 1), std::min(box.y2, down - 1)};
    (isKept ? box : Box<T>{}).save(boxes + 4 * i);
  }
  const T *x;
  const int64_t *imageSizes, *anchorSizes;
  T *boxes, *scores;
  int64_t anchors, classes, height, width;
  T threshold, stride, scale, iouFactor;
  bool hasIou, clips;
};

template <class T>
struct PyramidLevels {
  void operator()(int64_t i) const {
    T side = std::sqrt(Box<T>::at(boxes + 4 * i).area(offset));
    levels[i] =
        std::clamp(convert<int64_t>(std::floor(
                       std::log2(side / referSide + T(1e-6)) + T(referLevel))),
                   least, most) -
        least;
  }
  const T *boxes;
  int64_t *levels;
  int64_t least, most, referLevel;
  T referSide, offset;
};
} // namespace pirc::body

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
