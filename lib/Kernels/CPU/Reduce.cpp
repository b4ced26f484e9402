#include "Moments.h"
#include "pirc/Kernels/Collectives.h"
#include "pirc/Meta/ReduceOps.h"

using namespace pirc;
using Fold = gpu::Collectives::Fold;

namespace pirc::body {
// A fold maps each element, combines from `start`, and maps the total.
struct Summing {
  template <class T>
  using Total = Sum<T>;
  template <class S>
  static S start() {
    return 0;
  }
  template <class S>
  S term(S x) const {
    return x;
  }
  template <class S>
  S operator()(S a, S b) const {
    return a + b;
  }
  template <class S>
  S finish(S total, int64_t) const {
    return total;
  }
};
/// An integer result converts each element, not the total.
struct SummingWhole : Summing {
  template <class S>
  S term(S x) const {
    return convert<S>(convert<int64_t>(x));
  }
};
struct SummingWide : Summing {
  template <class T>
  using Total = double;
};
struct Averaging : Summing {
  template <class S>
  double finish(S total, int64_t count) const {
    return double(total) / double(count);
  }
};
struct Squaring : Summing {
  template <class S>
  S term(S x) const {
    return x * x;
  }
};
struct Multiplying : Summing {
  template <class S>
  static S start() {
    return 1;
  }
  template <class S>
  S operator()(S a, S b) const {
    return a * b;
  }
};
template <bool kIsMax>
struct Choosing : Summing {
  template <class S>
  static S start() {
    return kIsMax ? lowestOf<S>() : highestOf<S>();
  }
  template <class S>
  S operator()(S a, S b) const {
    return kIsMax ? Larger()(a, b) : Smaller()(a, b);
  }
};
/// p = 0 counts what is not zero.
struct Norming : Summing {
  template <class S>
  S term(S x) const {
    return p == 0 ? S(x != 0) : p == 2 ? x * x : std::pow(std::abs(x), S(p));
  }
  template <class S>
  S finish(S total, int64_t) const {
    return p == 0 ? total : std::pow(total, S(1 / p));
  }
  double p;
};
template <bool kIsMax>
struct ChoosingMagnitude : Choosing<kIsMax> {
  template <class S>
  S term(S x) const {
    return std::abs(x);
  }
};
/// log(exp(a) + exp(b)), which cannot overflow.
struct SummingExponentials : Choosing<true> {
  template <class S>
  S operator()(S a, S b) const {
    S peak = Larger()(a, b);
    return std::isfinite(peak) ? peak + std::log1p(std::exp(-std::abs(a - b)))
                               : peak;
  }
};
template <bool kIsAny>
struct Testing : Summing {
  template <class S>
  S term(S x) const {
    return (x != 0) == kIsAny;
  }
  template <class S>
  S finish(S total, int64_t) const {
    return (total != 0) == kIsAny;
  }
};

template <class T, class How>
struct Reduce {
  void operator()(int64_t result, Team team) const {
    using S = typename How::template Total<T>;
    S total = How::template start<S>();
    reduction.forElements(x, result, team, [&](int64_t, auto element) {
      total = how(total, how.term(S(element)));
    });
    auto value = how.finish(team.reduce(total, how), length);
    if (team.rank == 0)
      store(out, result,
            std::conditional_t<std::is_integral_v<decltype(value)>, int64_t,
                               double>(value));
  }
  const T *x;
  TensorView out;
  Reduction reduction;
  int64_t length;
  How how;
};

template <class T>
struct Variance {
  void operator()(int64_t result, Team team) const {
    Sum<T> variance = momentsOf(x, reduction, result, team).variance;
    if (team.rank == 0)
      out[result] = T(variance * factor);
  }
  const T *x;
  T *out;
  Reduction reduction;
  double factor;
};

template <class T>
struct FindExtremum {
  struct Best {
    Wide<T> value;
    int64_t position;
  };

  void operator()(int64_t line, Team team) const {
    auto better = [&](Best a, Best b) {
      Best first = a.position < b.position ? a : b,
           second = a.position < b.position ? b : a;
      bool isBeaten =
          std::isnan(second.value) ||
          (isMax ? second.value > first.value : second.value < first.value);
      return isBeaten && !std::isnan(first.value) ? second : first;
    };
    const T *elements = x + split.start(line);
    Best best{widen(elements[0]), 0};
    team.forElements(
        elements, split.size, split.inner,
        [&](int64_t i, Wide<T> value) { best = better(best, {value, i}); });
    best = team.reduce(best, better);
    if (team.rank == 0)
      store(out, line, best.position);
  }
  const T *x;
  TensorView out;
  AxisSplit split;
  bool isMax;
};

template <class T, class How>
struct Scan {
  void operator()(int64_t line) const {
    auto total = How::template start<Sum<T>>();
    for (int64_t i = 0, start = split.start(line); i < split.size; ++i) {
      int64_t at = start + (isReversed ? split.size - 1 - i : i) * split.inner;
      Sum<T> before = total;
      total = How()(total, Sum<T>(x[at]));
      out[at] = T(isExclusive ? before : total);
    }
  }
  const T *x;
  T *out;
  AxisSplit split;
  bool isExclusive, isReversed;
};
} // namespace pirc::body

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
                         Fold fold, How how, Finishing finishing = {}) {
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
  reduceOrFold<T>(op, overAxisOperand(op), Fold::Sum, body::Summing());
}

template <class T, bool kIsMax>
static void extremum(const OpView &op, const Reduction &reduction) {
  require(reduction.reduced.count > 0, "has no elements to choose from in ",
          op.call.operands[0]);
  reduceOrFold<T>(op, reduction, kIsMax ? Fold::Max : Fold::Min,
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
static void sumLike(const ops::SumLike &op) {
  Dims strides = broadcastStrides(op.out.shape, op.x.shape);
  unsigned axes = 0;
  for (int64_t axis = 0; axis < strides.size(); ++axis)
    axes |= (strides[axis] == 0) << axis;
  reduce<T>(op, Reduction::over(op.x.shape, axes), body::Summing());
}

void pirc::addReduceKernels(KernelRegistry &r) {
  addPortable<ops::Sum>(r, AllNumbers(), PIRC_TYPED(sum));
  addPortable<ops::Mean>(r, AllNumbers(), []<class T>(const auto &op) {
    reduceOrFold<T>(op, overAxisOperand(op), Fold::Sum, body::Averaging());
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
    reduceOrFold<T>(op, over(op.x, {}), Fold::SumOfSquares, body::Squaring(),
                    body::Summing());
  });
  addPortable<ops::Argmax>(r, AllNumbers(), PIRC_TYPED(argExtremum));
  addPortable<ops::Argmin>(r, AllNumbers(), PIRC_TYPED(argExtremum));
  addPortable<ops::Cumsum>(r, Numbers(), PIRC_TYPED(cumsum));
  addPortable<ops::SumLike>(r, Numbers(), PIRC_TYPED(sumLike));
}
