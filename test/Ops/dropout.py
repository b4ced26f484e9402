# RUN: %python %s
"""In training, dropout keeps the right share, scales what it keeps, and follows its seed."""

import numpy as np

from program import Program, run

program = Program()
x, p = program.input(np.full(20000, 3, "float32")), program.constant([0.25])
for seed in (1, 1, 2, None, None):
    attrs = {"mode": "upscale_in_train", "fix_seed": seed is not None, "seed": seed or 0}
    program.outputs += program.op(
        "dropout", [x, None, p], attrs, [(x.shape, "f32"), (x.shape, "ui8")]
    )
results = run(program.text(), program.inputs)

masks = results[1::2]
for out, mask in zip(results[::2], masks, strict=True):
    assert abs(mask.mean() - 0.75) < 0.02
    assert np.array_equal(out, 4 * mask)
assert np.array_equal(masks[0], masks[1])
assert not np.array_equal(masks[1], masks[2])
assert not np.array_equal(masks[3], masks[4])
