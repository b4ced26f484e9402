#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/CreationOps.h"

using namespace pirc;
using namespace pirc::ops;

namespace pirc::body {
template <class T>
struct Count {
  void operator()(int64_t i) const { store(out, i, start + step * T(i)); }
  TensorView out;
  T start, step;
};
} // namespace pirc::body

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

static void arange(const Arange &op) {
  int64_t count = op.out.numElements();
  if (kFloat.contains(op.start.dtype) || kFloat.contains(op.step.dtype))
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
  addPortable<Full>(r, kReal, fillWithValue);
  addPortable<FullLike>(r, kReal, fillWithValue);
  addPortable<FullWithTensor>(r, kReal, fillWithValue);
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
