# RUN: %python %s
import itertools
import math
from functools import partial

import numpy as np

from cases import Wide, case, main, randn, uniform
from reference import round_away


def blend(image, point):
    """Every pixel's weight is a product of triangles, so the outside counts as zero."""
    for position in point:
        weights = np.maximum(1 - np.abs(np.arange(image.shape[1]) - position), 0)
        image = np.tensordot(image, weights, (1, 0))
    return image


def grid_sample(mode, padding, align, x, grid):
    sizes = np.array(x.shape[2:])
    low, span = (0, sizes - 1) if align else (-0.5, sizes)
    points = (grid[..., ::-1] + 1) / 2 * span
    if padding == "reflection":
        points = span - np.abs(points % (2 * span) - span)
    points = points + low if padding == "zeros" else np.clip(points + low, 0, sizes - 1)
    points = points.round() if mode == "nearest" else points
    return np.stack(
        [
            np.moveaxis(np.apply_along_axis(partial(blend, image), -1, own), -1, 0)
            for image, own in zip(x, points, strict=True)
        ]
    )


for settings in itertools.product(
    ["bilinear", "nearest"], ["zeros", "border", "reflection"], [False, True]
):
    attrs = dict(zip(("mode", "padding_mode", "align_corners"), settings, strict=True))
    for image, grid in (((2, 3, 4, 5), (2, 3, 6, 2)), ((1, 2, 3, 4, 5), (1, 2, 3, 4, 3))):
        case(
            "grid_sample",
            [randn(*image), Wide(uniform(-1.7, 1.7, *grid))],
            partial(grid_sample, *settings),
            **attrs,
        )


def samples(start, end, cells, size, ratio, aligned):
    length = end - start if aligned else max(end - start, 1)
    count = ratio if ratio > 0 else math.ceil(length / cells)
    at = start - aligned / 2 + (np.arange(cells * count) + 0.5) * length / cells / count
    return np.where((at < -1) | (at > size), -9, np.clip(at, 0, size - 1)).reshape(cells, count)


def roi_align(ratio, aligned, x, boxes, counts):
    out = np.zeros((len(boxes), x.shape[1], 2, 3))
    for cells, image, (x1, y1, x2, y2) in zip(out, x.repeat(counts, 0), boxes / 2, strict=True):
        rows, columns = (
            samples(y1, y2, 2, x.shape[2], ratio, aligned),
            samples(x1, x2, 3, x.shape[3], ratio, aligned),
        )
        for i, j in np.ndindex(2, 3):
            cells[:, i, j] = np.mean(
                [blend(image, p) for p in itertools.product(rows[i], columns[j])], 0
            )
    return out


boxes = Wide(np.array([[1, 2, 13.5, 9], [-5, -3, 4, 6.5], [3, 3, 3.5, 4], [8, 5, 25, 19]]))
for ratio, aligned in itertools.product([-1, 2], [False, True]):
    case(
        "roi_align",
        [randn(3, 2, 6, 8), boxes, np.array([3, 0, 1], "int32")],
        partial(roi_align, ratio, aligned),
        pooled_height=2,
        pooled_width=3,
        spatial_scale=0.5,
        sampling_ratio=ratio,
        aligned=aligned,
    )


def unfold(x, offset, weights, mask):
    """For stride (2, 1), padding (1, 0), dilation (1, 2), and two groups of each kind."""
    out = np.zeros((len(x), 2, 2, 3, 2, *offset.shape[2:]))
    for n, group, i, j, row, column in np.ndindex(len(x), 2, 3, 2, *offset.shape[2:]):
        tap = group * 6 + i * 2 + j
        point = offset[n, 2 * tap : 2 * tap + 2, row, column] + (2 * row - 1 + i, column + 2 * j)
        weight = 1 if mask is None else mask[n, tap, row, column]
        out[n, group, :, i, j, row, column] = weight * blend(x[n, 2 * group : 2 * group + 2], point)
    return out.reshape(len(x), 2, 12, *offset.shape[2:])


def deformable_conv(x, offset, weights, mask):
    sums = np.einsum(
        "ngkhw,gok->ngohw", unfold(x, offset, weights, mask), weights.reshape(2, 3, 12)
    )
    return sums.reshape(len(x), 6, *offset.shape[2:])


for mask in (None, Wide(uniform(0, 1, 2, 12, 3, 4))):
    operands = [randn(2, 4, 5, 6), Wide(1.5 * randn(2, 24, 3, 4)), randn(6, 2, 3, 2), mask]
    for op, function in (("deformable_unfold", unfold), ("deformable_conv", deformable_conv)):
        case(
            op,
            operands,
            function,
            strides=[2, 1],
            paddings=[1, 0],
            dilations=[1, 2],
            groups=2,
            deformable_groups=2,
        )


def roi_pool(x, boxes, counts):
    out = np.zeros((len(boxes), x.shape[1], 2, 4))
    positions = np.full(out.shape, -1)
    pixels = np.arange(x[0, 0].size).reshape(x.shape[2:])

    def span(first, last, cell, cells):
        length = max(last - first + 1, 1) / cells
        ends = first + math.floor(cell * length), first + math.ceil((cell + 1) * length)
        return slice(*(max(end, 0) for end in ends))

    for box, channel, i, j in np.ndindex(out.shape):
        left, top, right, bottom = round_away(boxes[box] / 2).astype(int)
        listed = pixels[span(top, bottom, i, 2), span(left, right, j, 4)].ravel()
        plane = x[np.repeat([0, 1], counts)[box], channel].ravel()
        if listed.size:
            positions[box, channel, i, j] = best = listed[plane[listed].argmax()]
            out[box, channel, i, j] = plane[best]
    return out, positions


case(
    "roi_pool",
    [randn(2, 3, 6, 8), boxes, np.array([1, 3], "int32")],
    roi_pool,
    pooled_height=2,
    pooled_width=4,
    spatial_scale=0.5,
)

main(__name__)
