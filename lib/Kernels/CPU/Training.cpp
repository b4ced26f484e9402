#include "Softmax.h"
#include "pirc/Meta/TrainingOps.h"
#include "pirc/Support/Random.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void dropout(const Dropout &op) {
  double p = loadFloat(op.p);
  require(p >= 0 && p <= 1, "needs p in [0, 1], not ", p);
  bool upscales = op.mode == "upscale_in_train";
  if (op.isTest) {
    T factor = upscales ? 1 : T(1 - p);
    mapElements(op, op.out, [=](T x) { return x * factor; }, In<T>{op.x});
    return;
  }
  uint64_t seed = op.seedTensor ? loadInt(*op.seedTensor)
                  : op.fixSeed  ? op.seed
                                : op.call.context->nextSeed();
  forEach(op, op.out.numElements(), /*cost=*/16, [&](int64_t i) {
    bool keeps = uniformAt(seed, i) >= p;
    op.out.as<T>()[i] = keeps ? op.x.as<T>()[i] / T(upscales ? 1 - p : 1) : 0;
    storeOptional<uint8_t>(op.mask, i, keeps);
  });
}

template <class T>
static void crossEntropy(const CrossEntropyWithSoftmax &op) {
  AxisSplit split(op.input.shape, op.axis);
  forEach(op, split.lines(), 40 * split.size, [&](int64_t line) {
    int64_t start = split.start(line);
    const T *x = op.input.as<T>();
    LogSumExp normalizer(x + start, split);
    auto logProbability = [&](int64_t at) {
      return op.useSoftmax ? normalizer.logSoftmaxOf(x[at])
                           : std::log(double{x[at]});
    };
    double loss = 0;
    for (int64_t i = 0, at = start; i < split.size; ++i, at += split.inner) {
      op.softmax.as<T>()[at] =
          op.useSoftmax ? T(std::exp(logProbability(at))) : x[at];
      if (double share = op.softLabel ? loadFloat(op.label, at) : 0; share != 0)
        loss -= share * logProbability(at);
    }
    if (!op.softLabel)
      if (int64_t label = loadInt(op.label, line); label != op.ignoreIndex)
        loss = -logProbability(start +
                               checkIndex(label, split.size) * split.inner);
    op.loss.as<T>()[line] = static_cast<T>(loss);
  });
}

/// Applies `step(i, value)` to the master copy if there is one, else to the
/// parameter.
template <class T, class Op, class Step>
static void updateParameter(const Op &op, Step step) {
  bool usesMaster = op.multiPrecision && op.masterParam;
  const T *source = (usesMaster ? *op.masterParam : op.param).template as<T>();
  forEach(op, op.param.numElements(), /*cost=*/32, [&](int64_t i) {
    auto value = static_cast<T>(step(i, double{source[i]}));
    op.paramOut.template as<T>()[i] = value;
    if (op.masterParamOut)
      op.masterParamOut->template as<T>()[i] =
          usesMaster ? value : op.masterParam->template as<T>()[i];
  });
}

template <class T>
static void sgd(const Sgd &op) {
  double rate = *op.learningRate.as<T>();
  updateParameter<T>(op, [&](int64_t i, double value) {
    return value - rate * op.grad.as<T>()[i];
  });
}

template <class T>
static void adamw(const Adamw &op) {
  bool skips = op.skipUpdate && loadInt(*op.skipUpdate) != 0;
  double beta1 = loadFloat(op.beta1), beta2 = loadFloat(op.beta2);
  double epsilon = loadFloat(op.epsilon);
  double power1 = *op.beta1Pow.as<T>(), power2 = *op.beta2Pow.as<T>();
  double rate = *op.learningRate.as<T>() * op.lrRatio;
  double decay = op.withDecay ? 1 - rate * op.coeff : 1;
  updateParameter<T>(op, [&](int64_t i, double value) {
    double first = op.moment1.as<T>()[i], second = op.moment2.as<T>()[i];
    double peak = elementOr<T>(op.moment2Max, i, 0);
    if (!skips) {
      double grad = op.grad.as<T>()[i];
      first = beta1 * first + (1 - beta1) * grad;
      second = beta2 * second + (1 - beta2) * grad * grad;
      peak = op.amsgrad ? std::max(peak, second) : peak;
      double spread = std::sqrt((op.amsgrad ? peak : second) / (1 - power2));
      value = value * decay - rate * first / (1 - power1) / (spread + epsilon);
    }
    op.moment1Out.as<T>()[i] = static_cast<T>(first);
    op.moment2Out.as<T>()[i] = static_cast<T>(second);
    storeOptional<T>(op.moment2MaxOut, i, peak);
    return value;
  });
  bool advances = !skips && !op.useGlobalBetaPow;
  store(op.beta1PowOut, 0, advances ? power1 * beta1 : power1);
  store(op.beta2PowOut, 0, advances ? power2 * beta2 : power2);
}

void pirc::addTrainingKernels(KernelRegistry &r) {
  addPortable<Dropout>(r, Floats(), PIRC_TYPED(dropout));
  addPortable<CrossEntropyWithSoftmax>(r, Floats(), PIRC_TYPED(crossEntropy));
  addPortable<Sgd>(r, Floats(), PIRC_TYPED(sgd));
  addPortable<Adamw>(r, Floats(), PIRC_TYPED(adamw));
}
