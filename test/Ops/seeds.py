# RUN: %python %s
"""Random ops have the right distribution, and follow their seeds on every device."""

import numpy as np

from program import DType, Program, run

program = Program()
shape, low, high = (program.constant(x) for x in ([200, 200], [-1.0], [3.0]))
for seed in (7, 7, 8, 0, 0):
    result = [((200, 200), "f32")]
    program.outputs += program.op("uniform", [shape, low, high], {"seed": seed}, result)
    program.outputs += program.op(
        "gaussian", [shape], {"seed": seed, "mean": 1.0, "std": 2.0}, result
    )
settings = {"low": -2, "high": 3, "dtype": DType("i32")}
program.outputs += program.op("randint", [shape], settings, [((200, 200), "i32")])

runs = [run(program.text(), {}, flag) for flag in ("--threads=1", "--threads=3", "--device=cuda")]
for *floats, whole in runs:
    for uniform, normal in zip(floats[::2], floats[1::2], strict=True):
        assert np.allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [-1, 0, 1, 3], atol=0.05)
        assert np.allclose(
            np.quantile(normal, [0.0228, 0.1587, 0.5, 0.9772]), [-3, -1, 1, 5], atol=0.1
        )
    for draws in (floats[::2], floats[1::2]):
        assert np.array_equal(draws[0], draws[1])
        assert len({draw.tobytes() for draw in draws}) == 4
    assert np.allclose(floats[:6], runs[0][:6], atol=1e-6)
    assert np.allclose(np.bincount(whole.ravel() + 2) / whole.size, [0.2] * 5, atol=0.01)
