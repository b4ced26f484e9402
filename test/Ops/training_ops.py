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


def stepped(param, master, step, *state):
    new = (param if master is None else master) - step
    return new, *(None if s is None else Wide(s) for s in (*state, None if master is None else new))


def adam(param, grad, rate, first, second, peak, power1, power2, master, skip, *_):
    return adamw({}, param, grad, rate, first, second, peak, power1, power2, master, skip)


def momentum(settings, param, grad, velocity, rate, master):
    own = param if master is None else master
    grad = grad * settings.get("rescale_grad", 1) + settings.get("regularization_coeff", 0) * own
    velocity = 0.75 * velocity + grad
    step = grad + 0.75 * velocity if settings.get("use_nesterov") else velocity
    return stepped(param, master, rate * step, velocity)


def adamax(param, grad, rate, moment, norm, power, master):
    moment, norm = 0.75 * moment + 0.25 * grad, np.maximum(abs(grad), 0.875 * norm + 1e-3)
    return stepped(param, master, rate / (1 - power) * moment / norm, moment, norm)


def rmsprop(param, square, grad, moment, rate, mean, master):
    square = 0.875 * square + 0.125 * grad**2
    mean = None if mean is None else 0.875 * mean + 0.125 * grad
    spread = np.sqrt(square - (0 if mean is None else mean**2) + 1e-3)
    moment = 0.5 * moment + rate * grad / spread
    return stepped(param, master, moment, moment, square, mean)


def adagrad(param, grad, total, rate, master):
    total = total + grad**2
    return stepped(param, master, rate * grad / (np.sqrt(total) + 1e-3), total)


def adadelta(param, grad, squares, updates, rate, master):
    squares = 0.875 * squares + 0.125 * grad**2
    step = np.sqrt((updates + 1e-3) / (squares + 1e-3)) * grad
    return stepped(param, master, rate * step, squares, 0.875 * updates + 0.125 * step**2)


for size, has_master in ((5, False), (5, True), (40001, False)):
    param, grad = randn(size), randn(size)
    signed, positive, other = Wide(randn(size)), *(Wide(uniform(1, 2, size)) for _ in range(2))
    master, half = Wide(param) if has_master else None, Wide(np.array([0.5]))
    update = partial(case, multi_precision=has_master, unlike_paddle=ON_CPU if has_master else "")
    operands = [param, grad, rate, signed, positive, None, half, half, master, None]
    update("adam", [*operands, 0.75, 0.875, 1e-3], adam)
    for settings in (
        {},
        {"use_nesterov": True, "rescale_grad": 0.5},
        {"regularization_method": "l2_decay", "regularization_coeff": 0.25},
    ):
        operands = [param, grad, signed, rate, master]
        update("momentum", operands, partial(momentum, settings), mu=0.75, **settings)
    operands = [param, grad, rate, signed, positive, half, master]
    update("adamax", operands, adamax, beta1=0.75, beta2=0.875, epsilon=1e-3)
    for mean in (None, Wide(uniform(-0.5, 0.5, size))):
        operands = [param, positive, grad, signed, rate, mean, master]
        settings = {"epsilon": 1e-3, "decay": 0.875, "momentum": 0.5, "centered": mean is not None}
        update("rmsprop", operands, rmsprop, **settings)
    update("adagrad", [param, grad, positive, rate, master], adagrad, epsilon=1e-3)
    operands = [param, grad, positive, other, rate, master]
    update("adadelta", operands, adadelta, rho=0.875, epsilon=1e-3)

for most in (0.5, 100.0):
    case(
        "clip_by_norm",
        [randn(3, 4)],
        lambda x, most=most: x * min(1, most / np.linalg.norm(x)),
        max_norm=most,
    )
for last in (1.0, np.inf, np.nan):
    case(
        "check_finite_and_unscale",
        [[randn(2, 3), np.array([2, last])], Wide(np.array([8.0]))],
        lambda xs, scale: (*(x / scale for x in xs), ~np.isfinite(xs[1][1:])),
    )
# Whether the step overflowed, and the scale and the counts of good and bad steps before and after.
for overflowed, before, after in (
    (False, (8, 1, 1), (8, 2, 0)),
    (False, (8, 2, 0), (16, 0, 0)),
    (True, (8, 2, 0), (8, 0, 1)),
    (True, (8, 0, 1), (2, 0, 0)),
    (True, (2, 0, 1), (1, 0, 0)),
):
    state = [(Wide(np.float64(s[:1])), np.int32(s[1:2]), np.int32(s[2:])) for s in (before, after)]
    case(
        "update_loss_scaling",
        [[randn(2, 3)], np.array([overflowed]), *state[0], Host(np.array([False]))],
        lambda xs, found, *_, after=state[1]: (xs[0] * ~found, *after),
        incr_every_n_steps=3,
        decr_every_n_nan_or_inf=2,
        incr_ratio=2.0,
        decr_ratio=0.25,
    )
main(__name__, simd="sgd momentum adam adamw rmsprop")
