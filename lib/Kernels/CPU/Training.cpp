#include "Softmax.h"
#include "pirc/Meta/TrainingOps.h"
#include "pirc/Support/Random.h"

using namespace pirc;
using namespace pirc::ops;

namespace pirc::body {
PIRC_UNARY(Times, T(a) * x);

template <class T>
struct Dropout {
  void operator()(int64_t i) const {
    bool keeps = uniformAt(seed, i) >= p;
    out[i] = keeps ? x[i] / divisor : 0;
    storeOptional(mask, i, keeps);
  }
  const T *x;
  T *out;
  uint8_t *mask;
  uint64_t seed;
  double p;
  T divisor;
};

template <class T>
struct CrossEntropy {
  void operator()(int64_t line, Team team) const {
    int64_t start = split.start(line);
    LogSumExp<T> normalizer(x + start, split.size, split.inner, team);
    auto shareOf = labels.sharesOf(line, split);
    double total = 0;
    team.mapElements(x + start, softmax + start, split.size, split.inner,
                     [&](int64_t i, Sum<T> element) {
                       Sum<T> logProbability =
                           usesSoftmax ? normalizer.logSoftmaxOf(element)
                                       : std::log(element);
                       if (double share = shareOf(i); share != 0)
                         total -= share * logProbability;
                       return usesSoftmax ? std::exp(logProbability) : element;
                     });
    total = team.sum(total);
    if (team.rank == 0)
      loss[line] = T(total);
  }
  const T *x;
  T *softmax, *loss;
  Labels labels;
  AxisSplit split;
  bool usesSoftmax;
};

/// What an optimiser steps: the master copy if it is used, else the parameter.
template <class T>
struct Stepped {
  double load(int64_t i) const { return usesMaster ? master[i] : parameter[i]; }
  void save(int64_t i, double value) const {
    parameterOut[i] = T(value);
    if (masterOut)
      masterOut[i] = usesMaster ? T(value) : master[i];
  }
  const T *parameter, *master;
  T *parameterOut, *masterOut;
  bool usesMaster;
};

template <class T>
struct Sgd {
  void operator()(int64_t i) const {
    stepped.save(i, stepped.load(i) - double(*rate) * gradient[i]);
  }
  Stepped<T> stepped;
  const T *rate, *gradient;
};

template <class T>
struct Adamw {
  void operator()(int64_t i) const {
    double value = stepped.load(i), first = moment1[i], second = moment2[i],
           peak = elementOr(peaks, i, 0);
    if (!skips) {
      double grad = gradient[i], rate = *learningRate * rateRatio;
      first = beta1 * first + (1 - beta1) * grad;
      second = beta2 * second + (1 - beta2) * grad * grad;
      peak = isAmsgrad ? std::max(peak, second) : peak;
      double spread =
          std::sqrt((isAmsgrad ? peak : second) / (1 - double(*power2)));
      value = value * (1 - rate * decay) -
              rate * first / (1 - double(*power1)) / (spread + epsilon);
    }
    stepped.save(i, value);
    moment1Out[i] = T(first);
    moment2Out[i] = T(second);
    storeOptional(peaksOut, i, peak);
  }
  Stepped<T> stepped;
  const T *gradient, *learningRate, *moment1, *moment2, *peaks, *power1,
      *power2;
  T *moment1Out, *moment2Out, *peaksOut;
  double beta1, beta2, epsilon, rateRatio, decay;
  bool skips, isAmsgrad;
};
} // namespace pirc::body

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
