# RUN: %python %s
import itertools

import numpy as np

import reference
from cases import AVX2_VNNI, NEON_DOT, case, ints, main, randn, uniform

EXACT = 1e-30


def f32(array):
    return np.asarray(array, "float32")


def levels(*shape):
    return ints(0, 256, *shape, dtype="uint8")


def weights(*shape):
    return ints(-128, 128, *shape, dtype="int8")


def addends(channels, residual):
    """The bias, the residual and its scale. `residual` is a function and its shape, or None."""
    make, *shape = residual or [lambda: None]
    addend = make(*shape)
    scale = f32(uniform(0.01, 0.02, channels)) if make is levels else None
    return [f32(randn(channels)), f32(addend) if make is randn else addend, scale]


def finish(sums, scale, bias, residual, residual_scale):
    residual = residual if residual_scale is None else residual * residual_scale
    return reference.finish(sums * scale, bias, residual, {})


def conv(x, w, zero=None, residual=(), **settings):
    """Without `residual`, the results are the plain sums, and must be exact."""
    is_nchw = settings.setdefault("data_format", "NHWC") == "NCHW"

    def function(x, w, scale, zero, *rest):
        x = x.astype("float64") if is_nchw else x.transpose(0, 3, 1, 2).astype("float64")
        sums = reference.conv2d(x - zero[:, None, None], w.astype("float64"), settings)
        result = finish(sums.transpose(0, 2, 3, 1), scale, *rest)
        return result.transpose(0, 3, 1, 2) if is_nchw else result

    zero = levels(x.shape[1 if is_nchw else 3]) if zero is None else zero
    if residual == ():
        operands = [x, w, f32(np.ones(len(w))), zero, None, None, None]
    else:
        operands = [x, w, f32(uniform(1e-5, 2e-5, len(w))), zero, *addends(len(w), residual)]
    case(
        "quantized_conv2d",
        operands,
        function,
        tolerance=1e-5 if residual != () else EXACT,
        **settings,
    )


# Channels that fill no word, no vector, and several vectors with a remainder.
for channels, filters in ((1, 5), (3, 16), (8, 2), (18, 35), (64, 70)):
    conv(levels(2, 5, 7, channels), weights(filters, channels, 1, 1))
    conv(levels(2, 5, 7, channels), weights(filters, channels, 3, 3), paddings=[1, 1])
conv(levels(1, 9, 8, 3), weights(17, 3, 7, 5), strides=[2, 3], paddings=[3, 1, 0, 4])
conv(levels(1, 9, 8, 36), weights(9, 36, 3, 2), dilations=[2, 3], padding_algorithm="EXPLICIT")
conv(levels(1, 9, 8, 12), weights(9, 12, 3, 3), strides=[2, 2], padding_algorithm="SAME")
conv(levels(1, 5, 4, 8), weights(6, 4, 3, 3), groups=2, paddings=[1, 1])
conv(levels(1, 4, 5, 6), weights(7, 4, 3, 3), residual=None, data_format="NCHW")
conv(levels(0, 4, 5, 4), weights(7, 4, 3, 3))

for (channels, size), stride in itertools.product([(5, 3), (40, 3), (19, 5), (16, 7)], [1, 2]):
    settings = {"groups": channels, "strides": [stride] * 2, "paddings": [size // 2] * 2}
    conv(levels(2, 11, 21, channels), weights(channels, 1, size, size), **settings)
for window, settings in (
    ((1, 1), {}),
    ((2, 4), {"strides": [2, 1], "paddings": [0, 1, 3, 2]}),
    ((9, 1), {"strides": [1, 3], "paddings": [4, 0]}),
    ((3, 3), {"dilations": [2, 3], "paddings": [2, 3]}),
    ((5, 5), {"paddings": [7, 7]}),
):
    conv(levels(1, 6, 150, 70), weights(70, 1, *window), groups=70, **settings)

for groups, residual in itertools.product(
    [1, 20],
    [None, (randn, 1, 5, 6, 20), (levels, 1, 5, 6, 20), (levels, 20), (levels, 3, 5, 6, 20)],
):
    w = weights(20, 20 // groups, 3, 3)
    conv(levels(1, 5, 6, 20), w, residual=residual, groups=groups, paddings=[1, 1])


def matmul(x, w, zero=None, residual=(), scales_rows=False):
    def function(x, w, scale, zero, bias, residual, residual_scale, rows):
        sums = (x.astype("float64") - (0 if zero is None else zero)) @ w.astype("float64")
        return finish(sums * (1 if rows is None else rows), scale, bias, residual, residual_scale)

    k, n = w.shape
    zero = levels(k) if zero is None and x.dtype == "uint8" else zero
    if residual == ():
        operands = [x, w, f32(np.ones(n)), zero, None, None, None, None]
    else:
        rows = f32(uniform(0.5, 2, *x.shape[:-1], 1)) if scales_rows else None
        operands = [x, w, f32(uniform(1e-3, 2e-3, n)), zero, *addends(n, residual), rows]
    case("quantized_matmul", operands, function, tolerance=1e-5 if residual != () else EXACT)


for rows, k, n in ((1, 1, 1), (1, 300, 70), (7, 6, 3), (13, 129, 65), (70, 32, 200), (0, 4, 4)):
    matmul(levels(rows, k), weights(k, n))
    matmul(f32(randn(rows, k)), weights(k, n), residual=None)
matmul(levels(9), weights(9, 5))
for residual, scales_rows in itertools.product(
    [None, (randn, 2, 7, 21), (levels, 2, 7, 21), (levels, 7, 21)], [False, True]
):
    matmul(levels(2, 7, 34), weights(34, 21), residual=residual, scales_rows=scales_rows)

# AVX2's product of bytes would saturate on these.
for weight, zero in itertools.product([-128, 127], [0, 255]):
    x, zeros = np.full((1, 3, 3, 256), 255 - zero, "uint8"), np.full(256, zero, "uint8")
    matmul(x, np.full((256, 17), weight, "int8"), zeros)
    conv(x, np.full((17, 256, 1, 1), weight, "int8"), zeros)
    conv(x, np.full((256, 1, 3, 3), weight, "int8"), zeros, groups=256, paddings=[1, 1])

EDGES = [0.5, 1.5, 2.5, -0.5, -1.5, 126.5, 127.5, -128.5, 1e10, -1e10, np.inf, -np.inf, np.nan]
for x, (low, high) in itertools.product([EDGES, randn(5, 211) * 90], [(-128, 127), (-7, 7)]):

    def rounded(x, low=low, high=high):
        return (np.clip(np.rint(np.where(np.isnan(x), low, x)), low, high) + 128).astype("uint8")

    case("round_to_u8", [f32(x)], rounded, min=low, max=high)

OPS = "quantized_conv2d quantized_matmul"
main(__name__, simd=OPS, onednn=OPS, more_modes=[AVX2_VNNI, NEON_DOT])
