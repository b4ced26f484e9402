#include "pirc/Meta/LossOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void ops::NllLoss::infer() const {
  require(input.rank() >= 2, "needs a batch of classes, not ", input);
  Dims shape = input.shape;
  shape.erase(1);
  shape = mergeShapes(shape, label.shape, "has inputs and labels whose shapes");
  requireElements(weight, input.shape[1], "weight");
  out = {input.dtype, reduction == "none" ? shape : Dims()};
  setOptional(totalWeight, {input.dtype, {}});
}

void ops::Warpctc::infer() const {
  require(logitsLength && labelsLength,
          "does not support LoD sequences, which lack logits_length and "
          "labels_length");
  requireRank(logits, 3, "logits");
  requireRank(label, 2, "label");
  int64_t classes = logits.shape[2],
          batch = mergeSizes(logits.shape[1], label.shape[0],
                             "has batches whose sizes");
  require(blank >= 0 && (classes == kDynamic || blank < classes),
          "does not support blank = ", blank, " for ", logits);
  requireElements(logitsLength, batch, "logits_length");
  requireElements(labelsLength, batch, "labels_length");
  loss = {logits.dtype, {batch, 1}};
  setOptional(warpctcgrad, logits);
}
