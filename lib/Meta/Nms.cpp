#include "pirc/Meta/NmsOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

template <class Op>
static void inferDetections(const Op &op, TensorView *counts,
                            const TensorView *given = nullptr) {
  const Dims &scores = op.scores.shape;
  bool isShared = scores.size() == 3;
  require(isShared ||
              (scores.size() == 2 && std::is_same_v<Op, ops::MulticlassNms3>),
          "cannot take the scores ", op.scores);
  bool takesPolygons = isShared && std::is_same_v<Op, ops::MulticlassNms3>;
  int64_t width = mergeShapes(
      op.bboxes.shape, {scores[0], scores.back(), takesPolygons ? kDynamic : 4},
      "needs a box for each score, but the shapes")[2];
  require(Dims{kDynamic, 4, 8, 16, 24, 32}.contains(width),
          "needs 4, 8, 16, 24 or 32 coordinates for a box, not ", width);
  op.out = {op.scores.dtype, {kDynamic, width == kDynamic ? width : 2 + width}};
  setOptional(op.index, {DType::I32, {kDynamic, 1}});
  setOptional(counts, {DType::I32,
                       {isShared ? scores[0]
                        : given  ? given->numElements()
                                 : 1}});
}

void ops::MulticlassNms3::infer() const {
  inferDetections(*this, nmsRoisNum, roisNum);
}

void ops::MatrixNms::infer() const { inferDetections(*this, roisnum); }

void ops::GenerateProposals::infer() const {
  requireRank(scores, 4, "scores");
  Dims shape = scores.shape;
  shape[1] = Dims{shape[1], 4}.product();
  shape = mergeShapes(bboxDeltas.shape, shape,
                      "needs four deltas for each score, but the shapes");
  mergeShapes(imShape.shape, {shape[0], 2},
              "needs a size for each image, but the shapes");
  requireElements(&anchors, shape.dropFront(1).product(), "anchors");
  requireElements(&variances, shape.dropFront(1).product(), "variances");
  rpnRois = {scores.dtype, {kDynamic, 4}};
  rpnRoiProbs = {scores.dtype, {kDynamic, 1}};
  setOptional(rpnRoisNum, {DType::I32, {shape[0]}});
}
