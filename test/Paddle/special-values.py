# RUN: %python %s
"""Paddle's JSON spells out infinities and NaN, and so does pirc's."""

import numpy as np

from program import DType, Program, run, transform

values, program = [np.inf, -np.inf, np.nan], Program()
program.outputs = program.op(
    "assign_value", [], {"shape": [3], "dtype": DType("f32"), "values": values}, [([3], "f32")]
)
text = transform(program.text(), "--emit=paddle-json")
assert all(f'"VD":"{name}"' in text for name in ("INF", "-INF", "NAN"))
for spelling in ("NAN", "NaN"):
    np.testing.assert_array_equal(run(text.replace("NAN", spelling), {})[0], values)
