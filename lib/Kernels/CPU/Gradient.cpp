#include "AffineGrid.h"
#include "Softmax.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/GradientOps.h"
#include "pirc/Meta/Norm.h"

using namespace pirc;
using namespace pirc::ops;

namespace pirc::body {
// Of an activation's result and that result's gradient.
PIRC_BINARY(ReluGrad, x > 0 ? y : 0);
PIRC_BINARY(SigmoidGrad, (1 - x) * x * y);
PIRC_BINARY(TanhGrad, (1 - x * x) * y);
PIRC_BINARY(SquaredL2NormGrad, 2 * x * y);
PIRC_UNARY(Share, x / T(a));

template <class T>
struct SoftmaxGrad {
  void operator()(int64_t line, Team team) const {
    int64_t start = split.start(line), step = split.inner;
    Sum<T> dot = 0;
    team.forElements(out + start, split.size, step, [&](int64_t i, Sum<T> p) {
      dot += p * gradient[start + i * step];
    });
    dot = team.sum(dot);
    team.mapElements(
        out + start, xGrad + start, split.size, step,
        [&](int64_t i, T p) { return p * (gradient[start + i * step] - dot); });
  }
  const T *out, *gradient;
  T *xGrad;
  AxisSplit split;
};

template <class T>
struct ArgsortGrad {
  void operator()(int64_t at) const {
    int64_t move =
        checkIndex(indices[at], split.size) - at / split.inner % split.size;
    xGrad[at + move * split.inner] = gradient[at];
  }
  const int64_t *indices;
  const T *gradient;
  T *xGrad;
  AxisSplit split;
};

template <class T>
struct AffineGridGrad {
  void operator()(int64_t index, Team team) const {
    int64_t axes = grid.sizes.size(), row = index / (axes + 1);
    Sum<T> total = 0;
    team.forElements(gradient + row / axes * points * axes + row % axes, points,
                     axes, [&](int64_t point, T slope) {
                       total += slope *
                                grid.coordinatesOf(point)[index % (axes + 1)];
                     });
    total = team.sum(total);
    if (team.rank == 0)
      inputGrad[index] = T(total);
  }
  const T *gradient;
  T *inputGrad;
  BaseGrid grid;
  int64_t points;
};

template <class T>
struct NormTerms {
  /// 1 / sqrt(variance + epsilon).
  Sum<T> inverseOf(int64_t row) const {
    return isInverted ? spreads[row] : 1 / std::sqrt(spreads[row] + epsilon);
  }
  Sum<T> normalized(int64_t row, int64_t column) const {
    return (Sum<T>(x[row * rows.columns + column]) - means[row]) *
           inverseOf(row);
  }

  const T *x, *means, *spreads, *gradient;
  NormRows rows;
  double epsilon;
  bool isInverted;
};

template <class T>
struct NormInputGrad {
  void operator()(int64_t row, Team team) const {
    int64_t count = terms.rows.columns;
    auto scaled = [&](int64_t i, Sum<T> slope) {
      return slope * elementOr(scale, terms.rows.parameterOf(row, i), 1);
    };
    Sum<T> total = 0, dot = 0;
    team.forElements(terms.gradient + row * count, count, 1,
                     [&](int64_t i, T slope) {
                       total += scaled(i, slope);
                       dot += scaled(i, slope) * terms.normalized(row, i);
                     });
    total = team.sum(total);
    dot = team.sum(dot);
    team.mapElements(terms.gradient + row * count, xGrad + row * count, count,
                     1, [&](int64_t i, T slope) {
                       return terms.inverseOf(row) *
                              (scaled(i, slope) -
                               (total + terms.normalized(row, i) * dot) /
                                   Sum<T>(count));
                     });
  }
  NormTerms<T> terms;
  const T *scale;
  T *xGrad;
};

template <class T>
struct NormParameterGrad {
  void operator()(int64_t parameter, Team team) const {
    Sum<T> scaleSum = 0, biasSum = 0;
    users.forElements(
        terms.gradient, parameter, team, [&](int64_t at, T slope) {
          scaleSum += slope * terms.normalized(at / terms.rows.columns,
                                               at % terms.rows.columns);
          biasSum += slope;
        });
    scaleSum = team.sum(scaleSum);
    biasSum = team.sum(biasSum);
    if (team.rank == 0)
      storeOptional(scaleGrad, parameter, scaleSum);
    if (team.rank == 0 && biasGrad.data)
      store(biasGrad, parameter, double(biasSum));
  }
  NormTerms<T> terms;
  Reduction users;
  T *scaleGrad;
  TensorView biasGrad;
};

template <class T>
struct CrossEntropyGrad {
  void operator()(int64_t line, Team team) const {
    int64_t start = split.start(line);
    auto shareOf = labels.sharesOf(line, split);
    double total = 0;
    for (int64_t i = team.rank; i < split.size; i += team.size)
      total += shareOf(i);
    total = team.sum(total);
    team.mapElements(softmax + start, inputGrad + start, split.size,
                     split.inner, [&](int64_t i, double probability) {
                       double share = shareOf(i);
                       return lossGrad[line] *
                              (usesSoftmax  ? total * probability - share
                               : share == 0 ? 0
                                            : -share / probability);
                     });
  }
  const T *softmax, *lossGrad;
  T *inputGrad;
  Labels labels;
  AxisSplit split;
  bool usesSoftmax;
};
} // namespace pirc::body

template <class T>
static void reduceGrad(const auto &op) {
  TensorView gradient = op.outGrad;
  gradient.shape = reducedShape(
      op.x.shape, op.reduceAll ? Dims{} : readDims(op.axis, "axis"), true);
  int64_t count = std::is_same_v<decltype(op), const MeanGrad &>
                      ? op.x.numElements() / gradient.numElements()
                      : 1;
  TensorView shares = scratchFor(op, gradient.dtype, gradient.shape),
             typed = scratchFor(op, op.xGrad.dtype, gradient.shape);
  mapElements(op, shares, body::Share{double(count)}, In<T>{gradient});
  copyElements(op, shares, typed);
  copyStrided(op, op.x.shape, typed.dtype,
              Strided::broadcast(typed, op.x.shape), Strided::of(op.xGrad));
}

template <class T>
static void softmaxGrad(const SoftmaxGrad &op) {
  AxisSplit split(op.out.shape, op.axis);
  forEachLine(op, linesOf(split), 4,
              body::SoftmaxGrad<T>{op.out.as<T>(), op.outGrad.as<T>(),
                                   op.xGrad.as<T>(), split});
}

template <class T>
static void argsortGrad(const ArgsortGrad &op) {
  fill(op, op.xGrad, 0);
  forEach(op, op.xGrad.numElements(), kInOrder,
          body::ArgsortGrad<T>{op.indices.as<int64_t>(), op.outGrad.as<T>(),
                               op.xGrad.as<T>(),
                               AxisSplit(op.xGrad.shape, op.axis)});
}

template <class T>
static void affineGridGrad(const AffineGridGrad &op) {
  BaseGrid grid = baseGridOf(op.outputGrad.shape, op.alignCorners);
  int64_t points = grid.sizes.product();
  forEachLine(op, {op.inputGrad.numElements(), points}, 100,
              body::AffineGridGrad<T>{op.outputGrad.as<T>(),
                                      op.inputGrad.as<T>(), grid, points});
}

template <class T, class Op>
static void normGrad(const Op &op, const body::NormTerms<T> &terms) {
  const NormRows &rows = terms.rows;
  if (op.xGrad)
    forEachLine(op, {rows.rows, rows.columns}, 32,
                body::NormInputGrad<T>{terms, dataOf<T>(op.scale),
                                       dataOf<T>(op.xGrad)});
  Reduction users = Reduction::over(
      op.x.shape, rows.perColumn ? (1U << rows.statistics.rank()) - 1 : ~0b10U);
  if (op.scaleGrad || op.biasGrad)
    forEachLine(op, linesOf(users), 32,
                body::NormParameterGrad<T>{terms, users,
                                           dataOf<T>(op.scaleGrad),
                                           viewOf(op.biasGrad)});
}

template <class T>
static void instanceNormGrad(const InstanceNormGrad &op) {
  normGrad<T>(op, {op.x.as<T>(), op.savedMean.as<T>(), op.savedVariance.as<T>(),
                   op.yGrad.as<T>(), NormRows::ofInstance(op.x), 0, true});
}

template <class T>
static void layerNormGrad(const LayerNormGrad &op) {
  normGrad<T>(op,
              {op.x.as<T>(), op.mean.as<T>(), op.variance.as<T>(),
               op.outGrad.as<T>(), NormRows::ofLayer(op.x, op.beginNormAxis),
               op.epsilon, false});
}

template <class T>
static void crossEntropyGrad(const CrossEntropyWithSoftmaxGrad &op) {
  AxisSplit split(op.softmax.shape, op.axis);
  forEachLine(
      op, linesOf(split), 16,
      body::CrossEntropyGrad<T>{op.softmax.as<T>(),
                                op.lossGrad.as<T>(),
                                op.inputGrad.as<T>(),
                                {op.label, op.ignoreIndex, op.softLabel},
                                split,
                                op.useSoftmax});
}

void pirc::addGradientKernels(KernelRegistry &r) {
  addBinary<ReluGrad, body::ReluGrad>(r, Floats());
  addBinary<SigmoidGrad, body::SigmoidGrad>(r, Floats());
  addBinary<TanhGrad, body::TanhGrad>(r, Floats());
  addBinary<SquaredL2NormGrad, body::SquaredL2NormGrad>(r, Floats());
  addPortable<SumGrad>(r, Floats(), PIRC_TYPED(reduceGrad));
  addPortable<MeanGrad>(r, Floats(), PIRC_TYPED(reduceGrad));
  addPortable<SoftmaxGrad>(r, Floats(), PIRC_TYPED(softmaxGrad));
  addPortable<ArgsortGrad>(r, Numbers(), PIRC_TYPED(argsortGrad));
  addPortable<AffineGridGrad>(r, Floats(), PIRC_TYPED(affineGridGrad));
  addPortable<InstanceNormGrad>(r, Floats(), PIRC_TYPED(instanceNormGrad));
  addPortable<LayerNormGrad>(r, Floats(), PIRC_TYPED(layerNormGrad));
  addPortable<CrossEntropyWithSoftmaxGrad>(r, Floats(),
                                           PIRC_TYPED(crossEntropyGrad));
}
