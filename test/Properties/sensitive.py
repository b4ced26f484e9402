# RUN: %python %s
"""Masks, positions and coordinates keep their digits in 16 bits, however they are written."""

import itertools
from functools import partial

import numpy as np

import reference
from program import DType, Program, run

rng = np.random.default_rng(0)
LEAST = float(np.finfo("float32").min)


class Graph(Program):
    """Each value comes with its array in float64."""

    def given(self, array, dtype="float32"):
        return self.input(array.astype(dtype)), array.astype(dtype).astype("float64")

    def known(self, array):
        array = np.asarray(array, "float32")
        return self.constant(array), array.astype("float64")

    def make(self, name, operands, array, **attrs):
        return self.op(name, [x[0] for x in operands], attrs, [(array.shape, "f32")])[0], array

    def binary(self, name, x, y):
        return self.make(name, [x, y], getattr(np, name)(x[1], y[1]))

    def scale(self, x, factor, bias=0.0):
        return self.make("scale", [x, self.known([factor])], x[1] * factor + bias, bias=bias)

    def floats(self, x):
        return self.make("cast", [x], x[1], dtype=DType("f32"))

    def dense(self, x, width):
        depth = x[1].shape[-1]
        return self.binary(
            "matmul", x, self.known(rng.standard_normal((depth, width)) / depth**0.5)
        )


def masked(graph, rank, kind, least):
    """The first query may see no key, and so weighs them all alike."""
    x = graph.given(rng.standard_normal((2, 2, 8, 8)[-rank:]))
    keeps = np.broadcast_to(np.tri(8, k=-1), x[1].shape)
    scores = graph.binary("matmul", graph.dense(x, 8), graph.dense(x, 8))
    if kind == "input":
        mask = graph.given((1 - keeps) * least)
    elif kind == "integers":
        mask = graph.scale(graph.floats(graph.given(1 - keeps, "int64")), least)
    else:
        filled = np.full(keeps.shape, least)
        like = graph.make("full_like", [scores, graph.known([least])], filled)
        mask = graph.binary("multiply", like, graph.given(1 - keeps))
    summed = graph.binary("add", scores, mask)
    weights = graph.make("softmax", [summed], reference.softmax(summed[1].astype("float32"), -1))
    return graph.binary("matmul", weights, graph.dense(x, 8)), 0.1


def angles(graph, is_input, function):
    steps = np.arange(0, 4000, 37)[:, None]
    positions = graph.given(steps) if is_input else graph.floats(graph.given(steps, "int64"))
    turns = graph.binary("matmul", positions, graph.known([0.5 ** np.arange(8)]))
    turns = graph.make("flip", [turns], turns[1][:, ::-1], axis=[1])
    return graph.dense(graph.make(function, [turns], getattr(np, function)(turns[1])), 8), 0.03


def boxes(graph, kind):
    """To within half a pixel."""
    offsets = graph.dense(graph.given(rng.standard_normal((20, 16))), 4 if kind == "sizes" else 20)
    if kind == "sizes":
        shares = graph.make("sigmoid", [offsets], reference.sigmoid(offsets[1]))
        return graph.binary("multiply", shares, graph.given(np.full((1, 4), 1280))), 0.5
    if kind == "bias":
        return graph.binary("add", offsets, graph.known(np.arange(20) * 64.0)), 0.5
    cells = graph.binary("add", graph.known(np.arange(20)[:, None] + 0.5), offsets)
    return graph.scale(cells, 16.0), 0.5


def norm(graph):
    """The squares are beyond f16."""
    x = graph.dense(graph.given(300 * rng.standard_normal((4, 16))), 16)
    squares = graph.make("square", [x], x[1] ** 2)
    last = graph.constant(np.array([1])), None
    mean = graph.make("mean", [squares, last], squares[1].mean(1, keepdims=True), keepdim=True)
    unit = graph.binary("multiply", x, graph.make("rsqrt", [mean], mean[1] ** -0.5))
    return graph.dense(unit, 8), 0.05


def along(graph, name, x, function, **attrs):
    """Of the last axis."""
    last = graph.constant(np.array([-1])), None
    return graph.make(name, [x, last], function(x[1], -1), **attrs)


def total(graph, x):
    return along(graph, "sum", x, partial(np.sum, keepdims=True), keepdim=True)


def shares(graph, kind):
    """A row of zeros has only the epsilon to divide by, which is 0 in f16."""
    x = graph.dense(graph.given(rng.standard_normal((4, 16)) * [[1], [1], [1], [0]]), 16)
    x = graph.make("abs", [x], np.abs(x[1]))
    sums = total(graph, x)
    if kind == "bias":
        sums = graph.scale(sums, 1.0, 1e-9)
    else:
        limits = graph.known([1e-9]), graph.known([-LEAST])
        sums = graph.make("clip", [sums, *limits], np.maximum(sums[1], 1e-9))
    return graph.dense(graph.binary("divide", x, sums), 8), 0.01


def durations(graph):
    """Their running sum is a position."""
    x = graph.dense(graph.given(rng.standard_normal((2, 16))), 3000)
    return along(graph, "cumsum", graph.make("abs", [x], np.abs(x[1])), np.cumsum), 0.5


def long_sum(graph, kind):
    """Of 100,000 terms near 1."""
    x = graph.dense(graph.given(rng.standard_normal((100000, 16))), 8)
    x = graph.make("abs", [x], np.abs(x[1]))
    rows = graph.make("transpose", [x], x[1].T, perm=[1, 0])
    sums = total(graph, rows) if kind == "sum" else graph.binary("matmul", rows, x)
    return graph.binary("divide", graph.dense(sums, 8), graph.given(np.full(1, 1e5))), 0.05


def small_weights(graph):
    x = graph.dense(graph.given(rng.standard_normal((4, 16))), 16)
    x = graph.make("abs", [x], np.abs(x[1]))
    return graph.binary("matmul", x, graph.known(1e-9 * rng.standard_normal((16, 8)))), 2e-10


def confident(graph, name, function):
    """Probabilities near 1 round to it. The flip keeps them from a fusion with the function."""
    x = graph.dense(graph.given(3 * rng.standard_normal((8, 16)).clip(-1, 1)), 32)
    x = graph.make("sigmoid", [x], reference.sigmoid(x[1]))
    x = graph.make("flip", [x], x[1][::-1], axis=[0])
    labels = [graph.known(np.zeros(x[1].shape))] * (name == "bce_loss")
    return graph.make(name, [x, *labels], function(x[1])), 0.1


graph = Graph()
MASKS = itertools.product((3, 4), ("input", "integers", "full_like"), (LEAST, -1e9))
cases = [
    *((masked, *x) for x in MASKS),
    *((angles, *x) for x in itertools.product((False, True), ("sin", "cos"))),
    *((boxes, kind) for kind in ("sizes", "bias", "cells")),
    (norm,),
    *((shares, kind) for kind in ("bias", "clip")),
    (durations,),
    *((long_sum, kind) for kind in ("sum", "matmul")),
    (small_weights,),
    (confident, "bce_loss", lambda x: -np.log1p(-x)),
    (confident, "atanh", np.arctanh),
]
expected = [build(graph, *settings) for build, *settings in cases]
graph.outputs = [value for (value, _), _ in expected]
faults = []
for device, precision in itertools.product(("cpu", "cuda"), ("bf16", "f16")):
    results = run(graph.text(), graph.inputs, f"--device={device}", f"--precision={precision}")
    for got, ((_, want), allowed), (build, *settings) in zip(results, expected, cases, strict=True):
        if not (error := np.abs(got - want).max()) <= allowed:
            faults.append(f"{device} {precision} {build.__name__} {settings[:1]}: {error}")
assert not faults, "\n".join(faults)
