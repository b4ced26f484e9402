#include "pirc/Kernels/Bodies/Binary.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/BinaryOps.h"

using namespace pirc;
using namespace pirc::ops;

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
  addBinary<Maximum, body::Maximum>(r, Numbers());
  addBinary<Minimum, body::Minimum>(r, Numbers());
  addBinary<BitwiseAnd, body::BitwiseAnd>(r, Integers());
  addBinary<BitwiseOr, body::BitwiseOr>(r, Integers());
  addBinary<BitwiseXor, body::BitwiseXor>(r, Integers());
  addBinary<LogicalXor, body::LogicalXor>(r, NumbersAndBool());
  addBinary<Fmax, body::Fmax>(r, Numbers());
  addBinary<Fmin, body::Fmin>(r, Numbers());
  addBinary<Copysign, body::Copysign>(r, Numbers());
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
