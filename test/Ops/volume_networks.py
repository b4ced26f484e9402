# RUN: %python %s
"""Layers between 3-D convolutions stay right, and need no transposes of their own."""

import itertools

import numpy as np

import reference
import volumes
from cases import randn, uniform
from program import Program, difference, run, transform

# All sizes are equal, so that a parameter would fit the wrong axis too.
SIDE = 4
SHAPE = (SIDE,) * 5
PADDED = {"paddings": [1, 1, 1]}


class Network:
    """Each layer takes and gives a value, with the NCDHW array that it should hold."""

    def __init__(self, is_last, is_dynamic):
        self.program, self.is_last = Program(), is_last
        self.layout = "NDHWC" if is_last else "NCDHW"
        self.declared = [None, *SHAPE[1:]] if is_dynamic else None
        if is_dynamic:
            self.declared[1 if is_last else 2] = None

    def laid_out(self, array):
        return np.moveaxis(array, 1, -1) if self.is_last else array

    def input(self, array):
        return self.program.input(self.laid_out(array).astype("f"), shape=self.declared), array

    def constant(self, array):
        return self.program.constant(array.astype("f"))

    def add(self, name, operands, want, unused=0, **attrs):
        results = [(self.laid_out(want).shape, "f32"), *[None] * unused]
        return self.program.op(name, operands, attrs, results)[0], want

    def conv(self, x):
        weights = randn(SIDE, x[1].shape[1], 3, 3, 3) / 8
        want = volumes.conv(PADDED, x[1], weights)
        operands = [x[0], self.constant(weights)]
        return self.add("conv3d", operands, want, data_format=self.layout, **PADDED)

    def batch_norm(self, x):
        lists = randn(SIDE), uniform(1, 2, SIDE), randn(SIDE), randn(SIDE)
        mean, variance, scale, bias = (each.reshape(-1, 1, 1, 1) for each in lists)
        want = (x[1] - mean) / np.sqrt(variance + 1e-5) * scale + bias
        operands = [x[0], *map(self.constant, lists)]
        layout = "NHWC" if self.is_last else "NCHW"
        return self.add("batch_norm", operands, want, 5, data_format=layout)

    def shift(self, x, axis):
        bias = randn(*(SIDE if i == axis else 1 for i in range(5)))
        return self.add("add", [x[0], self.constant(self.laid_out(bias))], x[1] + bias)

    def pool(self, x, **settings):
        want = volumes.pool(settings, x[1])
        return self.add("pool3d", [x[0]], want, data_format=self.layout, **settings)

    def check(self, output):
        self.program.outputs = [output[0]]
        text = self.program.text("attributes {pd_op.declared_types}")
        for level in ("-O0", "-O2"):
            (got,) = run(text, self.program.inputs, level)
            assert not (fault := difference(got, self.laid_out(output[1]), "f32", 1e-4)), fault
        return transform(text, "--pirc-pipeline")


for is_last, is_dynamic in itertools.product([False, True], repeat=2):
    net = Network(is_last, is_dynamic)
    x = net.input(randn(*SHAPE))
    first = net.batch_norm(net.shift(net.conv(x), 1))
    first = net.add("relu", [first[0]], np.maximum(first[1], 0))
    second = net.batch_norm(net.conv(first))
    both = net.add("add", [first[0], second[0]], first[1] + second[1])
    pooled = net.pool(both, kernel_size=[2, 2, 2], strides=[2, 2, 2])
    lowered = net.check(pooled)
    assert lowered.count("transpose") == (0 if is_last else 2), lowered
    assert "batch_norm" not in lowered, lowered

    # Operands that vary along other axes, or that are broadcast over frames.
    net = Network(is_last, is_dynamic)
    x = net.input(randn(*SHAPE))
    y = net.conv(x)
    for axis in (4, 3, 2, 0):
        y = net.shift(y, axis)
    gate = net.pool(y, kernel_size=[1, 1, 1], adaptive=True, pooling_type="avg")
    gate = net.add("sigmoid", [gate[0]], reference.sigmoid(gate[1]))
    y = net.add("multiply", [gate[0], y[0]], gate[1] * y[1])
    axis = net.program.constant(np.array([4 if is_last else 1]))
    y = net.add("concat", [[y[0], x[0]], axis], np.concatenate([y[1], x[1]], 1))
    y = net.conv(y)
    y = net.add(
        "nearest_interp",
        [y[0], None, [], None],
        y[1].repeat(2, 2),
        scale=[2.0, 1.0, 1.0],
        align_corners=False,
        data_format=net.layout,
    )
    net.check(y)
