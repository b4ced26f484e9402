#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/MathOps.h"

using namespace pirc;
using namespace pirc::ops;

namespace pirc::body {
PIRC_UNARY(Abs, std::abs(x));
PIRC_UNARY(Square, (x * x));
PIRC_UNARY(Sqrt, std::sqrt(x));
PIRC_UNARY(Rsqrt, 1 / std::sqrt(x));
PIRC_UNARY(Reciprocal, 1 / x);
PIRC_UNARY(Exp, std::exp(x));
PIRC_UNARY(Log, std::log(x));
PIRC_UNARY(Sin, std::sin(x));
PIRC_UNARY(Cos, std::cos(x));
PIRC_UNARY(Tan, std::tan(x));
PIRC_UNARY(Asin, std::asin(x));
PIRC_UNARY(Acos, std::acos(x));
PIRC_UNARY(Atan, std::atan(x));
PIRC_UNARY(Sinh, std::sinh(x));
PIRC_UNARY(Cosh, std::cosh(x));
PIRC_UNARY(Asinh, std::asinh(x));
PIRC_UNARY(Acosh, std::acosh(x));
PIRC_UNARY(Atanh, std::atanh(x));
PIRC_UNARY(Expm1, std::expm1(x));
PIRC_UNARY(Log1p, std::log1p(x));
PIRC_UNARY(Log2, std::log2(x));
PIRC_UNARY(Log10, std::log10(x));
PIRC_UNARY(Sign, T((x > 0) - (x < 0)));
PIRC_UNARY(Increment, x + convert<T>(a));
PIRC_UNARY(Isinf, std::isinf(x));
PIRC_UNARY(Isfinite, std::isfinite(x));
PIRC_UNARY(Erf, std::erf(x));
// An integer is already whole, and may not fit a double.
PIRC_UNARY(Floor, std::is_integral_v<T> ? x : T(std::floor(double(x))));
PIRC_UNARY(Ceil, std::is_integral_v<T> ? x : T(std::ceil(double(x))));
PIRC_UNARY(Trunc, std::is_integral_v<T> ? x : T(std::trunc(double(x))));
PIRC_UNARY(RoundAway, std::round(x));
PIRC_UNARY(Pow, convert<T>(std::pow(double(x), a)));
PIRC_UNARY(BitwiseNot, ~x);
PIRC_UNARY(Isnan, std::isnan(x));
PIRC_UNARY(LogicalNot, x == 0);

template <class T>
struct Round {
  T operator()(T x) const {
    using Real = std::conditional_t<std::is_integral_v<T>, double, T>;
    if (std::is_integral_v<T> && !isCoarse)
      return x;
    return convert<T>(isCoarse ? std::rint(Real(x) / Real(unit)) * Real(unit)
                               : std::rint(Real(x) * Real(unit)) / Real(unit));
  }
  double unit;
  bool isCoarse;
};

template <class T>
struct Scale {
  T operator()(T x) const {
    return isBiasAfter ? x * factor + bias : (x + bias) * factor;
  }
  T factor, bias;
  bool isBiasAfter;
};

template <class T>
struct Clip {
  T operator()(T x) const { return x < least ? least : x > most ? most : x; }
  T least, most;
};
} // namespace pirc::body

template <class T>
static void scale(const Scale &op) {
  mapElements(op, op.out,
              body::Scale<T>{scalarOf<T>(op.scale), convert<T>(op.bias),
                             op.biasAfterScale},
              In<T>{op.x});
}

template <class T>
static void clip(const Clip &op) {
  double low = loadFloat(op.min), high = loadFloat(op.max);
  require(low <= high, "has min = ", low, " above max = ", high);
  // An absent bound is stored as a float that T may not hold.
  auto bound = [](const TensorView &given, double value) {
    return value <= double(lowestOf<T>())    ? lowestOf<T>()
           : value >= double(highestOf<T>()) ? highestOf<T>()
                                             : scalarOf<T>(given);
  };
  mapElements(op, op.out,
              body::Clip<T>{bound(op.min, low), bound(op.max, high)},
              In<T>{op.x});
}

void pirc::addMathKernels(KernelRegistry &r) {
  addUnary<Abs, body::Abs>(r, Numbers());
  addUnary<Square, body::Square>(r, Numbers());
  addUnary<Sqrt, body::Sqrt>(r, Floats());
  addUnary<Rsqrt, body::Rsqrt>(r, Floats());
  addUnary<Reciprocal, body::Reciprocal>(r, Floats());
  addUnary<Exp, body::Exp>(r, Floats());
  addUnary<Log, body::Log>(r, Floats());
  addUnary<Sin, body::Sin>(r, Floats());
  addUnary<Cos, body::Cos>(r, Floats());
  addUnary<Tan, body::Tan>(r, Floats());
  addUnary<Asin, body::Asin>(r, Floats());
  addUnary<Acos, body::Acos>(r, Floats());
  addUnary<Atan, body::Atan>(r, Floats());
  addUnary<Sinh, body::Sinh>(r, Floats());
  addUnary<Cosh, body::Cosh>(r, Floats());
  addUnary<Asinh, body::Asinh>(r, Floats());
  addUnary<Acosh, body::Acosh>(r, Floats());
  addUnary<Atanh, body::Atanh>(r, Floats());
  addUnary<Expm1, body::Expm1>(r, Floats());
  addUnary<Log1p, body::Log1p>(r, Floats());
  addUnary<Log2, body::Log2>(r, Floats());
  addUnary<Log10, body::Log10>(r, Floats());
  addUnary<Sign, body::Sign>(r, Numbers());
  addUnary<Increment, body::Increment>(r, Numbers());
  addUnary<Isinf, body::Isinf>(r, Numbers());
  addUnary<Isfinite, body::Isfinite>(r, Numbers());
  addPortable<Round>(r, Numbers(), []<class T>(const Round &op) {
    mapElements(op, op.out,
                body::Round<T>{std::pow(10, std::abs(double(op.decimals))),
                               op.decimals < 0},
                In<T>{op.x});
  });
  addUnary<Erf, body::Erf>(r, Floats());
  addUnary<Floor, body::Floor>(r, Numbers());
  addUnary<Ceil, body::Ceil>(r, Numbers());
  addUnary<Trunc, body::Trunc>(r, Numbers());
  addUnary<RoundAway, body::RoundAway>(r, Floats());
  addUnary<Pow, body::Pow>(r, Numbers());
  addUnary<BitwiseNot, body::BitwiseNot>(r, Integers());
  addUnary<BitwiseNot, body::LogicalNot>(r, TypeList<Bool8>());
  addUnary<Isnan, body::Isnan>(r, Numbers());
  addUnary<LogicalNot, body::LogicalNot>(r, NumbersAndBool());
  addPortable<Scale>(r, Numbers(), PIRC_TYPED(scale));
  addPortable<Clip>(r, Numbers(), PIRC_TYPED(clip));
  addPortable<Cast>(r, kReal,
                    [](const Cast &op) { copyElements(op, op.x, op.out); });
}
