"""Teaches the example network four new classes: bars at 0, 45, 90 and 135 degrees.

usage: python docs/examples/fine_tune.py FOLDER
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pirc

SOURCE, folder = Path(__file__).parent / "shapes", Path(sys.argv[1])
rng = np.random.default_rng(0)


def bars(count: int) -> tuple[Any, Any]:
    labels = rng.integers(0, 4, count)
    angle = labels.reshape(-1, 1, 1, 1) * np.pi / 4
    y, x = np.mgrid[-16:16, -16:16]
    away = y * np.cos(angle) - x * np.sin(angle) - rng.uniform(-8, 8, angle.shape)
    return ((abs(away) < 1.5) + rng.normal(0, 0.1, away.shape)).astype("float32"), labels


session = pirc.load_for_training(SOURCE, "cross_entropy", "adam", 3e-3).session()
for _ in range(150):
    images, labels = bars(32)
    loss = session.run({"image": images, "label": labels})["loss"]

folder.mkdir(exist_ok=True)
shutil.copy(SOURCE / "inference.json", folder)
session.save(folder / "inference.pdiparams")

images, labels = bars(200)
for path in (SOURCE, folder):
    scores = pirc.load(path).run({"image": images})["fetch_name_0"]
    print(f"{path.name}: {(scores.argmax(1) == labels).mean():.0%} right")
