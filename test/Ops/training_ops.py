# RUN: %python %s
import itertools
from functools import partial

import numpy as np

import reference
from cases import Host, Wide, case, ints, main, randn, uniform

x = randn(4, 5, 3)
case("dropout", [x, None, 0.25], lambda x, *_: (x, None), is_test=True, mode="upscale_in_train")
case("dropout", [x, None, 0.25], lambda x, *_: (0.75 * x, None), is_test=True)
for mode, p in itertools.product(["upscale_in_train", "downgrade_in_infer"], [0.0, 1.0]):
    case(
        "dropout",
        [x, None, p],
        lambda x, _, p: (x * (1 - p), np.full(x.shape, 1 - p[0], "uint8")),
        mode=mode,
    )


def cross_entropy(axis, use_softmax, x, label):
    loss = reference.cross_entropy(x, label, axis, use_softmax, ignored=2)
    return reference.softmax(x, axis) if use_softmax else x, loss


for axis, use_softmax in itertools.product([1, -1], [True, False]):
    hard = ints(0, 3, *x.sum(axis, keepdims=True).shape)
    for label in (hard, reference.softmax(randn(*x.shape), axis)):
        case(
            "cross_entropy_with_softmax",
            [x if use_softmax else reference.softmax(x, axis), label],
            partial(cross_entropy, axis, use_softmax),
            soft_label=label is not hard,
            use_softmax=use_softmax,
            ignore_index=2,
            axis=axis,
        )


def sgd(param, rate, grad, master):
    new = (param if master is None else master) - rate * grad
    return new, None if master is None else Wide(new)


def adamw(settings, param, grad, rate, first, second, peak, power1, power2, master, skip, *_):
    new = param if master is None else master
    if skip is None or not skip:
        rate = rate * settings.get("lr_ratio", 1)
        first, second = 0.75 * first + 0.25 * grad, 0.875 * second + 0.125 * grad**2
        peak = None if peak is None else np.maximum(peak, second)
        spread = np.sqrt((second if peak is None else peak) / (1 - power2)) + 1e-3
        new = new * (1 - rate * settings.get("coeff", 0)) - rate * first / (1 - power1) / spread
        if not settings.get("use_global_beta_pow"):
            power1, power2 = power1 * 0.75, power2 * 0.875
    state = [first, second, peak, power1, power2, None if master is None else new]
    return new, *(None if s is None else Wide(s) for s in state)


ON_CPU = "ignores master weights and lr_ratio on the CPU"
param, rate = randn(3, 4), Wide(np.array([0.125]))
case("sgd", [param, rate, randn(3, 4), None], sgd)
case(
    "sgd", [param, rate, randn(3, 4), Wide(param)], sgd, multi_precision=True, unlike_paddle=ON_CPU
)
for settings, skip in (
    ({}, None),
    ({"with_decay": True, "coeff": 0.5, "lr_ratio": 0.5}, Host(np.array([False]))),
    ({"amsgrad": True, "use_global_beta_pow": True}, None),
    ({"multi_precision": True}, None),
    ({}, Host(np.array([True]))),
):
    operands = [param, randn(3, 4), rate, Wide(randn(3, 4)), Wide(uniform(0, 1, 3, 4))]
    operands += [Wide(uniform(0, 1, 3, 4)) if "amsgrad" in settings else None]
    operands += [Wide(np.array([0.5])), Wide(np.array([0.25]))]
    operands += [Wide(param) if "multi_precision" in settings else None, skip, 0.75, 0.875, 1e-3]
    unlike = ON_CPU if settings.keys() & {"lr_ratio", "multi_precision"} else ""
    case("adamw", operands, partial(adamw, settings), unlike_paddle=unlike, **settings)
main(__name__)
