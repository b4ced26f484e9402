#ifndef PIRC_KERNELS_BODIES_FOURIER_H
#define PIRC_KERNELS_BODIES_FOURIER_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
struct Phasor {
  double real, imag;
};

/// Widens x, whose elements have `parts` numbers each. A line that is longer
/// than x's continues as a Hermitian signal does.
struct LoadPhasors {
  void operator()(int64_t i) const {
    int64_t at = i / to.inner % to.size,
            line = i / to.inner / to.size * to.inner + i % to.inner;
    bool isMirrored = isHermitian && at > to.size / 2;
    at = isMirrored ? to.size - at : at;
    int64_t source = (to.start(line, length) + at * to.inner) * parts;
    out[i] = {at < length ? loadFloat(x, source) : 0,
              at < length && parts == 2
                  ? loadFloat(x, source + 1) * (isMirrored ? -1 : 1)
                  : 0};
  }
  TensorView x;
  Phasor *out;
  AxisSplit to;
  int64_t length, parts;
  bool isHermitian;
};

struct SumFrequency {
  void operator()(int64_t i) const {
    int64_t frequency = i / split.inner % split.size;
    const Phasor *line = x + i - frequency * split.inner;
    Phasor sum{};
    for (int64_t t = 0; t < split.size; ++t) {
      double angle = turn * double(frequency * t % split.size),
             c = std::cos(angle), s = std::sin(angle);
      Phasor term = line[t * split.inner];
      sum = {sum.real + term.real * c - term.imag * s,
             sum.imag + term.real * s + term.imag * c};
    }
    out[i] = sum;
  }
  const Phasor *x;
  Phasor *out;
  AxisSplit split;
  double turn;
};

struct StorePhasors {
  void operator()(int64_t i) const {
    Phasor value = x[source(i)];
    store(out, i * parts, value.real * factor);
    if (parts == 2)
      store(out, 2 * i + 1, value.imag * factor);
  }
  const Phasor *x;
  TensorView out;
  Addressing source;
  int64_t parts;
  double factor;
};

template <class T>
struct Modulus {
  void operator()(int64_t i) const {
    // In f64, the squares of f32 cannot overflow.
    double real = x[2 * i], imag = x[2 * i + 1],
           square = real * real + imag * imag;
    out[i] = sizeof(T) == 4 && !std::isnan(square) ? T(std::sqrt(square))
                                                   : T(std::hypot(real, imag));
  }
  const T *x;
  T *out;
};

/// Element j of frame f is at f * frameStep + j * step from its line's start.
template <class T>
struct AddFrames {
  void operator()(int64_t i) const {
    int64_t time = i / to.inner % to.size;
    const T *line =
        x + i / to.inner / to.size * frames * length * to.inner + i % to.inner;
    Sum<T> sum = 0;
    for (int64_t frame = std::min(time / hop, frames - 1);
         frame >= 0 && time - frame * hop < length; --frame)
      sum += line[(frame * frameStep + (time - frame * hop) * step) * to.inner];
    out[i] = T(sum);
  }
  const T *x;
  T *out;
  AxisSplit to;
  int64_t frames, length, hop, frameStep, step;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_FOURIER_H
