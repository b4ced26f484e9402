# RUN: %python %s
from functools import partial

import numpy as np

from cases import case, main, randn
from reference import ACTIVATIONS

x = np.concatenate([3 * randn(70), [0, 6, -3, 3, -20, 20, 1e-4]]).reshape(7, 11)
SETTINGS = {
    "leaky_relu": [{"negative_slope": 0.1}],
    "hardsigmoid": [{"slope": 0.3, "offset": 0.4}],
    "gelu": [{"approximate": False}, {"approximate": True}],
}


def apply(function, settings, x):
    return function(x, *settings.values())


for name, function in ACTIVATIONS.items():
    for settings in SETTINGS.get(name, [{}]) if name != "identity" else []:
        reference = partial(apply, function, settings)
        for operand in (x, np.array(0.5), randn(0, 3), np.array([-1000.0, 1000.0]), randn(40000)):
            case(name, [operand], reference, **settings)
        case(name, [np.array([np.nan, 1.0])], reference, unlike_paddle="NaN stays", **settings)

case("tanh", [1e-3 * randn(20)], np.tanh)
case("elu", [x], lambda x: np.where(x > 0, x, 0.5 * np.expm1(x)), alpha=0.5)
case("thresholded_relu", [x], lambda x: np.where(x > 0.5, x, -2), threshold=0.5, value=-2.0)
case(
    "softplus",
    [x],
    lambda x: np.where(2 * x > 5, x, np.log1p(np.exp(2 * x)) / 2),
    beta=2.0,
    threshold=5.0,
)
main(__name__)
