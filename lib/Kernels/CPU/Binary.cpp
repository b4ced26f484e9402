#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/BinaryOps.h"

using namespace pirc;
using namespace pirc::ops;

namespace pirc::body {
template <class T>
T divide(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    require(y != 0, "divides an integer by zero");
    if (y == -1) // The lowest integer over -1 would trap.
      return -x;
  }
  return x / y;
}

template <class T>
T modulo(T x, T y) {
  T rest;
  if constexpr (std::is_integral_v<T>)
    rest = x - divide(x, y) * y;
  else
    rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

template <class T>
T floorDivide(T x, T y) {
  T quotient = divide(x, y);
  if constexpr (std::is_integral_v<T>)
    return quotient - (quotient * y != x && (x < 0) != (y < 0));
  else // The rounded quotient may be whole although the true one is just below.
    return std::isfinite(quotient) && std::isfinite(y)
               ? std::round((x - modulo(x, y)) / y)
               : std::floor(quotient);
}

template <class T>
T power(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (y < 0 && x != 1 && x != -1)
      return 0;
    T result = 1;
    for (; y != 0; y /= 2, x *= x)
      result *= y % 2 ? x : 1;
    return result;
  } else {
    return std::pow(x, y);
  }
}

PIRC_BINARY(Add, x + y);
PIRC_BINARY(Subtract, x - y);
PIRC_BINARY(Multiply, (x * y));
PIRC_BINARY(Divide, divide(x, y));
PIRC_BINARY(FloorDivide, floorDivide(x, y));
PIRC_BINARY(Remainder, modulo(x, y));
PIRC_BINARY(ElementwisePow, power(x, y));
PIRC_BINARY(BitwiseAnd, (x & y));
PIRC_BINARY(BitwiseOr, x | y);
PIRC_BINARY(BitwiseXor, x ^ y);
PIRC_BINARY(LogicalXor, (x != 0) != (y != 0));
PIRC_BINARY(Fmax, x > y || std::isnan(y) ? x : y);
PIRC_BINARY(Fmin, x < y || std::isnan(y) ? x : y);
PIRC_BINARY(Atan2, std::atan2(x, y));
PIRC_BINARY(Equal, x == y);
PIRC_BINARY(NotEqual, x != y);
PIRC_BINARY(LessThan, x < y);
PIRC_BINARY(LessEqual, x <= y);
PIRC_BINARY(GreaterThan, x > y);
PIRC_BINARY(GreaterEqual, x >= y);
PIRC_BINARY(LogicalAnd, x != 0 && y != 0);
PIRC_BINARY(LogicalOr, x != 0 || y != 0);

struct Where {
  template <class T>
  T operator()(Bool8 holds, T x, T y) const {
    return holds ? x : y;
  }
};

struct AddAll {
  template <class T, class... Ts>
  auto operator()(T first, Ts... others) const {
    return (Sum<T>(first) + ... + others);
  }
};
} // namespace pirc::body

template <class T>
static void where(const Where &op) {
  mapElements(op, op.out, body::Where(), In<Bool8>{op.condition}, In<T>{op.x},
              In<T>{op.y});
}

/// As many inputs at a time as one loop takes. Partial sums are not rounded.
static void addNOnGpu(const AddN &op) {
  std::vector<TensorView> terms;
  TensorView partial;
  for (const TensorView &input : op.inputs) {
    if (terms.size() == kMaxMapInputs) {
      partial = partial.data
                    ? partial
                    : scratchFor(op, computeType(op.out.dtype), op.out.shape);
      launchMap(op, partial, MapFunction::of(body::AddAll()), terms);
      terms = {partial};
    }
    terms.push_back(input);
  }
  launchMap(op, op.out, MapFunction::of(body::AddAll()), terms);
}

template <class T>
static void addN(const AddN &op) {
  if (streamOf(op))
    return addNOnGpu(op);
  forHostRanges(op, op.out.numElements(), std::ssize(op.inputs),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i) {
                    Sum<T> sum = 0;
                    for (const TensorView &input : op.inputs)
                      sum += input.as<T>()[i];
                    op.out.as<T>()[i] = static_cast<T>(sum);
                  }
                });
}

void pirc::addBinaryKernels(KernelRegistry &r) {
  addBinary<Add, body::Add>(r, Numbers());
  addBinary<Subtract, body::Subtract>(r, Numbers());
  addBinary<Multiply, body::Multiply>(r, Numbers());
  addBinary<Divide, body::Divide>(r, Numbers());
  addBinary<FloorDivide, body::FloorDivide>(r, Numbers());
  addBinary<Remainder, body::Remainder>(r, Numbers());
  addBinary<ElementwisePow, body::ElementwisePow>(r, Numbers());
  addBinary<Maximum, Larger>(r, Numbers());
  addBinary<Minimum, Smaller>(r, Numbers());
  addBinary<BitwiseAnd, body::BitwiseAnd>(r, Integers());
  addBinary<BitwiseOr, body::BitwiseOr>(r, Integers());
  addBinary<BitwiseXor, body::BitwiseXor>(r, Integers());
  addBinary<LogicalXor, body::LogicalXor>(r, NumbersAndBool());
  addBinary<Fmax, body::Fmax>(r, Numbers());
  addBinary<Fmin, body::Fmin>(r, Numbers());
  addBinary<Atan2, body::Atan2>(r, Floats());
  addBinary<Equal, body::Equal>(r, Numbers());
  addBinary<NotEqual, body::NotEqual>(r, Numbers());
  addBinary<LessThan, body::LessThan>(r, Numbers());
  addBinary<LessEqual, body::LessEqual>(r, Numbers());
  addBinary<GreaterThan, body::GreaterThan>(r, Numbers());
  addBinary<GreaterEqual, body::GreaterEqual>(r, Numbers());
  addBinary<LogicalAnd, body::LogicalAnd>(r, NumbersAndBool());
  addBinary<LogicalOr, body::LogicalOr>(r, NumbersAndBool());
  addPortable<Where>(r, Numbers(), PIRC_TYPED(where));
  addPortable<AddN>(r, Numbers(), PIRC_TYPED(addN));
}
