# RUN: %python %s
"""The references are the standard library's, or sums that define the functions."""

import math
from functools import partial

import numpy as np

from cases import Host, case, main, uniform

x = np.concatenate([uniform(0.5, 9, 8), [-0.5, -2.25]]).reshape(2, 5)
BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30}


def polygamma(n, x):
    """The asymptotic series at x + 100, and the recurrence back from there."""
    far = x + 100
    total = -np.log(far) if n == 0 else math.factorial(n - 1) / far**n
    total += math.factorial(n) * (
        0.5 / far ** (n + 1) + sum((x + k) ** -(n + 1.0) for k in range(100))
    )
    for k, number in BERNOULLI.items():
        total += number * math.factorial(k + n - 1) / math.factorial(k) / far ** (k + n)
    return (-1) ** (n + 1) * total


def bessel(order, x):
    return sum(
        (x / 2) ** (2 * k + order) / float(math.factorial(k) * math.factorial(k + order))
        for k in range(40)
    )


def gammaincc(order, x):
    terms = (x ** (order + k) / np.vectorize(math.gamma)(order + k + 1) for k in range(60))
    return 1 - np.exp(-x) * sum(terms)


case("lgamma", [x], np.vectorize(math.lgamma))
case("lgamma", [np.array([0.0, -1, np.inf])], lambda x: np.full(3, np.inf))
case("digamma", [x], partial(polygamma, 0))
case("digamma", [np.array([0.0, -1])], lambda _: np.array([-np.inf, np.nan]))
for n in (1, 2, 3):
    case("polygamma", [x], partial(polygamma, n), n=n)
# Far to the left, only the poles on both sides count.
case(
    "polygamma",
    [Host(np.array([0.5 - 2.0**50]))],
    lambda _: Host(np.array([np.pi**2])),
    n=1,
    unlike_paddle="it would take days",
)
for order in (0, 1):
    case(f"i{order}", [x], partial(bessel, order))
    case(f"i{order}e", [x], lambda x, order=order: bessel(order, x) * np.exp(-np.abs(x)))
case("gammaincc", [uniform(0.5, 5, 2, 5), uniform(0.1, 6, 2, 5)], gammaincc)


@np.vectorize
def inverse(x):
    low, high = -6.0, 6.0
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if math.erf(middle) < x else (low, middle)
    return middle


case("erfinv", [uniform(-0.99, 0.99, 3, 5)], inverse)
case(
    "erfinv",
    [np.array([2.0**-24])],
    inverse,
    unlike_paddle="it gives 0",
)
case("erfinv", [np.array([-1.0, 1, 0])], lambda _: np.array([-np.inf, np.inf, 0]))
case("erfinv", [np.array([2.0])], lambda x: x * np.nan, unlike_paddle="it gives infinity")

main(__name__)
