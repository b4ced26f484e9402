#include "pirc/Kernels/Bodies/Creation.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Arange.h"

using namespace pirc;
using namespace pirc::ops;

static void storeConverted(const OpView &op, const TensorView &out, DType dtype,
                           const void *values) {
  TensorView from{dtype, out.shape, const_cast<void *>(values)};
  if (streamOf(op))
    writeBytes(op, out.data, convertTensor(from, out.dtype).data,
               out.numBytes());
  else
    convertElements(from, out, 0, out.numElements());
}

void pirc::storeAll(const OpView &op, const TensorView &out, Ints values) {
  storeConverted(op, out, DType::I64, values.data());
}

void pirc::storeAll(const OpView &op, const TensorView &out,
                    std::span<const double> values) {
  storeConverted(op, out, DType::F64, values.data());
}

void pirc::allocateAndStore(const OpView &op, TensorView *result, Ints values) {
  if (!result)
    return;
  Dims shape = result->shape;
  shape[0] = std::ssize(values);
  op.call.context->allocate(*result, shape);
  storeAll(op, *result, values);
}

static void linspace(const Linspace &op) {
  auto endOf = [&](const TensorView &end) {
    return kFloat.contains(op.dtype) ? loadFloat(end)
                                     : std::trunc(loadFloat(end));
  };
  forEach(op, op.out.shape[0], /*cost=*/16,
          body::Linspace{op.out, endOf(op.start), endOf(op.stop),
                         op.out.shape[0] - 1});
}

static void arange(const Arange &op) {
  int64_t count = op.out.numElements();
  if (kFloat.contains(counterOf(op)))
    forEach(
        op, count, /*cost=*/8,
        body::Count<double>{op.out, loadFloat(op.start), loadFloat(op.step)});
  else
    forEach(op, count, /*cost=*/8,
            body::Count<int64_t>{op.out, loadInt(op.start), loadInt(op.step)});
}

void pirc::addCreationKernels(KernelRegistry &r) {
  auto fillWithValue = [](const auto &op) { fill(op, op.out, op.value); };
  auto storeShape = [](const auto &op) {
    storeAll(op, op.out, op.input.shape);
  };
  addPortable<Full>(r, kAnyDType, fillWithValue);
  addPortable<FullLike>(r, kAnyDType, fillWithValue);
  addPortable<FullWithTensor>(r, kAnyDType, fillWithValue);
  addPortable<FullBatchSizeLike>(r, kReal, fillWithValue);
  auto fillWithZeros = [](const auto &op) { fill(op, op.out, 0); };
  addPortable<Empty>(r, kReal, fillWithZeros);
  addPortable<EmptyLike>(r, kReal, fillWithZeros);
  addPortable<Linspace>(r, kNumber, PIRC_UNTYPED(linspace));
  addPortable<Eye>(r, kReal, [](const auto &op) {
    forEach(op, op.out.numElements(), /*cost=*/16,
            body::Eye{op.out, op.out.shape[1]});
  });
  addPortable<FullIntArray>(
      r, kReal, [](const auto &op) { storeAll(op, op.out, op.value); });
  addPortable<AssignValue>(
      r, kReal, [](const auto &op) { storeAll(op, op.out, op.values); });
  addPortable<Arange>(r, kNumber, PIRC_UNTYPED(arange));
  addPortable<Shape>(r, kIndex, storeShape);
  addPortable<Shape64>(r, kIndex, storeShape);
  addPortable<Numel>(r, kIndex, [](const auto &op) {
    storeAll(op, op.size, Dims{op.x.numElements()});
  });
}
