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
case("softsign", [x], lambda x: x / (1 + np.abs(x)))
case("mish", [x], lambda x: x * np.tanh(np.logaddexp(x, 0)))
case("mish", [np.array([-1000.0, 1000.0, np.nan])], lambda x: x * np.tanh(np.logaddexp(x, 0)))
case("mish", [x], lambda x: x * np.tanh(np.where(x > 1, x, np.logaddexp(x, 0))), **{"lambda": 1.0})
case("hardtanh", [x], lambda x: np.clip(x, -1, 2), t_min=-1.0, t_max=2.0)
case("selu", [x], lambda x: 2 * np.where(x > 0, x, 1.5 * np.expm1(x)), scale=2.0, alpha=1.5)
case("celu", [x], lambda x: np.where(x > 0, x, 0.5 * np.expm1(2 * x)), alpha=0.5)
case("logsigmoid", [x], lambda x: -np.logaddexp(-x, 0))
for mode, layout, stored, shape in (
    ("all", "NCHW", (1,), ()),
    ("channel", "NCHW", (3,), (3, 1, 1)),
    ("channel", "NHWC", (5,), (5,)),
    ("element", "NCHW", (1, 3, 4, 5), (3, 4, 5)),
):
    case(
        "prelu",
        [randn(2, 3, 4, 5), randn(*stored)],
        lambda x, a, shape=shape: np.where(x > 0, x, x * a.reshape(shape)),
        mode=mode,
        data_format=layout,
    )
case("swiglu", [x, randn(7, 11)], lambda x, y: ACTIVATIONS["silu"](x) * y)
case("swiglu", [randn(3, 8), None], lambda x, _: ACTIVATIONS["silu"](x[:, :4]) * x[:, 4:])

edges = np.concatenate([x.ravel(), [0.75, -0.75]])
case("softshrink", [edges], lambda x: np.sign(x) * np.maximum(np.abs(x) - 0.75, 0), threshold=0.75)
case("hardshrink", [edges], lambda x: x * (np.abs(x) >= 0.75), threshold=0.75)
case("tanh_shrink", [x], lambda x: x - np.tanh(x))
case("stanh", [x], lambda x: 2 * np.tanh(x / 4), scale_a=0.25, scale_b=2.0)
for eps in (0.0, 0.125):
    case(
        "logit",
        [np.linspace(-0.5, 1.5, 17)],
        lambda x, eps=eps: -np.log(1 / (np.clip(x, eps, 1 - eps) if eps else x) - 1),
        eps=eps,
    )
case("maxout", [randn(2, 6, 3, 4)], lambda x: x.reshape(2, 2, 3, 3, 4).max(2), groups=3)
case("maxout", [randn(2, 6, 3, 4)], lambda x: x.reshape(2, 6, 3, 2, 2).max(4), groups=2, axis=-1)

main(
    __name__,
    simd="relu relu6 leaky_relu sigmoid tanh hardsigmoid hardswish swish silu gelu mish",
    with_small_values=True,
)
