// The fused ops of language models, most of which Paddle runs only on a GPU.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/NormOps.h"
#include "pirc/Dialect/PdOp/RearrangeOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

/// Shapes a parameter as the axes of x from `first` on.
static Value asRow(GraphBuilder &graph, Value list, Value x, int64_t first) {
  return graph.reshape(graph.cast(list, typeOf(x).dtype),
                       graph.sizes(x, first, typeOf(x).rank()));
}

/// The normalised x, and what each row was multiplied by.
static Results normalize(GraphBuilder &graph, Value x, Value scale,
                         int64_t first, double epsilon) {
  TensorView type = typeOf(x);
  Value axes = graph.ints(Ints(llvm::to_vector(llvm::seq(first, type.rank()))));
  Value squares = graph.make<MeanOp>({graph.make<SquareOp>({x}), axes},
                                     {{"keepdim", true}});
  Value factors = graph.make<RsqrtOp>(
      {graph.add(squares, graph.number(epsilon, type.dtype))});
  Value y = graph.multiply(x, factors);
  return {scale ? graph.multiply(y, asRow(graph, scale, x, first)) : y,
          graph.make<SqueezeOp>({factors, axes})};
}

static Results expand(RmsNormOp op, GraphBuilder &graph) {
  int64_t first =
      typeOf(op.getX()).rank() - std::ssize(op.getNormalizedShape());
  return normalize(graph, op.getX(), op.getScale(), first, op.getEpsilon());
}

static Results expand(FusedRmsNormQuantOp op, GraphBuilder &graph) {
  Value sum = op.getX();
  int64_t first = op.getBeginNormAxis();
  if (op.getResidual())
    sum = graph.add(sum, op.getResidual());
  if (op.getBias())
    sum = graph.add(sum, asRow(graph, op.getBias(), sum, first));
  Results norm =
      normalize(graph, sum, op.getNormWeight(), first, op.getEpsilon());
  if (op.getNormBias())
    norm[0] = graph.add(norm[0], asRow(graph, op.getNormBias(), sum, first));
  return {norm[0], sum, norm[1]};
}

static Results expand(FusedBiasActOp op, GraphBuilder &graph) {
  Value x = op.getX(), gated;
  int64_t last = typeOf(x).rank() - 1;
  StringRef method = op.getActMethod();
  if (op.getBias())
    x = graph.add(x, asRow(graph, op.getBias(), x, last));
  if (method.ends_with("glu")) {
    Value halves = graph.unflatten(x, last, {2}, {});
    x = graph.pick(halves, last, 0);
    gated = graph.pick(halves, last, 1);
  }
  x = method == "relu"     ? graph.make<ReluOp>({x})
      : method == "swiglu" ? graph.make<SiluOp>({x})
                           : graph.make<GeluOp>({x});
  return {gated ? graph.multiply(x, gated) : x};
}

static Results expand(FusedGemmEpilogueOp op, GraphBuilder &graph) {
  Value x = graph.add(
      graph.matmul(op.getX(), op.getTransX(), op.getY(), op.getTransY()),
      op.getBias());
  return {op.getActivation() == "relu" ? graph.make<ReluOp>({x})
          : op.getActivation() == "gelu"
              ? graph.make<GeluOp>({x}, {{"approximate", true}})
              : x};
}

static Results expand(FusedSoftmaxMaskOp op, GraphBuilder &graph) {
  Value x = op.getX();
  return {graph.make<SoftmaxOp>(
      {graph.add(x, graph.cast(op.getMask(), typeOf(x).dtype))})};
}

static Results expand(FusedSoftmaxMaskUpperTriangleOp op, GraphBuilder &graph) {
  Value x = op.getX();
  int64_t last = typeOf(x).rank() - 1;
  Value keys = graph.positionsAlong(x, last),
        isSeen =
            graph.make<LessEqualOp>({keys, graph.positionsAlong(x, last - 1)});
  // A mask that is added can be fused into attention.
  Value mask = graph.whereElse(isSeen, graph.number(0, typeOf(x).dtype),
                               -std::numeric_limits<double>::infinity());
  return {graph.make<SoftmaxOp>({graph.add(x, mask)})};
}

/// Repeats each head of x for the heads of q that share it.
static Value withHeadsOf(GraphBuilder &graph, Value x, Value q) {
  int64_t heads = typeOf(q).shape[2];
  if (heads != kDynamic && heads == typeOf(x).shape[2])
    return x;
  if (int64_t given = typeOf(x).shape[2]; heads > 0 && given > 0)
    return graph.make<RepeatInterleaveOp>(
        {x}, {{"repeats", heads / given}, {"axis", int64_t{2}}});
  Value wanted = graph.sizes(q, 2, 3), given = graph.sizes(x, 2, 3);
  Value sources =
      graph.make<FloorDivideOp>({graph.positions(wanted, DType::I64),
                                 graph.make<FloorDivideOp>({wanted, given})});
  return graph.make<IndexSelectOp>({x, sources}, {{"axis", int64_t{2}}});
}

static Results expand(FlashAttnOp op, GraphBuilder &graph) {
  Value q = op.getQ(), mask = op.getAttnMask();
  TensorView type = typeOf(q);
  auto byHead = [&](Value x) { return graph.transpose(x, {0, 2, 1, 3}); };
  Value scores = graph.matmul(byHead(q), false,
                              byHead(withHeadsOf(graph, op.getK(), q)), true);
  scores = type.shape[3] == kDynamic
               ? graph.multiply(
                     scores,
                     graph.make<RsqrtOp>({graph.sizeAlong(q, 3, type.dtype)}))
               : graph.scale(scores, 1 / std::sqrt(double(type.shape[3])));
  if (op.getCausal()) {
    Value times = graph.positions(graph.sizes(q, 1, 2), DType::I64);
    // The reshape refuses another number of keys.
    Value isSeen = graph.make<LessEqualOp>(
        {graph.reshape(times, graph.sizes(op.getK(), 1, 2)),
         graph.flatten(times, 1, 0)});
    mask = graph.whereElse(isSeen, mask ? mask : graph.number(0, type.dtype),
                           -std::numeric_limits<double>::infinity());
  }
  Value weights =
      graph.make<SoftmaxOp>({mask ? graph.add(scores, mask) : scores});
  return {byHead(graph.matmul(
      weights, false, byHead(withHeadsOf(graph, op.getV(), q)), false))};
}

/// The sines and the cosines, with a last axis of features after `positions`.
static std::array<Value, 2> tablesAt(FusedRotaryPositionEmbeddingOp op,
                                     GraphBuilder &graph, Value positions) {
  if (op.getSin()) {
    auto lookUp = [&](Value table) {
      return graph.make<EmbeddingOp>(
          {positions, graph.flatten(table, 0, typeOf(table).rank() - 1)});
    };
    return {lookUp(op.getSin()), lookUp(op.getCos())};
  }
  Value features = graph.positions(graph.sizes(op.getQ(), 3, 4), DType::F64);
  Value pairs = graph.make<FloorOp>({graph.scale(features, 0.5)});
  Value speeds = graph.make<ExpOp>(
      {graph.divide(graph.scale(pairs, -2 * std::log(op.getRotaryEmbBase())),
                    graph.sizeAlong(op.getQ(), 3, DType::F64))});
  Value angles = graph.multiply(
      graph.flatten(graph.cast(positions, DType::F64), 3, 0), speeds);
  return {graph.make<SinOp>({angles}), graph.make<CosOp>({angles})};
}

static Results expand(FusedRotaryPositionEmbeddingOp op, GraphBuilder &graph) {
  Value q = op.getQ(), positions = op.getPositionIds();
  DType dtype = typeOf(q).dtype;
  if (!positions) {
    int64_t time = op.getTimeMajor() ? 0 : 1;
    positions = graph.flatten(
        graph.positions(graph.sizes(q, time, time + 1), DType::I64), 0, 0);
  }
  if (op.getTimeMajor())
    positions = graph.transpose(positions, {1, 0});
  auto [sin, cos] = tablesAt(op, graph, graph.flatten(positions, 2, 0));

  int64_t pairAxis = op.getUseNeoxRotaryStyle() ? 4 : 3;
  auto inPairs = [&](Value x) {
    return pairAxis == 4 ? graph.unflatten(x, 3, {}, {2})
                         : graph.unflatten(x, 3, {2}, {});
  };
  Value signs = graph.cast(graph.ints({-1, 1}), dtype);
  sin = graph.multiply(inPairs(graph.cast(sin, dtype)),
                       graph.alongAxis(signs, pairAxis, 5));
  sin = graph.flatten(sin, 3, 2);
  cos = graph.cast(cos, dtype);
  Results results{q, op.getK(), op.getV()};
  for (Value &x : results) {
    if (!x)
      continue;
    Value partners =
        graph.make<FlipOp>({inPairs(x)}, {{"axis", std::vector{pairAxis}}});
    x = graph.add(graph.multiply(x, cos),
                  graph.multiply(graph.flatten(partners, 3, 2), sin));
  }
  return results;
}

void pd::addTransformerDecompositions(RewritePatternSet &patterns) {
  auto expander = [](auto op, GraphBuilder &graph) {
    return expand(op, graph);
  };
  addDecompositions<RmsNormOp, FusedRmsNormQuantOp, FusedBiasActOp, FlashAttnOp,
                    FusedRotaryPositionEmbeddingOp, FusedGemmEpilogueOp,
                    FusedSoftmaxMaskOp, FusedSoftmaxMaskUpperTriangleOp>(
      patterns, Width::Widened, expander);
}
