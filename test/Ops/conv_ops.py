# RUN: %python %s
import numpy as np

import reference
from cases import Wide, case, main, randn


def conv(op, image, weights, size=None, **settings):
    """`image` is a shape in NCHW. The case is made for both layouts."""

    def function(x, weights, size=None):
        if size is None:
            return reference.conv2d(x, weights, settings)
        return reference.conv2d_transpose(x, weights, size, settings)

    for layout in ("NCHW", "NHWC"):
        x = np.moveaxis(randn(*image), 1, -1 if layout == "NHWC" else 1)
        operands = [x, randn(*weights)] + ([] if size is None else [size])
        case(op, operands, reference.in_layout(function, layout), data_format=layout, **settings)


WINDOWS = [
    {},
    {"strides": [2, 1], "paddings": [1, 2]},
    {"strides": [2, 3], "paddings": [0, 2, 1, 0]},
    {"dilations": [2, 3], "paddings": [2, 1]},
    {"strides": [2, 2], "padding_algorithm": "SAME", "dilations": [2, 2]},
    {"padding_algorithm": "VALID", "paddings": [1, 1]},
]
for window in WINDOWS:
    conv("conv2d", (2, 3, 9, 11), (5, 3, 3, 3), **window)
    conv("conv2d", (1, 34, 8, 9), (24, 34, 2, 3), **window)
    conv("conv2d", (1, 6, 8, 9), (4, 3, 3, 2), groups=2, **window)
    conv("depthwise_conv2d", (2, 19, 9, 30), (19, 1, 3, 3), groups=19, **window)
    conv("conv2d_transpose", (2, 4, 5, 6), (4, 3, 3, 4), (), **window)
for channels in (1, 2, 3, 4, 8, 17, 40, 70, 130):
    conv("conv2d", (1, 5, 7, 13), (channels, 5, 1, 1))
    conv("conv2d", (1, 38, 5, 7), (channels, 38, 3, 2), paddings=[1, 1])
conv("conv2d", (2, 6, 9, 11), (20, 6, 3, 3), paddings=[2, 2])
for size, stride in ((3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (7, 2), (9, 1)):
    same = {"strides": [stride] * 2, "paddings": [size // 2] * 2}
    conv("depthwise_conv2d", (1, 36, 6, 41), (36, 1, size, size), groups=36, **same)
    conv("conv2d", (2, 32, 13, 10), (40, 32, size, size), **same)
# Channels that crowd a few cache sets, in several blocks, some of them all padding.
for shape, size, window in (
    ((2, 256, 5, 13), (5, 5), {"paddings": [2, 2]}),
    ((1, 256, 17, 53), (7, 5), {"paddings": [3, 1, 0, 2], "strides": [1, 2]}),
    ((1, 512, 29, 11), (3, 3), {"paddings": [0, 1], "strides": [2, 1]}),
    ((1, 1024, 3, 4), (3, 7), {"paddings": [5, 30], "strides": [2, 2]}),
):
    conv("depthwise_conv2d", shape, (shape[1], 1, *size), groups=shape[1], **window)
conv("conv2d", (1, 67, 9, 17), (35, 67, 3, 3), paddings=[0, 1, 2, 0])
conv("conv2d", (1, 2, 3, 3), (3, 2, 1, 1), paddings=[2, 3])
conv("conv2d", (2, 24, 9, 11), (60, 8, 3, 3), groups=3, paddings=[1, 1])
conv("conv2d", (1, 10, 5, 7), (5, 2, 1, 1), groups=5)
conv("conv2d", (0, 2, 3, 3), (3, 2, 2, 2))
conv("depthwise_conv2d", (1, 3, 5, 5), (6, 1, 3, 3), groups=3)
conv("depthwise_conv2d", (1, 8, 2, 2), (8, 1, 3, 3), groups=8, paddings=[4, 4])
for channels in (1, 3, 16):
    conv("conv2d_transpose", (2, 5, 3, 53), (5, channels, 2, 2), (), strides=[2, 2])
conv("conv2d_transpose", (1, 4, 3, 3), (4, 2, 3, 3), (), strides=[2, 3], output_padding=[1, 2])
conv("conv2d_transpose", (1, 4, 3, 3), (4, 2, 3, 3), (8, 7), strides=[2, 2], groups=2)
conv("depthwise_conv2d_transpose", (1, 4, 3, 3), (4, 1, 4, 4), (), strides=[2, 2], groups=4)


def fused(weights, residual, size=None, channels=32, **settings):
    """On NHWC images of 5 by 6. `residual` is a shape, or None."""

    def sums(x, weights):
        if size is None:
            return reference.conv2d(x, weights, settings)
        return reference.conv2d_transpose(x, weights, size, settings)

    def function(x, weights, *rest):
        return reference.finish(reference.in_layout(sums, "NHWC")(x, weights), *rest[-2:], settings)

    filters = weights[0] if size is None else weights[1]
    operands = [randn(1, 5, 6, channels), randn(*weights) / 4, *([] if size is None else [size])]
    operands += [Wide(randn(filters)), residual and randn(*residual)]
    op = "fused_conv2d" if size is None else "fused_conv2d_transpose"
    case(op, operands, function, data_format="NHWC", tolerance=1e-4, **settings)


for epilogue in reference.EPILOGUES:
    fused((35, 32, 3, 3), (1, 5, 6, 35), paddings=[1, 1], **epilogue)
    fused((19, 1, 3, 3), (1, 5, 6, 19), channels=19, groups=19, paddings=[1, 1], **epilogue)
    fused((512, 1, 5, 5), (1, 5, 6, 512), channels=512, groups=512, paddings=[2, 2], **epilogue)
    fused((32, 9, 2, 2), (1, 10, 12, 9), (), strides=[2, 2], **epilogue)


def with_nan(groups, **settings):
    x = randn(1, 5, 6, 8)
    x[0, 0, 0, 0] = np.nan
    window = {"groups": groups, "data_format": "NHWC", **settings}

    def function(x, weights, bias, _):
        sums = reference.in_layout(lambda x: reference.conv2d(x, weights, window), "NHWC")(x)
        return reference.finish(sums, bias, None, settings)

    operands = [x, randn(6, 8 // groups, 3, 3) / 4, Wide(randn(6)), None]
    case("fused_conv2d", operands, function, tolerance=1e-4, **window)


for epilogue in reference.EPILOGUES:
    with_nan(2, **epilogue)
# The residual may be absent, be broadcast, or make the sums be broadcast.
for residual in (None, (6, 1), (3, 5, 6, 9)):
    fused((9, 32, 1, 1), residual, activation="relu")
fused((32, 1, 2, 2), (1, 10, 12, 1), (), strides=[2, 2], activation="sigmoid")


def summed(inputs, out, window=(3, 3), residual=None, **settings):
    """Each input is its NHWC shape, its two scales, and its filters' batch or None."""

    def convolve(x, weights):
        def function(x):
            return reference.conv2d(x, weights.transpose(2, 3, 0, 1), settings)

        return reference.in_layout(function, "NHWC")(x[None])[0]

    def function(images, filters, *rest):
        images = [
            x.repeat(down, 1).repeat(across, 2)
            for x, (_, (down, across), _) in zip(images, inputs, strict=True)
        ]
        size = np.max([x.shape[:3] for x in images], 0)
        size[0] = max(size[0], *(batch or 1 for *_, batch in inputs))
        total = 0
        for x, weights in zip(images, filters, strict=True):
            whole = np.pad(x, [*((0, n) for n in size - x.shape[:3]), (0, 0)], "edge")
            each = np.broadcast_to(weights, (size[0], *weights.shape[-4:]))
            total = total + np.stack([convolve(*pair) for pair in zip(whole, each, strict=True)])
        return reference.finish(total, *rest, settings)

    images = [randn(*shape) for shape, *_ in inputs]
    filters = [randn(*([n] if n else []), *window, out, shape[3]) / 4 for shape, _, n in inputs]
    operands = [images, filters, Wide(randn(out)), residual and randn(*residual)]
    scales = [scale for _, pair, _ in inputs for scale in pair]
    case("fused_conv2d_sum", operands, function, scales=scales, tolerance=1e-4, **settings)


PYRAMID = [((2, 24 // n, 16 // n, 18), (n, n), None) for n in (8, 4, 2, 1)]
for window in WINDOWS:
    summed(PYRAMID, 20, **window)
    summed([((1, 7, 9, n), (1, 1), None) for n in (4, 34, 2)], 19, **window)
    summed([((1, 3, 5, 7), (3, 2), None)], 5, (2, 3), **window)
for epilogue in reference.EPILOGUES:
    summed(PYRAMID[1:3], 9, residual=(2, 24, 16, 9), paddings=[1, 1], **epilogue)
for channels in (1, 2, 24, 70):
    summed([((1, 20, 70, 6), (2, 2), None), ((1, 40, 140, 1), (1, 1), None)], channels)
summed(PYRAMID, 17, residual=(2, 24, 16, 17), paddings=[1, 1], activation="relu")
summed(PYRAMID, 17, residual=(16, 1), paddings=[1, 1])
summed([((1, 2, 3, 4), (2, 2), None)], 2, (1, 1), paddings=[3, 5])
summed([((3, 8, 6, 4), (1, 1), 3), ((3, 4, 3, 5), (2, 2), 3), ((3, 8, 6, 2), (1, 1), None)], 10)
summed([((1, 1, 6, 4), (1, 1), 3), ((3, 4, 1, 6), (2, 2), 1)], 10, broadcasts=True)
summed([((1, 1, 1, 4), (1, 1), None), ((1, 1, 1, 6), (4, 4), None)], 10, broadcasts=True)
# With a stride, Paddle lets a filter overhang an image that is too small for it.
for layout in ("NCHW", "NHWC"):
    function = reference.in_layout(
        lambda x, w: np.einsum("nchw,ochw->no", x, w[..., :2, :2])[..., None, None], layout
    )
    case(
        "conv2d",
        [randn(1, 2, 2, 2), randn(3, 2, 3, 3)],
        function,
        strides=[2, 2],
        data_format=layout,
    )

main(
    __name__,
    simd="conv2d depthwise_conv2d fused_conv2d fused_conv2d_sum",
    onednn="conv2d depthwise_conv2d conv2d_transpose fused_conv2d fused_conv2d_transpose",
    with_small_values=True,
)
