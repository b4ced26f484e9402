# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import case, main, randn
from reference import sigmoid

GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}
TIME, BATCH, INPUT, HIDDEN = 5, 3, 4, 6


def step(mode, given, hidden, states):
    sums = np.split(given + hidden, GATES[mode])
    if mode == "LSTM":
        memory = sigmoid(sums[1]) * states[1] + sigmoid(sums[0]) * np.tanh(sums[2])
        return [sigmoid(sums[3]) * np.tanh(memory), memory]
    if mode == "GRU":
        fresh = np.tanh(given[-HIDDEN:] + sigmoid(sums[0]) * hidden[-HIDDEN:])
        return [sigmoid(sums[1]) * states[0] + (1 - sigmoid(sums[1])) * fresh]
    return [np.tanh(sums[0]) if mode == "RNN_TANH" else np.maximum(sums[0], 0)]


def rnn(mode, directions, x, first_states, weights, lengths, _):
    states, cells = np.array(first_states), len(weights) // 4
    for layer in range(cells // directions):
        out = np.zeros((TIME, BATCH, directions, HIDDEN))
        for direction, n in np.ndindex(directions, BATCH):
            cell = layer * directions + direction
            (w, u), (b, c) = (weights[at : at + 2] for at in (2 * cell, 2 * (cells + cell)))
            for t in range(TIME if lengths is None else lengths[n])[:: -1 if direction else 1]:
                own = states[:, cell, n]
                own[:] = step(mode, w @ x[t, n] + b, u @ own[0] + c, own)
                out[t, n, direction] = own[0]
        x = out.reshape(TIME, BATCH, -1)
    return x, None, *states, None


for mode, (layers, directions, lengths) in itertools.product(
    GATES, [(1, 1, None), (2, 2, np.array([5, 1, 3], "int32"))]
):
    cells, rows = layers * directions, GATES[mode] * HIDDEN
    widths = [INPUT, HIDDEN] * directions + [directions * HIDDEN, HIDDEN] * (cells - directions)
    weights = [randn(rows, n) / 3 for n in widths] + [randn(rows) for _ in widths]
    states = [randn(cells, BATCH, HIDDEN) for _ in range(2 if mode == "LSTM" else 1)]
    case(
        "rnn",
        [randn(TIME, BATCH, INPUT), states, weights, lengths, None],
        partial(rnn, mode, directions),
        mode=mode,
        num_layers=layers,
        is_bidirec=directions == 2,
        input_size=INPUT,
        hidden_size=HIDDEN,
        is_test=True,
        unlike_paddle="needs a dropout state",
    )

main(__name__)
