# RUN: %python %s
import itertools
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


def smoothed(label, prior):
    return 0.75 * label + 0.25 * (1 / 6 if prior is None else prior)


for prior in (None, uniform(0, 1, 1, 6)):
    case("label_smooth", [labels, prior], smoothed, epsilon=0.25)


def divergence(reduction, log_target, x, label):
    if log_target:
        loss = np.exp(label) * (label - x)
    else:
        loss = np.where(label > 0, label * (np.log(label) - x), 0)
    divisors = {"sum": 1, "mean": x.size, "batchmean": len(x)}
    return loss if reduction == "none" else loss.sum() / divisors[reduction]


for reduction, log_target in itertools.product(["none", "sum", "mean", "batchmean"], [False, True]):
    case(
        "kldiv_loss",
        [-np.abs(x), np.where(labels < 0.2, 0, labels)],
        partial(divergence, reduction, log_target),
        reduction=reduction,
        log_target=log_target,
    )


def likelihood(reduction, x, label, weight):
    counts = label != -100
    weights = counts * (1.0 if weight is None else weight[label * counts])
    loss = -weights * np.take_along_axis(x, (label * counts)[:, None], 1)[:, 0]
    if reduction == "none":
        return loss, np.array(0.0)
    return loss.sum() / (
        weights.sum() if reduction == "mean" and counts.any() else 1
    ), weights.sum()


pixels = np.array([[[0, 2], [-100, 1]], [[1, 1], [2, -100]]])
for reduction, (scores, label, weight) in itertools.product(
    ["none", "sum", "mean"],
    [
        (x, np.array([5, -100, 0, 2]), None),
        (x, np.full(4, -100), None),
        (randn(2, 3, 2, 2), pixels, uniform(1, 2, 3)),
    ],
):
    case("nll_loss", [scores, label, weight], partial(likelihood, reduction), reduction=reduction)


def ctc(blank, logits, label, steps, counts):
    """Adds up every path that spells the labels."""
    chances = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    totals = np.zeros((len(label), 1))
    for i, (length, count) in enumerate(zip(steps, counts, strict=True)):
        for path in itertools.product(range(3), repeat=length):
            if [c for c, _ in itertools.groupby(path) if c != blank] == list(label[i, :count]):
                totals[i] += chances[range(length), i, path].prod()
    return np.where(totals > 0, -np.log(totals), 0), None


words = np.array([[1, 2, 2], [2, 1, 0], [1, 1, 1], [0, 0, 0]], "int32")
for blank in (0, 2):
    operands = [randn(4, 4, 3), abs(words - blank), np.array([4, 3, 4, 2]), np.array([3, 2, 3, 0])]
    case("warpctc", operands, partial(ctc, blank), blank=blank)


case(
    "log_loss",
    [uniform(0, 1, 6, 1), uniform(0, 1, 6, 1)],
    lambda x, label: -label * np.log(x + 0.125) - (1 - label) * np.log(1.125 - x),
    epsilon=0.125,
)
case(
    "accuracy",
    [randn(4, 2), np.array([[0, 1], [2, 3], [3, 1], [1, 1]]), np.array([[1], [1], [3], [1]])],
    lambda *_: (np.float32(0.75), np.int32(3), np.int32(4)),
)

main(__name__)
