#include "pirc/Kernels/Bodies/Math.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/MathOps.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void scale(const Scale &op) {
  mapElements(op, op.out,
              body::ScaleNumber<T>{scalarOf<T>(op.scale), convert<T>(op.bias),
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
              body::ClipNumber<T>{bound(op.min, low), bound(op.max, high)},
              In<T>{op.x});
}

void pirc::addMathKernels(KernelRegistry &r) {
  addUnary<Abs, body::Abs>(r, Numbers());
  addUnary<Square, body::Square>(r, Numbers());
  addUnary<Sign, body::Sign>(r, Numbers());
  addUnary<Increment, body::Increment>(r, Numbers());
  addUnary<Isinf, body::Isinf>(r, Numbers());
  addUnary<Isfinite, body::Isfinite>(r, Numbers());
  addPortable<Round>(r, Numbers(), []<class T>(const Round &op) {
    mapElements(
        op, op.out,
        body::RoundNumber<T>{std::pow(10, std::abs(double(op.decimals))),
                             op.decimals < 0},
        In<T>{op.x});
  });
  addUnary<Floor, body::Floor>(r, Numbers());
  addUnary<Ceil, body::Ceil>(r, Numbers());
  addUnary<Trunc, body::Trunc>(r, Numbers());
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
