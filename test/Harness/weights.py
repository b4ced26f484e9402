"""Writes weights as Paddle stores them."""

import re
import struct
from pathlib import Path

import numpy as np

from program import call


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def weight_record(array):
    """An f32 array as a .pdiparams file holds it."""
    descriptor = b"\x08\x05" + b"".join(b"\x10" + varint(size) for size in array.shape)
    return struct.pack("<IQIi", 0, 0, 0, len(descriptor)) + descriptor + array.tobytes()


def with_weights(model, scratch):
    """pirc-run's arguments for a model's folder. One that has no weights gets seeded ones."""
    if (model / "inference.pdiparams").exists():
        return [model]
    text, rng = call(["pirc-opt", model / "inference.json"], ""), np.random.default_rng(0)
    with open(weights := Path(scratch, "seeded.pdiparams"), "wb") as file:
        for _, sizes in sorted(set(re.findall(r'parameter "(.*?)".*tensor<([\dx]*)f32>', text))):
            shape = [int(size) for size in sizes.split("x")[:-1]]
            file.write(weight_record(np.asarray(rng.uniform(0.01, 0.02, shape), "float32")))
    return [model / "inference.json", f"--weights={weights}"]
