#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ReduceOps.h"

using namespace pirc;

static Reduction over(const TensorView &x, Ints axes) {
  return {x.shape, reducedAxes(axes, x.rank())};
}

template <class Op>
static Reduction overAxisOperand(const Op &op) {
  return over(op.x, readDims(op.axis, "axis"));
}

/// Stores finish(fold of `step` from `start`) for each result.
template <class T, class Op, class Value, class Step,
          class Finish = std::identity>
static void reduce(const Op &op, const Reduction &reduction, Value start,
                   Step step, Finish finish = {}) {
  const T *x = op.x.template as<T>();
  forEach(op, reduction.results(), 8 + reduction.length(), [&](int64_t result) {
    Value value = start;
    reduction.forElements(
        result, [&](int64_t at) { value = step(value, Value(x[at])); });
    store(op.out, result, finish(value));
  });
}

template <class T>
static void sum(const ops::Sum &op) {
  // An integer dtype converts each element, not the total.
  if (kIntegral.contains(op.out.dtype))
    reduce<T>(op, overAxisOperand(op), Sum<T>(0), [](Sum<T> total, Sum<T> x) {
      return total + convert<Sum<T>>(convert<int64_t>(x));
    });
  else
    reduce<T>(op, overAxisOperand(op), 0.0, std::plus());
}

template <class T>
static void mean(const ops::Mean &op) {
  Reduction reduction = overAxisOperand(op);
  reduce<T>(op, reduction, 0.0, std::plus(), [&](double total) {
    return total / static_cast<double>(reduction.length());
  });
}

template <class T>
static void extremum(const auto &op) {
  using Limits = std::numeric_limits<Sum<T>>;
  Reduction reduction = overAxisOperand(op);
  require(reduction.length() > 0, "has no elements to choose from in ", op.x);
  if constexpr (std::is_same_v<decltype(op), const ops::Max &>)
    reduce<T>(op, reduction,
              Limits::has_infinity ? -Limits::infinity() : Limits::min(),
              kLarger);
  else
    reduce<T>(op, reduction,
              Limits::has_infinity ? Limits::infinity() : Limits::max(),
              kSmaller);
}

template <class T>
static void prod(const ops::Prod &op) {
  reduce<T>(op, op.reduceAll ? over(op.x, {}) : overAxisOperand(op), Sum<T>(1),
            std::multiplies());
}

template <class T>
static void logical(const auto &op) {
  constexpr bool kAll = std::is_same_v<decltype(op), const ops::All &>;
  reduce<T>(op, over(op.x, op.axis), double{kAll}, [](double held, double x) {
    return kAll ? held != 0 && x != 0 : held != 0 || x != 0;
  });
}

template <class T>
static void variance(const ops::Var &op) {
  Reduction reduction = over(op.x, op.axis);
  auto count = static_cast<double>(reduction.length());
  const T *x = op.x.as<T>();
  forEach(op, reduction.results(), 3 * reduction.length(), [&](int64_t result) {
    double total = 0, squares = 0;
    reduction.forElements(result, [&](int64_t at) { total += x[at]; });
    reduction.forElements(result, [&, mean = total / count](int64_t at) {
      squares += (x[at] - mean) * (x[at] - mean);
    });
    store(op.out, result, squares / std::max(count - op.correction, 0.0));
  });
}

template <class T>
static void squaredL2Norm(const ops::SquaredL2Norm &op) {
  reduce<T>(op, over(op.x, {}), 0.0,
            [](double total, double x) { return total + x * x; });
}

template <class T>
static void argExtremum(const auto &op) {
  constexpr bool kMax = std::is_same_v<decltype(op), const ops::Argmax &>;
  AxisSplit split = op.flatten ? AxisSplit({op.x.numElements()}, 0)
                               : AxisSplit(op.x.shape, loadInt(op.axis));
  require(split.size > 0, "has no elements to choose from in ", op.x);
  forEach(op, split.lines(), 2 * split.size, [&](int64_t line) {
    const T *x = op.x.template as<T>() + split.start(line);
    int64_t best = 0;
    for (int64_t i = 1; i < split.size; ++i) {
      T held = x[best * split.inner], value = x[i * split.inner];
      if (!std::isnan(held) &&
          (std::isnan(value) || (kMax ? value > held : value < held)))
        best = i;
    }
    store(op.out, line, best);
  });
}

template <class T>
static void cumsum(const ops::Cumsum &op) {
  AxisSplit split(op.out.shape, op.flatten ? 0 : readInt(op.axis, "axis"));
  forEach(op, split.lines(), 4 * split.size, [&](int64_t line) {
    Sum<T> total = 0;
    for (int64_t i = 0, start = split.start(line); i < split.size; ++i) {
      int64_t at = start + (op.reverse ? split.size - 1 - i : i) * split.inner;
      Sum<T> before = std::exchange(total, total + op.x.as<T>()[at]);
      op.out.as<T>()[at] = static_cast<T>(op.exclusive ? before : total);
    }
  });
}

template <class T>
static void sumLike(const ops::SumLike &op) {
  Dims strides = broadcastStrides(op.out.shape, op.x.shape);
  unsigned axes = 0;
  for (int64_t axis = 0; axis < strides.size(); ++axis)
    axes |= (strides[axis] == 0) << axis;
  reduce<T>(op, {op.x.shape, axes}, Sum<T>(0), std::plus());
}

void pirc::addReduceKernels(KernelRegistry &r) {
  addPortable<ops::Sum>(r, Numbers(), PIRC_TYPED(sum));
  addPortable<ops::Mean>(r, Numbers(), PIRC_TYPED(mean));
  addPortable<ops::Max>(r, Numbers(), PIRC_TYPED(extremum));
  addPortable<ops::Min>(r, Numbers(), PIRC_TYPED(extremum));
  addPortable<ops::Prod>(r, Numbers(), PIRC_TYPED(prod));
  addPortable<ops::All>(r, NumbersAndBool(), PIRC_TYPED(logical));
  addPortable<ops::Any>(r, NumbersAndBool(), PIRC_TYPED(logical));
  addPortable<ops::Var>(r, Floats(), PIRC_TYPED(variance));
  addPortable<ops::SquaredL2Norm>(r, Floats(), PIRC_TYPED(squaredL2Norm));
  addPortable<ops::Argmax>(r, Numbers(), PIRC_TYPED(argExtremum));
  addPortable<ops::Argmin>(r, Numbers(), PIRC_TYPED(argExtremum));
  addPortable<ops::Cumsum>(r, Numbers(), PIRC_TYPED(cumsum));
  addPortable<ops::SumLike>(r, Numbers(), PIRC_TYPED(sumLike));
}
