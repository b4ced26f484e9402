# REQUIRES: shared
# RUN: %python %s %shared/models/ppocrv6-tiny-det %S/../Inputs/page.npz
"""In 16 bits, the trained detector finds the text that it finds in f32."""

import subprocess
import sys
import tempfile

import numpy as np

grey = np.load(sys.argv[2])["grey"]
page = (grey[..., None] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]

masks = {}
with tempfile.TemporaryDirectory() as folder:
    np.save(f"{folder}/x.npy", page.transpose(2, 0, 1)[None].astype("float32"))
    for precision in ("f32", "bf16", "f16"):
        flags = [f"--input=x={folder}/x.npy", f"--output-dir={folder}", f"--precision={precision}"]
        subprocess.run(["pirc-run", sys.argv[1], *flags], check=True)
        masks[precision] = np.load(f"{folder}/fetch_name_0.npy") > 0.3

assert 0.05 < masks["f32"].mean() < 0.5
for precision in ("bf16", "f16"):
    overlap = (masks[precision] & masks["f32"]).sum() / (masks[precision] | masks["f32"]).sum()
    print(precision, overlap)
    assert overlap >= 0.98
