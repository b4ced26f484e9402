#include "AffineGrid.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/GradientOps.h"
#include "pirc/Meta/Norm.h"

using namespace pirc;
using namespace pirc::ops;

/// Registers x_grad = Function()(out, out_grad).
template <class Op, class Function>
static void addActivationGrad(KernelRegistry &registry, Function) {
  addPortable<Op>(registry, Floats(), []<class T>(const Op &op) {
    mapElements(op, op.xGrad, Function(), In<T>{op.out}, In<T>{op.outGrad});
  });
}

template <class T>
static void reduceGrad(const auto &op) {
  TensorView gradient = op.outGrad;
  gradient.shape = reducedShape(
      op.x.shape, op.reduceAll ? Dims{} : readDims(op.axis, "axis"), true);
  int64_t reduced = op.x.numElements() / gradient.numElements();
  T count = std::is_same_v<decltype(op), const MeanGrad &> ? T(reduced) : 1;
  TensorView shares =
      op.call.context->scratchTensor(op.xGrad.dtype, gradient.shape);
  forEach(op, gradient.numElements(), /*cost=*/8, [&](int64_t i) {
    store(shares, i, double{gradient.as<T>()[i] / count});
  });
  copyStrided(op, op.x.shape, shares.dtype,
              Strided::broadcast(shares, op.x.shape), Strided::of(op.xGrad));
}

template <class T>
static void squaredL2NormGrad(const SquaredL2NormGrad &op) {
  T factor = 2 * *op.outGrad.as<T>();
  mapElements(op, op.xGrad, [=](T x) { return x * factor; }, In<T>{op.x});
}

template <class T>
static void softmaxGrad(const SoftmaxGrad &op) {
  AxisSplit split(op.out.shape, op.axis);
  const T *out = op.out.as<T>(), *gradient = op.outGrad.as<T>();
  forEach(op, split.lines(), 4 * split.size, [&](int64_t line) {
    int64_t start = split.start(line), end = start + split.size * split.inner;
    double dot = 0;
    for (int64_t at = start; at < end; at += split.inner)
      dot += double{out[at]} * gradient[at];
    for (int64_t at = start; at < end; at += split.inner)
      op.xGrad.as<T>()[at] = static_cast<T>(out[at] * (gradient[at] - dot));
  });
}

template <class T>
static void argsortGrad(const ArgsortGrad &op) {
  AxisSplit split(op.xGrad.shape, op.axis);
  std::fill_n(op.xGrad.as<T>(), op.xGrad.numElements(), 0);
  forEach(op, split.lines(), 4 * split.size, [&](int64_t line) {
    int64_t start = split.start(line);
    for (int64_t i = 0, at = start; i < split.size; ++i, at += split.inner) {
      int64_t source = checkIndex(op.indices.as<int64_t>()[at], split.size);
      op.xGrad.as<T>()[start + source * split.inner] = op.outGrad.as<T>()[at];
    }
  });
}

template <class T>
static void affineGridGrad(const AffineGridGrad &op) {
  BaseGrid grid(op.outputGrad.shape, op.alignCorners);
  int64_t axes = grid.sizes.size(), points = grid.sizes.product();
  forEach(op, op.inputGrad.numElements(), 100 * points, [&](int64_t index) {
    int64_t row = index / (axes + 1);
    const T *gradient =
        op.outputGrad.as<T>() + row / axes * points * axes + row % axes;
    double total = 0;
    for (int64_t point = 0; point < points; ++point)
      total += gradient[point * axes] *
               grid.coordinatesOf(point)[index % (axes + 1)];
    op.inputGrad.as<T>()[index] = static_cast<T>(total);
  });
}

/// `inverseOf(row)` is 1 / sqrt(variance + epsilon).
template <class T, class Op, class InverseOf>
static void normGrad(const Op &op, const NormRows &rows, const T *means,
                     const T *gradient, InverseOf inverseOf) {
  auto *scaleSums =
      op.call.context->template scratch<double>(2 * rows.parameters);
  double *biasSums = scaleSums + rows.parameters;
  std::fill_n(scaleSums, 2 * rows.parameters, 0.0);
  for (int64_t row = 0; row < rows.rows; ++row) {
    int64_t start = row * rows.columns;
    double inverse = inverseOf(row);
    auto normalized = [&](int64_t i) {
      return (double{op.x.template as<T>()[start + i]} - means[row]) * inverse;
    };
    auto scaled = [&](int64_t i) {
      return double{gradient[start + i]} *
             elementOr<T>(op.scale, rows.parameterOf(row, i), 1);
    };
    double total = 0, dot = 0;
    for (int64_t i = 0; i < rows.columns; ++i) {
      total += scaled(i);
      dot += scaled(i) * normalized(i);
      scaleSums[rows.parameterOf(row, i)] +=
          gradient[start + i] * normalized(i);
      biasSums[rows.parameterOf(row, i)] += gradient[start + i];
    }
    auto count = static_cast<double>(rows.columns);
    for (int64_t i = 0; i < rows.columns; ++i)
      storeOptional<T>(op.xGrad, start + i,
                       inverse *
                           (scaled(i) - (total + normalized(i) * dot) / count));
  }
  for (int64_t i = 0; i < rows.parameters; ++i) {
    storeOptional<T>(op.scaleGrad, i, scaleSums[i]);
    if (op.biasGrad)
      store(*op.biasGrad, i, biasSums[i]);
  }
}

template <class T>
static void instanceNormGrad(const InstanceNormGrad &op) {
  normGrad(op, NormRows::ofInstance(op.x), op.savedMean.as<T>(),
           op.yGrad.as<T>(),
           [&](int64_t row) { return op.savedVariance.as<T>()[row]; });
}

template <class T>
static void layerNormGrad(const LayerNormGrad &op) {
  normGrad(op, NormRows::ofLayer(op.x, op.beginNormAxis), op.mean.as<T>(),
           op.outGrad.as<T>(), [&](int64_t row) {
             return 1 / std::sqrt(op.variance.as<T>()[row] + op.epsilon);
           });
}

template <class T>
static void crossEntropyGrad(const CrossEntropyWithSoftmaxGrad &op) {
  AxisSplit split(op.softmax.shape, op.axis);
  forEach(op, split.lines(), 16 * split.size, [&](int64_t line) {
    int64_t start = split.start(line);
    int64_t label = op.softLabel ? 0 : loadInt(op.label, line);
    if (!op.softLabel)
      label = label == op.ignoreIndex ? -1 : checkIndex(label, split.size);
    auto shareOf = [&](int64_t i) -> double {
      return op.softLabel ? loadFloat(op.label, start + i * split.inner)
                          : i == label;
    };
    double total = 0;
    for (int64_t i = 0; i < split.size; ++i)
      total += shareOf(i);
    for (int64_t i = 0, at = start; i < split.size; ++i, at += split.inner) {
      double probability = op.softmax.as<T>()[at], share = shareOf(i);
      double slope = op.useSoftmax ? total * probability - share
                     : share == 0  ? 0
                                   : -share / probability;
      op.inputGrad.as<T>()[at] = T(slope * op.lossGrad.as<T>()[line]);
    }
  });
}

void pirc::addGradientKernels(KernelRegistry &r) {
  addActivationGrad<ReluGrad>(
      r, [](auto out, auto gradient) { return out > 0 ? gradient : 0; });
  addActivationGrad<SigmoidGrad>(
      r, [](auto out, auto gradient) { return gradient * out * (1 - out); });
  addActivationGrad<TanhGrad>(
      r, [](auto out, auto gradient) { return gradient * (1 - out * out); });
  addPortable<SumGrad>(r, Floats(), PIRC_TYPED(reduceGrad));
  addPortable<MeanGrad>(r, Floats(), PIRC_TYPED(reduceGrad));
  addPortable<SquaredL2NormGrad>(r, Floats(), PIRC_TYPED(squaredL2NormGrad));
  addPortable<SoftmaxGrad>(r, Floats(), PIRC_TYPED(softmaxGrad));
  addPortable<ArgsortGrad>(r, Numbers(), PIRC_TYPED(argsortGrad));
  addPortable<AffineGridGrad>(r, Floats(), PIRC_TYPED(affineGridGrad));
  addPortable<InstanceNormGrad>(r, Floats(), PIRC_TYPED(instanceNormGrad));
  addPortable<LayerNormGrad>(r, Floats(), PIRC_TYPED(layerNormGrad));
  addPortable<CrossEntropyWithSoftmaxGrad>(r, Floats(),
                                           PIRC_TYPED(crossEntropyGrad));
}
