# RUN: %python %s
"""Every op has a numeric test, and one that takes floats has one in all four float dtypes."""

import importlib
import re
from pathlib import Path

import numpy as np

from cases import CASES
from program import call
from recorded import load

for file in Path(__file__).parent.glob("*_ops.py"):
    importlib.import_module(file.stem)

sections = call(["pirc-opt", "--op-reference"], "").split("\n### ")[1:]
ops = {section.split()[0]: section for section in sections}
assert len(ops) > 100
# These cannot be tested one call at a time.
scenarios = "".join(Path(__file__).with_name(x).read_text() for x in ("arrays.py", "seeds.py"))
tested = {case.op for case in CASES} | set(re.findall(r'program.op\(\s*"(\w+)"', scenarios))
# Gradient ops that only stand for their forward op's rule are compared with Paddle's results.
recordings = load(Path(__file__).parents[1] / "Inputs/differential-gradients.npz").values()
compared = {op for each in recordings for op in re.findall(r'"1\.(\w+_grad)"', each.text)}
compared = {op for op in compared - tested if "Decomposed into" in ops[op]}
assert not (missing := ops.keys() - tested - compared), missing
float_ops = {name for name, text in ops.items() if re.search(r"operand: data \|.*f(16|64)", text)}
float_ops -= compared
assert "conv2d" in float_ops
assert not (missing := float_ops - {case.op for case in CASES if case.is_float()}), missing
# These take complex numbers by a decomposition of their own.
in_parts = {
    name
    for name, text in ops.items()
    if re.search(r"operand: data \|.*c64", text) and re.search(r"Kernels: `cpu` (?!.*c64)", text)
}
assert "add" in in_parts
complex_cases = {case.op for case in CASES if any(map(np.iscomplexobj, case.arrays()))}
assert not (missing := in_parts - complex_cases), missing
