// Each optimiser as a body, which the portable and the SIMD kernels both run.

#ifndef PIRC_KERNELS_UPDATES_H
#define PIRC_KERNELS_UPDATES_H

#include "pirc/Kernels/Bodies/Training.h"
#include "pirc/Kernels/Bodies/Update.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/TrainingOps.h"

namespace pirc {

/// `Loop()(op, count, body)` runs a `body::Update` of T.
template <class T, class Loop>
struct Updater {
  static void addKernels(KernelRegistry &registry, Backend backend) {
    addEach<ops::Sgd, ops::Momentum, ops::Adam, ops::Adamw, ops::Adamax,
            ops::Rmsprop, ops::Adagrad, ops::Adadelta>(registry, backend);
  }

private:
  template <class... Ops>
  static void addEach(KernelRegistry &registry, Backend backend) {
    (addPortable<Ops>(
         registry, DTypeSet{kDTypeOf<T>}, [](const Ops &op) { run(op); },
         backend),
     ...);
  }

  /// The rule's states are the op's mutations after the parameter, in order.
  /// Those that it does not have are passed on.
  template <class Rule, class Op>
  static void apply(const Op &op, Rule rule, const TensorView *power1 = nullptr,
                    const TensorView *power2 = nullptr, bool skips = false) {
    const Call &call = op.call;
    bool usesMaster = op.multiPrecision && op.masterParam;
    body::Update<T, Rule> update{
        rule,
        dataOf<T>(usesMaster ? op.masterParam : &op.param),
        dataOf<T>(&op.grad),
        dataOf<T>(&op.paramOut),
        {dataOf<T>(&op.learningRate), dataOf<T>(power1), dataOf<T>(power2)}};
    for (int k = -1; auto [result, operand] : call.schema->mutations) {
      const TensorView *old = call.optionalOperand(operand),
                       *next = call.optionalResult(result);
      if (!skips && k >= 0 && k < Rule::kStates) {
        update.states[k] = old->as<T>();
        update.statesOut[k] =
            next ? next->as<T>() : scratchFor<T>(op, old->numElements());
      } else if (next && (skips || k >= 0)) {
        copyElements(op, *old, *next);
      }
      ++k;
    }
    if (skips)
      return;
    Loop()(op, op.param.numElements(), update);
    if (usesMaster && op.masterParamOut)
      copyElements(op, op.paramOut, *op.masterParamOut);
  }

  static void run(const ops::Sgd &op) { apply(op, body::Sgd()); }
  static void run(const ops::Momentum &op) {
    double decay = op.regularizationMethod.empty() ? 0 : op.regularizationCoeff;
    apply(op, body::Momentum{op.mu, decay, op.rescaleGrad, op.useNesterov});
  }
  static void run(const ops::Adam &op) { runAdam(op, 1, 0); }
  static void run(const ops::Adamw &op) {
    runAdam(op, op.lrRatio, op.withDecay ? op.coeff : 0);
  }
  static void run(const ops::Adamax &op) {
    apply(op, body::Adamax{op.beta1, op.beta2, op.epsilon}, &op.beta1Pow);
  }
  static void run(const ops::Rmsprop &op) {
    if (op.centered)
      apply(op, body::Rmsprop<true>{op.epsilon, op.decay, op.momentum});
    else
      apply(op, body::Rmsprop<false>{op.epsilon, op.decay, op.momentum});
  }
  static void run(const ops::Adagrad &op) {
    apply(op, body::Adagrad{op.epsilon});
  }
  static void run(const ops::Adadelta &op) {
    apply(op, body::Adadelta{op.rho, op.epsilon});
  }

  template <class Op>
  static void runAdam(const Op &op, double rateRatio, double decay) {
    bool skips = op.skipUpdate && loadInt(*op.skipUpdate) != 0;
    double beta1 = loadFloat(op.beta1), beta2 = loadFloat(op.beta2),
           epsilon = loadFloat(op.epsilon);
    if (op.amsgrad)
      apply(op, body::Adam<true>{beta1, beta2, epsilon, rateRatio, decay},
            &op.beta1Pow, &op.beta2Pow, skips);
    else
      apply(op, body::Adam<false>{beta1, beta2, epsilon, rateRatio, decay},
            &op.beta1Pow, &op.beta2Pow, skips);
    if (skips || op.useGlobalBetaPow)
      return;
    mapElements(op, op.beta1PowOut, body::Times{beta1}, In<T>{op.beta1Pow});
    mapElements(op, op.beta2PowOut, body::Times{beta2}, In<T>{op.beta2Pow});
  }
};

} // namespace pirc

#endif // PIRC_KERNELS_UPDATES_H
