// Suppression goes box by box, so one item is a whole class, or a whole image.

#include "pirc/Kernels/Bodies/Nms.h"
#include "Boxes.h"
#include "pirc/Meta/NmsOps.h"

#include <numeric>

using namespace pirc;

template <class T>
using Candidate = body::Candidate<T>;

/// A GPU's team meets for each box that it keeps, so it should not be large.
static int64_t boxesPerTeam(int64_t boxes) {
  return std::min<int64_t>(boxes, 2048);
}

/// Gives the images' counts to `result`, and returns each one's first row and
/// then the total.
static std::vector<int64_t> firstRowsOf(const OpView &op, const int64_t *counts,
                                        int64_t images, TensorView *result) {
  std::vector<int64_t> rows(images + 1);
  readBytes(op, rows.data() + 1, counts, images * sizeof(int64_t));
  allocateAndStore(op, result, std::span(rows).subspan(1));
  std::partial_sum(rows.begin(), rows.end(), rows.begin());
  return rows;
}

template <class T, class Op, class Suppress>
static void detect(const Op &op, const TensorView *given, TensorView *counts,
                   Candidate<T> *lists, Suppress suppress) {
  const Dims &shape = op.scores.shape;
  bool sharesBoxes = shape.size() == 3;
  std::vector<int64_t> starts =
      sharesBoxes ? std::vector<int64_t>{0} : boxStarts(given, shape[0]);
  for (int64_t image = 0; sharesBoxes && image < shape[0]; ++image)
    starts.push_back(starts.back() + shape[2]);
  int64_t images = std::ssize(starts) - 1, classes = shape[1],
          cost = 64 * (starts.back() + 1);
  body::Detections<T> all{op.bboxes.template as<T>(),
                          op.scores.template as<T>(),
                          uploadScratch<int64_t>(op, starts),
                          lists,
                          scratchFor<int64_t>(op, images * classes),
                          scratchFor<int64_t>(op, images),
                          classes,
                          op.bboxes.shape[2],
                          sharesBoxes};
  forEachLine(op,
              {images * classes,
               boxesPerTeam(starts.back() / std::max<int64_t>(images, 1))},
              256,
              body::SuppressClass<T, Suppress>{
                  all, suppress, op.backgroundLabel, op.nmsTopK, op.keepTopK,
                  T(op.scoreThreshold)});
  forEach(op, images, cost,
          body::KeepBestOfImage<T>{all, op.keepTopK,
                                   std::is_same_v<Op, ops::MulticlassNms3>});

  std::vector<int64_t> rows = firstRowsOf(op, all.imageCounts, images, counts);
  op.call.context->allocate(op.out, {rows.back(), 2 + all.coordinates});
  if (op.index)
    op.call.context->allocate(*op.index, {rows.back(), 1});
  forEach(op, images, kInOrder,
          body::WriteDetections<T>{all, uploadScratch<int64_t>(op, rows),
                                   op.out.template as<T>(),
                                   dataOf<int32_t>(op.index)});
}

template <class T>
static void multiclassNms(const ops::MulticlassNms3 &op) {
  detect(op, op.roisNum, op.nmsRoisNum,
         scratchFor<Candidate<T>>(op, op.scores.numElements()),
         body::Greedy<T>{T(op.nmsThreshold), T(op.nmsEta), T(!op.normalized)});
}

template <class T>
static void matrixNms(const ops::MatrixNms &op) {
  auto *lists = scratchFor<Candidate<T>>(op, op.scores.numElements());
  detect(op, nullptr, op.roisnum, lists,
         body::Decay<T>{lists, scratchFor<T>(op, op.scores.numElements()),
                        T(op.postThreshold), T(op.gaussianSigma),
                        T(!op.normalized), op.useGaussian});
}

template <class T>
static void nms(const ops::Nms &op) {
  auto *list = scratchFor<Candidate<T>>(op, op.x.shape[0]);
  auto *kept = scratchFor<int64_t>(op, 1);
  forEachLine(
      op, {1, boxesPerTeam(op.x.shape[0])}, kInOrder,
      body::SuppressInOrder<T>{
          op.x.as<T>(), list, kept, op.x.shape[0], {T(op.threshold), 1, 0}});
  op.call.context->allocate(op.out, {readBack(op, kept)});
  copyStrided(op, op.out.shape, DType::I64, {list, {2}, /*offset=*/1},
              Strided::of(op.out));
}

template <class T>
static void generateProposals(const ops::GenerateProposals &op) {
  const Dims &shape = op.scores.shape;
  int64_t images = shape[0],
          room = std::max<int64_t>(shape.dropFront(1).product(), 1);
  auto limit = [](int64_t most) { return most > 0 ? most : -1; };
  body::Propose<T> propose{op.scores.as<T>(),
                           op.bboxDeltas.as<T>(),
                           op.imShape.as<T>(),
                           op.anchors.as<T>(),
                           op.variances.as<T>(),
                           scratchFor<Candidate<T>>(op, images * room),
                           scratchFor<body::Box<T>>(op, images * room),
                           scratchFor<int64_t>(op, images),
                           shape[2] * shape[3],
                           shape[1],
                           room,
                           limit(op.preNmsTopN),
                           limit(op.postNmsTopN),
                           T(std::max(op.minSize, 1.0)),
                           {T(op.nmsThresh), T(op.eta), T(op.pixelOffset)}};
  forEach(op, images, 64 * room, propose);
  std::vector<int64_t> rows =
      firstRowsOf(op, propose.counts, images, op.rpnRoisNum);
  op.call.context->allocate(op.rpnRois, {rows.back(), 4});
  op.call.context->allocate(op.rpnRoiProbs, {rows.back(), 1});
  forEach(op, images, kInOrder,
          body::WriteProposals<T>{propose, uploadScratch<int64_t>(op, rows),
                                  op.rpnRois.as<T>(), op.rpnRoiProbs.as<T>()});
}

void pirc::addNmsKernels(KernelRegistry &r) {
  addPortable<ops::Nms>(r, Floats(), PIRC_TYPED(nms));
  addPortable<ops::MulticlassNms3>(r, Floats(), PIRC_TYPED(multiclassNms));
  addPortable<ops::MatrixNms>(r, Floats(), PIRC_TYPED(matrixNms));
  addPortable<ops::GenerateProposals>(r, Floats(),
                                      PIRC_TYPED(generateProposals));
}
