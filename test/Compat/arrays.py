# RUN: %python %s %S/Inputs %cases
"""Tensor arrays give NumPy's results. Format version 1 stored them as bytes, and 2 with a type."""

import itertools
import sys
from pathlib import Path

import numpy as np

from program import difference, run

frozen, cases = map(Path, sys.argv[1:])


def check(file, inputs, expected):
    for level in ("-O0", "-O2"):
        for got, want in zip(run(None, inputs, level, model=frozen / file), expected, strict=True):
            assert got.dtype == want.dtype, (file, got, want)
            assert not (fault := difference(got, want, "f32")), (file, level, fault)


# A loop fills two arrays that start as one. A read converts, and one array mixes ranks and dtypes.
x, turns = np.random.default_rng(0).uniform(-9, 9, (2, 3)).astype("float32"), np.array([3])
files = ("arrays-v1.mlir", "arrays-v1.mlirbc", "arrays-saved-v1.mlirbc")
files += ("arrays-v2.mlir", "arrays-v2.mlirbc")
for file, keeps in itertools.product(files, (True, False)):
    rows = [x * n for n in range(1, 5)]
    joined = [np.concatenate(rows), np.full(4, 2, "int32"), np.array([[1], [2], [3]])]
    popped = [rows[-1], turns, turns * keeps]
    inputs = {"arg0": x, "arg1": turns, "arg2": np.array(keeps)}
    check(file, inputs, [*joined, *popped, x.astype("int32"), x, turns])

# As imported from Paddle, with the types that it declared.
case = cases / "exported-list-as-stack"
inputs = {file.stem: np.load(file) for file in case.glob("inputs/*.npy")}
for file in ("stack-v1.mlir", "stack-v1.mlirbc"):
    check(file, inputs, [np.load(x) for x in sorted(case.glob("expected/*.npy"))])
