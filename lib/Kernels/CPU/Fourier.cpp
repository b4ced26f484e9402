// Each transform is a complex one in f64, an axis at a time. The host uses
// Eigen's FFT; the GPU sums each frequency directly.

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/FourierOps.h"
#include "pirc/Meta/MathOps.h"

#include <unsupported/Eigen/FFT>

using namespace pirc;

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
    out[i] = std::hypot(x[2 * i], x[2 * i + 1]);
  }
  const T *x;
  T *out;
};
} // namespace pirc::body

static int64_t partsIn(const TensorView &tensor) {
  return kComplex.contains(tensor.dtype) ? 2 : 1;
}

static TensorView asParts(const TensorView &tensor) {
  return {partType(tensor.dtype),
          {tensor.numElements() * partsIn(tensor)},
          tensor.data};
}

/// A copy of x in c128, with `size` elements on the axis.
static TensorView widened(const OpView &op, const TensorView &x, int64_t axis,
                          int64_t size, bool isHermitian) {
  Dims shape = x.shape;
  int64_t length = std::exchange(shape[normalizeAxis(axis, x.rank())], size);
  TensorView wide = scratchFor(op, DType::C128, shape);
  forEach(op, wide.numElements(), /*cost=*/64,
          body::LoadPhasors{asParts(x), wide.as<body::Phasor>(),
                            AxisSplit(shape, axis), length, partsIn(x),
                            isHermitian});
  return wide;
}

static TensorView transformed(const OpView &op, const TensorView &x,
                              int64_t axis, bool isForward) {
  AxisSplit split(x.shape, axis);
  if (split.size == 1)
    return x;
  if (streamOf(op)) {
    TensorView out = scratchFor(op, x.dtype, x.shape);
    forEach(op, x.numElements(), split.size,
            body::SumFrequency{
                x.as<body::Phasor>(), out.as<body::Phasor>(), split,
                (isForward ? -2 : 2) * std::numbers::pi / double(split.size)});
    return out;
  }
  require(split.size <= INT32_MAX, "cannot transform ", split.size, " points");
  forHostRanges(
      op, split.lines(), 64 * split.size, [&](int64_t begin, int64_t end) {
        Eigen::FFT<double> fft({}, Eigen::FFT<double>::Unscaled);
        std::vector<std::complex<double>> from(split.size), to(split.size);
        for (int64_t line = begin; line < end; ++line) {
          auto *points = x.as<std::complex<double>>() + split.start(line);
          for (int64_t i = 0; i < split.size; ++i)
            from[i] = points[i * split.inner];
          isForward ? fft.fwd(to.data(), from.data(), split.size)
                    : fft.inv(to.data(), from.data(), split.size);
          for (int64_t i = 0; i < split.size; ++i)
            points[i * split.inner] = to[i];
        }
      });
  return x;
}

template <class Op>
static void fft(const Op &op) {
  int64_t last = normalizeAxis(op.axes.back(), op.x.rank());
  TensorView data = widened(op, op.x, last, op.x.shape[last], false);
  for (int64_t axis : op.axes.first(op.axes.size() - 1))
    data = transformed(op, data, axis, op.forward);
  if (partsIn(op.out) == 1)
    data = widened(op, data, last, op.out.shape[last], /*isHermitian=*/true);
  data = transformed(op, data, last, op.forward);

  auto points = double(permute(data.shape, op.axes).product());
  double divisor = op.normalization == "ortho" ? std::sqrt(points)
                   : (op.normalization == "forward") == op.forward ? points
                                                                   : 1;
  forEach(op, op.out.numElements(), /*cost=*/32,
          body::StorePhasors{
              data.as<body::Phasor>(), asParts(op.out),
              Addressing::of(op.out.shape, rowMajorStrides(data.shape)),
              partsIn(op.out), 1 / divisor});
}

/// The real or the imaginary parts, as a tensor of the same shape.
static Strided partOf(const TensorView &tensor, int64_t part) {
  Dims strides = rowMajorStrides(tensor.shape);
  for (int64_t &stride : strides)
    stride *= 2;
  return {tensor.data, strides, part};
}

template <class Op>
static void takePart(const Op &op) {
  copyStrided(op, op.out.shape, op.out.dtype,
              partOf(op.x, std::is_same_v<Op, ops::Imag>), Strided::of(op.out));
}

static void makeComplex(const ops::Complex &op) {
  for (int part : {0, 1})
    copyStrided(op, op.out.shape, op.real.dtype,
                Strided::broadcast(op.call.operands[part], op.out.shape),
                partOf(op.out, part));
}

template <class T>
static void modulus(const ops::Abs &op) {
  forEach(op, op.out.numElements(), /*cost=*/32,
          body::Modulus<T>{op.x.as<T>(), op.out.as<T>()});
}

void pirc::addFourierKernels(KernelRegistry &r) {
  addPortable<ops::FftC2c>(r, kComplex, PIRC_UNTYPED(fft));
  addPortable<ops::FftR2c>(r, kFloat, PIRC_UNTYPED(fft));
  addPortable<ops::FftC2r>(r, kComplex, PIRC_UNTYPED(fft));
  addPortable<ops::Real>(r, kComplex, PIRC_UNTYPED(takePart));
  addPortable<ops::Imag>(r, kComplex, PIRC_UNTYPED(takePart));
  addPortable<ops::Complex>(r, {DType::F32, DType::F64},
                            PIRC_UNTYPED(makeComplex));
  addPortable<ops::Abs>(r, {DType::C64}, PIRC_UNTYPED(modulus<float>));
  addPortable<ops::Abs>(r, {DType::C128}, PIRC_UNTYPED(modulus<double>));
}
