// Each layer and direction becomes one product for all inputs, and a loop over
// time, whose body is planned once and writes its results in place.

#include "GraphBuilder.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/IndexOps.h"
#include "pirc/Dialect/PdOp/StructureOps.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

namespace {
class Cell {
public:
  Cell(RnnOp op, GraphBuilder &graph, int64_t index)
      : op(op), graph(graph), index(index) {}

  /// Returns the outputs at all times, and then the last states.
  Results loop(Value x, bool isReversed);
  /// The same with a copy of the cell for each step, which can be
  /// differentiated.
  Results unroll(Value x, bool isReversed);

private:
  Value add(Value x, Value y) { return graph.make<AddOp>({x, y}); }
  Value multiply(Value x, Value y) { return graph.make<MultiplyOp>({x, y}); }
  /// x times the input weights (side 0) or the hidden ones (side 1), and their
  /// bias.
  Value project(Value x, int64_t side) {
    OperandRange weights = op.getWeightList();
    return add(graph.matmul(x, false, weights[2 * index + side], true),
               weights[weights.size() / 2 + 2 * index + side]);
  }
  Results step(Value input, ValueRange states);
  /// The output and then the states. Sequences that have ended give zeros, and
  /// keep their states.
  Results advance(Value input, ValueRange states, Value time);

  RnnOp op;
  GraphBuilder &graph;
  int64_t index;
};
} // namespace

Results Cell::step(Value input, ValueRange states) {
  auto gate = [&](Value gates, int64_t i) {
    return graph.slice(gates, 1, i * op.getHiddenSize(),
                       (i + 1) * op.getHiddenSize());
  };
  auto tanh = [&](Value x) { return graph.make<TanhOp>({x}); };
  Value hidden = project(states[0], 1), sums = add(hidden, input);
  if (op.getMode().starts_with("RNN"))
    return {op.getMode() == "RNN_TANH" ? tanh(sums)
                                       : graph.make<ReluOp>({sums})};
  Value gates = graph.make<SigmoidOp>({sums});
  if (op.getMode() == "GRU") {
    Value fresh =
        tanh(add(gate(input, 2), multiply(gate(gates, 0), gate(hidden, 2))));
    return {add(fresh, multiply(gate(gates, 1),
                                graph.make<SubtractOp>({states[0], fresh})))};
  }
  Value kept = multiply(gate(gates, 1), states[1]);
  Value memory = add(kept, multiply(gate(gates, 0), tanh(gate(sums, 2))));
  return {multiply(gate(gates, 3), tanh(memory)), memory};
}

Results Cell::advance(Value input, ValueRange states, Value time) {
  Results results = step(input, states);
  results.insert(results.begin(), Value(results[0]));
  if (!op.getSequenceLength())
    return results;
  Value lengths = graph.reshape(graph.cast(op.getSequenceLength(), DType::I64),
                                graph.ints({-1, 1})),
        isLive = graph.make<LessThanOp>({time, lengths});
  results[0] = graph.whereElse(isLive, results[0], 0);
  for (auto [state, old] : llvm::zip_equal(llvm::drop_begin(results), states))
    state = graph.make<WhereOp>({isLive, state, old});
  return results;
}

Results Cell::unroll(Value x, bool isReversed) {
  Value projected = project(x, 0);
  int64_t steps = typeOf(x).shape[0];
  SchemaOp inputs =
      createOp(graph.builder, graph.loc, UnbindOp::getSchema(), {projected}, {},
               SmallVector<Type>(steps, projected.getType()));
  Results outputs(steps), results{nullptr};
  for (Value states : op.getPreState())
    results.push_back(graph.pick(states, 0, index));
  for (int64_t i = 0; i < steps; ++i) {
    int64_t time = isReversed ? steps - 1 - i : i;
    results = advance(inputs->getResult(time), ValueRange(results).drop_front(),
                      graph.ints({time}));
    outputs[time] = results[0];
  }
  results[0] = graph.make<StackOp>({ValueRange(outputs)});
  return results;
}

Results Cell::loop(Value x, bool isReversed) {
  DType dtype = typeOf(x).dtype;
  Value inputs = project(x, 0), steps = graph.sizes(x, 0, 1),
        zero = graph.ints({0}), one = graph.ints({1});
  Value shape =
      graph.concat({graph.sizes(x, 0, 2), graph.ints({op.getHiddenSize()})}, 0);
  Results starts{zero, graph.zeros(shape, dtype)};
  for (Value states : op.getPreState())
    starts.push_back(graph.pick(states, 0, index));

  auto loop =
      WhileOp::create(graph.builder, graph.loc, ValueRange(starts).getTypes(),
                      graph.make<LessThanOp>({zero, steps}), starts);
  OpBuilder::InsertionGuard guard(graph.builder);
  ValueRange carried =
      graph.builder
          .createBlock(&loop.getBody(), {}, loop.getResultTypes(),
                       SmallVector<Location>(starts.size(), graph.loc))
          ->getArguments();
  Value next = add(carried[0], one),
        time = isReversed ? graph.make<SubtractOp>({steps, next}) : carried[0];
  Results results = advance(
      graph.make<GatherOp>({inputs, graph.reshape(time, graph.ints({})), zero}),
      carried.drop_front(2), time);
  results[0] = graph.make<SetValueWithTensorOp>(
      {carried[1], results[0], time, add(time, one), one},
      {{"axes", std::vector<int64_t>{0}}});
  results.insert(results.begin(),
                 {graph.make<LessThanOp>({next, steps}), next});
  YieldOp::create(graph.builder, graph.loc, results);
  return Results(loop.getResults().drop_front());
}

static Results expandRnn(RnnOp op, GraphBuilder &graph, bool unrolls) {
  constexpr int64_t kMostSteps = 1024;
  int64_t steps = typeOf(op.getX()).shape[0];
  unrolls &= steps > 0 && steps <= kMostSteps;
  int64_t directions = op.getIsBidirec() ? 2 : 1;
  Value x = op.getX();
  SmallVector<Results> states(op.getPreState().size());
  for (int64_t layer = 0; layer < op.getNumLayers(); ++layer) {
    Results outputs;
    for (int64_t direction = 0; direction < directions; ++direction) {
      Cell cell(op, graph, layer * directions + direction);
      Results results = unrolls ? cell.unroll(x, direction == 1)
                                : cell.loop(x, direction == 1);
      outputs.push_back(results.front());
      for (auto [list, state] :
           llvm::zip_equal(states, llvm::drop_begin(results)))
        list.push_back(state);
    }
    x = graph.concat(outputs, 2);
  }
  Results results{x, nullptr};
  for (const Results &list : states)
    results.push_back(graph.make<StackOp>({ValueRange(list)}));
  return results;
}

void pd::addRnnDecomposition(RewritePatternSet &patterns, bool unrolls) {
  addDecompositions<RnnOp>(patterns, Width::Widened,
                           [=](RnnOp op, GraphBuilder &graph) {
                             return expandRnn(op, graph, unrolls);
                           });
}
