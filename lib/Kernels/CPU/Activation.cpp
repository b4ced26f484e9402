#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ActivationOps.h"
#include "pirc/Meta/Epilogue.h"

using namespace pirc;

namespace pirc::body {
PIRC_UNARY(Elu, x > 0 ? x : T(a) * std::expm1(x));
PIRC_UNARY(Selu, T(a) * (x > 0 ? x : T(b) * std::expm1(x)));
PIRC_UNARY(Celu, x > 0 ? x : T(a) * std::expm1(x / T(a)));
PIRC_UNARY(Softsign, x / (1 + std::abs(x)));
PIRC_UNARY(Mish, (x * std::tanh(x > a ? x : std::log1p(std::exp(x)))));
PIRC_UNARY(Hardtanh, x<T(a) ? T(a) : x> T(b) ? T(b) : x);
PIRC_UNARY(Logsigmoid, std::min(x, T(0)) - std::log1p(std::exp(-std::abs(x))));
PIRC_UNARY(ThresholdedRelu, x > T(a) ? x : T(b));
PIRC_UNARY(Softplus, x *a > b ? x : T(std::log1p(std::exp(x * a)) / a));
PIRC_UNARY(Softshrink, x - std::clamp(x, -T(a), T(a)));
PIRC_UNARY(Hardshrink, std::abs(x) < T(a) ? T(0) : x);
// Near 0 the difference would cancel, so its series stands in.
PIRC_UNARY(TanhShrink,
           std::abs(x) < T(1) / 128
               ? x * x * x *
                     (T(1) / 3 - x * x * (T(2) / 15 - x * x * (T(17) / 315)))
               : x - std::tanh(x));
PIRC_UNARY(Stanh, T(b) * std::tanh(T(a) * x));

struct Logit {
  template <class T>
  T operator()(T x) const {
    T p = eps == 0 ? x : std::max(std::min(x, T(1 - eps)), T(eps));
    return std::log(p / (1 - p));
  }
  double eps, unused;
};

/// `Finish`, for whichever of a bias and a residual there are.
struct FinishSums {
  template <class T, class... Addends>
  T operator()(T sum, Addends... addends) const {
    return finish((sum + ... + addends));
  }
  Finish finish;
};
} // namespace pirc::body

template <class T>
static void activate(const OpView &op) {
  mapElements(op, op.call.results[0],
              Activation::of(op.call).value_or(Activation()),
              In<T>{op.call.operands[0]});
}

template <class T>
static void finishSums(const OpView &op, const Finish &finish,
                       std::span<const TensorView> terms,
                       const TensorView &out) {
  body::FinishSums function{finish};
  if (terms.size() == 1)
    mapElements(op, out, function, In<T>{terms[0]});
  else if (terms.size() == 2)
    mapElements(op, out, function, In<T>{terms[0]}, In<T>{terms[1]});
  else
    mapElements(op, out, function, In<T>{terms[0]}, In<T>{terms[1]},
                In<T>{terms[2]});
}

void pirc::applyEpilogue(const OpView &op, const Epilogue &epilogue,
                         const TensorView &sums, int64_t channelAxis,
                         const TensorView &out) {
  // Only the GPU's loops read and write 16-bit floats as they are.
  auto isNarrow = [&](const TensorView &tensor) {
    return !streamOf(op) && kHalf.contains(tensor.dtype);
  };
  std::array<TensorView, 3> terms{sums};
  size_t count = 1;
  if (epilogue.bias) {
    TensorView &bias = terms[count++] = *epilogue.bias;
    bias.shape =
        Dims::filled(std::max<int64_t>(sums.rank() - channelAxis, 1), 1);
    bias.shape[0] = epilogue.bias->numElements();
  }
  if (const TensorView *residual = epilogue.residual) {
    terms[count] = isNarrow(*residual)
                       ? scratchFor(op, DType::F32, residual->shape)
                       : *residual;
    copyElements(op, *residual, terms[count++]);
  }
  TensorView wide = isNarrow(out) ? scratchFor(op, DType::F32, out.shape) : out;
  (out.dtype == DType::F64 ? finishSums<double>
                           : finishSums<float>)(op, epilogue.finish(),
                                                std::span(terms).first(count),
                                                wide);
  copyElements(op, wide, out);
}

template <class... Ops>
static void addFusable(KernelRegistry &registry) {
  (addPortable<Ops>(registry, Floats(), PIRC_TYPED(activate)), ...);
}

void pirc::addActivationKernels(KernelRegistry &r) {
  using namespace ops;
  addFusable<Relu, Relu6, LeakyRelu, Sigmoid, Tanh, Hardsigmoid, Hardswish,
             Swish, Silu, Gelu>(r);
  addUnary<Elu, body::Elu>(r, Floats());
  addUnary<Selu, body::Selu>(r, Floats());
  addUnary<Celu, body::Celu>(r, Floats());
  addUnary<Softsign, body::Softsign>(r, Floats());
  addUnary<Mish, body::Mish>(r, Floats());
  addUnary<Hardtanh, body::Hardtanh>(r, Floats());
  addUnary<Logsigmoid, body::Logsigmoid>(r, Floats());
  addUnary<ThresholdedRelu, body::ThresholdedRelu>(r, Floats());
  addUnary<Softplus, body::Softplus>(r, Floats());
  addUnary<Softshrink, body::Softshrink>(r, Floats());
  addUnary<Hardshrink, body::Hardshrink>(r, Floats());
  addUnary<TanhShrink, body::TanhShrink>(r, Floats());
  addUnary<Stanh, body::Stanh>(r, Floats());
  addUnary<Logit, body::Logit>(r, Floats());
}
