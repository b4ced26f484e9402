// Eigen computes special functions, in f64 and on the host.

#include "OnHost.h"
#include "pirc/Meta/SpecialOps.h"

#include <unsupported/Eigen/SpecialFunctions>

using namespace pirc;
namespace special = Eigen::numext;

/// `function(x, i)` gives element i.
static void mapOnHost(const OpView &op,
                      FunctionRef<double(double, int64_t)> function) {
  Tensor x = readAll(op, op.call.operands[0], DType::F64);
  std::vector<double> out(x.numElements());
  forHostRanges(op, x.numElements(), /*cost=*/200,
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    out[i] = function(x.as<double>()[i], i);
                });
  storeAll(op, op.call.results[0], out);
}

static double polygamma(int64_t order, double x) {
  auto eigen = [&](double y) { return special::polygamma(double(order), y); };
  // Eigen has NaN at this pole, which Paddle approaches from the sign's side.
  if (order == 0)
    return x == 0 ? -1 / x : eigen(x);
  // Eigen would count up from x in steps of one, so this reflects it.
  double part = x - std::floor(x);
  return x < 0 && part > 0 ? eigen(part) + (order % 2 ? 1 : -1) *
                                               (eigen(1 - part) - eigen(1 - x))
                           : eigen(x);
}

static double erfinv(double x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  double size = std::abs(x), root = -special::ndtri((1 - size) / 2) / sqrt2;
  // 1 - size has lost the digits of a small x. Newton's step restores them.
  if (size < 0.5)
    root -= (std::erf(root) - size) * std::exp(root * root) / (2 * inv_sqrtpi);
  return std::copysign(root, x);
}

#define PIRC_SPECIAL(Op, ...)                                                  \
  addPortable<ops::Op>(r, floats, [](const ops::Op &op) {                      \
    mapOnHost(op, [&](double x, int64_t) { return __VA_ARGS__; });             \
  })

void pirc::addSpecialKernels(KernelRegistry &r) {
  DTypeSet floats{DType::F32, DType::F64};
  PIRC_SPECIAL(Lgamma, special::lgamma(x));
  PIRC_SPECIAL(Digamma, polygamma(0, x));
  PIRC_SPECIAL(Polygamma, polygamma(op.n, x));
  PIRC_SPECIAL(Erfinv, erfinv(x));
  PIRC_SPECIAL(I0, special::bessel_i0(x));
  PIRC_SPECIAL(I0e, special::bessel_i0e(x));
  PIRC_SPECIAL(I1, special::bessel_i1(x));
  PIRC_SPECIAL(I1e, special::bessel_i1e(x));
  addPortable<ops::Gammaincc>(r, floats, [](const ops::Gammaincc &op) {
    Tensor y = readAll(op, op.y, DType::F64);
    mapOnHost(op, [&](double x, int64_t i) {
      return special::igammac(x, y.as<double>()[i]);
    });
  });
}
