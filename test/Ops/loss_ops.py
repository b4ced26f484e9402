# RUN: %python %s
from functools import partial

import numpy as np

from cases import case, main, randn, uniform

x, labels = 4 * randn(4, 6), uniform(0, 0.9, 4, 6)


def with_logits(normalize, x, label, weight):
    loss = (1 - label) * x + (1 if weight is None else weight) * np.logaddexp(-x, 0)
    return loss * (label != -1) / ((label != -1).sum() if normalize else 1)


for normalize, weight in ((False, None), (True, None), (False, uniform(1, 2, 4, 6))):
    case(
        "sigmoid_cross_entropy_with_logits",
        [x, np.where(labels < 0.2, -1, labels), weight],
        partial(with_logits, normalize),
        normalize=normalize,
        ignore_index=-1,
    )


def binary_cross_entropy(p, label):
    return -label * np.maximum(np.log(p), -100) - (1 - label) * np.maximum(np.log(1 - p), -100)


def huber(x, label):
    size = np.abs(label - x)
    return np.where(size <= 1.5, size**2 / 2, 1.5 * size - 1.125), label - x


case("bce_loss", [uniform(0, 1, 4, 6), labels], binary_cross_entropy)
case("bce_loss", [np.array([0.0, 1, 1]), np.array([1.0, 1, 0])], binary_cross_entropy)
case("huber_loss", [x, labels], huber, delta=1.5)

main(__name__)
