#include "pirc/Meta/Norm.h"
#include "Moments.h"
#include "Softmax.h"
#include "pirc/Meta/NormOps.h"

using namespace pirc;
using namespace pirc::ops;

namespace pirc::body {
/// Turns each channel's statistics into a factor and a centre.
template <class T>
struct BatchStatistics {
  void operator()(int64_t c, Team team) const {
    Moments<T> running{mean[c], variance[c]}, used = running;
    if (!usesGiven) {
      used = momentsOf(x, channels, c, team);
      running = {Sum<T>(used.mean + (running.mean - used.mean) * momentum),
                 Sum<T>(used.variance +
                        (running.variance - used.variance) * momentum)};
    }
    if (team.rank != 0)
      return;
    Sum<T> inverse = used.inverseDeviation(epsilon);
    centres[c] = Wide<T>(used.mean);
    factors[c] = Wide<T>(inverse * elementOr(scale, c, 1));
    shifts[c] = elementOr(bias, c, 0);
    storeOptional(meanOut, c, running.mean);
    storeOptional(varianceOut, c, running.variance);
    storeOptional(savedMean, c, used.mean);
    storeOptional(savedVariance, c, inverse);
  }

  const T *x;
  const Wide<T> *mean, *variance, *scale, *bias;
  Wide<T> *centres, *factors, *shifts, *meanOut, *varianceOut, *savedMean,
      *savedVariance;
  Reduction channels;
  double epsilon, momentum;
  bool usesGiven;
};

/// As `BatchStatistics`, for one group of one sample.
template <class T>
struct GroupStatistics {
  void operator()(int64_t group, Team team) const {
    Moments<T> moments = momentsOf(x, groups, group, team);
    for (int64_t i = group * width + team.rank; i < (group + 1) * width;
         i += team.size) {
      centres[i] = Wide<T>(moments.mean);
      factors[i] = Wide<T>(moments.inverseDeviation(epsilon) *
                           elementOr(scale, i % channels, 1));
      shifts[i] = elementOr(bias, i % channels, 0);
    }
    if (team.rank != 0)
      return;
    storeOptional(means, group, moments.mean);
    storeOptional(variances, group, moments.variance);
  }
  const T *x;
  const Wide<T> *scale, *bias;
  Wide<T> *centres, *factors, *shifts, *means, *variances;
  Reduction groups;
  int64_t channels, width;
  double epsilon;
};

struct Standardize {
  template <class T>
  T operator()(T x, T centre, T factor, T shift) const {
    return (x - centre) * factor + shift;
  }
};

template <class T>
struct NormalizeRows {
  void operator()(int64_t row, Team team) const {
    Moments<T> moments = momentsOf(x, reduction, row, team);
    Sum<T> inverse = moments.inverseDeviation(epsilon);
    int64_t start = row * rows.columns, own = rows.parameterOf(row, 0);
    team.mapElements(x + start, out + start, rows.columns, 1,
                     [&](int64_t column, Sum<T> element) {
                       int64_t parameter = rows.perColumn ? column : own;
                       return (element - moments.mean) * inverse *
                                  elementOr(scale, parameter, 1) +
                              elementOr(bias, parameter, 0);
                     });
    if (team.rank != 0)
      return;
    storeOptional(means, row, moments.mean);
    storeOptional(spreads, row, rows.perColumn ? moments.variance : inverse);
  }

  const T *x;
  const Wide<T> *scale, *bias;
  T *out;
  Wide<T> *means, *spreads;
  NormRows rows;
  Reduction reduction;
  double epsilon;
};

PIRC_BINARY(AddResidual, x + y);

template <class T>
struct Softmax {
  void operator()(int64_t line, Team team) const {
    int64_t start = split.start(line);
    LogSumExp<T> normalizer(x + start, split.size, split.inner, team);
    team.mapElements(x + start, out + start, split.size, split.inner,
                     [&](int64_t, Sum<T> element) {
                       return isLog
                                  ? normalizer.logSoftmaxOf(element)
                                  : std::exp(normalizer.logSoftmaxOf(element));
                     });
  }
  const T *x;
  T *out;
  AxisSplit split;
  bool isLog;
};
} // namespace pirc::body

template <class T>
static void batchNorm(const BatchNorm &op) {
  using W = Wide<T>;
  int64_t axis = op.dataFormat == "NHWC" ? op.x.rank() - 1 : 1;
  Reduction channels = Reduction::over(op.x.shape, ~(1U << axis));
  Dims shape = Dims::filled(op.x.rank() - axis, 1);
  shape[0] = op.x.shape[axis];
  auto perChannel = [&] { return scratchFor(op, kDTypeOf<W>, shape); };
  TensorView centres = perChannel(), factors = perChannel(),
             shifts = perChannel();
  bool usesGiven = usesGivenStatistics(op);
  forEachLine(op, usesGiven ? Lines{shape[0], 1} : linesOf(channels), 4,
              body::BatchStatistics<T>{
                  op.x.as<T>(), op.mean.as<W>(), op.variance.as<W>(),
                  dataOf<W>(op.scale), dataOf<W>(op.bias), centres.as<W>(),
                  factors.as<W>(), shifts.as<W>(), dataOf<W>(op.meanOut),
                  dataOf<W>(op.varianceOut), dataOf<W>(op.savedMean),
                  dataOf<W>(op.savedVariance), channels, op.epsilon,
                  op.momentum, usesGiven});
  mapElements(op, op.out, body::Standardize(), In<W>{op.x}, In<W>{centres},
              In<W>{factors}, In<W>{shifts});
}

template <class T>
static void groupNorm(const GroupNorm &op) {
  using W = Wide<T>;
  int64_t axis = op.dataFormat == "NHWC" ? op.x.rank() - 1 : 1,
          channels = op.x.shape[axis], width = channels / op.groups;
  Reduction groups = Reduction::over(
      {op.x.shape[0], op.x.shape.slice(1, axis).product(), op.groups,
       width * op.x.shape.dropFront(axis + 1).product()},
      /*axes=*/0b1010);
  Dims shape = Dims::filled(op.x.rank(), 1);
  shape[0] = op.x.shape[0];
  shape[axis] = channels;
  auto perChannel = [&] { return scratchFor(op, kDTypeOf<W>, shape); };
  TensorView centres = perChannel(), factors = perChannel(),
             shifts = perChannel();
  forEachLine(op, linesOf(groups), 4,
              body::GroupStatistics<T>{
                  op.x.as<T>(), dataOf<W>(op.scale), dataOf<W>(op.bias),
                  centres.as<W>(), factors.as<W>(), shifts.as<W>(),
                  dataOf<W>(op.mean), dataOf<W>(op.variance), groups, channels,
                  width, op.epsilon});
  mapElements(op, op.y, body::Standardize(), In<W>{op.x}, In<W>{centres},
              In<W>{factors}, In<W>{shifts});
}

/// The results are the normalised rows, their means, and their spreads.
template <class T, class Op>
static void normalizeRows(const Op &op, const NormRows &rows) {
  using W = Wide<T>;
  const Call &call = op.call;
  forEachLine(op, {rows.rows, rows.columns}, 8,
              body::NormalizeRows<T>{
                  call.operands[0].as<T>(), dataOf<W>(op.scale),
                  dataOf<W>(op.bias), call.results[0].as<T>(),
                  dataOf<W>(call.optionalResult(1)),
                  dataOf<W>(call.optionalResult(2)), rows,
                  Reduction::over({rows.rows, rows.columns}, /*axes=*/0b10),
                  op.epsilon});
}

template <class T>
static void addAndNormalize(const FusedAddLayerNorm &op) {
  using W = Wide<T>;
  TensorView sum =
      op.sum ? *op.sum : scratchFor(op, op.out.dtype, op.out.shape);
  mapElements(op, sum, body::AddResidual(), In<W>{op.x}, In<W>{op.y});
  NormRows rows = NormRows::ofLayer(sum, sum.rank() - 1);
  forEachLine(op, {rows.rows, rows.columns}, 8,
              body::NormalizeRows<T>{
                  sum.as<T>(), dataOf<W>(op.scale), dataOf<W>(op.bias),
                  op.out.as<T>(), nullptr, nullptr, rows,
                  Reduction::over({rows.rows, rows.columns}, /*axes=*/0b10),
                  op.epsilon});
}

template <class T>
static void softmax(const OpView &op, int64_t axis, bool isLog) {
  const TensorView &x = op.call.operands[0];
  AxisSplit split(x.shape, axis);
  forEachLine(
      op, linesOf(split), 40,
      body::Softmax<T>{x.as<T>(), op.call.results[0].as<T>(), split, isLog});
}

void pirc::addNormKernels(KernelRegistry &r) {
  addPortable<BatchNorm>(r, AllFloats(), PIRC_TYPED(batchNorm));
  addPortable<LayerNorm>(r, AllFloats(), []<class T>(const auto &op) {
    normalizeRows<T>(op, NormRows::ofLayer(op.x, op.beginNormAxis));
  });
  addPortable<InstanceNorm>(r, AllFloats(), []<class T>(const auto &op) {
    normalizeRows<T>(op, NormRows::ofInstance(op.x));
  });
  addPortable<FusedAddLayerNorm>(r, AllFloats(), PIRC_TYPED(addAndNormalize));
  addPortable<GroupNorm>(r, AllFloats(), PIRC_TYPED(groupNorm));
  addPortable<LogSoftmax>(r, AllFloats(), []<class T>(const auto &op) {
    softmax<T>(op, op.axis, true);
  });
  addPortable<Softmax>(r, AllFloats(), []<class T>(const auto &op) {
    softmax<T>(op, op.axis, false);
  });
}
