#ifndef PIRC_KERNELS_BODIES_GRADIENT_H
#define PIRC_KERNELS_BODIES_GRADIENT_H

#include "pirc/Kernels/Bodies/AffineGrid.h"
#include "pirc/Kernels/Bodies/Softmax.h"
#include "pirc/Kernels/Body.h"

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

#endif // PIRC_KERNELS_BODIES_GRADIENT_H
