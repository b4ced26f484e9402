#include "pirc/Kernels/Bodies/Random.h"
#include "pirc/Support/Random.h"

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/RandomOps.h"

#include <numbers>

using namespace pirc;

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
