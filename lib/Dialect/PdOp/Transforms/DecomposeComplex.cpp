// Arithmetic on complex numbers, in terms of their real and imaginary parts.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/FourierOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {
struct Parts {
  Value real, imag;
};
} // namespace

static bool isComplex(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && isa<ComplexType>(type.getElementType());
}

bool pd::hasComplexValues(Operation *op) {
  return llvm::any_of(op->getOperands(), isComplex) ||
         llvm::any_of(op->getResults(), isComplex);
}

static Value zerosLike(GraphBuilder &graph, Value x) {
  return graph.make<FullLikeOp>({x, graph.number(0, DType::F64)});
}

/// x may be real.
static Parts partsOf(GraphBuilder &graph, Value x) {
  if (!isComplex(x))
    return {x, zerosLike(graph, x)};
  // Unless they were broadcast, the parts that made x will do.
  if (auto made = x.getDefiningOp<ComplexOp>()) {
    TensorView real = typeOf(made.getReal());
    if (real.shape == typeOf(made.getImag()).shape &&
        !real.shape.contains(kDynamic) && !kHalf.contains(real.dtype))
      return {made.getReal(), made.getImag()};
  }
  return {graph.make<RealOp>({x}), graph.make<ImagOp>({x})};
}

static Value join(GraphBuilder &graph, Value real, Value imag) {
  return graph.make<ComplexOp>({real, imag});
}

static Value polar(GraphBuilder &graph, Value size, Value angle) {
  return join(graph, graph.multiply(size, graph.make<CosOp>({angle})),
              graph.multiply(size, graph.make<SinOp>({angle})));
}

/// The same op on other operands.
static Value again(GraphBuilder &graph, SchemaOp op, ValueRange operands,
                   ArrayRef<NamedValue> changes = {}) {
  return recreate(graph.builder, graph.loc, op, operands, changes)
      ->getResult(0);
}

/// For an op that treats the two parts alike, and apart.
static Value onEachPart(GraphBuilder &graph, SchemaOp op,
                        ArrayRef<NamedValue> forReal = {},
                        ArrayRef<NamedValue> forImag = {}) {
  SmallVector<Value> real(op->getOperands()), imag(real);
  for (auto [index, value] : llvm::enumerate(op->getOperands()))
    if (isData(specOf(op, index).role)) {
      Parts parts = partsOf(graph, value);
      real[index] = parts.real;
      imag[index] = parts.imag;
    }
  return join(graph, again(graph, op, real, forReal),
              again(graph, op, imag, forImag));
}

template <class Op>
  requires llvm::is_one_of<Op, AddOp, SubtractOp, AddNOp, WhereOp, MeanOp,
                           CumsumOp, OverlapAddOp>::value
static Value expand(Op op, GraphBuilder &graph) {
  return onEachPart(graph, op);
}

static Value expand(ScaleOp op, GraphBuilder &graph) {
  return onEachPart(graph, op, {}, {{"bias", 0.0}});
}

static Value expand(SumOp op, GraphBuilder &graph) {
  DType dtype = typeOf(op.getOut()).dtype;
  NamedValue inParts{"dtype", partType(dtype)};
  if (kComplex.contains(dtype))
    return onEachPart(graph, op, inParts, inParts);
  Value x = graph.make<CastOp>({op.getX()}, {{"dtype", dtype}});
  return again(graph, op, {x, op.getAxis()});
}

template <class Op>
  requires llvm::is_one_of<Op, MultiplyOp, MatmulOp>::value
static Value expand(Op op, GraphBuilder &graph) {
  auto [a, b] = partsOf(graph, op.getX());
  auto [c, d] = partsOf(graph, op.getY());
  Value ac = again(graph, op, {a, c}), bd = again(graph, op, {b, d}),
        ad = again(graph, op, {a, d}), bc = again(graph, op, {b, c});
  return join(graph, graph.subtract(ac, bd), graph.add(ad, bc));
}

static Value expand(SquareOp op, GraphBuilder &graph) {
  return graph.multiply(op.getX(), op.getX());
}

static Value expand(DivideOp op, GraphBuilder &graph) {
  // The square of the divisor's size could overflow, or vanish.
  Value size = graph.make<AbsOp>({op.getY()});
  auto [c, d] = partsOf(graph, op.getY());
  Value turn = join(graph, graph.divide(c, size),
                    graph.scale(graph.divide(d, size), -1));
  auto [real, imag] = partsOf(graph, graph.multiply(op.getX(), turn));
  return join(graph, graph.divide(real, size), graph.divide(imag, size));
}

/// A complex number of rank 0, in the dtype of x.
static Value numberLike(GraphBuilder &graph, double value, Value x) {
  DType dtype = partType(typeOf(x).dtype);
  return join(graph, graph.number(value, dtype), graph.number(0, dtype));
}

static Value expand(ReciprocalOp op, GraphBuilder &graph) {
  return graph.divide(numberLike(graph, 1, op.getX()), op.getX());
}

static Value expand(ExpOp op, GraphBuilder &graph) {
  auto [real, imag] = partsOf(graph, op.getX());
  return polar(graph, graph.make<ExpOp>({real}), imag);
}

static Value expand(LogOp op, GraphBuilder &graph) {
  return join(graph, graph.make<LogOp>({graph.make<AbsOp>({op.getX()})}),
              graph.make<AngleOp>({op.getX()}));
}

static Value expand(SqrtOp op, GraphBuilder &graph) {
  return polar(graph, graph.make<SqrtOp>({graph.make<AbsOp>({op.getX()})}),
               graph.scale(graph.make<AngleOp>({op.getX()}), 0.5));
}

static Value expand(ElementwisePowOp op, GraphBuilder &graph) {
  auto [c, d] = partsOf(graph, op.getY());
  Value size = graph.make<AbsOp>({op.getX()}),
        angle = graph.make<AngleOp>({op.getX()});
  // The logarithm of 0 would make every power of it NaN.
  Value logarithm = graph.whereElse(graph.cast(size, DType::Bool),
                                    graph.make<LogOp>({size}), 0);
  return polar(
      graph,
      graph.divide(graph.make<ElementwisePowOp>({size, c}),
                   graph.make<ExpOp>({graph.multiply(d, angle)})),
      graph.add(graph.multiply(c, angle), graph.multiply(d, logarithm)));
}

static Value expand(PowOp op, GraphBuilder &graph) {
  return graph.make<ElementwisePowOp>(
      {op.getX(), numberLike(graph, op.getY(), op.getX())});
}

template <class Op>
  requires llvm::is_one_of<Op, SinOp, CosOp>::value
static Value expand(Op op, GraphBuilder &graph) {
  auto [a, b] = partsOf(graph, op.getX());
  Value slope = std::is_same_v<Op, SinOp>
                    ? graph.make<CosOp>({a})
                    : graph.scale(graph.make<SinOp>({a}), -1);
  return join(graph,
              graph.multiply(again(graph, op, a), graph.make<CoshOp>({b})),
              graph.multiply(slope, graph.make<SinhOp>({b})));
}

template <class Op>
  requires llvm::is_one_of<Op, EqualOp, NotEqualOp>::value
static Value expand(Op op, GraphBuilder &graph) {
  using Both = std::conditional_t<std::is_same_v<Op, EqualOp>, LogicalAndOp,
                                  LogicalOrOp>;
  auto [a, b] = partsOf(graph, op.getX());
  auto [c, d] = partsOf(graph, op.getY());
  return graph.make<Both>({again(graph, op, {a, c}), again(graph, op, {b, d})});
}

static Value expand(CastOp op, GraphBuilder &graph) {
  DType dtype = typeOf(op.getOut()).dtype;
  auto [real, imag] = partsOf(graph, op.getX());
  if (dtype == DType::Bool)
    return graph.make<LogicalOrOp>({real, imag});
  real = graph.cast(real, partType(dtype));
  return kComplex.contains(dtype)
             ? join(graph, real, graph.cast(imag, partType(dtype)))
             : real;
}

static Value expand(ConjOp op, GraphBuilder &graph) {
  if (!isComplex(op.getX()))
    return op.getX();
  auto [real, imag] = partsOf(graph, op.getX());
  // Unlike `scale`, this changes the sign of a zero.
  return join(graph, real,
              graph.multiply(imag, graph.number(-1, typeOf(imag).dtype)));
}

static Value expand(AngleOp op, GraphBuilder &graph) {
  auto [real, imag] = partsOf(graph, op.getX());
  // A real -0 has the angle 0.
  if (!isComplex(op.getX()))
    real = graph.whereElse(graph.make<NotEqualOp>({real, imag}), real, 0);
  return graph.make<Atan2Op>({imag, real});
}

static Value expand(StftOp op, GraphBuilder &graph) {
  Value frames =
      graph.make<FrameOp>({op.getX()}, {{"frame_length", op.getNFft()},
                                        {"hop_length", op.getHopLength()}});
  return graph.make<FftR2cOp>(
      {graph.multiply(frames, graph.alongAxis(op.getWindow(), 1, 3))},
      {{"axes", std::vector<int64_t>{1}},
       {"normalization",
        std::string(op.getNormalized() ? "ortho" : "backward")},
       {"onesided", op.getOnesided()}});
}

template <class Op>
static LogicalResult expandIfComplex(Op op, PatternRewriter &rewriter) {
  if (!hasComplexValues(op))
    return failure();
  replaceWithExpansion(op, Width::AsGiven, rewriter, [&](GraphBuilder &graph) {
    return Results{expand(op, graph)};
  });
  return success();
}

template <class... Ops>
static void addComplexForms(RewritePatternSet &patterns) {
  (addPattern(patterns, "complex-arithmetic", expandIfComplex<Ops>), ...);
}

void pd::addComplexDecompositions(RewritePatternSet &patterns) {
  addComplexForms<AddOp, SubtractOp, AddNOp, WhereOp, MeanOp, CumsumOp,
                  OverlapAddOp, ScaleOp, SumOp, MultiplyOp, MatmulOp, SquareOp,
                  DivideOp, ReciprocalOp, ExpOp, LogOp, SqrtOp,
                  ElementwisePowOp, PowOp, SinOp, CosOp, EqualOp, NotEqualOp,
                  CastOp>(patterns);
  addDecompositions<ConjOp, AngleOp, StftOp>(
      patterns, Width::Widened,
      [](auto op, GraphBuilder &graph) { return Results{expand(op, graph)}; });
}
