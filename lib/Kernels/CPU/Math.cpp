#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/MathOps.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void scale(const Scale &op) {
  T factor = scalarOf<T>(op.scale), bias = convert<T>(op.bias);
  bool after = op.biasAfterScale;
  mapElements(
      op, op.out,
      [=](T x) -> T { return after ? x * factor + bias : (x + bias) * factor; },
      In<T>{op.x});
}

template <class T>
static void clip(const Clip &op) {
  // An absent bound is stored as a float that T may not hold.
  double low = loadFloat(op.min), high = loadFloat(op.max);
  require(low <= high, "has min = ", low, " above max = ", high);
  T least = scalarOf<T>(op.min), most = scalarOf<T>(op.max);
  mapElements(
      op, op.out,
      [=](T x) {
        auto wide = static_cast<double>(x);
        return wide < low ? least : wide > high ? most : x;
      },
      In<T>{op.x});
}

static void cast(const Cast &op) {
  op.call.context->threads.forRanges(
      op.out.numElements(), /*cost=*/2, [&](int64_t begin, int64_t end) {
        convertElements(op.x, op.out, begin, end);
      });
}

/// An integer is already whole, and may not fit a double.
template <class T>
static T roundWith(T x, double (*round)(double)) {
  return std::is_integral_v<T> ? x : T(round(static_cast<double>(x)));
}

void pirc::addMathKernels(KernelRegistry &r) {
  using View = const OpView &;
  addUnary<Abs>(r, Numbers(), [](auto x, View) { return std::abs(x); });
  addUnary<Square>(r, Numbers(), [](auto x, View) { return x * x; });
  addUnary<Sqrt>(r, Floats(), [](auto x, View) { return std::sqrt(x); });
  addUnary<Rsqrt>(r, Floats(), [](auto x, View) { return 1 / std::sqrt(x); });
  addUnary<Reciprocal>(r, Floats(), [](auto x, View) { return 1 / x; });
  addUnary<Exp>(r, Floats(), [](auto x, View) { return std::exp(x); });
  addUnary<Log>(r, Floats(), [](auto x, View) { return std::log(x); });
  addUnary<Sin>(r, Floats(), [](auto x, View) { return std::sin(x); });
  addUnary<Cos>(r, Floats(), [](auto x, View) { return std::cos(x); });
  addUnary<Erf>(r, Floats(), [](auto x, View) { return std::erf(x); });
  addUnary<Floor>(r, Numbers(),
                  [](auto x, View) { return roundWith(x, std::floor); });
  addUnary<Ceil>(r, Numbers(),
                 [](auto x, View) { return roundWith(x, std::ceil); });
  addUnary<Pow>(r, Numbers(), []<class T>(T x, const Pow &op) {
    return convert<T>(std::pow(static_cast<double>(x), op.y));
  });
  addUnary<BitwiseNot>(r, Integers(), [](auto x, View) { return ~x; });
  addUnary<BitwiseNot>(r, TypeList<Bool8>(),
                       [](Bool8 x, View) { return Bool8(!x); });
  addUnary<Isnan>(r, Numbers(), [](auto x, View) { return std::isnan(x); });
  addUnary<LogicalNot>(r, NumbersAndBool(),
                       [](auto x, View) { return x == 0; });
  addPortable<Scale>(r, Numbers(), PIRC_TYPED(scale));
  addPortable<Clip>(r, Numbers(), PIRC_TYPED(clip));
  addPortable<Cast>(r, kReal, [](const Cast &op) { cast(op); });
}
