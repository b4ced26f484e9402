// Linear algebra, in terms of products and a few factorisations. Errors grow
// with a matrix's condition, so equations are solved in f64, which AMP leaves.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/FactorizationOps.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Value inF64(GraphBuilder &graph, Value x) {
  return graph.cast(x, DType::F64);
}

static Results expand(MultiDotOp op, GraphBuilder &graph) {
  SmallVector<Value> factors(op.getX());
  // The longest sum goes first, as no later product then has that size.
  while (factors.size() > 1) {
    Value *left =
        llvm::max_element(llvm::drop_end(factors), [](Value a, Value b) {
          return typeOf(a).shape.back() < typeOf(b).shape.back();
        });
    *left = graph.matmul(left[0], false, left[1], false);
    factors.erase(left + 1);
  }
  return factors;
}

static Results expand(MatrixPowerOp op, GraphBuilder &graph) {
  Value x = op.getX(), product;
  int64_t last = typeOf(x).rank() - 1;
  if (op.getN() == 0)
    return {graph.make<ExpandAsOp>(
        {graph.make<EqualOp>({graph.positionsAlong(x, last - 1),
                              graph.positionsAlong(x, last)}),
         x})};
  if (op.getN() < 0)
    x = graph.make<InverseOp>({inF64(graph, x)});
  for (int64_t n = std::abs(op.getN()); n > 0; n /= 2) {
    if (n % 2)
      product = product ? graph.matmul(product, false, x, false) : x;
    if (n > 1)
      x = graph.matmul(x, false, x, false);
  }
  return {product};
}

static Results expand(KronOp op, GraphBuilder &graph) {
  Value x = op.getX(), y = op.getY();
  int64_t rank = typeOf(op.getOut()).rank();
  for (Value *factor : {&x, &y})
    while (typeOf(*factor).rank() < rank)
      *factor = graph.flatten(*factor, 0, 0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Value block = graph.sizes(y, axis, axis + 1),
          all = graph.positions(
              graph.multiply(graph.sizes(x, axis, axis + 1), block),
              DType::I64);
    x = graph.make<IndexSelectOp>({x, graph.make<FloorDivideOp>({all, block})},
                                  {{"axis", axis}});
    y = graph.make<IndexSelectOp>({y, graph.make<RemainderOp>({all, block})},
                                  {{"axis", axis}});
  }
  return {graph.multiply(x, y)};
}

static Results expand(SolveOp op, GraphBuilder &graph) {
  Value inverse = graph.make<InverseOp>({inF64(graph, op.getX())}),
        y = inF64(graph, op.getY());
  if (typeOf(op.getOut()).rank() >= typeOf(inverse).rank())
    return {graph.matmul(inverse, false, y, false)};
  Value columns = graph.matmul(inverse, false,
                               graph.flatten(y, typeOf(y).rank(), 0), false);
  return {graph.pick(columns, typeOf(columns).rank() - 1, 0)};
}

static Value substitute(GraphBuilder &graph, Value factor, bool isUpper,
                        bool transposes, Value right) {
  return graph.make<TriangularSolveOp>(
      {inF64(graph, factor), inF64(graph, right)},
      {{"upper", isUpper}, {"transpose", transposes}});
}

static Results expand(CholeskySolveOp op, GraphBuilder &graph) {
  bool isUpper = op.getUpper();
  Value half = substitute(graph, op.getY(), isUpper, isUpper, op.getX());
  return {substitute(graph, op.getY(), isUpper, !isUpper, half)};
}

static Results expand(LuSolveOp op, GraphBuilder &graph) {
  auto parts = LuUnpackOp::create(graph.builder, graph.loc,
                                  {inF64(graph, op.getLu()), op.getPivots()});
  Value x = inF64(graph, op.getB());
  if (op.getTrans() == "N") {
    x = graph.matmul(parts.getPmat(), true, x, false);
    x = substitute(graph, parts.getL(), false, false, x);
    return {substitute(graph, parts.getU(), true, false, x)};
  }
  x = substitute(graph, parts.getU(), true, true, x);
  x = substitute(graph, parts.getL(), false, true, x);
  return {graph.matmul(parts.getPmat(), false, x, false)};
}

static Results expand(SvdvalsOp op, GraphBuilder &graph) {
  return {SvdOp::create(graph.builder, graph.loc, {op.getX()}).getS()};
}

static Results expand(EigvalsOp op, GraphBuilder &graph) {
  return {graph.make<EigOp>({op.getX()})};
}

static Results expand(EigvalshOp op, GraphBuilder &graph) {
  return EighOp::create(graph.builder, graph.loc, {op.getX()},
                        {{"UPLO", op.getUplo().str()}})
      ->getResults();
}

static Value epsilonOf(GraphBuilder &graph, Value x) {
  return graph.number(typeOf(x).dtype == DType::F64
                          ? std::numeric_limits<double>::epsilon()
                          : std::numeric_limits<float>::epsilon(),
                      DType::F64);
}

/// Which singular values are above both tolerances, of which one may be null.
static Value areAbove(GraphBuilder &graph, Value values, Value absolute,
                      Value relative) {
  auto perMatrix = [&](Value x) {
    return graph.flatten(inF64(graph, x), typeOf(x).rank(), 0);
  };
  Value limit = absolute ? perMatrix(absolute) : graph.number(0, DType::F64);
  if (relative) {
    Value largest = graph.make<MaxOp>({values, graph.ints({-1})});
    limit = graph.make<MaximumOp>(
        {limit, graph.multiply(perMatrix(largest), perMatrix(relative))});
  }
  return graph.make<GreaterThanOp>({values, limit});
}

static Value countOf(GraphBuilder &graph, Value mask) {
  return graph.make<SumOp>({mask, graph.ints({-1})});
}

static Results expand(LstsqOp op, GraphBuilder &graph) {
  Value x = inF64(graph, op.getX()), y = inF64(graph, op.getY()),
        rcond = graph.reshape(inF64(graph, op.getRcond()), graph.ints({}));
  rcond = graph.make<WhereOp>(
      {graph.make<LessThanOp>({rcond, graph.number(0, DType::F64)}),
       epsilonOf(graph, op.getX()), rcond});
  auto svd = SvdOp::create(graph.builder, graph.loc, {x});
  Value counts = areAbove(graph, svd.getS(), {}, rcond),
        factors =
            graph.whereElse(counts, graph.make<ReciprocalOp>({svd.getS()}), 0);
  Value scaled =
      graph.multiply(graph.matmul(svd.getU(), true, y, false),
                     graph.flatten(factors, typeOf(factors).rank(), 0));
  Value solution = graph.matmul(svd.getVh(), true, scaled, false),
        errors = graph.subtract(graph.matmul(x, false, solution, false), y);
  return {solution, graph.sum(graph.make<SquareOp>({errors}), {-2}),
          countOf(graph, counts), svd.getS()};
}

static Value defaultTolerance(GraphBuilder &graph, Value x) {
  int64_t rank = typeOf(x).rank();
  Value side =
      graph.make<MaxOp>({graph.sizes(x, rank - 2, rank), graph.ints({})});
  return graph.multiply(inF64(graph, side), epsilonOf(graph, x));
}

/// With no tolerance, the default.
template <class Op>
static Results rankOf(Op op, GraphBuilder &graph, Value absolute,
                      Value relative) {
  Value x = inF64(graph, op.getX());
  Value values = op.getHermitian()
                     ? graph.make<AbsOp>({graph.make<EighOp>({x})})
                     : graph.make<SvdvalsOp>({x});
  if (!absolute && !relative)
    relative = defaultTolerance(graph, op.getX());
  return {countOf(graph, areAbove(graph, values, absolute, relative))};
}

static Results expand(MatrixRankOp op, GraphBuilder &graph) {
  return rankOf(op, graph,
                op.getUseDefaultTol() ? Value()
                                      : graph.number(op.getTol(), DType::F64),
                {});
}

static Results expand(MatrixRankTolOp op, GraphBuilder &graph) {
  return rankOf(op, graph, op.getUseDefaultTol() ? Value() : op.getAtolTensor(),
                {});
}

static Results expand(MatrixRankAtolRtolOp op, GraphBuilder &graph) {
  Value absolute = op.getAtol(), relative = op.getRtol();
  if (!relative)
    relative = graph.whereElse(graph.make<LogicalNotOp>({absolute}),
                               defaultTolerance(graph, op.getX()), 0);
  return rankOf(op, graph, absolute, relative);
}

void pd::addMatrixDecompositions(RewritePatternSet &patterns) {
  addDecompositions<MultiDotOp, MatrixPowerOp, KronOp, SolveOp, CholeskySolveOp,
                    LuSolveOp, SvdvalsOp, EigvalsOp, EigvalshOp, LstsqOp,
                    MatrixRankOp, MatrixRankTolOp, MatrixRankAtolRtolOp>(
      patterns, Width::Widened,
      [](auto op, GraphBuilder &graph) { return expand(op, graph); });
}
