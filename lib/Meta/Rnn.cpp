#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void ops::Rnn::infer() const {
  requireRank(x, 3, "x");
  requireAtLeast(Dims{hiddenSize, numLayers}, 1, "hidden_size or num_layers");
  require(isTest || dropoutProb == 0 || numLayers == 1,
          "does not support dropout_prob = ", dropoutProb, " in training");
  size_t states = mode == "LSTM" ? 2 : 1;
  int64_t directions = isBidirec ? 2 : 1, cells = numLayers * directions,
          gates = hiddenSize * (mode == "LSTM"  ? 4
                                : mode == "GRU" ? 3
                                                : 1);
  require(preState.size() == states && state.size() == states &&
              std::ssize(weightList) == 4 * cells,
          "needs ", states, " states and ", 4 * cells, " weights");
  for (int64_t i = 0; i < 4 * cells; ++i) {
    int64_t width = i % 2                ? hiddenSize
                    : i < 2 * directions ? x.shape[2]
                                         : directions * hiddenSize;
    mergeShapes(weightList[i].shape,
                i < 2 * cells ? Dims{gates, width} : Dims{gates},
                "has a weight and a cell whose shapes");
  }
  Dims shape{cells, x.shape[1], hiddenSize};
  for (const TensorView &first : preState)
    shape =
        mergeShapes(first.shape, shape, "has a state and cells whose shapes");
  requireElements(sequenceLength, shape[1], "sequence_length");
  out = {x.dtype, {x.shape[0], shape[1], directions * hiddenSize}};
  std::ranges::fill(state, TensorView{x.dtype, shape});
  setOptional(dropoutStateOut, {DType::U8, {0}});
  setOptional(reserve, {DType::U8, {0}});
}
