# RUN: %python %s %S/Inputs
"""Fusions, as format version 2 stores them, give NumPy's results."""

import itertools
import sys

import numpy as np

from cases import randn
from program import difference, run

x, w, v = randn(3, 4), randn(4, 4), randn(4)
sums = x @ w + v + x
layer = np.where(sums > 0, sums, sums * v) / 2 + 1
chain = x * np.tanh(np.logaddexp(x, 0)) - layer
inputs = {f"arg{i}": array.astype("float32") for i, array in enumerate((x, w, v))}
for suffix, level in itertools.product(("mlir", "mlirbc"), ("-O0", "-O2")):
    results = run(None, inputs, level, model=f"{sys.argv[1]}/fusion-v2.{suffix}")
    for got, want in zip(results, (layer, chain), strict=True):
        assert not (fault := difference(got, want, "f32")), (suffix, level, fault)
