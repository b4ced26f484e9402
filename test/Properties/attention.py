# RUN: %python %s
"""Attention, in each way of writing it, is fused and gives what NumPy does."""

import itertools

import numpy as np

import reference
from program import Program, difference, run, transform

rng = np.random.default_rng(0)
for scaled, is_transposed in itertools.product(("q", "k", "scores", None), (False, True)):
    batch, heads, queries, keys, depth = rng.integers(1, 9, 5)
    q, k, v = (rng.standard_normal((batch, heads, n, depth)) for n in (queries, keys, keys))
    want = reference.softmax(q @ k.swapaxes(2, 3) * (0.5 if scaled else 1), -1) @ v
    program = Program()

    def op(name, *operands, program=program, **attrs):
        return program.op(name, operands, attrs, [([None] * 4, "f32")])[0]

    def scale(value, which, scaled=scaled, program=program):
        return op("scale", value, program.constant([0.5])) if which == scaled else value

    stored = (q, k if is_transposed else k.swapaxes(2, 3), v)
    q, k, v = (program.input(x.astype("float32")) for x in stored)
    scores = op("matmul", scale(q, "q"), scale(k, "k"), transpose_y=is_transposed)
    program.outputs = [op("matmul", op("softmax", scale(scores, "scores")), v)]
    fused = transform(program.text(), "--pd-fuse-attention")
    assert "fused_attention" in fused
    assert "softmax" not in fused
    for flags in (("-O0",), ("--device=cuda",)):
        assert not (fault := difference(run(fused, program.inputs, *flags)[0], want, "f32")), fault
