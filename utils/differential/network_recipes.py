"""The layers of networks and detectors, with random attributes."""

from typing import Any

import numpy as np
import paddle
from draw import Draw, Tensor, recipe
from paddle.nn import functional
from paddle.vision import ops

IMAGES, RANKED = (4,), range(1, 5)


def layout_of(d: Draw, x: Tensor) -> tuple[str, Any]:
    """A data format for x, and its channels in that format."""
    space = {3: "L", 4: "HW", 5: "DHW"}.get(x.ndim, "HW")
    return d.of((f"NC{space}", x.shape[1]), (f"NC{space}", x.shape[1]), (f"N{space}C", x.shape[-1]))


def divisor(d: Draw, number: int) -> int:
    return d.of(*(n for n in range(1, number + 1) if number % n == 0))


@recipe(IMAGES)
def conv(d: Draw, x: Tensor) -> Any:
    layout, channels = layout_of(d, x)
    groups = d.of(1, 1, channels, divisor(d, channels))
    outputs = groups * d.of(1, 1, 2, 1 + 16 // groups)
    weights = d.weights(x, outputs, channels // groups, *d.of([1, 1], [3, 3], d.ints(1, 5, 2)))
    padding = d.of("SAME", "VALID", 1, d.ints(0, 2, 2), d.ints(0, 3, 4))
    strides, dilations = (d.of(1, 1, d.ints(1, 3, 2)) for _ in range(2))
    return functional.conv2d(
        x, weights, d.of(None, d.weights(x, outputs)), strides, padding, dilations, groups, layout
    )


@recipe(IMAGES)
def conv_transpose(d: Draw, x: Tensor) -> Any:
    layout, channels = layout_of(d, x)
    groups, strides = divisor(d, channels), d.ints(1, 3, 2)
    weights = d.weights(x, channels, d.int(1, 3), *d.of(strides, d.ints(1, 4, 2)))
    padding, extra = (
        d.of(0, 0, "SAME", d.ints(0, 1, 2), d.ints(0, 1, 4)),
        [d.int(0, n - 1) for n in strides],
    )
    return functional.conv2d_transpose(
        x,
        weights,
        None,
        strides,
        padding,
        d.of(0, extra),
        groups=groups,
        dilation=d.of(1, 1, 2),
        data_format=layout,
    )


@recipe(IMAGES)
def pool(d: Draw, x: Tensor) -> Any:
    window = d.ints(2, 3, 2)
    strides = [d.int(1, n) for n in window]
    settings = {
        "padding": d.of(0, "SAME", d.ints(0, 1, 2), d.ints(0, 1, 4)),
        "data_format": layout_of(d, x)[0],
    }
    settings["ceil_mode"] = settings["padding"] == 0 and d.flag()
    return d.call_one(
        lambda: functional.max_pool2d(x, window, strides, **settings),
        lambda: functional.avg_pool2d(x, window, strides, exclusive=d.flag(), **settings),
        lambda: functional.adaptive_avg_pool2d(x, d.ints(1, 5, 2), settings["data_format"]),
    )


@recipe(IMAGES, smooth=False)
def pool_with_index(d: Draw, x: Tensor) -> Any:
    fixed = functional.max_pool2d(x, 3, d.ints(1, 2, 2), d.ints(0, 1, 2), True, d.flag())
    return fixed, functional.adaptive_max_pool2d(x, d.ints(1, 5, 2), True)


@recipe((3, 4, 4, 5))
def interpolate(d: Draw, x: Tensor) -> Any:
    mode = d.of(
        *{3: ["linear"], 4: ["nearest", "bilinear", "bicubic"], 5: ["nearest", "trilinear"]}[x.ndim]
    )
    factors = [d.of(1.0, 1.3, 2.0, 2.5) for _ in x.shape[2:]]
    size = d.of({"size": d.given(d.ints(1, 9, x.ndim - 2))}, {"scale_factor": factors})
    layout = layout_of(d, x)[0].replace("L", "W")
    return functional.interpolate(
        x,
        mode=mode,
        align_corners=mode != "nearest" and d.flag(),
        align_mode=d.int(0, 1),
        data_format=layout,
        **size,
    )


@recipe((4, 5))
def grid_sample(d: Draw, x: Tensor) -> Any:
    theta, aligns = d.tensor([x.shape[0], x.ndim - 2, x.ndim - 1], x.dtype), d.flag()
    grid = functional.affine_grid(theta, [*x.shape[:2], *d.ints(2, 4, x.ndim - 2)], aligns)
    return functional.grid_sample(
        x, grid, d.of("bilinear", "nearest"), d.of("zeros", "border", "reflection"), d.flag()
    )


@recipe((3, 4, 5))
def pad(d: Draw, x: Tensor) -> Any:
    mode = d.of("constant", "reflect", "replicate", "circular")
    spatial = functional.pad(x, d.ints(0, 2, 2 * x.ndim - 4), mode, 1.5, layout_of(d, x)[0])
    return spatial, functional.pad(x, d.ints(0, 2, 2 * x.ndim), value=-1.0)


@recipe((2, 3, 4, 4, 5))
def normalize(d: Draw, x: Tensor) -> Any:
    layout, channels = layout_of(d, x) if x.ndim > 2 else ("NCHW", x.shape[1])
    scale, bias, mean, spread = (d.weights(x, channels) for _ in range(4))
    axes = x.shape[d.int(1, x.ndim - 1) :]
    return d.call_one(
        lambda: functional.batch_norm(
            x, mean, spread * spread + 0.5, scale, bias, data_format=layout
        ),
        lambda: functional.group_norm(x, divisor(d, channels), 0.1, scale, bias, layout),
        lambda: functional.layer_norm(
            x, axes, d.of(None, d.weights(x, int(np.prod(axes)))), None, 0.1
        ),
        lambda: functional.instance_norm(x, eps=0.1),
        lambda: functional.prelu(x, d.of(scale, d.weights(x, 1)), layout),
    )


@recipe()
def softmax(d: Draw, x: Tensor) -> Any:
    return d.of(functional.softmax, functional.log_softmax)(x, d.axis(x))


@recipe(IMAGES)
def shuffle(d: Draw, x: Tensor) -> Any:
    layout, channels = layout_of(d, x)
    packed = functional.pixel_unshuffle(x.tile([1, 2, 2, 2]), 2, layout)
    packed = functional.channel_shuffle(packed, divisor(d, channels), layout)
    return functional.pixel_shuffle(packed, 2, layout)


@recipe(RANKED)
def swiglu(d: Draw, x: Tensor) -> Any:
    y = d.tensor(x.shape, x.dtype)
    return paddle._C_ops.swiglu(*d.of((x, y), (paddle.concat([x, y], -1), None)))


@recipe((2,), smooth=False)
def loss(d: Draw, x: Tensor) -> Any:
    labels, reduction = functional.sigmoid(d.tensor(x.shape, x.dtype)), d.of("none", "mean", "sum")
    weight = d.of(None, d.tensor(x.shape[1:], x.dtype).abs())
    return (
        functional.binary_cross_entropy(functional.sigmoid(x), labels, reduction=reduction),
        functional.binary_cross_entropy_with_logits(x, labels, None, reduction, weight),
        functional.smooth_l1_loss(x, labels, reduction, d.of(0.5, 1.0)),
        functional.cross_entropy(x, d.indices(x.shape[1], x.shape[0]), reduction=reduction),
        functional.embedding(d.indices(x.shape[0], 2, 3), x, d.of(None, 0)),
    )


@recipe((3,))
def rnn(d: Draw, x: Tensor) -> Any:
    mode, gates = d.of(("LSTM", 4), ("GRU", 3), ("RNN_TANH", 1), ("RNN_RELU", 1))
    layers, directions, hidden = d.ints(1, 2, 2) + d.ints(1, 5, 1)
    widths = [x.shape[2], hidden] * directions + [directions * hidden, hidden] * directions * (
        layers - 1
    )
    weights = [d.weights(x, gates * hidden, n) for n in widths] + [
        d.weights(x, gates * hidden) for _ in widths
    ]
    states = [
        d.tensor([layers * directions, x.shape[1], hidden], x.dtype)
        for _ in range(1 + (gates == 4))
    ]
    lengths = d.of(None, d.feed(d.ints(1, x.shape[0], x.shape[1]), "int32"))
    settings = 0.0, directions == 2, x.shape[2], hidden, layers, mode, 0, True
    out, _, last = paddle._C_ops.rnn(
        x, states, weights, lengths, paddle.zeros([1], "uint8"), *settings
    )
    return out, last


def boxes(d: Draw, x: Tensor, *shape: Any) -> Tensor:
    corners = d.rng.uniform(-2, 10, (*shape, 2))
    return d.feed(
        np.concatenate([corners, corners + d.rng.uniform(0.3, 12, corners.shape)], -1), x.dtype
    )


@recipe(IMAGES)
def roi_align(d: Draw, x: Tensor) -> Any:
    counts = d.ints(0, 2, x.shape[0] - 1) + d.ints(1, 3, 1)
    return ops.roi_align(
        x,
        boxes(d, x, sum(counts)),
        d.feed(counts, "int32"),
        tuple(d.ints(1, 3, 2)),
        d.of(0.5, 1.0),
        d.of(-1, 2),
        d.flag(),
    )


@recipe(IMAGES)
def deformable_conv(d: Draw, x: Tensor) -> Any:
    groups, parts, window = divisor(d, x.shape[1]), divisor(d, x.shape[1]), d.ints(1, 3, 2)
    weights = d.weights(x, 2 * groups, x.shape[1] // groups, *window)
    settings = {
        "stride": d.ints(1, 2, 2),
        "padding": d.ints(1, 2, 2),
        "dilation": d.ints(1, 2, 2),
        "groups": groups,
    }
    sizes, taps = functional.conv2d(x, weights, **settings).shape[2:], parts * window[0] * window[1]
    offset, mask = (d.tensor([x.shape[0], n * taps, *sizes], x.dtype) for n in (2, 1))
    return ops.deform_conv2d(
        x, offset, weights, deformable_groups=parts, mask=d.of(None, mask), **settings
    )


@recipe(IMAGES, ("float32",), smooth=False)
def anchors(d: Draw, x: Tensor) -> Any:
    priors = ops.prior_box(
        x,
        d.tensor([1, 3, 20, 30]),
        [3.0, 5.0],
        d.of(None, [6.0, 9.0]),
        d.of([1.0], [2.0, 3.0]),
        flip=d.flag(),
        clip=d.flag(),
        steps=d.of([0.0, 0.0], [2.0, 3.0]),
        min_max_aspect_ratios_order=d.flag(),
    )
    has_iou, sizes = d.flag(), d.feed(d.rng.integers(20, 99, (2, 2)), "int32")
    maps = d.tensor([2, 14 + 2 * has_iou, *x.shape[2:]])
    yolo = ops.yolo_box(
        maps, sizes, [5, 9, 12, 7], 2, 0.4, 8, d.flag(), scale_x_y=d.of(1.0, 1.1), iou_aware=has_iou
    )
    variances, is_normal = d.of([0.1, 0.1, 0.2, 0.3], boxes(d, x, 3).abs() + 1), d.flag()
    codes = ops.box_coder(boxes(d, x, 3), variances, boxes(d, x, 3), box_normalized=is_normal)
    return (
        priors,
        yolo,
        codes,
        ops.box_coder(
            boxes(d, x, 3),
            variances,
            d.tensor([3, 3, 4]) / 9,
            "decode_center_size",
            is_normal,
            d.int(0, 1),
        ),
    )


@recipe((3,), ("float32",), smooth=False)
def suppression(d: Draw, x: Tensor) -> Any:
    images, classes, count = x.shape
    limits = d.of(-0.5, 0.3, 9.0), d.of(-1, 3), d.of(-1, 5)
    greedy = *limits, d.of(0.2, 0.6), d.flag(), d.of(1.0, 0.7), d.of(-1, 0)
    shared = paddle._C_ops.multiclass_nms3(boxes(d, x, images, count), x, None, *greedy)
    counts = d.feed([count] * images, "int32")
    own = paddle._C_ops.multiclass_nms3(
        boxes(d, x, images * count, classes), x.reshape([-1, classes]), counts, *greedy
    )
    matrix = ops.matrix_nms(
        boxes(d, x, images, count),
        x.abs(),
        limits[0],
        0.2,
        *limits[1:],
        d.flag(),
        2.0,
        d.of(-1, 0),
        d.flag(),
        True,
    )
    return shared, own, matrix, ops.nms(boxes(d, x, 20), d.of(0.1, 0.5))


@recipe(IMAGES, ("float32",), smooth=False)
def proposals(d: Draw, x: Tensor) -> Any:
    images, count, *pixels = x.shape
    deltas, sizes = (
        d.tensor([images, 4 * count, *pixels]),
        d.feed(d.rng.uniform(9, 20, (images, 2)), x.dtype),
    )
    grid, variances = boxes(d, x, *pixels, count), d.tensor([*pixels, count, 4]).abs()
    before, after, overlap = d.of(-1, 20), d.of(-1, 6), d.of(0.0, 0.4, 0.7)
    # With no suppression, Paddle leaves the best few in no particular order.
    limits = before if overlap else -1, after, overlap, d.of(0.1, 4.0), d.of(1.0, 0.8)
    rois, scores, counts = ops.generate_proposals(
        x, deltas, sizes, grid, variances, *limits, d.flag(), True
    )
    return rois, scores, counts, ops.distribute_fpn_proposals(rois, 2, 4, 3, 6, d.flag(), counts)
