"""Trains the example network on generated shapes, and exports it beside this file.

Needs paddlepaddle. Also saves inputs of three sizes, with the results of Paddle's plain kernels.
"""

from pathlib import Path

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle import nn

FOLDER = Path(__file__).resolve().parent
CLASSES = ("disc", "square", "ring", "cross")
rng = np.random.default_rng(0)


def draw(label: int, height: int, width: int) -> NDArray[np.float32]:
    radius = rng.uniform(5, 10)
    rows, columns = np.mgrid[:height, :width]
    y = np.abs(rows - rng.uniform(radius, height - radius))
    x = np.abs(columns - rng.uniform(radius, width - radius))
    distance, extent = np.hypot(y, x), np.maximum(y, x)
    mask = (
        distance < radius,
        extent < 0.85 * radius,
        np.abs(distance - 0.8 * radius) < 1.2,
        (extent < radius) & (np.minimum(y, x) < 1.5),
    )[label]
    return np.asarray(mask + rng.normal(0, 0.1, (1, height, width)), np.float32)


def images(labels: list[int], height: int = 32, width: int = 32) -> NDArray[np.float32]:
    return np.stack([draw(label, height, width) for label in labels])


def block(ins: int, outs: int, size: int, stride: int = 1, groups: int = 1) -> list[nn.Layer]:
    conv = nn.Conv2D(ins, outs, size, stride, size // 2, groups=groups, bias_attr=False)
    return [conv, nn.BatchNorm2D(outs), nn.Hardswish()]


def train() -> nn.Layer:
    network = nn.Sequential(
        *block(1, 8, 3, stride=2),
        *block(8, 16, 3, stride=2),
        *block(16, 16, 5, groups=16),
        *block(16, 24, 1),
        nn.AdaptiveAvgPool2D(1),
        nn.Flatten(),
        nn.Linear(24, len(CLASSES)),
    )
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.02, T_max=400)
    optimizer = paddle.optimizer.Adam(schedule, parameters=network.parameters())
    for _ in range(schedule.T_max):
        labels = rng.integers(0, len(CLASSES), 32).tolist()
        scores = network(paddle.to_tensor(images(labels)))
        nn.functional.cross_entropy(scores, paddle.to_tensor(labels)).backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
    classifier = nn.Sequential(network, nn.Softmax())
    classifier.eval()
    return classifier


def main() -> None:
    paddle.seed(0)
    classifier = train()
    labels = rng.integers(0, len(CLASSES), 1000).tolist()
    guesses = classifier(paddle.to_tensor(images(labels))).numpy().argmax(1)
    print(f"accuracy on new images: {np.mean(guesses == labels):.1%}")

    samples = {"": images([0, 1, 2, 3]), ".1": images([2], 27, 45), ".2": images([3, 0], 40, 23)}
    for suffix, sample in samples.items():
        result = classifier(paddle.to_tensor(sample)).numpy()
        for kind, name, array in (
            ("inputs", "image", sample),
            ("expected", "fetch_name_0", result),
        ):
            (FOLDER / f"{kind}{suffix}").mkdir(exist_ok=True)
            np.save(FOLDER / f"{kind}{suffix}" / f"{name}.npy", array)
    spec = paddle.static.InputSpec([None, 1, None, None], "float32", "image")
    paddle.jit.save(classifier, str(FOLDER / "inference"), input_spec=[spec])
    (FOLDER / "inference.pdiparams.info").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
