"""Recipes that start from what Paddle's Python API accepts, whether or not pirc has it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import paddle
from draw import Draw, Recipe, Tensor, recipe
from paddle import _C_ops
from paddle.nn import functional

INTEGERS = ("int32", "int64")
TENSOR_NAMES = ("x", "y", "input", "other", "label", "target")
# Their results are random, or are whatever was in memory.
UNREPEATABLE = (
    "bernoulli",
    "dropout",
    "empty",
    "gumbel",
    "multinomial",
    "poisson",
    "rand",
    "rrelu",
    "standard_gamma",
)


def call_with_tensors(function: Callable[..., Any], count: int, d: Draw, x: Tensor) -> Any:
    parameters = inspect.signature(function).parameters.values()
    options = {p.name: d.flag() for p in parameters if isinstance(p.default, bool)}
    options |= {p.name: d.axis(x) for p in parameters if p.name == "axis" and d.flag()}
    return function(x, *(d.tensor(x.shape, x.dtype) for _ in range(count - 1)), **options)


def public_functions() -> dict[str, Recipe]:
    """Every function that needs only tensors, in any real dtype, with its switches drawn."""
    found = {}
    for module in (paddle, functional, paddle.linalg, paddle.fft):
        for name in module.__all__:
            function = getattr(module, name, None)
            if not inspect.isroutine(function) or name.endswith("_"):
                continue
            try:
                parameters = inspect.signature(function).parameters.values()
            except ValueError:
                continue
            needed = [p.name for p in parameters if p.default is p.empty and p.name != "kwargs"]
            is_repeatable = not any(word in name for word in UNREPEATABLE)
            if needed and set(needed) <= set(TENSOR_NAMES) and is_repeatable:
                found[f"{module.__name__}.{name}"] = Recipe(
                    partial(call_with_tensors, function, len(needed)),
                    range(1, 4),
                    ("float32", *INTEGERS, "bool"),
                    is_smooth=False,
                    takes_empty=False,
                )
    return found


def decimal(d: Draw, low: int, high: int) -> float:
    """In tenths, most of which no float holds."""
    return d.int(10 * low + 1, 10 * high) / 10


@recipe([1], INTEGERS, smooth=False)
def float_of_integers(d: Draw, x: Tensor) -> Any:
    names = ("exp", "expm1", "log", "log2", "log10", "log1p", "sqrt")
    return [
        *(getattr(paddle, name)(x.abs() + 1) for name in names),
        paddle.atan2(x, d.broadcast(x)),
    ]


@recipe([0], smooth=False)
def inexact_ranges(d: Draw, x: Tensor) -> Any:
    bounds = [(decimal(d, -2, 2), d.int(0, 9), decimal(d, 0, 1) * d.of(1, -1)) for _ in range(4)]
    ranges = [paddle.arange(a, round(a + n * by, 1), by, x.dtype) for a, n, by in bounds]
    return [*ranges, paddle.arange(decimal(d, -3, 0), decimal(d, 3, 9), decimal(d, 1, 3), "int32")]


@recipe([0], ["float32"], smooth=False)
def inexact_scales(d: Draw, _: Tensor) -> Any:
    mode, layout = d.of(
        *[("nearest", "NCHW")] * 2, ("bilinear", "NCHW"), ("linear", "NCW"), ("trilinear", "NCDHW")
    )
    image = d.tensor([1, 1, *[2] * (len(layout) - 3), d.of(10, 30, 50, 70)])
    results = []
    for _ in range(3):
        scales = [*(d.of(0.5, 1.0) for _ in layout[3:]), decimal(d, 0, 2)]
        given = d.feed(scales, "float32") if d.flag() else scales
        results.append(functional.interpolate(image, None, given, mode, data_format=layout))
    return results


@recipe([4, 4, 5], ["float32"], smooth=False)
def resized_bytes(d: Draw, x: Tensor) -> Any:
    # A flat image shows the order of the sum.
    pixels = d.rng.integers(d.of(0, 255), 256, [1, 2, *x.shape[2:]])
    return functional.interpolate(
        d.feed(pixels, "uint8"),
        d.ints(1, 9 if x.ndim == 5 else 29, x.ndim - 2),
        mode="bilinear" if x.ndim == 4 else "trilinear",
        align_corners=d.of(False, False, True),
        align_mode=d.of(0, 0, 1),
        data_format="NCHW" if x.ndim == 4 else "NCDHW",
    )


@recipe([4], smooth=False)
def windows_outside(d: Draw, x: Tensor) -> Any:
    window = d.ints(1, 2, 2), d.ints(2, 5, 2), d.ints(0, 3, 2)
    return [
        functional.max_pool2d(x, *window, ceil_mode=True),
        *functional.max_pool2d(x, *window, ceil_mode=True, return_mask=True),
        functional.avg_pool2d(x, *window, ceil_mode=True, exclusive=d.flag()),
    ]


@recipe([3], ["float32"], smooth=False)
def long_windows(d: Draw, x: Tensor) -> Any:
    signal, size = paddle.tile(x[:1, :2, :1], [1, 1, 70000]) + 1, d.int(17000, 35000)
    return [
        functional.max_pool1d(signal, size),
        functional.avg_pool1d(signal.astype("float64"), size),
        functional.conv1d(
            signal, d.weights(x, 2, signal.shape[1], 2), stride=size, dilation=size, padding=size
        ),
    ]


@recipe([2], INTEGERS, smooth=False)
def integer_means(d: Draw, x: Tensor) -> Any:
    at, values = d.indices(x.shape[1], *x.shape), d.tensor(x.shape, x.dtype)
    return [x.mean(d.axis(x)), paddle.put_along_axis(x, at, values, 1, "mean", d.flag())]


@recipe([2, 3], smooth=False)
def tensor_indices(d: Draw, x: Tensor) -> Any:
    i, j = (d.feed(d.of(-1, d.int(-size, size - 1)), d.of(*INTEGERS)) for size in x.shape[:2])
    return [x[i], x[:, j], x[i, j], x[i : i + 1]]


def suppress(d: Draw, boxes: Any, threshold: float) -> Any:
    scores = d.rng.permutation(2 * len(boxes)).reshape(1, 2, -1) + 1
    operands = d.feed(boxes[None], "float32"), d.feed(scores, "float32"), None
    return _C_ops.multiclass_nms3(*operands, 0.0, -1, -1, threshold, d.flag(), 1.0, -1)


@recipe([0], smooth=False)
def swapped_corners(d: Draw, _: Tensor) -> Any:
    boxes, threshold = d.rng.integers(0, 5, (24, 4)), d.of(0.01, 0.31)
    return [*suppress(d, boxes, threshold), _C_ops.nms(d.feed(boxes, "float32"), threshold)]


@recipe([0], smooth=False)
def polygons(d: Draw, _: Tensor) -> Any:
    points = d.of(4, 4, 8, 12, 16)
    turns = (np.arange(points) + d.rng.uniform(0, 0.9, (12, points))) / points + d.rng.random(
        (12, 1)
    )
    corners = np.exp(d.of(2j, -2j) * np.pi * turns) * d.rng.uniform(1, 4, turns.shape)
    corners += d.rng.uniform(0, 3, (12, 1)) + 1j * d.rng.uniform(0, 3, (12, 1))
    return suppress(d, corners.view("float64"), d.of(0.1, 0.2, 0.4))


@recipe([4], ["float32"], smooth=False)
def antialiased(d: Draw, x: Tensor) -> Any:
    image = d.tensor([*x.shape[:2], *d.ints(5, 24, 2)])
    size, scale = d.of((d.ints(1, 30, 2), None), (None, d.int(2, 25) / 10))
    if size and d.flag():
        size = d.feed(size, "int32")
    mode = d.of("bilinear", "bicubic")
    return functional.interpolate(image, size, scale, mode, d.flag(), antialias=True)


@recipe([4], smooth=False)
def folded_windows(d: Draw, x: Tensor) -> Any:
    image = d.tensor([*x.shape[:2], *d.ints(5, 9, 2)], x.dtype)
    window = d.ints(1, 3, 2), d.ints(1, 3, 2), d.ints(0, 2, 2)
    dilations = d.ints(1, 2, 2)
    columns = functional.unfold(image, *window, dilations)
    return [
        functional.fold(columns * columns, image.shape[2:], *window, dilations),
        functional.lp_pool2d(image.abs(), d.of(1.0, 2.0, 3.5), *window, ceil_mode=d.flag()),
    ]


@recipe([1, 2], ("uint8", "int8", "int16", *INTEGERS), smooth=False)
def shifted_bits(d: Draw, x: Tensor) -> Any:
    counts = d.feed(d.ints(0, d.of(7, 70), x.shape[-1]), x.dtype)
    return [
        paddle.bitwise_left_shift(x, counts, d.flag()),
        paddle.bitwise_right_shift(x, counts, d.flag()),
    ]


@recipe([4], ["float32"], smooth=False)
def masked_scores(d: Draw, x: Tensor) -> Any:
    keys = d.tensor(x.shape)
    scores, mask = x @ keys.mT, d.tensor([x.shape[0], 1, x.shape[2], x.shape[2]])
    return [
        paddle.incubate.softmax_mask_fuse(scores, mask),
        paddle.baddbmm(mask[:, 0], x[:, 0], keys[:, 0].mT, 0.5, 2.0),
    ]
