"""Boxes (x1, y1, x2, y2) in NumPy. With an offset of 1, coordinates are pixels."""

import numpy as np

from cases import ints


def random_boxes(*shape):
    """In quarters, which every float dtype holds exactly."""
    corners = ints(0, 40, *shape, 2)
    return np.concatenate([corners, corners + ints(4, 60, *shape, 2)], -1) / 4


def around(centres, sizes, offset=0):
    return np.concatenate([centres - sizes / 2, centres + sizes / 2 - offset], -1)


def decode(anchors, deltas, offset):
    sizes = anchors[..., 2:] - anchors[..., :2] + offset
    centres = anchors[..., :2] + sizes * (0.5 + deltas[..., :2])
    return around(centres, sizes * np.exp(deltas[..., 2:]), offset)


def overlap(a, b, offset):
    def area(low, high):
        return np.prod(high - low + offset) * (high >= low).all()

    common = area(np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:]))
    return common and common / (area(a[:2], a[2:]) + area(b[:2], b[2:]) - common)
