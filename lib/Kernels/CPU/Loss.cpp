#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/LossOps.h"

using namespace pirc;

namespace pirc::body {
struct SigmoidCrossEntropy {
  template <class T, class... Weight>
  T operator()(T x, T label, Weight... weight) const {
    T surprise = std::max(-x, T(0)) + std::log1p(std::exp(-std::abs(x)));
    return convert<int64_t>(label) == ignored
               ? 0
               : (1 - label) * x + (surprise * ... * weight);
  }
  int64_t ignored;
};

template <class T>
struct CountLabels {
  void operator()(int64_t, Team team) const {
    int64_t kept = 0;
    team.forElements(labels, size, 1, [&](int64_t, T label) {
      kept += convert<int64_t>(label) != ignored;
    });
    kept = team.sum(kept);
    if (team.rank == 0)
      *count = T(std::max<int64_t>(kept, 1));
  }
  const T *labels;
  T *count;
  int64_t size, ignored;
};

struct BinaryCrossEntropy {
  template <class T>
  T operator()(T x, T label) const {
    require(x >= 0 && x <= 1, "needs probabilities in [0, 1]");
    return (label - 1) * std::max(std::log1p(-x), T(-100)) -
           label * std::max(std::log(x), T(-100));
  }
};

PIRC_BINARY(PerLabel, x / y);
PIRC_BINARY(Residual, y - x);
PIRC_BINARY(Huber, T(std::abs(y - x) <= a ? (y - x) * (y - x) / 2
                                          : a * (std::abs(y - x) - a / 2)));
} // namespace pirc::body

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
