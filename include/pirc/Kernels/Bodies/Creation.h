#ifndef PIRC_KERNELS_BODIES_CREATION_H
#define PIRC_KERNELS_BODIES_CREATION_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
struct Count {
  void operator()(int64_t i) const { store(out, i, start + step * T(i)); }
  TensorView out;
  T start, step;
};
/// Counts the second half from the end, so that both ends are exact.
struct Linspace {
  void operator()(int64_t i) const {
    double step = last ? (stop - start) / double(last) : 0;
    store(out, i,
          2 * i < last || last == 0 ? start + step * double(i)
                                    : stop - step * double(last - i));
  }
  TensorView out;
  double start, stop;
  int64_t last;
};

struct Eye {
  void operator()(int64_t i) const {
    store(out, i, int64_t{i / columns == i % columns});
  }
  TensorView out;
  int64_t columns;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_CREATION_H
