#ifndef PIRC_KERNELS_BODIES_FINISH_H
#define PIRC_KERNELS_BODIES_FINISH_H

#include "pirc/Kernels/Body.h"
#include "pirc/Meta/Step.h"

namespace pirc::body {

/// An epilogue's steps, inside a layer's own kernel on the GPU.
template <class T, class Chain, int... kInputs>
struct Finish {
  T operator()(Wide<T> sum, int channel) const {
    return convert<T>(
        steps(sum, widen(inputs[kInputs][channel * strides[kInputs]])...));
  }

  Chain steps;
  const T *inputs[Step::kMaxEpilogueInputs];
  int strides[Step::kMaxEpilogueInputs];
};

} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_FINISH_H
