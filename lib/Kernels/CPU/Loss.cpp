#include "pirc/Kernels/Bodies/Loss.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/LossOps.h"

using namespace pirc;

template <class T>
static void sigmoidCrossEntropy(const ops::SigmoidCrossEntropyWithLogits &op) {
  body::SigmoidCrossEntropy loss{op.ignoreIndex};
  if (op.posWeight)
    mapElements(op, op.out, loss, In<T>{op.x}, In<T>{op.label},
                In<T>{*op.posWeight});
  else
    mapElements(op, op.out, loss, In<T>{op.x}, In<T>{op.label});
  if (!op.normalize)
    return;
  TensorView count = scratchFor(op, op.out.dtype, {});
  int64_t size = op.label.numElements();
  forEachLine(op, {1, size}, 2,
              body::CountLabels<T>{op.label.as<T>(), count.as<T>(), size,
                                   op.ignoreIndex});
  mapElements(op, op.out, body::PerLabel{}, In<T>{op.out}, In<T>{count});
}

template <class T>
static void huber(const ops::HuberLoss &op) {
  mapElements(op, op.out, body::Huber{op.delta}, In<T>{op.input},
              In<T>{op.label});
  if (op.residual)
    mapElements(op, *op.residual, body::Residual{}, In<T>{op.input},
                In<T>{op.label});
}

template <class T>
static void warpctc(const ops::Warpctc &op) {
  const Dims &shape = op.logits.shape;
  int64_t width = op.label.shape[1], states = 2 * width + 1;
  if (op.warpctcgrad)
    fill(op, *op.warpctcgrad, 0);
  forEach(op, shape[1], 32 * (shape[0] + 1) * (shape[2] + 2 * states),
          body::AlignLabels<T>{
              op.logits.as<T>(), op.label.as<int64_t>(),
              op.logitsLength->as<int64_t>(), op.labelsLength->as<int64_t>(),
              op.loss.as<T>(), dataOf<T>(op.warpctcgrad),
              scratchFor<double>(op, shape[1] * states *
                                         (op.warpctcgrad ? shape[0] + 1 : 1)),
              shape[0], shape[1], shape[2], width, op.blank});
}

void pirc::addLossKernels(KernelRegistry &r) {
  addPortable<ops::SigmoidCrossEntropyWithLogits>(
      r, Floats(), PIRC_TYPED(sigmoidCrossEntropy));
  addBinary<ops::BceLoss, body::BinaryCrossEntropy>(r, Floats());
  addPortable<ops::HuberLoss>(r, Floats(), PIRC_TYPED(huber));
  addPortable<ops::Warpctc>(r, Floats(), PIRC_TYPED(warpctc));
}
