#include "pirc/Kernels/Bodies/Training.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/TrainingOps.h"
#include "pirc/Support/Random.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void dropout(const Dropout &op) {
  double p = loadFloat(op.p);
  require(p >= 0 && p <= 1, "needs p in [0, 1], not ", p);
  bool upscales = op.mode == "upscale_in_train";
  if (op.isTest)
    return mapElements(op, op.out, body::Times{upscales ? 1 : 1 - p},
                       In<T>{op.x});
  uint64_t seed = op.seedTensor ? loadInt(*op.seedTensor)
                  : op.fixSeed  ? op.seed
                                : op.call.context->nextSeed();
  forEach(op, op.out.numElements(), /*cost=*/16,
          body::Dropout<T>{op.x.as<T>(), op.out.as<T>(),
                           dataOf<uint8_t>(op.mask), seed, p,
                           T(upscales ? 1 - p : 1)});
}

template <class T>
static void crossEntropy(const CrossEntropyWithSoftmax &op) {
  AxisSplit split(op.input.shape, op.axis);
  forEachLine(op, linesOf(split), 40,
              body::CrossEntropy<T>{op.input.as<T>(),
                                    op.softmax.as<T>(),
                                    op.loss.as<T>(),
                                    {op.label, op.ignoreIndex, op.softLabel},
                                    split,
                                    op.useSoftmax});
}

template <class T, class Op>
static body::Stepped<T> steppedBy(const Op &op) {
  return {dataOf<T>(&op.param), dataOf<T>(op.masterParam),
          dataOf<T>(&op.paramOut), dataOf<T>(op.masterParamOut),
          op.multiPrecision && op.masterParam};
}

template <class T>
static void sgd(const Sgd &op) {
  forEach(
      op, op.param.numElements(), /*cost=*/4,
      body::Sgd<T>{steppedBy<T>(op), op.learningRate.as<T>(), op.grad.as<T>()});
}

template <class T>
static void adamw(const Adamw &op) {
  bool skips = op.skipUpdate && loadInt(*op.skipUpdate) != 0,
       advances = !skips && !op.useGlobalBetaPow;
  double beta1 = loadFloat(op.beta1), beta2 = loadFloat(op.beta2);
  forEach(op, op.param.numElements(), /*cost=*/32,
          body::Adamw<T>{
              steppedBy<T>(op), op.grad.as<T>(), op.learningRate.as<T>(),
              op.moment1.as<T>(), op.moment2.as<T>(), dataOf<T>(op.moment2Max),
              op.beta1Pow.as<T>(), op.beta2Pow.as<T>(), op.moment1Out.as<T>(),
              op.moment2Out.as<T>(), dataOf<T>(op.moment2MaxOut), beta1, beta2,
              loadFloat(op.epsilon), op.lrRatio, op.withDecay ? op.coeff : 0,
              skips, op.amsgrad});
  mapElements(op, op.beta1PowOut, body::Times{advances ? beta1 : 1},
              In<T>{op.beta1Pow});
  mapElements(op, op.beta2PowOut, body::Times{advances ? beta2 : 1},
              In<T>{op.beta2Pow});
}

void pirc::addTrainingKernels(KernelRegistry &r) {
  addPortable<Dropout>(r, Floats(), PIRC_TYPED(dropout));
  addPortable<CrossEntropyWithSoftmax>(r, Floats(), PIRC_TYPED(crossEntropy));
  addPortable<Sgd>(r, Floats(), PIRC_TYPED(sgd));
  addPortable<Adamw>(r, Floats(), PIRC_TYPED(adamw));
}
