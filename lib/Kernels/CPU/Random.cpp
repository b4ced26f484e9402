#include "pirc/Support/Random.h"

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/RandomOps.h"

#include <numbers>

using namespace pirc;

namespace pirc::body {
struct Uniform {
  void operator()(int64_t i) const {
    double offset = width * uniformAt(seed, i);
    store(out, i, low + (isWhole ? std::floor(offset) : offset));
  }
  TensorView out;
  uint64_t seed;
  double low, width;
  bool isWhole;
};

/// By the Box-Muller transform.
struct Gaussian {
  void operator()(int64_t i) const {
    double radius = std::sqrt(-2 * std::log1p(-uniformAt(seed, 2 * i)));
    store(out, i,
          mean +
              deviation * radius *
                  std::cos(2 * std::numbers::pi * uniformAt(seed, 2 * i + 1)));
  }
  TensorView out;
  uint64_t seed;
  double mean, deviation;
};
} // namespace pirc::body

static uint64_t seedOf(const OpView &op, int64_t given) {
  return given ? given : op.call.context->nextSeed();
}

void pirc::addRandomKernels(KernelRegistry &r) {
  addPortable<ops::Uniform>(r, kFloat, [](const auto &op) {
    double low = loadFloat(op.min);
    forEach(op, op.out.numElements(), /*cost=*/24,
            body::Uniform{op.out, seedOf(op, op.seed), low,
                          loadFloat(op.max) - low, false});
  });
  addPortable<ops::Randint>(r, kIndex, [](const auto &op) {
    forEach(op, op.out.numElements(), /*cost=*/24,
            body::Uniform{op.out, seedOf(op, 0), double(op.low),
                          double(op.high) - double(op.low), true});
  });
  addPortable<ops::Gaussian>(r, kFloat, [](const auto &op) {
    forEach(op, op.out.numElements(), /*cost=*/150,
            body::Gaussian{op.out, seedOf(op, op.seed), op.mean, op.std});
  });
}
