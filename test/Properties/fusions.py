# RUN: %python %s
"""Masks, casts and reductions join chains, and transposes between tokens and images cancel."""

import itertools
import re

import numpy as np

from cases import CUDA
from network import Network
from program import DType, Program, difference, run, transform

rng = np.random.default_rng(0)


def calls_in(lowered):
    """Those on floats."""
    return re.findall(r"phi_kernel.call (\w+)<\w+, \w+, f32", lowered)


def check_masks():
    x, y = rng.standard_normal((2, 3, 700), "float32")
    pixels, given = rng.integers(0, 3, 700, "uint8"), rng.random((3, 1)) < 0.5
    x[0, :3] = np.nan
    program = Program()

    def op(name, element, *operands, **attrs):
        return program.op(name, operands, attrs, [((3, 700), element)])[0]

    a, b, c, d = map(program.input, (x, y, np.tile(pixels, (3, 1)), given))
    both = op("logical_or", "i1", op("greater_than", "i1", a, b), d)
    widened = program.op("cast", [c], {"dtype": DType("f32")}, [((3, 700), "f32")])[0]
    picked = op("where", "f32", op("logical_not", "i1", both), op("floor", "f32", b), widened)
    program.outputs = [picked, op("logical_xor", "i1", op("isnan", "i1", a), d)]
    wanted = np.where((x > y) | given, pixels, np.floor(y)), np.isnan(x) ^ given
    assert transform(program.text(), "--pirc-pipeline").count("phi_kernel.call") == 2
    fused = transform(program.text(), "--pd-fuse-elementwise")
    for flags in ((), ("-O0",), CUDA):
        for got, want in zip(run(fused, program.inputs, *flags), wanted, strict=True):
            np.testing.assert_array_equal(got, want)


def check_producers(hides_sizes):
    network, outputs = Network(rng, hides_sizes), []
    for name, (shape, axes) in itertools.product(
        ["sum", "mean", "max", "min"],
        [((3, 5, 37), (2,)), ((2, 150, 1100), (1,)), ((4, 3000), (0, 1)), ((2, 900, 7), (1,))],
    ):
        # The first operand is the one that is broadcast.
        x, y = network.input(*shape[:-1], 1), network.input(*shape)
        product = network.relu(network.multiply(x, y))
        array = getattr(np, name)(product.array, axes, keepdims=True)
        outputs.append(network.op(name, [product, axes], array, keepdim=True))
    lowered = network.check(outputs)
    assert len(calls_in(lowered)) == len(outputs), lowered
    fused = transform(network.program.text(), "--pd-fuse-elementwise")
    for flags in (("-O0",), CUDA):
        for got, want in zip(run(fused, network.program.inputs, *flags), outputs, strict=True):
            assert not (fault := difference(got, want.array, "f32")), fault


def check_tokens(hides_sizes, batch):
    """With another `batch` than 0, which copies its size, the first reshape mixes images."""
    network = Network(rng, hides_sizes)
    tokens = network.transpose(network.input(2, 30, 8, channels=2), 0, 2, 1)
    sizes = (batch, 8, 5, 12 // (batch or 2))
    image = network.op("reshape", [tokens, sizes], tokens.array.reshape(-1, *sizes[1:]))
    image = network.conv(network.enlarge(image, 2, 1), 16, (3, 3), paddings=[1, 1])
    array = image.array.reshape(*image.array.shape[:2], -1)
    flat = (
        network.op("reshape", [image, (0, 16, -1)], array)
        if hides_sizes
        else network.op("flatten", [image], array, start_axis=2, stop_axis=3)
    )
    lowered = network.check([network.linear(network.transpose(flat, 0, 2, 1), 4, has_bias=True)])
    assert ("transpose" in calls_in(lowered)) == bool(batch), lowered


def check_branches():
    """The mean of several convolutions is one, whose taps all meet the image."""
    network = Network(rng, hides_sizes=False)
    x = network.input(2, 16, 2, 20)
    parts = [network.conv(x, 16, (n, n), True, paddings=[n // 2] * 2) for n in (1, 3, 7)]
    stacked = network.op("stack", [parts], np.stack([x.array for x in parts], -1), axis=-1)
    lowered = network.check([network.op("mean", [stacked, (-1,)], stacked.array.mean(-1))])
    assert calls_in(lowered) == ["transpose", "fused_conv2d", "transpose"], lowered
    assert "tensor<16x16x3x7xf32" in lowered, lowered


check_masks()
check_branches()
for hides_sizes in (False, True):
    check_producers(hides_sizes)
    check_tokens(hides_sizes, batch=0)
    check_tokens(hides_sizes, batch=4)
