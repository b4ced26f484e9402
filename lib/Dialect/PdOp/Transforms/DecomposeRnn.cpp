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
  ValueRange run(Value x, bool isReversed);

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

ValueRange Cell::run(Value x, bool isReversed) {
  DType dtype = typeOf(x).dtype;
  Value inputs = project(x, 0), steps = graph.sizes(x, 0, 1),
        zero = graph.ints({0}), one = graph.ints({1}),
        lengths = op.getSequenceLength();
  if (lengths)
    lengths =
        graph.reshape(graph.cast(lengths, DType::I64), graph.ints({-1, 1}));
  Value shape =
      graph.concat({graph.sizes(x, 0, 2), graph.ints({op.getHiddenSize()})}, 0);
  Results starts{
      zero, graph.make<FullWithTensorOp>({zero, shape}, {{"dtype", dtype}})};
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
  Results states = step(
      graph.make<GatherOp>({inputs, graph.reshape(time, graph.ints({})), zero}),
      carried.drop_front(2));
  Value output = states[0];
  if (lengths) {
    Value isLive = graph.make<LessThanOp>({time, lengths});
    output = graph.make<WhereOp>({isLive, output, graph.number(0, dtype)});
    for (auto [state, old] : llvm::zip_equal(states, carried.drop_front(2)))
      state = graph.make<WhereOp>({isLive, state, old});
  }
  output = graph.make<SetValueWithTensorOp>(
      {carried[1], output, time, add(time, one), one},
      {{"axes", std::vector<int64_t>{0}}});
  states.insert(states.begin(),
                {graph.make<LessThanOp>({next, steps}), next, output});
  YieldOp::create(graph.builder, graph.loc, states);
  return loop.getResults().drop_front();
}

static Results expandRnn(RnnOp op, GraphBuilder &graph) {
  int64_t directions = op.getIsBidirec() ? 2 : 1;
  Value x = op.getX();
  SmallVector<Results> states(op.getPreState().size());
  for (int64_t layer = 0; layer < op.getNumLayers(); ++layer) {
    Results outputs;
    for (int64_t direction = 0; direction < directions; ++direction) {
      ValueRange results = Cell(op, graph, layer * directions + direction)
                               .run(x, direction == 1);
      outputs.push_back(results.front());
      for (auto [list, state] : llvm::zip_equal(states, results.drop_front()))
        list.push_back(state);
    }
    x = graph.concat(outputs, 2);
  }
  Results results{x, nullptr};
  for (const Results &list : states)
    results.push_back(graph.make<StackOp>({ValueRange(list)}));
  return results;
}

void pd::addRnnDecomposition(RewritePatternSet &patterns) {
  addDecompositions<RnnOp>(patterns, Width::Widened, expandRnn);
}
