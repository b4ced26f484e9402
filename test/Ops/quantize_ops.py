# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import Wide, case, ints, main, uniform
from reference import round_away

STATISTIC = np.ones(1, "float32")


def along(scale, axis, x):
    return scale.reshape([-1 if i == axis else 1 for i in range(x.ndim)])


def quantize(x, scale, most=127, round_type=0, axis=-1):
    scale = along(scale, axis, x)
    factor = most / np.where(scale > 0, scale, 1e-6)
    if round_type == 0:
        return np.clip(np.rint(x * factor), -most - 1, most)
    return round_away(np.clip(x, -scale, scale) * factor)


def dequantize(x, scale, most=127, axis=-1):
    return x * along(scale, axis, x) / most


def sample(scale, most, axis, reach):
    """Values that are far from halves, which two precisions might round apart."""
    levels = ints(-reach, reach + 1, 3, 4, 2, 5) + uniform(-0.2, 0.2, 3, 4, 2, 5)
    return dequantize(levels, scale, most, axis)


def linear(op, x, scale, function, **settings):
    # A zero point changes nothing in Paddle.
    operands = [x, Wide(scale), np.full(scale.shape, 3, "float32"), STATISTIC, STATISTIC]
    unlike = "only its eager kernel dequantises" if op == "dequantize_linear" else ""
    case(
        op,
        operands,
        lambda x, s, *_: (function(x, s), None, None, None),
        unlike_paddle=unlike,
        **settings,
    )


def scales_for(axis):
    return 2.0 ** ints(-3, 3, (3, 4, 1)[axis])


for axis, most, round_type in itertools.product([-1, 0, 1], [7, 127], [0, 1]):
    scale = scales_for(axis) * 1.1
    settings = {"quant_axis": axis, "qmin": -most - 1, "qmax": most}
    function = partial(quantize, most=most, round_type=round_type, axis=axis)
    x = sample(scale, most, axis, most * 3 // 2)
    linear("quantize_linear", x, scale, function, round_type=round_type, **settings)
    levels = ints(-most, most, 3, 4, 2, dtype="int8" if round_type else "float64")
    linear(
        "dequantize_linear", levels, scale, partial(dequantize, most=most, axis=axis), **settings
    )
HALVES = np.array([0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 63.5, 64.5, -64.5, -70, 0.49999997, 0])
for round_type, scale in itertools.product([0, 1], [64.0, 0.0]):
    function = partial(quantize, most=64, round_type=round_type)
    settings = {"quant_axis": -1, "qmax": 64, "round_type": round_type}
    linear("quantize_linear", HALVES, np.array([scale]), function, **settings)
for op in ("quantize_linear", "dequantize_linear"):
    linear(op, HALVES, np.array([3.0]), lambda x, _: x, quant_axis=-1, only_observer=True)


def fake(x, scale, most, round_type, axis, dequantizes):
    levels = quantize(x, scale, most, round_type, axis)
    return dequantize(levels, scale, most, axis) if dequantizes else levels


def by_abs_max(function, axis, x):
    scale = np.abs(x).max(tuple(i for i in range(x.ndim) if i != axis)).reshape(-1)
    return function(x, scale), scale


def by_given_scale(function, unused, x, scale, *_):
    return function(x, scale), *[None] * unused


for bits, round_type, dequantizes in itertools.product([4, 8], [0, 1], [False, True]):
    most, verb = 2 ** (bits - 1) - 1, "quantize_dequantize" if dequantizes else "quantize"
    settings = {"bit_length": bits, "round_type": round_type}
    function = partial(fake, most=most, round_type=round_type, dequantizes=dequantizes)
    for axis in (-1, 0, 1):
        scale = scales_for(axis)
        x = sample(scale, most, axis, most - 1)
        x[..., 0, 0] = -along(scale, axis, x)[..., 0, 0]
        case(
            f"fake_{verb}_abs_max" if axis < 0 else f"fake_channel_wise_{verb}_abs_max",
            [x],
            partial(by_abs_max, partial(function, axis=axis), axis),
            **settings,
            **({} if axis < 0 else {"quant_axis": axis}),
        )
    scale = np.array([1.7])
    operands = [sample(scale, most, -1, most * 3 // 2), Wide(scale), None]
    given = partial(by_given_scale, partial(function, axis=-1))
    settings["is_test"] = True
    case(f"fake_{verb}_moving_average_abs_max", [*operands, None], partial(given, 3), **settings)
    if not dequantizes:
        case("fake_quantize_range_abs_max", operands, partial(given, 2), **settings)

levels = ints(-127, 128, 3, 4, 5).astype("float64")
case(
    "moving_average_abs_max_scale",
    [levels, STATISTIC, STATISTIC],
    lambda x, *_: (x, None, None, None),
    is_test=True,
)
case(
    "fake_dequantize_max_abs",
    [levels, Wide(uniform(1, 2, 1))],
    partial(dequantize, most=5000.5),
    max_range=5000.5,
)
for axis in (0, 1):
    case(
        "fake_channel_wise_dequantize_max_abs",
        [levels, [Wide(uniform(1, 2, 3 + axis))]],
        lambda x, scales, axis=axis: dequantize(x, scales[0], axis=axis),
        quant_axis=axis,
    )
    case(
        "fake_channel_wise_dequantize_max_abs",
        [levels, [Wide(uniform(1, 2, 4 + axis)), Wide(uniform(1, 2, 1))]],
        lambda x, scales, axis=axis: dequantize(x, scales[0] * scales[1], 127 * 7, axis + 1),
        quant_bits=[8, 4],
        x_num_col_dims=axis + 1,
    )

main(__name__)
