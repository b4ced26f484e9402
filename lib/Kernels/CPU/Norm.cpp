#include "pirc/Kernels/Bodies/Norm.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Norm.h"
#include "pirc/Meta/NormOps.h"

using namespace pirc;
using namespace pirc::ops;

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
