#ifndef PIRC_KERNELS_BODIES_MAP_H
#define PIRC_KERNELS_BODIES_MAP_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
struct Same {
  template <class T>
  T operator()(T x) const {
    return x;
  }
};

template <class Word>
struct Constant {
  Word operator()() const { return word; }
  Word word;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_MAP_H
