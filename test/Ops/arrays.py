# RUN: %python %s
"""Random edits of a tensor array do what they do to a list, and leave its old values alone."""

import numpy as np

from cases import ON_CUDA
from program import ARRAY, Program, run, transform

MATRIX = ([None, None], "f32")

rng, program = np.random.default_rng(0), Program()
versions, expected = [(program.op("create_array", [], {}, [ARRAY])[0], [])], []


def expect(values, arrays):
    program.outputs += values
    expected.extend(arrays)


for _ in range(60):
    array, items = versions[-1 if rng.random() < 0.9 else rng.integers(len(versions))]
    items, at = list(items), int(rng.integers(-len(items), len(items) + 1))
    if at < len(items) and rng.random() < 0.2:
        array, popped = program.op("array_pop", [array], {"index": at}, [ARRAY, MATRIX])
        expect([popped], [items.pop(at)])
    else:
        at = len(items) if rng.random() < 0.6 else at
        x = rng.standard_normal((rng.integers(0, 9), 3)).astype("float32")
        array = program.op(
            "array_write", [array, program.input(x), program.constant([at])], {}, [ARRAY]
        )[0]
        items[at : at + 1 or None] = [x]
        expect(program.op("array_read", [array, program.constant([0])], {}, [MATRIX]), items[:1])
    expect(program.op("array_length", [array], {}, [([1], "i64")]), [[len(items)]])
    versions.append((array, items))

assert len(items) > 3
expect(
    program.op("array_to_tensor", [array], {}, [MATRIX, ([None], "i32")]),
    [np.concatenate(items), [len(x) for x in items]],
)
for start, end in ((1, 3), (-2, 99), (-99, -1), (-1, 0), (2, 1), (99, 99)):
    bounds = [program.constant([start]), program.constant([end])]
    (part,) = program.op("slice_array", [array, *bounds], {}, [ARRAY])
    (part,) = program.op("assign_array", [part], {}, [ARRAY])
    kept = items[start : end or None]
    expect(program.op("array_length", [part], {}, [([1], "i64")]), [[len(kept)]])
    if kept:
        expect(
            program.op("array_to_tensor", [part], {}, [MATRIX, None])[:1], [np.concatenate(kept)]
        )
array = versions[0][0]
for at in range(2):
    array = program.op(
        "array_write", [array, program.input(x + at), program.constant([at])], {}, [ARRAY]
    )[0]
settings = {"use_stack": True, "axis": -1}
expect(
    program.op("array_to_tensor", [array], settings, [([None] * 3, "f32"), None])[:1],
    [np.stack([x, x + 1], -1)],
)

text = program.text()
exports = [(transform(text, f"--emit=paddle-{form}"), "-O2") for form in ("json", "text")]
for source, flag in [*((text, flag) for flag in ("-O0", "-O2", *ON_CUDA)), *exports]:
    for got, want in zip(run(source, program.inputs, flag), expected, strict=True):
        assert np.array_equal(got, want), (flag, got, want)
