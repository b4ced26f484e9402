# RUN: %python %s
"""A deadline stops a kernel inside one item. Each of these would take many minutes to end."""

import subprocess

import numpy as np

from program import DType, Program


def boxes(program, *shape):
    """No two of them overlap, so each is compared with all before it."""
    count = np.prod(shape[:-1])
    corners = np.resize([0, 0, 0.5, 0.5] if shape[-1] == 4 else [0, 0, 0, 1, 1, 1, 1, 0], shape[-1])
    bounds = [program.constant([n]) for n in (0, 2 * count, 2)]
    starts = program.op("arange", bounds, {"dtype": DType("f32")}, [([count], "f32")])
    column = [*shape[:-1], 1]
    starts = program.op("reshape", [*starts, program.constant(column)], {}, [(column, "f32")])
    offsets = program.constant(corners.astype("float32"))
    return program.op("add", [*starts, offsets], {}, [(shape, "f32")])[0]


def ones(program, *shape):
    return program.op("full", [], {"shape": shape, "value": 1.0}, [(shape, "f32")])[0]


N = 10**6
ALL = {"score_threshold": 0.0, "nms_top_k": -1, "keep_top_k": -1, "background_label": -1}
ROWS = [([None, None], "f32"), None, None]
LONG_CALLS = [
    lambda p: p.op("nms", [boxes(p, N, 4)], {}, [([None], "i64")]),
    lambda p: p.op("multiclass_nms3", [boxes(p, 1, N, 4), ones(p, 1, 1, N), None], ALL, ROWS),
    lambda p: p.op("multiclass_nms3", [boxes(p, 1, N, 8), ones(p, 1, 1, N), None], ALL, ROWS),
    lambda p: p.op("matrix_nms", [boxes(p, 1, N, 4), ones(p, 1, 1, N)], ALL, ROWS),
    lambda p: p.op(
        "pool2d",
        [ones(p, 1, 1, 2 * N, 1), p.constant([1, N])],
        {"data_format": "NHWC"},
        [([1, 1, N + 1, 1], "f32")],
    ),
    lambda p: p.op(
        "max_pool2d_with_index",
        [ones(p, 1, 1, 1, 2 * N)],
        {"kernel_size": [1, N]},
        [([1, 1, 1, N + 1], "f32"), None],
    ),
]

for index, add_call in enumerate(LONG_CALLS):
    program = Program()
    program.outputs = add_call(program)[:1]
    for level in ("-O0", "-O2"):
        command = ["pirc-run", "-", level, "--threads=1", "--timeout=0.2"]
        done = subprocess.run(
            command, input=program.text(), capture_output=True, text=True, timeout=120, check=False
        )
        assert "passed its deadline" in done.stderr, (index, level, done.stderr)
