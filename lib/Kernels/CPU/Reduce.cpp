#include "pirc/Kernels/Bodies/Reduce.h"
#include "pirc/Kernels/Collectives.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ReduceOps.h"

using namespace pirc;
using FoldKind = gpu::Collectives::Fold;

static Reduction over(const TensorView &x, Ints axes) {
  return Reduction::over(x.shape, reducedAxes(axes, x.rank()));
}

template <class Op>
static Reduction overAxisOperand(const Op &op) {
  return over(op.x, readDims(op.axis, "axis"));
}

template <class T, class How>
static void reduce(const OpView &op, const Reduction &reduction, How how) {
  forEachLine(op, linesOf(reduction), 2,
              body::Reduce<T, How>{op.call.operands[0].as<T>(),
                                   op.call.results[0], reduction,
                                   reduction.reduced.count, how});
}

/// As `reduce`. But where one team would have all the work, CUB does it, and
/// `finishing` is applied to the one number that it gives.
template <class T, class How, class Finishing = How>
static void reduceOrFold(const OpView &op, const Reduction &reduction,
                         FoldKind fold, How how, Finishing finishing = {}) {
  constexpr int64_t kMostForOneTeam = 1 << 13;
  const TensorView &x = op.call.operands[0];
  gpu::Stream *stream = streamOf(op);
  if (!stream || reduction.kept.count != 1 ||
      reduction.reduced.count <= kMostForOneTeam || x.dtype == DType::I32)
    return reduce<T>(op, reduction, how);
  auto *total = scratchFor<Wide<T>>(op, 1);
  stream->collectives().fold(fold, x, total, scratchOf(op));
  forEachLine(op, {1, 1}, 1,
              body::Reduce<Wide<T>, Finishing>{total, op.call.results[0],
                                               Reduction::over({}, 0),
                                               x.numElements(), finishing});
}

template <class T>
static void sum(const ops::Sum &op) {
  if constexpr (!std::is_integral_v<T>)
    if (kIntegral.contains(op.out.dtype))
      return reduce<T>(op, overAxisOperand(op), body::SummingWhole());
  if constexpr (std::is_same_v<Wide<T>, float>)
    if (op.out.dtype == DType::F64)
      return reduce<T>(op, overAxisOperand(op), body::SummingWide());
  reduceOrFold<T>(op, overAxisOperand(op), FoldKind::Sum, body::Summing());
}

template <class T, bool kIsMax>
static void extremum(const OpView &op, const Reduction &reduction) {
  require(reduction.reduced.count > 0, "has no elements to choose from in ",
          op.call.operands[0]);
  reduceOrFold<T>(op, reduction, kIsMax ? FoldKind::Max : FoldKind::Min,
                  body::Choosing<kIsMax>());
}

template <class T>
static void prod(const ops::Prod &op) {
  reduce<T>(op, op.reduceAll ? over(op.x, {}) : overAxisOperand(op),
            body::Multiplying());
}

template <class T>
static void pNorm(const ops::PNorm &op) {
  Reduction reduction = over(op.x, op.asvector ? Dims{} : Dims{op.axis});
  if (!std::isinf(op.porder))
    reduce<T>(op, reduction, body::Norming{{}, op.porder});
  else if (op.porder > 0)
    reduce<T>(op, reduction, body::ChoosingMagnitude<true>());
  else
    reduce<T>(op, reduction, body::ChoosingMagnitude<false>());
}

template <class T>
static void cumprod(const ops::Cumprod &op) {
  AxisSplit split(op.x.shape, op.dim);
  forEach(op, split.lines(), 4 * split.size,
          body::Scan<T, body::Multiplying>{op.x.as<T>(), op.out.as<T>(), split,
                                           op.exclusive, op.reverse});
}

template <class T>
static void variance(const ops::Var &op) {
  Reduction reduction = over(op.x, op.axis);
  auto count = static_cast<double>(reduction.reduced.count);
  forEachLine(op, linesOf(reduction), 3,
              body::Variance<T>{op.x.as<T>(), op.out.as<T>(), reduction,
                                count / std::max(count - op.correction, 0.0)});
}

template <class T>
static void argExtremum(const auto &op) {
  AxisSplit split = op.flatten ? AxisSplit({op.x.numElements()}, 0)
                               : AxisSplit(op.x.shape, loadInt(op.axis));
  require(split.size > 0, "has no elements to choose from in ", op.x);
  forEachLine(
      op, linesOf(split), 2,
      body::FindExtremum<T>{op.x.template as<T>(), op.out, split,
                            std::is_same_v<decltype(op), const ops::Argmax &>});
}

template <class T>
static void cumsum(const ops::Cumsum &op) {
  AxisSplit split(op.out.shape, op.flatten ? 0 : readInt(op.axis, "axis"));
  if (gpu::Stream *stream = streamOf(op);
      stream && split.inner == 1 && !op.exclusive && !op.reverse)
    return stream->collectives().scanRows(
        {op.x.dtype, {split.outer, split.size}, op.x.data}, op.out.data,
        scratchOf(op));
  forEach(op, split.lines(), 4 * split.size,
          body::Scan<T, body::Summing>{op.x.as<T>(), op.out.as<T>(), split,
                                       op.exclusive, op.reverse});
}

template <class T>
static void logcumsumexp(const ops::Logcumsumexp &op) {
  AxisSplit split(op.out.shape, op.axis);
  forEach(op, split.lines(), 40 * split.size,
          body::Scan<T, body::SummingExponentials>{
              op.x.as<T>(), op.out.as<T>(), split, op.exclusive, op.reverse});
}

template <class T>
static void runningExtremum(const auto &op) {
  AxisSplit split(op.x.shape, op.axis);
  forEach(op, split.lines(), 4 * split.size,
          body::ScanExtremum<T>{
              op.x.template as<T>(), op.out.template as<T>(), op.indices, split,
              std::is_same_v<decltype(op), const ops::Cummax &>});
}

template <class T>
static void sumLike(const ops::SumLike &op) {
  if (op.out.numElements() == op.x.numElements())
    return copyElements(op, op.x, op.out);
  Dims strides = broadcastStrides(op.out.shape, op.x.shape);
  unsigned axes = 0;
  for (int64_t axis = 0; axis < strides.size(); ++axis)
    axes |= (strides[axis] == 0) << axis;
  reduce<T>(op, Reduction::over(op.x.shape, axes), body::Summing());
}

void pirc::addReduceKernels(KernelRegistry &r) {
  addPortable<ops::Sum>(r, AllNumbers(), PIRC_TYPED(sum));
  addPortable<ops::Mean>(r, AllNumbers(), []<class T>(const auto &op) {
    reduceOrFold<T>(op, overAxisOperand(op), FoldKind::Sum, body::Averaging());
  });
  // Any share above zero is true.
  addPortable<ops::Mean>(r, kBool, [](const auto &op) {
    reduce<Bool8>(op, overAxisOperand(op), body::Testing<true>());
  });
  addPortable<ops::Max>(r, AllNumbers(), []<class T>(const auto &op) {
    extremum<T, true>(op, overAxisOperand(op));
  });
  addPortable<ops::Min>(r, AllNumbers(), []<class T>(const auto &op) {
    extremum<T, false>(op, overAxisOperand(op));
  });
  addPortable<ops::Prod>(r, Numbers(), PIRC_TYPED(prod));
  addPortable<ops::All>(r, NumbersAndBool(), []<class T>(const auto &op) {
    reduce<T>(op, over(op.x, op.axis), body::Testing<false>());
  });
  addPortable<ops::Any>(r, NumbersAndBool(), []<class T>(const auto &op) {
    reduce<T>(op, over(op.x, op.axis), body::Testing<true>());
  });
  addPortable<ops::PNorm>(r, Floats(), PIRC_TYPED(pNorm));
  addPortable<ops::Logsumexp>(r, Floats(), []<class T>(const auto &op) {
    reduce<T>(op, over(op.x, op.reduceAll ? Ints() : op.axis),
              body::SummingExponentials());
  });
  addPortable<ops::Cumprod>(r, Numbers(), PIRC_TYPED(cumprod));
  addPortable<ops::Var>(r, Floats(), PIRC_TYPED(variance));
  addPortable<ops::SquaredL2Norm>(r, AllFloats(), []<class T>(const auto &op) {
    reduceOrFold<T>(op, over(op.x, {}), FoldKind::SumOfSquares,
                    body::Squaring(), body::Summing());
  });
  addPortable<ops::Argmax>(r, AllNumbers(), PIRC_TYPED(argExtremum));
  addPortable<ops::Argmin>(r, AllNumbers(), PIRC_TYPED(argExtremum));
  addPortable<ops::Cumsum>(r, Numbers(), PIRC_TYPED(cumsum));
  addPortable<ops::Logcumsumexp>(r, Floats(), PIRC_TYPED(logcumsumexp));
  addPortable<ops::Cummax>(r, Numbers(), PIRC_TYPED(runningExtremum));
  addPortable<ops::Cummin>(r, Numbers(), PIRC_TYPED(runningExtremum));
  addPortable<ops::SumLike>(r, Numbers(), PIRC_TYPED(sumLike));
}
