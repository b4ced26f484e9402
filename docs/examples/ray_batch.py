"""Batch inference with Ray Data: classifies many copies of the images in docs/examples/shapes.

usage: python ray_batch.py [CLUSTER-ADDRESS]      (needs ray[data]; by default, a local cluster)
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pirc
import ray

SHAPES = Path(__file__).resolve().parent / "shapes"


class Classify:
    """Each actor unpickles the model once, and so compiles it for its own CPU."""

    def __init__(self, model: pirc.Model) -> None:
        self.model = model

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        (scores,) = self.model.run({"image": batch["data"]}).values()
        return {"label": scores.argmax(1)}


def main() -> None:
    ray.init(sys.argv[1] if len(sys.argv) > 1 else "local", include_dashboard=False)
    # Ray gives each actor one core, so the model should start no threads of its own.
    model = pirc.load(SHAPES, threads=1)
    images = ray.data.from_numpy(
        [np.tile(np.load(SHAPES / "inputs/image.npy"), (25, 1, 1, 1))] * 10
    )
    labels = images.map_batches(
        Classify,
        fn_constructor_args=[model],
        batch_size=50,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(size=2),
    )
    print("images in each class:", np.bincount([row["label"] for row in labels.iter_rows()]))


if __name__ == "__main__":
    main()
