#ifndef PIRC_KERNELS_BODIES_CHAIN_H
#define PIRC_KERNELS_BODIES_CHAIN_H

#include "pirc/Kernels/Bodies/Activation.h"
#include "pirc/Kernels/Bodies/Binary.h"
#include "pirc/Kernels/Bodies/Math.h"
#include "pirc/Meta/Step.h"

namespace pirc::body {

template <class Form, class T>
T applyForm(Form form, T x, T y) {
  if constexpr (requires { form(x); })
    return form(x);
  else
    return form(x, y);
}

template <class Form, int kX, int kY>
struct StepOn {
  template <class T>
  static T of(const T *values, const std::array<double, 3> &constants) {
    return applyForm(Form{constants[0], constants[1], constants[2]}, values[kX],
                     values[kY]);
  }
};

/// Steps as template arguments. The host fills in a `Chain<>`.
template <class... Steps>
struct Chain {
  template <class T, class... Ts>
  T operator()(T first, Ts... others) const {
    constexpr int kInputs = 1 + sizeof...(Ts);
    T values[kInputs + sizeof...(Steps)] = {first, others...};
    int step = 0;
    ((values[kInputs + step] = Steps::of(values, constants[step]), ++step),
     ...);
    return values[kInputs + step - 1];
  }
  std::array<double, 3> constants[Step::kMaxSteps];
};

} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_CHAIN_H
