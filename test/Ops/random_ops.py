# RUN: %python %s
"""Draws whose outcome is certain. seeds.py has the distributions."""

import numpy as np

from cases import case, main

certain = np.eye(4)[[2, 0, 3]]
winners = np.array([[2], [0], [3]])

case("bernoulli", [certain], lambda x: x)
case("multinomial", [3 * certain, 1], lambda *_: winners)
case("multinomial", [certain, 5], lambda *_: winners.repeat(5, 1), replacement=True)
case("multinomial", [certain[0], 1], lambda *_: winners[0])
case("gumbel_softmax", [1024 * certain], lambda _: certain)
case("gumbel_softmax", [1024 * certain.T], lambda _: certain.T, hard=True, axis=0)


def most_likely(x, *_):
    order = np.argsort(-x)
    ranked = np.take_along_axis(x, order, 1)
    return ranked[:, :1], order[:, :1], ranked[:, :2], order[:, :2]


chances = np.array([[0.1, 0.6, 0.3], [0.7, 0.1, 0.2]])
for mode in ("truncated", "non-truncated"):
    for limits in ([np.full((2, 1), 0.5), None], [np.ones(2), np.array([0.5, 0.9])]):
        case(
            "top_p_sampling",
            [chances, *limits, None],
            most_likely,
            k=2,
            mode=mode,
            unlike_paddle="it has only a GPU kernel",
        )


leaky = np.array([-2.0, -0.5, 1, 3])
case(
    "rrelu", [leaky], lambda x: (np.maximum(x, x / 4), None), lower=0.125, upper=0.375, is_test=True
)
case(
    "rrelu",
    [leaky],
    lambda x: (np.maximum(x, x / 4), np.where(x < 0, 0.25, 1)),
    lower=0.25,
    upper=0.25,
)
case(
    "exponential",
    [leaky],
    np.zeros_like,
    lam=float("inf"),
    unlike_paddle="it has only the in-place form",
)

main(__name__)
