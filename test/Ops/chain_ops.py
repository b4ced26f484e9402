# RUN: %python %s
"""Chains as format version 1 wrote them, which become fusions when they are read."""

import numpy as np

import reference
from cases import OWN_FLOAT, case, main, randn, uniform
from reference import ACTIVATIONS


def chain(inputs, steps, function, constants=None):
    constants = constants or [0.0, 0.0] * len(steps.split(","))
    case(
        "fused_elementwise",
        [inputs],
        lambda arrays: function(*arrays),
        steps=steps,
        constants=constants,
        dtype=OWN_FLOAT,
    )


x, positive = randn(3, 8, 5, 8), uniform(0.5, 2, 37)
chain([x, randn(8, 1, 1), randn(8)], "add 0 1, multiply 3 2", lambda a, b, c: (a + b) * c)
chain([randn(5, 1), randn(7)], "subtract 1 0, maximum 2 0", lambda a, b: np.maximum(b - a, a))
chain([positive, uniform(1, 2)], "divide 0 1, minimum 2 1", lambda a, b: np.minimum(a / b, b))
chain([randn(0, 3)], "abs 0, square 1", np.square)
chain([x], "scale 0, clip 1", lambda a: np.clip(a * 0.3 + 0.1, -0.2, 0.4), [0.3, 0.1, -0.2, 0.4])
chain(
    [positive],
    "sqrt 0, rsqrt 1, reciprocal 2, exp 3, log 4, erf 5",
    lambda a: reference.erf(a**0.25),
)
for name in ("identity", "relu", "relu6", "sigmoid", "tanh", "hardswish", "swish", "gelu"):
    chain([x * 4], f"{name} 0, add 0 1", lambda a, name=name: a + ACTIVATIONS[name](a))
chain(
    [x],
    "leaky_relu 0, gelu_tanh 1, hardsigmoid 2",
    lambda a: np.clip(reference.gelu(np.where(a < 0, a / 4, a), True) / 2 + 0.25, 0, 1),
    [0.25, 0.0, 0.0, 0.0, 0.5, 0.25],
)

halves = np.array([*np.arange(-5, 5, 0.25), 0.49999997, 2**23 + 1])
chain(
    [halves], "round 0, round_away 0, subtract 1 2", lambda a: np.rint(a) - reference.round_away(a)
)

main(__name__, simd="fused_elementwise", with_small_values=True)
