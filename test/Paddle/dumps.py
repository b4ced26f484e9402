# REQUIRES: shared
# RUN: %python %s %shared/text
# RUN: pirc-opt %shared/logs/switch-ir-debug.log --pd-infer-types | grep -c func.func | grep -x 20
"""Real dumps are read, printed and read again. Those that need no weights match NumPy."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import reference
from program import DTYPES, difference, element_of, input_flags, transform

rng = np.random.default_rng(0)


def randn(*shape, dtype="float32"):
    return rng.standard_normal(shape).astype(dtype)


def assigned(x, v):
    y = np.exp(x)
    y[::2, 1:] = -np.inf
    y[:, 0] = v
    return [y]


def null_operands(x, ids):
    y, mean, variance = reference.instance_norm(x, None, None)
    y, *statistics = reference.layer_norm(y, None, None, 3)
    saved = [mean.ravel(), 1 / np.sqrt(variance.ravel() + 1e-5)]
    return [*saved, *(s[..., 0] for s in statistics), y.repeat(2, 2).repeat(2, 3), np.bincount(ids)]


ARGUMENT = "_jst.0.args.{}".format
SUM = ([{"x": randn(2, 3), "y": randn(2, 3)}], lambda x, y: [np.maximum(x + y, 0)])
ONE_NUMBER = [np.array([n], "float32") for n in (1, 7)]
RUNS = {
    "add-relu": SUM,
    "add-relu-kernel": SUM,
    "bincount-wrong-dtype": (
        [{"_jst.0.a.0": rng.integers(0, 7, 10, "int32")}],
        lambda x: [np.bincount(x)],
    ),
    "combine-concat": (
        [{ARGUMENT(i): randn(5, i + 1, 4, 5, dtype="float64") for i in range(3)}],
        lambda *parts: [np.concatenate(parts, 1)],
    ),
    "split": ([{ARGUMENT(0): randn(4, 5, 6, dtype="float64")}], lambda x: np.split(x, [2, 3], 1)),
    "if-else": ([{"i": i} for i in ONE_NUMBER], lambda i: [4 * i[0] * (i[0] < 5)]),
    "if-else-old": (
        [{"i": i, "a": randn(1)} for i in ONE_NUMBER],
        lambda i, a: [2 * a[0] * (i[0] >= 3)],
    ),
    "while-old": ([{}], lambda: [np.array([10])]),
    "v3-combine-split": ([{"x": randn(2, 6)}], lambda x: [x[:, [1, 2, 0]] + x[:, 3:]]),
    "v3-if": (
        [{"x": np.array([1, n], "float32")} for n in (2, -3)],
        lambda x: [2 * x, np.exp(x)] if x.sum() > 0 else [x - 1, np.abs(x)],
    ),
    "v3-kernel-if": (
        [{"x": randn(n, 2)} for n in (1, 3)],
        lambda x: [(np.tanh if len(x) > 1 else np.abs)(np.hstack([x, np.exp(x)]))],
    ),
    "v3-null-operands": (
        [{"x": randn(1, 2, 4, 4), "ids": np.array([3, 1], "int32")}],
        null_operands,
    ),
    "v3-set-value": ([{"x": randn(3, 4), "v": randn(3)}], assigned),
    "v3-while": ([{"x": randn(2), "n": np.array(n)} for n in (0, 5)], lambda x, n: [n, n * x]),
}


def outputs_of(text, inputs):
    with tempfile.TemporaryDirectory() as folder:
        command = ["pirc-run", "-", f"--output-dir={folder}/out", *input_flags(inputs, folder)]
        subprocess.run(command, input=text, text=True, check=True, stdout=subprocess.DEVNULL)
        return [np.load(file) for file in sorted(Path(folder, "out").iterdir())]


for file in Path(sys.argv[1]).glob("*.pir"):
    original = file.read_text()
    printed = transform(original, "--emit=paddle-text")
    assert transform(printed, "--emit=paddle-text") == printed, file
    assert transform(transform(original)) == transform(original), file
    if re.search(r"builtin\.parameter", original):
        continue
    runs, function = RUNS[file.stem]
    for inputs in runs:
        wanted = function(
            *(x.astype("float64") if x.dtype == DTYPES["f32"] else x for x in inputs.values())
        )
        for text in (original, printed, transform(original)):
            for got, want in zip(outputs_of(text, inputs), wanted, strict=True):
                assert not (fault := difference(got, want, element_of(got), 1e-4)), (file, fault)
