# RUN: %python %s
import itertools
from functools import partial

import numpy as np

import reference
import volumes
from cases import case, main, randn


def in_both_layouts(op, shape, operands, function, layouts=("NCDHW", "NDHWC"), **settings):
    for layout in layouts:
        x = np.moveaxis(randn(*shape), 1, -1 if layout.endswith("C") else 1)
        laid_out = reference.in_layout(partial(function, settings), layout)
        case(op, [x, *operands], laid_out, data_format=layout, **settings)


def conv(shape, weights, **settings):
    in_both_layouts("conv3d", shape, [randn(*weights)], volumes.conv, **settings)


def transposed(shape, weights, **settings):
    # These are the layouts that Paddle's exporter spells.
    operands, layouts = [randn(*weights)], ("NCHW", "NHWC")
    in_both_layouts("conv3d_transpose", shape, operands, volumes.transposed, layouts, **settings)


for window in (
    {},
    {"strides": [2, 1, 2], "paddings": [1, 2, 0]},
    {"strides": [3, 2, 1], "paddings": [0, 2, 1, 0, 1, 1]},
    {"dilations": [2, 1, 3], "paddings": [2, 1, 1]},
    {"strides": [2, 2, 2], "padding_algorithm": "SAME", "dilations": [2, 2, 2]},
    {"padding_algorithm": "VALID", "paddings": [1, 1, 1]},
):
    conv((2, 3, 6, 5, 7), (5, 3, 3, 3, 2), **window)
    conv((1, 6, 5, 4, 5), (4, 3, 2, 3, 2), groups=2, **window)
    conv((2, 5, 6, 5, 7), (5, 1, 3, 3, 3), groups=5, **window)
    conv((2, 4, 3, 4, 5), (3, 4, 1, 1, 1), **window)
    transposed((2, 4, 3, 4, 3), (4, 3, 3, 3, 2), **window)
conv((0, 2, 3, 3, 3), (3, 2, 2, 2, 2))
transposed((1, 6, 2, 3, 2), (6, 2, 2, 2, 2), strides=[2, 2, 2], groups=2)
transposed((1, 3, 2, 3, 2), (3, 1, 1, 2, 2), strides=[1, 2, 2], groups=3)
transposed((1, 2, 3, 2, 2), (2, 2, 3, 3, 3), strides=[3, 2, 2], output_padding=[2, 0, 1])
transposed((1, 2, 3, 2, 2), (2, 2, 1, 3, 3), strides=[2, 2, 2], output_size=[6, 5, 6])


def unfolded(x, _):
    padded = np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0), (0, 0)])
    return np.concatenate([padded[:, tap : tap + 4] for tap in range(3)], -1)


case("unfold_depth", [randn(2, 4, 2, 3, 5), randn(1, 5, 3, 1, 1)], unfolded, paddings=[1, 0, 0])

POOLS = [
    {"kernel_size": [2, 3, 2], "strides": [2, 1, 2]},
    {"kernel_size": [3, 3, 3], "strides": [2, 2, 2], "paddings": [1, 1, 1]},
    {"kernel_size": [3, 2, 3], "strides": [2, 2, 3], "paddings": [1, 0, 0], "ceil_mode": True},
    {"kernel_size": [1, 2, 2], "strides": [1, 2, 2]},
    {"kernel_size": [2, 1, 1], "strides": [2, 1, 1]},
    {"kernel_size": [4, 1, 3], "adaptive": True},
    {"kernel_size": [1, 1, 1], "adaptive": True},
    {"kernel_size": [1, 1, 1], "global_pooling": True},
]
PADDED = [
    {"kernel_size": [3, 3, 3], "strides": [2, 2, 2], "paddings": [0, 1, 2, 0, 1, 1]},
    {"kernel_size": [3, 2, 3], "strides": [2, 1, 2], "padding_algorithm": "SAME"},
    {"kernel_size": [3, 2, 2], "padding_algorithm": "VALID", "paddings": [1, 1, 1]},
]
KINDS = [
    {"pooling_type": "max"},
    {"pooling_type": "avg"},
    {"pooling_type": "avg", "exclusive": False},
]
for geometry, kind in itertools.product(POOLS + PADDED, KINDS):
    is_adaptive_max = "adaptive" in geometry and kind is KINDS[0]
    unlike = "has no adaptive maximum in pool3d" if is_adaptive_max else ""
    in_both_layouts(
        "pool3d", (2, 3, 6, 5, 7), [], volumes.pool, unlike_paddle=unlike, **geometry, **kind
    )
for geometry in POOLS:
    x = randn(2, 2, 6, 5, 7)
    case("max_pool3d_with_index", [x], partial(volumes.pool_with_index, geometry), **geometry)
    case(
        "max_pool3d_with_index",
        [x],
        lambda x, geometry=geometry: (volumes.pool_with_index(geometry, x)[0], None),
        **geometry,
    )

main(__name__, simd="conv2d pool2d", onednn="conv2d conv2d_transpose")
