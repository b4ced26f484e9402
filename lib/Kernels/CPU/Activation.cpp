#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ActivationOps.h"
#include "pirc/Meta/Epilogue.h"

using namespace pirc;

template <class T>
static void activate(const OpView &op) {
  mapElements(
      op, op.call.results[0],
      [activation = Activation::of(op.call).value_or(Activation())](T x) {
        return activation(x);
      },
      In<T>{op.call.operands[0]});
}

template <class T>
static void finishSums(const OpView &op, const Epilogue &epilogue,
                       const TensorView &sums, int64_t channelAxis,
                       const TensorView &out) {
  T zero = 0;
  const TensorView absent{out.dtype, {}, &zero};
  TensorView bias = epilogue.bias ? *epilogue.bias : absent;
  bias.shape = Dims::filled(std::max<int64_t>(sums.rank() - channelAxis, 1), 1);
  bias.shape[0] = epilogue.bias ? epilogue.bias->numElements() : 1;
  mapElements(
      op, out,
      [&](T sum, T shift, T residual) {
        return epilogue.activation(sum + shift + residual) * T(epilogue.scale) +
               T(epilogue.shift);
      },
      In<T>{sums}, In<T>{bias},
      In<T>{epilogue.residual ? *epilogue.residual : absent});
}

void pirc::applyEpilogue(const OpView &op, const Epilogue &epilogue,
                         const TensorView &sums, int64_t channelAxis,
                         const TensorView &out) {
  if (out.dtype == DType::F64)
    return finishSums<double>(op, epilogue, sums, channelAxis, out);
  if (out.dtype == DType::F32)
    return finishSums<float>(op, epilogue, sums, channelAxis, out);
  TensorView wide = op.call.context->scratchTensor(DType::F32, out.shape),
             residual;
  Epilogue widened = epilogue;
  if (epilogue.residual) {
    residual =
        op.call.context->scratchTensor(DType::F32, epilogue.residual->shape);
    convertElements(*epilogue.residual, residual, 0, residual.numElements());
    widened.residual = &residual;
  }
  finishSums<float>(op, widened, sums, channelAxis, wide);
  convertElements(wide, out, 0, out.numElements());
}

template <class... Ops>
static void addFusable(KernelRegistry &registry) {
  (addPortable<Ops>(registry, Floats(), PIRC_TYPED(activate)), ...);
}

void pirc::addActivationKernels(KernelRegistry &registry) {
  using namespace ops;
  addFusable<Relu, Relu6, LeakyRelu, Sigmoid, Tanh, Hardsigmoid, Hardswish,
             Swish, Silu, Gelu>(registry);
  addUnary<Elu>(registry, Floats(), []<class T>(T x, const Elu &op) {
    return x > 0 ? x : T(op.alpha) * std::expm1(x);
  });
  addUnary<ThresholdedRelu>(registry, Floats(),
                            []<class T>(T x, const ThresholdedRelu &op) {
                              return x > T(op.threshold) ? x : T(op.value);
                            });
  addUnary<Softplus>(registry, Floats(), []<class T>(T x, const Softplus &op) {
    double scaled = x * op.beta;
    return scaled > op.threshold ? x
                                 : T(std::log1p(std::exp(scaled)) / op.beta);
  });
}
