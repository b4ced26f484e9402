#include "pirc/Meta/QuantizeOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

static void requireInference(bool isTest) {
  require(isTest, "does not support is_test = false, which updates statistics "
                  "in training");
}

static void checkBits(int64_t bits) {
  require(bits >= 2 && bits <= 16, "needs from 2 to 16 bits, not ", bits);
}

static void checkRounding(int64_t roundType) {
  require(roundType == 0 || roundType == 1,
          "does not support round_type = ", roundType);
}

static int64_t channelsOf(const TensorView &x, int64_t axis) {
  require(axis >= 0 && axis < x.rank(), "cannot scale ", x, " along the axis ",
          axis);
  return x.shape[axis];
}

static TensorView dequantized(const TensorView &x, const TensorView &scale) {
  return {kFloat.contains(x.dtype) ? x.dtype : scale.dtype, x.shape};
}

/// Inference does not produce running statistics.
template <class Op>
static void omitStatistics(const Op &op) {
  setOptional(op.outState, {});
  setOptional(op.outAccum, {});
}

template <class Op>
static void inferLinear(const Op &op) {
  // Paddle marks its two 8-bit floats by their greatest values.
  require(op.qmax > 0 && op.qmax < 1 << 23 && op.qmax != 448 &&
              op.qmax != 57344,
          "does not support qmax = ", op.qmax);
  if (!op.onlyObserver)
    requireElements(&op.scale,
                    op.quantAxis < 0 ? 1 : channelsOf(op.x, op.quantAxis),
                    "scale");
  op.y = dequantized(op.x, op.scale);
  setOptional(op.outScale, op.scale);
  omitStatistics(op);
}

void ops::QuantizeLinear::infer() const {
  requireInference(isTest);
  checkRounding(roundType);
  inferLinear(*this);
}

void ops::DequantizeLinear::infer() const { inferLinear(*this); }

template <class Op>
static void inferFake(const Op &op) {
  checkBits(op.bitLength);
  checkRounding(op.roundType);
  op.out = like(op.x);
  if constexpr (requires { op.inScale; }) {
    requireInference(op.isTest);
    requireElements(&op.inScale, 1, "in_scale");
    setOptional(op.outScale, op.inScale);
  } else if constexpr (requires { op.quantAxis; }) {
    setOptional(op.outScale, {op.x.dtype, {channelsOf(op.x, op.quantAxis)}});
  } else {
    setOptional(op.outScale, {op.x.dtype, {1}});
  }
  if constexpr (requires { op.outState; })
    omitStatistics(op);
}

void ops::FakeQuantizeAbsMax::infer() const { inferFake(*this); }
void ops::FakeQuantizeDequantizeAbsMax::infer() const { inferFake(*this); }
void ops::FakeChannelWiseQuantizeAbsMax::infer() const { inferFake(*this); }
void ops::FakeChannelWiseQuantizeDequantizeAbsMax::infer() const {
  inferFake(*this);
}
void ops::FakeQuantizeMovingAverageAbsMax::infer() const { inferFake(*this); }
void ops::FakeQuantizeDequantizeMovingAverageAbsMax::infer() const {
  inferFake(*this);
}
void ops::FakeQuantizeRangeAbsMax::infer() const {
  inferFake(*this);
  setOptional(outScales, {});
}

void ops::MovingAverageAbsMaxScale::infer() const {
  requireInference(isTest);
  out = like(x);
  setOptional(outScale, {});
  omitStatistics(*this);
}

void ops::FakeDequantizeMaxAbs::infer() const {
  requireElements(&scale, 1, "scale");
  out = dequantized(x, scale);
}

void ops::FakeChannelWiseDequantizeMaxAbs::infer() const {
  require((scales.size() == 1 || scales.size() == 2) &&
              quantBits.size() >= scales.size(),
          "needs one or two scales, and quant_bits for each");
  std::ranges::for_each(quantBits, checkBits);
  bool hasTwo = scales.size() == 2;
  requireElements(scales.data(),
                  channelsOf(x, hasTwo ? xNumColDims : quantAxis), "scales");
  requireElements(hasTwo ? &scales[1] : nullptr, 1, "scales");
  out = dequantized(x, scales[0]);
}
