#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/BinaryOps.h"

using namespace pirc;
using namespace pirc::ops;

template <class Op, class Types, class Function>
static void addBinary(KernelRegistry &registry, Types types, Function) {
  addPortable<Op>(registry, types, []<class T>(const Op &op) {
    mapElements(op, op.out, Function(), In<T>{op.x}, In<T>{op.y});
  });
}

template <class T>
static T divide(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    require(y != 0, "divides an integer by zero");
    if (y == -1) // The lowest integer over -1 would trap.
      return -x;
  }
  return x / y;
}

template <class T>
static T modulo(T x, T y) {
  T rest;
  if constexpr (std::is_integral_v<T>)
    rest = x - divide(x, y) * y;
  else
    rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

template <class T>
static T floorDivide(T x, T y) {
  T quotient = divide(x, y);
  if constexpr (std::is_integral_v<T>)
    return quotient - (quotient * y != x && (x < 0) != (y < 0));
  else // The rounded quotient may be whole although the true one is just below.
    return std::isfinite(quotient) && std::isfinite(y)
               ? std::round((x - modulo(x, y)) / y)
               : std::floor(quotient);
}

template <class T>
static T power(T x, T y) {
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

template <class T>
static void where(const Where &op) {
  mapElements(
      op, op.out, [](Bool8 holds, T x, T y) { return holds ? x : y; },
      In<Bool8>{op.condition}, In<T>{op.x}, In<T>{op.y});
}

template <class T>
static void addN(const AddN &op) {
  forEach(op, op.out.numElements(), std::ssize(op.inputs), [&](int64_t i) {
    Sum<T> sum = 0;
    for (const TensorView &input : op.inputs)
      sum += input.as<T>()[i];
    op.out.as<T>()[i] = static_cast<T>(sum);
  });
}

void pirc::addBinaryKernels(KernelRegistry &r) {
  addBinary<Add>(r, Numbers(), std::plus());
  addBinary<Subtract>(r, Numbers(), std::minus());
  addBinary<Multiply>(r, Numbers(), std::multiplies());
  addBinary<Divide>(r, Numbers(), [](auto x, auto y) { return divide(x, y); });
  addBinary<FloorDivide>(r, Numbers(),
                         [](auto x, auto y) { return floorDivide(x, y); });
  addBinary<Remainder>(r, Numbers(),
                       [](auto x, auto y) { return modulo(x, y); });
  addBinary<ElementwisePow>(r, Numbers(),
                            [](auto x, auto y) { return power(x, y); });
  addBinary<Maximum>(r, Numbers(), kLarger);
  addBinary<Minimum>(r, Numbers(), kSmaller);
  addBinary<BitwiseAnd>(r, Integers(), std::bit_and());
  addBinary<BitwiseOr>(r, Integers(), std::bit_or());
  addBinary<Equal>(r, Numbers(), std::equal_to());
  addBinary<NotEqual>(r, Numbers(), std::not_equal_to());
  addBinary<LessThan>(r, Numbers(), std::less());
  addBinary<LessEqual>(r, Numbers(), std::less_equal());
  addBinary<GreaterThan>(r, Numbers(), std::greater());
  addBinary<GreaterEqual>(r, Numbers(), std::greater_equal());
  addBinary<LogicalAnd>(r, NumbersAndBool(), std::logical_and());
  addBinary<LogicalOr>(r, NumbersAndBool(), std::logical_or());
  addPortable<Where>(r, Numbers(), PIRC_TYPED(where));
  addPortable<AddN>(r, Numbers(), PIRC_TYPED(addN));
}
