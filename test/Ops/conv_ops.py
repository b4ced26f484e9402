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
for channels in (1, 8, 17, 40, 70, 130):
    conv("conv2d", (1, 5, 7, 13), (channels, 5, 1, 1))
for size, stride in ((3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (9, 1)):
    same = {"strides": [stride] * 2, "paddings": [size // 2] * 2}
    conv("depthwise_conv2d", (1, 36, 6, 41), (36, 1, size, size), groups=36, **same)
    conv("conv2d", (2, 32, 13, 10), (40, 32, size, size), **same)
conv("conv2d", (1, 67, 9, 17), (35, 67, 3, 3), paddings=[0, 1, 2, 0])
conv("conv2d", (1, 2, 3, 3), (3, 2, 1, 1), paddings=[2, 3])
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
    fused((32, 9, 2, 2), (1, 10, 12, 9), (), strides=[2, 2], **epilogue)
# The residual may be absent, be broadcast, or make the sums be broadcast.
for residual in (None, (6, 1), (3, 5, 6, 9)):
    fused((9, 32, 1, 1), residual, activation="relu")
fused((32, 1, 2, 2), (1, 10, 12, 1), (), strides=[2, 2], activation="sigmoid")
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

main(__name__)
