// Quantisation is decomposed in two steps. PaddleSlim's ops become
// quantize_linear and dequantize_linear, which a saved program keeps. Those
// become elementwise ops, which fold into weights and fuse on activations.

#include "Parts.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/QuantizeOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"

namespace pirc::pd {
#define GEN_PASS_DEF_SIMULATEQUANTIZATIONPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static int64_t highestLevel(int64_t bits) { return (1 << (bits - 1)) - 1; }

template <class Op>
static Value makeLinear(Parts &parts, Value x, Value scale, int64_t axis,
                        int64_t bits, int64_t roundType = 0) {
  // Paddle's op must have a zero point and statistics, though it reads neither.
  Value zero = createScalar(parts.builder, parts.loc, 0, DType::F32);
  return parts.make<Op>({x, scale, zero, zero, zero},
                        {{"quant_axis", axis},
                         {"bit_length", bits},
                         {"qmin", -highestLevel(bits) - 1},
                         {"qmax", highestLevel(bits)},
                         {"round_type", roundType}});
}

/// Of each position of `axis`, or of everything if that is negative.
static Value absMax(Parts &parts, Value x, int64_t axis) {
  Dims others;
  for (int64_t i = 0; i < typeOf(x).rank(); ++i)
    if (i != axis)
      others.append(i);
  Value most = parts.make<AbsOp>({x});
  if (!others.empty())
    most = parts.make<MaxOp>({most, parts.ints(others)});
  return parts.reshape(most, parts.ints({-1}));
}

template <class Op>
static Results expandFake(Op op, Parts &parts, bool dequantizes) {
  int64_t axis = -1, bits = op.getBitLength();
  if constexpr (requires { op.getQuantAxis(); })
    axis = op.getQuantAxis();
  Value scale;
  if constexpr (requires { op.getInScale(); })
    scale = op.getInScale();
  else
    scale = absMax(parts, op.getX(), axis);
  Value out = makeLinear<QuantizeLinearOp>(parts, op.getX(), scale, axis, bits,
                                           op.getRoundType());
  if (dequantizes)
    out = makeLinear<DequantizeLinearOp>(parts, out, scale, axis, bits);
  return {out, scale};
}

static Results expand(MovingAverageAbsMaxScaleOp op, Parts &) {
  return {op.getX()};
}

static Results expand(FakeDequantizeMaxAbsOp op, Parts &parts) {
  constexpr int64_t kBits = 8;
  Value scale = parts.scale(op.getScale(),
                            double(highestLevel(kBits)) / op.getMaxRange());
  return {makeLinear<DequantizeLinearOp>(parts, op.getX(), scale, -1, kBits)};
}

static Results expand(FakeChannelWiseDequantizeMaxAbsOp op, Parts &parts) {
  Value scale = op.getScales()[0];
  int64_t axis = op.getQuantAxis();
  if (op.getScales().size() == 2) {
    Value second = parts.cast(op.getScales()[1], typeOf(scale).dtype);
    scale = parts.scale(parts.make<MultiplyOp>({scale, second}),
                        1 / double(highestLevel(op.getQuantBits()[1])));
    axis = op.getXNumColDims();
  }
  return {makeLinear<DequantizeLinearOp>(parts, op.getX(), scale, axis,
                                         op.getQuantBits()[0])};
}

void pd::addQuantizationDecompositions(RewritePatternSet &patterns) {
  addDecompositions<FakeQuantizeAbsMaxOp, FakeChannelWiseQuantizeAbsMaxOp,
                    FakeQuantizeRangeAbsMaxOp,
                    FakeQuantizeMovingAverageAbsMaxOp>(
      patterns, Width::Widened,
      [](auto op, Parts &parts) { return expandFake(op, parts, false); });
  addDecompositions<FakeQuantizeDequantizeAbsMaxOp,
                    FakeChannelWiseQuantizeDequantizeAbsMaxOp,
                    FakeQuantizeDequantizeMovingAverageAbsMaxOp>(
      patterns, Width::Widened,
      [](auto op, Parts &parts) { return expandFake(op, parts, true); });
  addDecompositions<MovingAverageAbsMaxScaleOp, FakeDequantizeMaxAbsOp,
                    FakeChannelWiseDequantizeMaxAbsOp>(
      patterns, Width::AsGiven,
      [](auto op, Parts &parts) { return expand(op, parts); });
}

/// x times `factors`, of which there are as many as the op has scales.
template <class Op>
static Value multiply(Op op, Parts &parts, Value x, Value factors) {
  int64_t axis = op.getQuantAxis();
  if (axis < 0 && isConstant(op.getScale()))
    return parts.make<ScaleOp>({x, factors});
  return parts.make<MultiplyOp>(
      {x, axis < 0 ? parts.reshape(factors, parts.ints({}))
                   : parts.alongAxis(factors, axis, typeOf(x).rank())});
}

/// The factor is rounded as Paddle's is, so that the levels are the same.
static Value simulate(QuantizeLinearOp op, Parts &parts) {
  DType dtype = typeOf(op.getX()).dtype;
  auto most = static_cast<double>(op.getQmax());
  bool goesToEven = op.getRoundType() == 0;
  Value scale = parts.cast(op.getScale(), dtype);
  // For a scale of zero, Paddle either divides by 1e-6 or clips x to zero.
  Value inverse = parts.make<WhereOp>(
      {parts.make<LessEqualOp>({scale, parts.number(1e-30, dtype)}),
       parts.number(goesToEven ? 1e6 : 0, dtype),
       parts.make<ReciprocalOp>({scale})});
  Value levels = multiply(op, parts, op.getX(), parts.scale(inverse, most));
  return parts.make<ClipOp>(
      {goesToEven ? parts.make<RoundOp>({levels})
                  : parts.make<RoundAwayOp>({levels}),
       createScalar(parts.builder, parts.loc, goesToEven ? -most - 1 : -most),
       createScalar(parts.builder, parts.loc, most)});
}

static Value simulate(DequantizeLinearOp op, Parts &parts) {
  DType dtype = computeType(typeOf(op.getY()).dtype);
  Value step =
      parts.make<DivideOp>({parts.cast(op.getScale(), dtype),
                            parts.number(double(op.getQmax()), dtype)});
  return multiply(op, parts, parts.cast(op.getX(), dtype), step);
}

LogicalResult pd::simulateQuantization(func::FuncOp program, bool folds) {
  if (failed(decompose(program)))
    return failure();
  if (!hasOp(program,
             [](SchemaOp op) { return op.getSchema().has(OpFlag::Quantizes); }))
    return success();
  RewritePatternSet patterns(program.getContext());
  addDecompositions<QuantizeLinearOp, DequantizeLinearOp>(
      patterns, Width::Widened, [](auto op, Parts &parts) -> Results {
        return {op.getOnlyObserver() ? Value(op.getX()) : simulate(op, parts),
                nullptr, nullptr, op.getScale()};
      });
  if (failed(applyPatterns(program, std::move(patterns))))
    return failure();
  if (!folds)
    return success();
  // The budget now counts weights that were stored as integers as floats.
  RewritePatternSet folding(program.getContext());
  addFoldingPattern(folding, program);
  return applyPatterns(program, std::move(folding));
}

namespace {
struct SimulateQuantizationPass
    : pd::impl::SimulateQuantizationPassBase<SimulateQuantizationPass> {
  void runOnOperation() override {
    if (failed(simulateQuantization(getOperation(), /*folds=*/true)))
      signalPassFailure();
  }
};
} // namespace
