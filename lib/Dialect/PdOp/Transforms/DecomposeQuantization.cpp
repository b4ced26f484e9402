// Quantisation is decomposed in two steps. PaddleSlim's ops become
// quantize_linear and dequantize_linear, which a saved program keeps. Those
// become elementwise ops, which fold into weights and fuse on activations.

#include "Quantization.h"
#include "pirc/Dialect/PdOp/Passes.h"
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
static Value makeLinear(GraphBuilder &graph, Value x, Value scale, int64_t axis,
                        int64_t bits, int64_t roundType = 0) {
  // Paddle's op must have a zero point and statistics, though it reads neither.
  Value zero = createScalar(graph.builder, graph.loc, 0, DType::F32);
  return graph.make<Op>({x, scale, zero, zero, zero},
                        {{"quant_axis", axis},
                         {"bit_length", bits},
                         {"qmin", -highestLevel(bits) - 1},
                         {"qmax", highestLevel(bits)},
                         {"round_type", roundType}});
}

Value pd::makeQuantize(GraphBuilder &graph, Value x, Value scale, int64_t axis,
                       int64_t bits, int64_t roundType) {
  return makeLinear<QuantizeLinearOp>(graph, x, scale, axis, bits, roundType);
}

Value pd::makeDequantize(GraphBuilder &graph, Value x, Value scale,
                         int64_t axis, int64_t bits) {
  return makeLinear<DequantizeLinearOp>(graph, x, scale, axis, bits);
}

/// Of each position of `axis`, or of everything if that is negative.
static Value absMax(GraphBuilder &graph, Value x, int64_t axis) {
  Dims others;
  for (int64_t i = 0; i < typeOf(x).rank(); ++i)
    if (i != axis)
      others.append(i);
  Value most = graph.make<AbsOp>({x});
  if (!others.empty())
    most = graph.make<MaxOp>({most, graph.ints(others)});
  return graph.reshape(most, graph.ints({-1}));
}

template <class Op>
static Results expandFake(Op op, GraphBuilder &graph, bool dequantizes) {
  int64_t axis = -1, bits = op.getBitLength();
  if constexpr (requires { op.getQuantAxis(); })
    axis = op.getQuantAxis();
  Value scale;
  if constexpr (requires { op.getInScale(); })
    scale = op.getInScale();
  else
    scale = absMax(graph, op.getX(), axis);
  Value out =
      makeQuantize(graph, op.getX(), scale, axis, bits, op.getRoundType());
  if (dequantizes)
    out = makeDequantize(graph, out, scale, axis, bits);
  return {out, scale};
}

static Results expand(MovingAverageAbsMaxScaleOp op, GraphBuilder &) {
  return {op.getX()};
}

static Results expand(FakeDequantizeMaxAbsOp op, GraphBuilder &graph) {
  constexpr int64_t kBits = 8;
  Value scale = graph.scale(op.getScale(),
                            double(highestLevel(kBits)) / op.getMaxRange());
  return {makeDequantize(graph, op.getX(), scale, -1, kBits)};
}

static Results expand(FakeChannelWiseDequantizeMaxAbsOp op,
                      GraphBuilder &graph) {
  Value scale = op.getScales()[0];
  int64_t axis = op.getQuantAxis();
  if (op.getScales().size() == 2) {
    Value second = graph.cast(op.getScales()[1], typeOf(scale).dtype);
    scale = graph.scale(graph.make<MultiplyOp>({scale, second}),
                        1 / double(highestLevel(op.getQuantBits()[1])));
    axis = op.getXNumColDims();
  }
  return {makeDequantize(graph, op.getX(), scale, axis, op.getQuantBits()[0])};
}

void pd::addQuantizationDecompositions(RewritePatternSet &patterns) {
  addDecompositions<FakeQuantizeAbsMaxOp, FakeChannelWiseQuantizeAbsMaxOp,
                    FakeQuantizeRangeAbsMaxOp,
                    FakeQuantizeMovingAverageAbsMaxOp>(
      patterns, Width::Widened, [](auto op, GraphBuilder &graph) {
        return expandFake(op, graph, false);
      });
  addDecompositions<FakeQuantizeDequantizeAbsMaxOp,
                    FakeChannelWiseQuantizeDequantizeAbsMaxOp,
                    FakeQuantizeDequantizeMovingAverageAbsMaxOp>(
      patterns, Width::Widened,
      [](auto op, GraphBuilder &graph) { return expandFake(op, graph, true); });
  addDecompositions<MovingAverageAbsMaxScaleOp, FakeDequantizeMaxAbsOp,
                    FakeChannelWiseDequantizeMaxAbsOp>(
      patterns, Width::AsGiven,
      [](auto op, GraphBuilder &graph) { return expand(op, graph); });
}

/// x times `factors`, of which there are as many as the op has scales.
template <class Op>
static Value multiply(Op op, GraphBuilder &graph, Value x, Value factors) {
  int64_t axis = op.getQuantAxis();
  if (axis < 0 && isConstant(op.getScale()))
    return graph.make<ScaleOp>({x, factors});
  return graph.make<MultiplyOp>(
      {x, axis < 0 ? graph.reshape(factors, graph.ints({}))
                   : graph.alongAxis(factors, axis, typeOf(x).rank())});
}

/// The factor is rounded as Paddle's is, so that the levels are the same.
Value pd::scaleToLevels(QuantizeLinearOp op, Value x, GraphBuilder &graph) {
  DType dtype = typeOf(op.getX()).dtype;
  bool goesToEven = op.getRoundType() == 0;
  Value scale = graph.cast(op.getScale(), dtype);
  // For a scale of zero, Paddle either divides by 1e-6 or clips x to zero.
  Value inverse = graph.make<WhereOp>(
      {graph.make<LessEqualOp>({scale, graph.number(1e-30, dtype)}),
       graph.number(goesToEven ? 1e6 : 0, dtype),
       graph.make<ReciprocalOp>({scale})});
  return multiply(op, graph, x, graph.scale(inverse, double(op.getQmax())));
}

int64_t pd::lowestLevel(QuantizeLinearOp op) {
  return -op.getQmax() - (op.getRoundType() == 0 ? 1 : 0);
}

static Value simulate(QuantizeLinearOp op, GraphBuilder &graph) {
  Value levels = scaleToLevels(op, op.getX(), graph);
  return graph.make<ClipOp>(
      {op.getRoundType() == 0 ? graph.make<RoundOp>({levels})
                              : graph.make<RoundAwayOp>({levels}),
       createScalar(graph.builder, graph.loc, double(lowestLevel(op))),
       createScalar(graph.builder, graph.loc, double(op.getQmax()))});
}

static Value simulate(DequantizeLinearOp op, GraphBuilder &graph) {
  DType dtype = computeType(typeOf(op.getY()).dtype);
  Value step =
      graph.make<DivideOp>({graph.cast(op.getScale(), dtype),
                            graph.number(double(op.getQmax()), dtype)});
  return multiply(op, graph, graph.cast(op.getX(), dtype), step);
}

template <class Op>
static Results simulateAll(Op op, GraphBuilder &graph) {
  return {op.getOnlyObserver() ? Value(op.getX()) : simulate(op, graph),
          nullptr, nullptr, op.getScale()};
}

static LogicalResult simulateOnConstants(QuantizeLinearOp op,
                                         PatternRewriter &rewriter) {
  if (!isConstant(op.getX()) || !isConstant(op.getScale()))
    return failure();
  replaceWithExpansion(op, Width::Widened, rewriter, [&](GraphBuilder &graph) {
    return simulateAll(op, graph);
  });
  return success();
}

/// PaddleSlim's exports write each scale back as it was.
static LogicalResult freezeScale(SetParameterOp op, PatternRewriter &rewriter) {
  auto read = op.getValue().getDefiningOp<ParameterOp>();
  auto isThis = [&](auto other) {
    return other.getParameterName() == op.getParameterName();
  };
  if (!read || !read.getValue() || !isThis(read) ||
      llvm::none_of(read->getUsers(), llvm::IsaPred<QuantizeLinearOp>) ||
      llvm::count_if(op->getBlock()->getOps<SetParameterOp>(), isThis) > 1)
    return failure();
  rewriter.eraseOp(op);
  rewriter.setInsertionPoint(read);
  rewriter.replaceOpWithNewOp<ConstantOp>(read, read.getType(),
                                          *read.getValue());
  return success();
}

LogicalResult pd::foldQuantizedConstants(func::FuncOp program) {
  RewritePatternSet patterns(program.getContext());
  addPattern(patterns, "freeze-scale", freezeScale);
  addPattern(patterns, "quantize-constants", simulateOnConstants);
  addFoldingPattern(patterns, program);
  return applyPatterns(program, std::move(patterns));
}

LogicalResult pd::simulateQuantization(func::FuncOp program, bool folds) {
  if (failed(decompose(program)))
    return failure();
  if (!hasOp(program,
             [](SchemaOp op) { return op.getSchema().has(OpFlag::Quantizes); }))
    return success();
  RewritePatternSet patterns(program.getContext());
  addDecompositions<QuantizeLinearOp, DequantizeLinearOp>(
      patterns, Width::Widened,
      [](auto op, GraphBuilder &graph) { return simulateAll(op, graph); });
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
