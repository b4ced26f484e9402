#ifndef PIRC_KERNELS_BODIES_CHAIN_H
#define PIRC_KERNELS_BODIES_CHAIN_H

#include "pirc/Kernels/Bodies/Activation.h"
#include "pirc/Kernels/Bodies/Binary.h"
#include "pirc/Kernels/Bodies/Math.h"
#include "pirc/Meta/Step.h"

namespace pirc::body {

template <class Form, class T>
T applyForm(Form form, T x, T y, T z) {
  if constexpr (requires { form(x); })
    return T(form(x));
  else if constexpr (requires { form(x, y); })
    return T(form(x, y));
  else
    return form(x != 0, y, z);
}

template <class Form, int kX, int kY, int kZ>
struct StepOn {
  template <class T>
  static T of(const T *values, const std::array<double, 3> &constants) {
    return applyForm(Form{constants[0], constants[1], constants[2]}, values[kX],
                     values[kY], values[kZ]);
  }
};

/// Steps as template arguments. The host fills in a `Chain<>`.
template <class... Steps>
struct Chain {
  template <class... Ts>
  auto operator()(Ts... inputs) const {
    using T =
        std::conditional_t<(std::is_same_v<Ts, double> || ...), double, float>;
    constexpr int kInputs = sizeof...(Ts);
    T values[kInputs + sizeof...(Steps)] = {T(inputs)...};
    int step = 0;
    ((values[kInputs + step] = Steps::of(values, constants[step]), ++step),
     ...);
    return values[kInputs + step - 1];
  }
  std::array<double, 3> constants[Step::kMaxSteps];
};

} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_CHAIN_H
