#include "pirc/Kernels/Bodies/Training.h"
#include "pirc/Kernels/Updates.h"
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

namespace {
struct EachElement {
  void operator()(const OpView &op, int64_t count, const auto &update) const {
    forEach(op, count, /*cost=*/32, update);
  }
};
} // namespace

void pirc::addTrainingKernels(KernelRegistry &r) {
  addPortable<Dropout>(r, Floats(), PIRC_TYPED(dropout));
  addPortable<CrossEntropyWithSoftmax>(r, Floats(), PIRC_TYPED(crossEntropy));
  Updater<float, EachElement>::addKernels(r, Backend::Cpu);
  Updater<double, EachElement>::addKernels(r, Backend::Cpu);
}
