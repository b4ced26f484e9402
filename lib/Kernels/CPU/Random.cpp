#include "pirc/Kernels/Bodies/Random.h"
#include "pirc/Support/Random.h"

#include "pirc/Kernels/Collectives.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/RandomOps.h"

#include <numbers>

using namespace pirc;

static uint64_t seedOf(const OpView &op, int64_t given) {
  return given ? given : op.call.context->nextSeed();
}

static void multinomial(const ops::Multinomial &op) {
  AxisSplit split(op.x.shape, -1);
  int64_t count = op.out.shape.back();
  TensorView table = scratchFor(op, DType::F64, op.x.shape);
  forEach(op, split.lines(), 16 * (split.size + 1),
          body::AccumulateWeights{op.x, table.as<double>(), split.size,
                                  op.replacement ? 1 : count});
  if (op.replacement)
    return forEach(op, op.out.numElements(), /*cost=*/128,
                   body::DrawFromSums{table.as<double>(), op.out.as<int64_t>(),
                                      seedOf(op, 0), split.size, count});
  forEach(op, op.x.numElements(), /*cost=*/128,
          body::GumbelKeys{op.x, table.as<double>(), seedOf(op, 0)});
  const int64_t *order = sortLines(op, table, split, count, true);
  copyStrided(op, op.out.shape, DType::I64,
              {const_cast<int64_t *>(order), rowMajorStrides(op.x.shape)},
              Strided::of(op.out));
}

template <class T>
static void sampleTopP(const ops::TopPSampling &op) {
  AxisSplit split(op.x.shape, -1);
  forEach(op, split.lines(), 8 * split.size,
          body::DrawFromNucleus<T>{
              op.x.as<T>(), op.ps.as<T>(), dataOf<T>(op.threshold),
              dataOf<int64_t>(op.toppSeed),
              sortLines(op, op.x, split, split.size, true), op.out.as<T>(),
              dataOf<T>(op.topkScores), op.ids.as<int64_t>(),
              dataOf<int64_t>(op.topkIds),
              op.seed == -1 ? seedOf(op, 0) : uint64_t(op.seed), split.size,
              op.k, op.mode == "truncated"});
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
  addPortable<ops::Bernoulli>(r, kFloat, [](const auto &op) {
    forEach(op, op.out.numElements(), /*cost=*/32,
            body::Bernoulli{op.x, op.out, seedOf(op, 0)});
  });
  addPortable<ops::Multinomial>(r, kFloat, PIRC_UNTYPED(multinomial));
  addPortable<ops::TopPSampling>(r, Floats(), PIRC_TYPED(sampleTopP));
}
