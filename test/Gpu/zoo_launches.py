# REQUIRES: host-device, shared
# RUN: %python %s %shared/models
"""The launches of PaddleOCR's mobile models, in f16."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from device_log import ONLY_PLANS, launches, logged
from weights import with_weights

for name, shape, most in (("det", (1, 3, 736, 736), 100), ("rec", (1, 3, 48, 320), 85)):
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", np.zeros(shape, "float32"))
        model = with_weights(Path(sys.argv[1], f"ppocrv5-mobile-{name}"), folder)
        log = logged(*model, f"--input=x={folder}/x.npy", "--precision=f16", environment=ONLY_PLANS)
    print(name, len(launches(log)))
    assert 50 < len(launches(log)) <= most, "\n".join(launches(log))
