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

void pirc::addLossKernels(KernelRegistry &r) {
  addPortable<ops::SigmoidCrossEntropyWithLogits>(
      r, Floats(), PIRC_TYPED(sigmoidCrossEntropy));
  addBinary<ops::BceLoss, body::BinaryCrossEntropy>(r, Floats());
  addPortable<ops::HuberLoss>(r, Floats(), PIRC_TYPED(huber));
}
