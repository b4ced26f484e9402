#include "pirc/Meta/PriorBox.h"
#include "pirc/Meta/Rules.h"

#include <cmath>

using namespace pirc;

std::vector<double> pirc::anchorSizes(const ops::PriorBox &op) {
  constexpr size_t kMostListed = 256;
  require(op.minSizes.size() <= kMostListed &&
              op.aspectRatios.size() <= kMostListed,
          "takes up to ", kMostListed, " sizes and ratios");
  require(op.maxSizes.empty() || op.maxSizes.size() == op.minSizes.size(),
          "needs as many max_sizes as min_sizes, or none");
  std::vector<double> ratios{1}, sizes;
  for (double ratio : op.aspectRatios) {
    if (std::ranges::any_of(ratios, [&](double known) {
          return std::abs(known - ratio) < 1e-6;
        }))
      continue;
    ratios.push_back(ratio);
    if (op.flip)
      ratios.push_back(1 / ratio);
  }
  for (size_t i = 0; i < op.minSizes.size(); ++i) {
    int64_t first = std::ssize(sizes);
    for (double ratio : ratios)
      sizes.insert(sizes.end(), {op.minSizes[i] * std::sqrt(ratio),
                                 op.minSizes[i] / std::sqrt(ratio)});
    if (!op.maxSizes.empty())
      sizes.insert(op.minMaxAspectRatiosOrder ? sizes.begin() + first + 2
                                              : sizes.end(),
                   2, std::sqrt(op.minSizes[i] * op.maxSizes[i]));
  }
  return sizes;
}

void ops::PriorBox::infer() const {
  requireRank(input, 4, "input");
  requireRank(image, 4, "image");
  require(variances.size() == 4, "needs four variances, not ",
          variances.size());
  out = var = {
      input.dtype,
      {input.shape[2], input.shape[3], std::ssize(anchorSizes(*this)) / 2, 4}};
}

void ops::BoxCoder::infer() const {
  Dims priors =
      mergeShapes(priorBox.shape, {kDynamic, 4}, "needs boxes, but the shapes");
  if (priorBoxVar)
    mergeShapes(priorBoxVar->shape, priors,
                "has variances and anchors whose shapes");
  require(variance.empty() || variance.size() == 4,
          "needs four variances, not ", variance.size());
  require(axis == 0 || axis == 1, "does not support axis = ", axis);
  Dims shape{kDynamic, kDynamic, 4};
  if (codeType == "encode_center_size") {
    shape = mergeShapes(targetBox.shape, {kDynamic, 4},
                        "needs boxes, but the shapes");
    shape.insert(1, priors[0]);
  } else {
    shape[1 - axis] = priors[0];
    shape = mergeShapes(targetBox.shape, shape,
                        "has targets and anchors whose shapes");
  }
  outputBox = {targetBox.dtype, shape};
}

void ops::YoloBox::infer() const {
  requireRank(x, 4, "x");
  requireAtLeast(Dims{classNum, downsampleRatio}, 1,
                 "class_num or downsample_ratio");
  int64_t count = divideSize(std::ssize(anchors), 2, "sizes of anchors");
  mergeSizes(x.shape[1], count * (5 + iouAware + classNum),
             "has x and anchors whose channels");
  int64_t images =
      mergeShapes(imgSize.shape, {x.shape[0], 2},
                  "needs a size for each image, but the shapes")[0];
  count = Dims{count, x.shape[2], x.shape[3]}.product();
  boxes = {x.dtype, {images, count, 4}};
  scores = {x.dtype, {images, count, classNum}};
}

void ops::DistributeFpnProposals::infer() const {
  Dims shape =
      mergeShapes(fpnRois.shape, {kDynamic, 4}, "needs boxes, but the shapes");
  requireAtLeast(Dims{minLevel, maxLevel, referLevel, referScale}, 0,
                 "a level or a scale");
  require(maxLevel >= minLevel &&
              maxLevel - minLevel + 1 == std::ssize(multiFpnRois),
          "has ", multiFpnRois.size(), " results for the levels from ",
          minLevel, " to ", maxLevel);
  std::ranges::fill(multiFpnRois, TensorView{fpnRois.dtype, {kDynamic, 4}});
  std::ranges::fill(
      multiLevelRoisNum,
      TensorView{DType::I32, {roisNum ? roisNum->numElements() : 1}});
  restoreIndex = {DType::I32, {shape[0], 1}};
}
