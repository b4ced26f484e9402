# RUN: %python %s
import itertools
from functools import partial

import numpy as np

import reference
from cases import Wide, case, main, randn, uniform


def parameters(size):
    """Each of scale and bias may be absent."""
    return itertools.product([None, Wide(uniform(0.5, 2, size))], [None, Wide(randn(size))])


def batch_norm(axis, trains, x, mean, variance, scale, bias):
    others = tuple(i for i in range(x.ndim) if i != axis % x.ndim)
    centre, spread = (x.mean(others), x.var(others)) if trains else (mean, variance)
    inverse = 1 / np.sqrt(spread + 1e-3)
    y = (np.moveaxis(x, axis, -1) - centre) * inverse * (1 if scale is None else scale)
    y = np.moveaxis(y + (0 if bias is None else bias), -1, axis)
    if not trains:
        return y, *[None] * 5
    moved = [0.75 * mean + 0.25 * centre, 0.75 * variance + 0.25 * spread]
    return y, *map(Wide, [*moved, centre, inverse]), None


for (shape, layout), (scale, bias) in itertools.product(
    [((2, 11, 3, 5), "NCHW"), ((2, 3, 5, 11), "NHWC"), ((4, 11), "NCHW"), ((2, 11, 7), "NCHW")],
    parameters(11),
):
    operands = [randn(*shape), Wide(randn(11)), Wide(uniform(0.5, 2, 11)), scale, bias]
    for trains, flags in (
        (False, {}),
        (False, {"is_test": False, "use_global_stats": True}),
        (True, {"is_test": False}),
        (True, {"trainable_statistics": True}),
    ):
        function = partial(batch_norm, -1 if layout == "NHWC" else 1, trains)
        case(
            "batch_norm",
            operands,
            function,
            data_format=layout,
            epsilon=1e-3,
            momentum=0.75,
            **flags,
        )


def layer_norm(axis, x, scale, bias):
    y, *statistics = reference.layer_norm(x, scale, bias, axis, 5e-4)
    return y, *(Wide(s.reshape(x.shape[:axis])) for s in statistics)


def instance_norm(x, scale, bias):
    y, mean, variance = reference.instance_norm(x, scale, bias, 5e-4)
    return y, Wide(mean.ravel()), Wide(1 / np.sqrt(variance.ravel() + 5e-4))


# In f16, the variance of the second would overflow.
for x in (randn(2, 3, 21), 500 + 400 * randn(2, 3, 700)):
    for axis in (1, 2):
        for scale, bias in parameters(x[(0,) * axis].size):
            case(
                "layer_norm",
                [x, scale, bias],
                partial(layer_norm, axis),
                begin_norm_axis=axis,
                epsilon=5e-4,
            )
    for scale, bias in parameters(3):
        case("instance_norm", [x, scale, bias], instance_norm, epsilon=5e-4)
case("instance_norm", [randn(1, 2, 3, 4, 5), None, None], instance_norm, epsilon=5e-4)


def normalized_sum(x, y, scale, bias):
    return reference.layer_norm(x + y, scale, bias, (x + y).ndim - 1, 5e-4)[0], x + y


for shapes in (((2, 3, 37), (2, 3, 37)), ((3, 1, 37), (5, 37)), ((37,), (4, 37))):
    for scale, bias in parameters(37):
        # In quarters, the sum is exact in 16 bits too.
        addends = [np.round(4 * randn(*shape)) / 4 for shape in shapes]
        case("fused_add_layer_norm", [*addends, scale, bias], normalized_sum, epsilon=5e-4)


def residual_norm(x, bias, residual, scale, shift):
    total = x if residual is None else x + 0.5 * residual + (0 if bias is None else bias)
    if scale is None:
        return total, None, None, None
    y, mean, variance = reference.layer_norm(total, scale, shift, 1)
    spread = (variance.ravel() + 1e-5) ** -0.5
    return y, None if residual is None else total, Wide(mean.ravel()), Wide(spread)


x, norm = randn(3, 16), [Wide(randn(16)), Wide(randn(16))]
for rest in (
    [None, None, *norm],
    [randn(16), randn(3, 16), *norm],
    [None, randn(3, 16), None, None],
):
    case("fused_bias_residual_layernorm", [x, *rest], residual_norm, residual_alpha=0.5)

for x, axis in itertools.product([randn(3, 4, 19), 60 * randn(2, 3, 1100)], [0, 1, -1]):
    case("softmax", [x], partial(reference.softmax, axis=axis), axis=axis)
case("softmax", [np.array([[-np.inf, 0, 1], [np.nan, 0, 1]])], partial(reference.softmax, axis=1))
case("softmax", [np.array(3.0)], np.ones_like)
for shape, axis in (((150, 2), 1), ((70, 7), 1), ((2, 300, 75), 1)):
    case("softmax", [randn(*shape)], partial(reference.softmax, axis=axis), axis=axis)
    case("log_softmax", [randn(*shape)], lambda x: np.log(reference.softmax(x, 1)), axis=axis)


def group_norm(groups, layout, x, scale, bias):
    x = np.moveaxis(x, -1 if layout == "NHWC" else 1, 1)
    y, mean, variance = reference.normalize(x.reshape(len(x), groups, -1), 2, None, None, (), 1e-5)
    y = np.moveaxis(y.reshape(x.shape), 1, -1)
    y = y if scale is None else y * scale + bias
    return (
        y if layout == "NHWC" else np.moveaxis(y, -1, 1),
        Wide(mean[..., 0]),
        Wide(variance[..., 0]),
    )


for layout, shape in itertools.product(
    ["NCHW", "NHWC"], [(2, 6, 7, 6), (3, 6, 6), (2, 6), (1, 6, 25, 6)]
):
    for groups, parameters in ((3, [Wide(randn(6)), Wide(randn(6))]), (1, [None, None])):
        case(
            "group_norm",
            [randn(*shape), *parameters],
            partial(group_norm, groups, layout),
            groups=groups,
            data_format=layout,
            tolerance=1e-4 if len(shape) == 2 else None,
        )
for axis in (0, -1):
    case(
        "log_softmax",
        [9 * randn(3, 40)],
        lambda x, a=axis: np.log(reference.softmax(x, a)),
        axis=axis,
    )


def lrn(x):
    squares = np.pad(x**2, [(0, 0), (2, 2), (0, 0), (0, 0)])
    return x / (1.5 + sum(squares[:, i : i + x.shape[1]] for i in range(5)) / 4) ** 0.75


for layout in ("NCHW", "NHWC"):
    case(
        "lrn",
        [randn(2, 7, 3, 4)],
        lambda x, layout=layout: (reference.in_layout(lrn, layout)(x), None),
        k=1.5,
        alpha=0.25,
        data_format=layout,
    )
for layout, shape in (("NCHW", (3, 1, 1)), ("NHWC", (3,)), ("AnyLayout", (3,))):
    case(
        "affine_channel",
        [randn(2, 3, 4, 3), Wide(randn(3)), Wide(randn(3))],
        lambda x, a, b, shape=shape: x * a.reshape(shape) + b.reshape(shape),
        data_layout=layout,
    )


def normalize(axis, x):
    length = np.sqrt((x**2).sum(axis, keepdims=True) + 0.25)
    return x / length, length


for axis in (1, -1):
    case("norm", [randn(2, 3, 4)], partial(normalize, axis), axis=axis, epsilon=0.25)

main(
    __name__,
    simd="batch_norm layer_norm instance_norm fused_add_layer_norm group_norm softmax log_softmax",
)
