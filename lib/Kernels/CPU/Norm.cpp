#include "pirc/Meta/Norm.h"

#include "Softmax.h"
#include "pirc/Meta/NormOps.h"

using namespace pirc;
using namespace pirc::ops;

namespace {
struct Moments {
  double mean, variance;

  double inverseDeviation(double epsilon) const {
    return 1 / std::sqrt(variance + epsilon);
  }
};
} // namespace

/// Two passes, as the mean of squares less the squared mean cancels badly.
template <class T>
static Moments momentsOf(const T *x, const Reduction &reduction,
                         int64_t index) {
  auto count = static_cast<double>(reduction.length());
  double total = 0, squares = 0;
  reduction.forElements(index, [&](int64_t at) { total += x[at]; });
  double mean = total / count;
  reduction.forElements(
      index, [&](int64_t at) { squares += (x[at] - mean) * (x[at] - mean); });
  return {mean, squares / count};
}

template <class T>
static void batchNorm(const BatchNorm &op) {
  int64_t axis = op.dataFormat == "NHWC" ? op.x.rank() - 1 : 1;
  Reduction reduction(op.x.shape, ~(1U << axis));
  const T *x = op.x.as<T>();
  forEach(op, reduction.results(), 4 * reduction.length(), [&](int64_t c) {
    Moments running{op.mean.as<T>()[c], op.variance.as<T>()[c]}, used = running;
    if (!usesGivenStatistics(op)) {
      used = momentsOf(x, reduction, c);
      running = {std::lerp(used.mean, running.mean, op.momentum),
                 std::lerp(used.variance, running.variance, op.momentum)};
    }
    double inverse = used.inverseDeviation(op.epsilon);
    double scale = inverse * elementOr<T>(op.scale, c, 1);
    double bias = elementOr<T>(op.bias, c, 0);
    reduction.forElements(c, [&](int64_t at) {
      op.out.as<T>()[at] = static_cast<T>((x[at] - used.mean) * scale + bias);
    });
    storeOptional<T>(op.meanOut, c, running.mean);
    storeOptional<T>(op.varianceOut, c, running.variance);
    storeOptional<T>(op.savedMean, c, used.mean);
    storeOptional<T>(op.savedVariance, c, inverse);
  });
}

/// Normalises each row into `out`, and hands its moments to `save`.
template <class T, class Op, class Save>
static void normalizeRows(const Op &op, const NormRows &rows, T *out,
                          Save save) {
  Reduction reduction({rows.rows, rows.columns}, /*axes=*/0b10);
  const T *x = op.x.template as<T>();
  forEach(op, rows.rows, 8 * rows.columns, [&](int64_t row) {
    Moments moments = momentsOf(x, reduction, row);
    double inverse = moments.inverseDeviation(op.epsilon);
    for (int64_t column = 0; column < rows.columns; ++column) {
      int64_t at = row * rows.columns + column;
      int64_t parameter = rows.parameterOf(row, column);
      out[at] = static_cast<T>((x[at] - moments.mean) * inverse *
                                   elementOr<T>(op.scale, parameter, 1) +
                               elementOr<T>(op.bias, parameter, 0));
    }
    save(row, moments);
  });
}

template <class T>
static void layerNorm(const LayerNorm &op) {
  normalizeRows(op, NormRows::ofLayer(op.x, op.beginNormAxis), op.out.as<T>(),
                [&](int64_t row, const Moments &moments) {
                  storeOptional<T>(op.mean, row, moments.mean);
                  storeOptional<T>(op.variance, row, moments.variance);
                });
}

template <class T>
static void instanceNorm(const InstanceNorm &op) {
  normalizeRows(op, NormRows::ofInstance(op.x), op.y.as<T>(),
                [&](int64_t row, const Moments &moments) {
                  storeOptional<T>(op.savedMean, row, moments.mean);
                  storeOptional<T>(op.savedVariance, row,
                                   moments.inverseDeviation(op.epsilon));
                });
}

template <class T>
static void softmax(const Softmax &op) {
  AxisSplit split(op.x.shape, op.axis);
  forEach(op, split.lines(), 40 * split.size, [&](int64_t line) {
    const T *x = op.x.as<T>() + split.start(line);
    T *out = op.out.as<T>() + split.start(line);
    LogSumExp normalizer(x, split);
    for (int64_t at = 0; at < split.size * split.inner; at += split.inner)
      out[at] = static_cast<T>(std::exp(normalizer.logSoftmaxOf(x[at])));
  });
}

void pirc::addNormKernels(KernelRegistry &r) {
  addPortable<BatchNorm>(r, Floats(), PIRC_TYPED(batchNorm));
  addPortable<LayerNorm>(r, Floats(), PIRC_TYPED(layerNorm));
  addPortable<InstanceNorm>(r, Floats(), PIRC_TYPED(instanceNorm));
  addPortable<Softmax>(r, Floats(), PIRC_TYPED(softmax));
}
