# RUN: %python %s
"""The gradient ops that have kernels, against the transpose of their forward op in NumPy."""

import itertools
from functools import partial

import numpy as np
import sample_ops
import spatial_ops

import reference
from cases import CASES, Host, Wide, case, main, randn, rng

if __name__ == "__main__":
    CASES.clear()
adjoint = partial(case, tolerance=1e-5)


def pulled_back(forward, x, outer, step=1.0):
    """The gradient of sum(forward(x) * outer), where forward is linear within `step` of x."""
    middle, gradient = forward(x), np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        moved = x.copy()
        moved[index] += step
        gradient[index] = ((forward(moved) - middle) * outer).sum() / step
    return gradient


def by_planes(forward, x, outer, step=1.0):
    """The same, faster, for a function that treats each channel of each image apart."""
    middle, gradient, axes = forward(x), np.zeros(x.shape), tuple(range(2, x.ndim))
    for index in np.ndindex(x.shape[2:]):
        moved = x.copy()
        moved[(..., *index)] += step
        gradient[(..., *index)] = ((forward(moved) - middle) * outer).sum(axes) / step
    return gradient


def moved_to(layout, image):
    return np.moveaxis(image, 1, -1) if layout == "NHWC" else image


def moved_from(layout, image):
    return np.moveaxis(image, -1, 1) if layout == "NHWC" else image


def in_planes(layout, forward, step, x, outer):
    return moved_to(layout, by_planes(forward, *(moved_from(layout, t) for t in (x, outer)), step))


LAYOUTS = ("NCHW", "NHWC")
for (window, geometry), kind, layout in itertools.product(
    spatial_ops.POOLS, spatial_ops.KINDS, LAYOUTS
):
    settings = {**geometry, **kind}
    forward = partial(spatial_ops.pool, settings, window=window)
    # Distinct whole numbers have the same maxima in every dtype.
    x = rng.permuted(np.tile(np.arange(1.0, 43), (1, 19, 1)), axis=2).reshape(1, 19, 6, 7)
    x = x[:, :3] if layout == "NCHW" else x
    images = [moved_to(layout, t) for t in (x, forward(x), randn(*forward(x).shape))]
    adjoint(
        "pool2d_grad",
        [*images, window],
        lambda x, _, g, __, how=(layout, forward, 0.25): in_planes(*how, x, g),
        data_format=layout,
        unlike_paddle="has no adaptive maximum in pool2d" if "adaptive" in geometry else "",
        **settings,
    )

for (method, shape, sizes), align, mode, layout in itertools.product(
    [
        ("nearest", (5, 6), (10, 12)),
        ("nearest", (5, 6), (3, 7)),
        ("linear", (5,), (12,)),
        ("bilinear", (5, 6), (7, 4)),
        ("bilinear", (1, 6), (3, 1)),
        ("trilinear", (2, 3, 4), (3, 7, 2)),
        ("bicubic", (5, 6), (12, 3)),
    ],
    [False, True],
    [0, 1],
    LAYOUTS,
):
    settings = {"align_corners": align, "align_mode": mode}
    forward = (
        partial(spatial_ops.bicubic, sizes, align)
        if method == "bicubic"
        else partial(spatial_ops.resize, method, sizes, settings)
    )
    x, g = (moved_to(layout, randn(2, 2, *each)) for each in (shape, sizes))
    adjoint(
        f"{method}_interp_grad",
        [x, Host(np.array(sizes, "int32")), [], None, g],
        lambda x, *rest, how=(layout, forward, 1): in_planes(*how, x, rest[-1]),
        data_format=layout,
        **settings,
    )

for ratio, aligned in ((-1, False), (2, True)):
    adjoint(
        "roi_align_grad",
        [randn(2, 2, 4, 5), Wide(sample_ops.boxes.array[:3]), np.int32([2, 1]), randn(3, 2, 2, 3)],
        lambda x, *rest, how=(ratio, aligned): pulled_back(
            lambda x: sample_ops.roi_align(*how, x, *rest[:2]), x, rest[2]
        ),
        pooled_height=2,
        pooled_width=3,
        spatial_scale=0.5,
        sampling_ratio=ratio,
        aligned=aligned,
    )

for align, shape in itertools.product([False, True], [(2, 1, 3, 4), (2, 1, 2, 3, 2)]):
    axes = len(shape) - 2
    forward = partial(reference.affine_grid, shape=shape, align_corners=align)
    adjoint(
        "affine_grid_grad",
        [randn(2, axes, axes + 1), randn(2, *shape[2:], axes), shape],
        lambda theta, g, _, f=forward: pulled_back(f, theta, g),
        align_corners=align,
    )


def filter_gradient(layout, settings, x, g, window):
    """Each tap's gradient pairs the outputs with the pixels that the tap alone would copy."""
    x, g, groups = moved_from(layout, x), moved_from(layout, g), settings.get("groups", 1)
    gradient = np.zeros((g.shape[1], x.shape[1] // groups, *window))
    for i, j in np.ndindex(*window):
        tap = np.zeros((1, 1, *window))
        tap[..., i, j] = 1
        seen = reference.conv2d(x.reshape(-1, 1, *x.shape[2:]), tap, {**settings, "groups": 1})
        seen = seen.reshape(*x.shape[:2], *g.shape[2:])
        gradient[..., i, j] = np.concatenate(
            [
                np.einsum("nchw,nohw->oc", *parts)
                for parts in zip(np.split(seen, groups, 1), np.split(g, groups, 1), strict=True)
            ]
        )
    return gradient


for (image, outputs, window, settings), layout in itertools.product(
    [
        ((2, 3, 7, 8), 5, (3, 3), {"paddings": [1, 1]}),
        ((3, 19, 9, 6), 35, (1, 1), {}),
        ((1, 17, 9, 8), 7, (1, 1), {"strides": [2, 2]}),
        ((2, 4, 9, 8), 6, (3, 2), {"strides": [2, 1], "dilations": [1, 2], "groups": 2}),
        ((2, 21, 6, 7), 21, (3, 3), {"groups": 21, "strides": [2, 2], "paddings": [0, 1, 2, 1]}),
        ((1, 3, 6, 7), 6, (2, 3), {"groups": 3, "padding_algorithm": "SAME", "strides": [2, 2]}),
        ((5, 8, 40, 41), 18, (3, 3), {"paddings": [1, 1]}),
    ],
    LAYOUTS,
):
    x = randn(*image)
    weights = np.zeros((outputs, image[1] // settings.get("groups", 1), *window))
    g = randn(*reference.conv2d(x, weights, settings).shape)
    adjoint(
        "conv2d_filter_grad",
        [moved_to(layout, x), moved_to(layout, g), window],
        partial(filter_gradient, layout, settings),
        data_format=layout,
        **settings,
    )
main(__name__, simd="conv2d_filter_grad pool2d_grad")
