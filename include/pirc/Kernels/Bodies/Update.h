// Optimisers. A rule takes one element's value and gradient, changes its
// `state`, and gives its new value. The learning rate is the first of
// `numbers`.

#ifndef PIRC_KERNELS_BODIES_UPDATE_H
#define PIRC_KERNELS_BODIES_UPDATE_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// An exponential moving average.
template <class N>
N decayed(N average, N next, double decay) {
  return N(decay) * average + N(1 - decay) * next;
}

struct Sgd {
  static constexpr int kStates = 0;
  template <class N>
  N operator()(N value, N grad, N *, const N *numbers) const {
    return value - numbers[0] * grad;
  }
};

struct Momentum {
  static constexpr int kStates = 1;
  template <class N>
  N operator()(N value, N grad, N *state, const N *numbers) const {
    grad = grad * N(rescale) + (decay == 0 ? 0 : N(decay) * value);
    state[0] = N(mu) * state[0] + grad;
    return value -
           numbers[0] * (isNesterov ? grad + N(mu) * state[0] : state[0]);
  }
  double mu, decay, rescale;
  bool isNesterov;
};

template <bool kKeepsPeak>
struct Adam {
  static constexpr int kStates = 2 + kKeepsPeak;
  template <class N>
  N operator()(N value, N grad, N *state, const N *numbers) const {
    state[0] = decayed(state[0], grad, beta1);
    state[1] = decayed(state[1], grad * grad, beta2);
    if constexpr (kKeepsPeak)
      state[2] = std::max(state[2], state[1]);
    N rate = numbers[0] * N(rateRatio), root = std::sqrt(1 - numbers[2]);
    return value * (1 - rate * N(decay)) -
           rate * root / (1 - numbers[1]) * state[0] /
               (std::sqrt(state[kStates - 1]) + N(epsilon) * root);
  }
  double beta1, beta2, epsilon, rateRatio, decay;
};

struct Adamax {
  static constexpr int kStates = 2;
  template <class N>
  N operator()(N value, N grad, N *state, const N *numbers) const {
    state[0] = decayed(state[0], grad, beta1);
    state[1] = std::max(std::abs(grad), N(beta2) * state[1] + N(epsilon));
    return value - numbers[0] / (1 - numbers[1]) * state[0] / state[1];
  }
  double beta1, beta2, epsilon;
};

template <bool kIsCentred>
struct Rmsprop {
  static constexpr int kStates = 2 + kIsCentred;
  template <class N>
  N operator()(N value, N grad, N *state, const N *numbers) const {
    N spread = state[1] = decayed(state[1], grad * grad, decay);
    if constexpr (kIsCentred) {
      state[2] = decayed(state[2], grad, decay);
      spread -= state[2] * state[2];
    }
    state[0] = N(momentum) * state[0] +
               numbers[0] * grad / std::sqrt(spread + N(epsilon));
    return value - state[0];
  }
  double epsilon, decay, momentum;
};

struct Adagrad {
  static constexpr int kStates = 1;
  template <class N>
  N operator()(N value, N grad, N *state, const N *numbers) const {
    state[0] += grad * grad;
    return value - numbers[0] * grad / (std::sqrt(state[0]) + N(epsilon));
  }
  double epsilon;
};

struct Adadelta {
  static constexpr int kStates = 2;
  template <class N>
  N operator()(N value, N grad, N *state, const N *numbers) const {
    state[0] = decayed(state[0], grad * grad, rho);
    N step =
        std::sqrt((state[1] + N(epsilon)) / (state[0] + N(epsilon))) * grad;
    state[1] = decayed(state[1], step * step, rho);
    return value - numbers[0] * step;
  }
  double rho, epsilon;
};

/// One pass over a parameter and all of its state.
template <class T, class Rule>
struct Update {
  static constexpr int kMost = 3;

  template <class N>
  N step(int64_t i, const N *given) const {
    N state[kMost];
    for (int k = 0; k < Rule::kStates; ++k)
      state[k] = states[k][i];
    N value = rule(N(values[i]), N(gradient[i]), state, given);
    for (int k = 0; k < Rule::kStates; ++k)
      statesOut[k][i] = T(state[k]);
    return value;
  }

  void operator()(int64_t i) const {
    Sum<T> given[kMost];
    for (int k = 0; k < kMost; ++k)
      given[k] = elementOr(numbers[k], 0, 0);
    valuesOut[i] = T(step(i, given));
  }

  Rule rule;
  const T *values, *gradient;
  T *valuesOut;
  const T *numbers[kMost], *states[kMost];
  T *statesOut[kMost];
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_UPDATE_H
