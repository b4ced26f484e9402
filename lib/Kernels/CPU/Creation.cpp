#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/CreationOps.h"

using namespace pirc;
using namespace pirc::ops;

static void fill(const OpView &op, const TensorView &out,
                 const TensorView &value) {
  TensorView element = op.call.context->scratchTensor(out.dtype, {});
  convertElements(value, element, 0, 1);
  copyStrided(op, out.shape, out.dtype, Strided::broadcast(element, out.shape),
              Strided::of(out));
}

template <class Values>
static void storeAll(const TensorView &out, const Values &values) {
  int64_t index = 0;
  for (auto value : values)
    store(out, index++, value);
}

static void arange(const Arange &op) {
  auto count = [&](auto start, auto step) {
    forEach(op, op.out.numElements(), /*cost=*/8, [&](int64_t i) {
      store(op.out, i, start + step * static_cast<decltype(step)>(i));
    });
  };
  if (kFloat.contains(op.start.dtype) || kFloat.contains(op.step.dtype))
    count(loadFloat(op.start), loadFloat(op.step));
  else
    count(loadInt(op.start), loadInt(op.step));
}

void pirc::addCreationKernels(KernelRegistry &r) {
  addPortable<Full>(r, kReal, [](const Full &op) {
    double value = op.value;
    fill(op, op.out, {DType::F64, {}, &value});
  });
  addPortable<FullLike>(r, kReal,
                        [](const FullLike &op) { fill(op, op.out, op.value); });
  addPortable<FullWithTensor>(
      r, kReal, [](const FullWithTensor &op) { fill(op, op.out, op.value); });
  addPortable<FullIntArray>(
      r, kReal, [](const FullIntArray &op) { storeAll(op.out, op.value); });
  addPortable<AssignValue>(
      r, kReal, [](const AssignValue &op) { storeAll(op.out, op.values); });
  addPortable<Arange>(r, kNumber, [](const Arange &op) { arange(op); });
  addPortable<Shape>(r, kIndex,
                     [](const Shape &op) { storeAll(op.out, op.input.shape); });
  addPortable<Shape64>(
      r, kIndex, [](const Shape64 &op) { storeAll(op.out, op.input.shape); });
  addPortable<Numel>(r, kIndex, [](const Numel &op) {
    store(op.size, 0, op.x.numElements());
  });
}
