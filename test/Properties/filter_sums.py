# RUN: %python %s
"""In bf16, the error of a convolution of a flat image does not grow with the size of its filter."""

import numpy as np

from program import Program, run

rng = np.random.default_rng(0)
# Each sums to zero, so that the result has no rounding of its own to hide theirs.
filters = rng.standard_normal((19, 64, 3, 3))
filters -= filters.mean((1, 2, 3), keepdims=True)
filters[:, 5] = 0
filters[:, 0, 0, 0] -= filters.sum((1, 2, 3))
filters[-1, 7, 1, 1] = np.inf

program = Program()
operands = [
    program.input(np.ones((1, 64, 4, 4), "float32")),
    program.constant(filters.astype("float32")),
]
program.outputs = program.op("conv2d", operands, {}, [((1, 19, 2, 2), "f32")])
(got,) = run(program.text(), program.inputs, "--precision=bf16")
# Rounding each weight to its nearest gives errors of about 0.04.
assert np.abs(got[:, :-1]).max() < 0.008, got
assert (got[:, -1] == np.inf).all()
