// Each transform is a complex one in f64, an axis at a time. The host uses
// Eigen's FFT; the GPU sums each frequency directly.

#include "pirc/Kernels/Bodies/Fourier.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/FourierOps.h"
#include "pirc/Meta/MathOps.h"

#include <unsupported/Eigen/FFT>

using namespace pirc;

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

namespace {
/// Eigen's time grows with the square of a size's largest prime factor. So
/// where that is large, this convolves with a chirp instead, as Bluestein did.
class LineTransform {
public:
  using Line = std::vector<std::complex<double>>;

  static bool hasSmallFactors(int64_t size) {
    constexpr int64_t kLargestFactor = 64;
    for (int64_t factor = 2; factor <= kLargestFactor; ++factor)
      while (size % factor == 0)
        size /= factor;
    return size == 1;
  }

  LineTransform(int64_t size, bool isForward) : isForward(isForward) {
    if (hasSmallFactors(size))
      return;
    padded.resize(std::bit_ceil<uint64_t>(2 * size));
    for (int64_t i = 0; i < size; ++i) {
      double angle =
          std::numbers::pi * double(i * i % (2 * size)) / double(size);
      chirp.push_back(std::polar(1.0, isForward ? -angle : angle));
      padded[i] = padded[(padded.size() - i) % padded.size()] =
          std::conj(chirp[i]) / double(padded.size());
    }
    fft.fwd(response, padded);
  }

  void apply(Line &to, const Line &from) {
    if (chirp.empty())
      return isForward ? fft.fwd(to, from) : fft.inv(to, from);
    for (size_t i = 0; i < padded.size(); ++i)
      padded[i] = i < from.size() ? from[i] * chirp[i] : 0;
    fft.fwd(spectrum, padded);
    for (size_t i = 0; i < padded.size(); ++i)
      spectrum[i] *= response[i];
    fft.inv(padded, spectrum);
    for (size_t i = 0; i < to.size(); ++i)
      to[i] = padded[i] * chirp[i];
  }

private:
  Eigen::FFT<double> fft{{}, Eigen::FFT<double>::Unscaled};
  bool isForward;
  Line chirp, response, padded, spectrum;
};
} // namespace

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
  require(split.size <= INT32_MAX / 4, "cannot transform ", split.size,
          " points");
  forHostRanges(
      op, split.lines(), 64 * split.size, [&](int64_t begin, int64_t end) {
        LineTransform transform(split.size, isForward);
        LineTransform::Line from(split.size), to(split.size);
        for (int64_t line = begin; line < end; ++line) {
          auto *points = x.as<std::complex<double>>() + split.start(line);
          for (int64_t i = 0; i < split.size; ++i)
            from[i] = points[i * split.inner];
          transform.apply(to, from);
          for (int64_t i = 0; i < split.size; ++i)
            points[i * split.inner] = to[i];
        }
      });
  return x;
}

template <class Op>
static double divisorOf(const Op &op, int64_t points) {
  return op.normalization == "ortho" ? std::sqrt(double(points))
         : (op.normalization == "forward") == op.forward ? double(points)
                                                         : 1;
}

namespace {
/// A number from each of several rows. Eigen's FFT is scalar code, which on
/// these transforms them all at once.
struct Abreast {
  static constexpr int kRows = 4;
  using Lanes = double __attribute__((vector_size(kRows * sizeof(double))));

  Abreast(double all = 0) : lanes(Lanes{} + all) {}

  Abreast &operator+=(const Abreast &x) { return lanes += x.lanes, *this; }
  Abreast &operator-=(const Abreast &x) { return lanes -= x.lanes, *this; }
  Abreast &operator*=(const Abreast &x) { return lanes *= x.lanes, *this; }
  Abreast &operator/=(const Abreast &x) { return lanes /= x.lanes, *this; }
  Abreast operator+(const Abreast &x) const { return Abreast(*this) += x; }
  Abreast operator-(const Abreast &x) const { return Abreast(*this) -= x; }
  Abreast operator/(const Abreast &x) const { return Abreast(*this) /= x; }
  Abreast operator-() const { return *this * -1; }
  friend Abreast operator*(const Abreast &x, const Abreast &y) {
    return Abreast(x) *= y;
  }
  // These make the twiddle factors, which all rows share.
  bool operator>=(double x) const { return lanes[0] >= x; }
  friend Abreast exp(const Abreast &x) { return std::exp(x.lanes[0]); }
  friend Abreast cos(const Abreast &x) { return std::cos(x.lanes[0]); }
  friend Abreast sin(const Abreast &x) { return std::sin(x.lanes[0]); }
  friend Abreast atan(const Abreast &x) { return std::atan(x.lanes[0]); }
  friend Abreast acos(const Abreast &x) { return std::acos(x.lanes[0]); }

  Lanes lanes;
};
} // namespace

/// A spectrogram's rows are real and contiguous, so they take half the work,
/// and no copy of the whole.
static void transformRealRows(const ops::FftR2c &op) {
  int64_t size = op.x.shape.back(), kept = op.out.shape.back(),
          rows = op.x.numElements() / size;
  double factor = 1 / divisorOf(op, size);
  op.call.context->threads.forRanges(
      rows, 8 * size, [&](int64_t begin, int64_t end) {
        const float *x = op.x.as<float>();
        auto *out = op.out.as<std::complex<float>>();
        Eigen::FFT<Abreast> fft;
        fft.SetFlag(fft.HalfSpectrum);
        std::vector<Abreast> from(size);
        std::vector<std::complex<Abreast>> to(size);
        for (int64_t top = begin; top < end; top += Abreast::kRows) {
          op.call.context->checkDeadline();
          // Lanes beyond the last row repeat it.
          auto row = [&](int r) { return std::min(top + r, end - 1); };
          for (int64_t i = 0; i < size; ++i)
#pragma unroll
            for (int r = 0; r < Abreast::kRows; ++r)
              from[i].lanes[r] = x[row(r) * size + i];
          fft.fwd(to.data(), from.data(), size);
          for (int64_t i = 0; i < kept; ++i) {
            Abreast real = to[i].real() * factor, imag = to[i].imag() * factor;
#pragma unroll
            for (int r = 0; r < Abreast::kRows; ++r)
              out[row(r) * kept + i] = {float(real.lanes[r]),
                                        float(imag.lanes[r])};
          }
        }
      });
}

template <class Op>
static void fft(const Op &op) {
  int64_t last = normalizeAxis(op.axes.back(), op.x.rank());
  if constexpr (std::is_same_v<Op, ops::FftR2c>)
    if (int64_t size = op.x.shape[last];
        !streamOf(op) && op.x.dtype == DType::F32 && op.forward &&
        op.onesided && op.axes.size() == 1 && last + 1 == op.x.rank() &&
        size > 1 && size <= INT32_MAX / 4 &&
        LineTransform::hasSmallFactors(size))
      return transformRealRows(op);
  TensorView data = widened(op, op.x, last, op.x.shape[last], false);
  for (int64_t axis : op.axes.first(op.axes.size() - 1))
    data = transformed(op, data, axis, op.forward);
  if (partsIn(op.out) == 1)
    data = widened(op, data, last, op.out.shape[last], /*isHermitian=*/true);
  data = transformed(op, data, last, op.forward);

  double divisor = divisorOf(op, permute(data.shape, op.axes).product());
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

template <class Op>
static void copyParts(const Op &op) {
  TensorView parts = asParts(op.out);
  copyElements(op, {parts.dtype, parts.shape, op.x.data}, parts);
}

static void frame(const ops::Frame &op) {
  Dims strides = rowMajorStrides(op.x.shape);
  if (op.axis == 0)
    strides.insert(0, strides[0] * op.hopLength);
  else
    strides.append(op.hopLength);
  copyStrided(op, op.out.shape, op.x.dtype, {op.x.data, strides},
              Strided::of(op.out));
}

template <class T>
static void overlapAdd(const ops::OverlapAdd &op) {
  bool isFirst = op.axis == 0;
  int64_t frames = isFirst ? op.x.shape[0] : op.x.shape.back(),
          length = op.x.shape[isFirst ? 1 : op.x.rank() - 2];
  forEach(op, op.out.numElements(), 32 + 4 * length / op.hopLength,
          body::AddFrames<T>{op.x.as<T>(), op.out.as<T>(),
                             AxisSplit(op.out.shape, op.axis), frames, length,
                             op.hopLength, isFirst ? length : 1,
                             isFirst ? 1 : frames});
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
  addPortable<ops::AsComplex>(r, {DType::F32, DType::F64},
                              PIRC_UNTYPED(copyParts));
  addPortable<ops::AsReal>(r, kComplex, PIRC_UNTYPED(copyParts));
  addPortable<ops::Frame>(r, kAnyDType, PIRC_UNTYPED(frame));
  addPortable<ops::OverlapAdd>(r, Numbers(), PIRC_TYPED(overlapAdd));
}
