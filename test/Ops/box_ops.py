# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from boxes import around, decode, random_boxes
from cases import case, main, randn, uniform
from reference import sigmoid

VARIANCES = [0.125, 0.125, 0.25, 0.5]


def prior_box(is_reordered, steps, *_):
    root = 2**0.5
    sizes = [(4, 4), (4 * root, 4 / root), (4 / root, 4 * root)]
    sizes.insert(1 if is_reordered else 3, (6, 6))
    pixels = np.stack(np.meshgrid(range(3), range(2)), -1)[:, :, None]
    boxes = around((pixels + 0.5) * steps + np.zeros((4, 2)), np.array(sizes)) / [12, 10, 12, 10]
    return boxes.clip(0, 1) if is_reordered else boxes, np.broadcast_to(VARIANCES, boxes.shape)


for flag, steps, given in ((False, (4, 5), {}), (True, (3, 2), {"step_w": 3.0, "step_h": 2.0})):
    case(
        "prior_box",
        [randn(1, 1, 2, 3), randn(1, 3, 10, 12)],
        partial(prior_box, flag, steps),
        min_sizes=[4.0],
        max_sizes=[9.0],
        aspect_ratios=[1.0, 2.0],
        variances=VARIANCES,
        clip=flag,
        min_max_aspect_ratios_order=flag,
        **given,
    )


def encode(offset, priors, variances, targets):
    sizes, targets = priors[:, 2:] - priors[:, :2] + offset, targets[:, None]
    shifts = ((targets[..., :2] + targets[..., 2:]) / 2 - priors[:, :2]) / sizes - 0.5
    growths = np.log((targets[..., 2:] - targets[..., :2] + offset) / sizes)
    return np.concatenate([shifts, growths], -1) / (VARIANCES if variances is None else variances)


def decode_along(axis, offset, priors, variances, targets):
    variances = VARIANCES if variances is None else np.expand_dims(variances, axis)
    return decode(np.expand_dims(priors, axis), targets * variances, offset)


for offset, variances in itertools.product([0, 1], [None, uniform(0.1, 0.5, 3, 4)]):
    settings = {"box_normalized": not offset, "variance": VARIANCES if variances is None else []}
    case(
        "box_coder",
        [random_boxes(3), variances, random_boxes(5)],
        partial(encode, offset),
        **settings,
    )
    for axis in (0, 1):
        case(
            "box_coder",
            [random_boxes(3), variances, randn(3, 3, 4)],
            partial(decode_along, axis, offset),
            code_type="decode_center_size",
            axis=axis,
            **settings,
        )


def yolo_box(has_iou, x, image_sizes):
    maps = np.moveaxis(x[:, 2 * has_iou :].reshape(2, 2, 8, 3, 4), 2, -1)
    confidence = sigmoid(maps[..., 4:5])
    if has_iou:
        confidence = confidence**0.75 * sigmoid(x[:, :2, :, :, None]) ** 0.25
    pixels = np.stack(np.meshgrid(range(4), range(3)), -1)
    sizes = np.exp(maps[..., 2:4]) * np.reshape([10, 13, 30, 16], (2, 1, 1, 2)) / 8
    image = np.tile(image_sizes[:, None, None, None, ::-1], 2)
    boxes = around(pixels + sigmoid(maps[..., :2]) * 1.25 - 0.125, sizes) * image / [4, 3, 4, 3]
    if not has_iou:
        boxes[..., :2], boxes[..., 2:] = boxes[..., :2].clip(0), boxes.clip(max=image - 1)[..., 2:]
    kept = confidence >= 0.4
    return (boxes * kept).reshape(2, -1, 4), (confidence * sigmoid(maps[..., 5:]) * kept).reshape(
        2, -1, 3
    )


for has_iou in (False, True):
    case(
        "yolo_box",
        [randn(2, 16 + 2 * has_iou, 3, 4), np.array([[48, 64], [30, 20]], "int32")],
        partial(yolo_box, has_iou),
        anchors=[10, 13, 30, 16],
        class_num=3,
        conf_thresh=0.4,
        downsample_ratio=8,
        scale_x_y=1.25,
        clip_bbox=not has_iou,
        iou_aware=has_iou,
        iou_aware_factor=0.25,
    )


def distribute(offset, boxes, counts):
    sides = np.sqrt((boxes[:, 2:] - boxes[:, :2] + offset).prod(1))
    levels = np.floor(np.log2(sides / 8 + 1e-6) + 4).clip(3, 6)
    images = np.repeat(range(len(counts)), counts)
    return (
        *(boxes[levels == level] for level in range(3, 7)),
        *(
            np.bincount(images[levels == level], minlength=3).astype("int32")
            for level in range(3, 7)
        ),
        levels.argsort(kind="stable").argsort().astype("int32")[:, None],
    )


for offset in (0, 1):
    case(
        "distribute_fpn_proposals",
        [random_boxes(20), np.array([12, 0, 8], "int32")],
        partial(distribute, offset),
        min_level=3,
        max_level=6,
        refer_level=4,
        refer_scale=8,
        pixel_offset=bool(offset),
    )


def anchors(x):
    # With a stride of 16 by 8, the ratios 1/2 and 2 have these base sizes.
    sizes = np.array([[w * s / 16, h * s / 8] for w, h in ((16, 8), (8, 16)) for s in (32, 48)])
    centres = np.stack(np.indices(x.shape[2:])[::-1], -1)[:, :, None] * [16, 8] + [7.5, 3.5]
    out = np.concatenate([centres - (sizes - 1) / 2, centres + (sizes - 1) / 2], -1)
    return out, np.broadcast_to([0.125, 0.125, 0.25, 0.5], out.shape)


case(
    "anchor_generator",
    [randn(1, 2, 3, 5)],
    anchors,
    anchor_sizes=[32.0, 48.0],
    aspect_ratios=[0.5, 2.0],
    variances=[0.125, 0.125, 0.25, 0.5],
    stride=[16.0, 8.0],
)
for shape, info, limits in (
    ((6, 4), [[21, 30, 2]], [14, 10] * 2),
    ((2, 6, 4), [[21, 30, 2], [8, 5, 1]], [[[14, 10] * 2], [[4, 7] * 2]]),
):
    case(
        "box_clip",
        [uniform(-5, 20, *shape), np.array(info, "float64")],
        lambda boxes, _, limits=limits: np.clip(boxes, 0, limits),
        unlike_paddle="needs a LoD",
    )

main(__name__)
