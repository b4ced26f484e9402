#include "pirc/Meta/Integer.h"

#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/Matmul.h"
#include "pirc/Meta/Window.h"

using namespace pirc;

void ops::RoundToU8::infer() const {
  require(-128 <= min && min <= max && max <= 127,
          "needs levels from -128 to 127, not from ", min, " to ", max);
  out = {DType::U8, x.shape};
}

template <class Op>
static void inferQuantized(const Op &op, const Dims &sums, int64_t inChannels,
                           int64_t outChannels) {
  // More could overflow 32 bits.
  constexpr int64_t kMostTerms = 1 << 16;
  const TensorView &input = op.call.operands[0], &weights = op.call.operands[1];
  require(!weights.shape.contains(kDynamic) && !weights.shape.contains(0),
          "needs weights of a known size that are not empty, not ", weights);
  bool hasLevels = input.dtype == DType::U8;
  require(!hasLevels || weights.numElements() / outChannels <= kMostTerms,
          "cannot sum more than ", kMostTerms, " products");
  require(hasLevels == bool(op.zeroPoint),
          "needs a zero_point for an input of u8, and for no other");
  require((op.residual && op.residual->dtype == DType::U8) ==
              bool(op.residualScale),
          "needs a residual_scale for a residual of u8, and for no other");
  requireRank(op.scale, 1, "scale");
  requireElements(&op.scale, outChannels, "scale");
  requireElements(op.zeroPoint, inChannels, "zero_point");
  requireElements(op.residualScale, outChannels, "residual_scale");
  op.out = inferWithAddends(op, sums, outChannels);
}

void ops::QuantizedConv2d::infer() const {
  ConvGeometry conv = ConvGeometry::of(*this);
  inferQuantized(*this, conv.outputShape(), conv.inChannels, conv.outChannels);
}

void ops::QuantizedMatmul::infer() const {
  requireRank(y, 2, "y");
  MatmulGeometry product(x.shape, y.shape, false, false);
  if (rowScale) {
    Dims rows = x.shape;
    rows.back() = 1;
    mergeShapes(rows, rowScale->shape, "has rows and a row_scale whose shapes");
  }
  inferQuantized(*this, product.outputShape, product.k, product.n);
}

void pirc::subtractZeroPoints(const ops::QuantizedConv2d &op, int32_t *offsets,
                              int origin) {
  const Dims &shape = op.filter.shape;
  const int8_t *weights = op.filter.as<int8_t>();
  for (int64_t out = 0, taps = shape[2] * shape[3]; out < shape[0]; ++out) {
    const uint8_t *zeros =
        op.zeroPoint->as<uint8_t>() + out / (shape[0] / op.groups) * shape[1];
    int32_t sum = 0;
    for (int64_t c = 0; c < shape[1]; ++c, weights += taps)
      sum += (zeros[c] - origin) * std::accumulate(weights, weights + taps, 0);
    offsets[out] -= sum;
  }
}

void pirc::subtractZeroPoints(const ops::QuantizedMatmul &op, int32_t *offsets,
                              int origin) {
  const int8_t *row = op.y.as<int8_t>();
  for (int64_t i = 0, n = op.y.shape[1]; i < op.y.shape[0]; ++i, row += n) {
    int32_t zero = op.zeroPoint->as<uint8_t>()[i] - origin;
#pragma clang loop vectorize(enable)
    for (int64_t j = 0; j < n; ++j)
      offsets[j] -= zero * row[j];
  }
}
