# RUN: %python %s
import itertools
from functools import partial

import numpy as np

import reference
from cases import case, ints, main, randn

x, volumes = randn(3, 4, 5), randn(2, 3, 4, 5, 6)

for operand in (x, ints(0, 9, 3, 4, 5)):
    case(
        "pad",
        [operand, 2.0],
        lambda x, _: np.pad(x, [(1, 0), (0, 0), (2, 3)], constant_values=2),
        paddings=[1, 0, 0, 0, 2, 3],
    )
case(
    "pad",
    [randn(0, 2), 1.0],
    lambda *_: np.ones((2, 2)),
    paddings=[1, 1, 0, 0],
    unlike_paddle="skips an empty x",
)
case(
    "pad",
    [randn(6), 0.0],
    lambda x, _: np.pad(x[2:], (0, 1)),
    paddings=[-2, 1],
    unlike_paddle="cannot crop",
)

MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad3d(layout, mode, x, _):
    pads = [(0, 0), (1, 0), (0, 2), (3, 1)]
    pads.insert(layout.index("C"), (0, 0))
    return np.pad(x, pads, MODES[mode], **({"constant_values": 1.5} if mode == "constant" else {}))


for mode, layout in itertools.product(MODES, ["NCDHW", "NDHWC"]):
    case(
        "pad3d",
        [volumes, (3, 1, 0, 2, 1, 0)],
        partial(pad3d, layout, mode),
        mode=mode,
        pad_value=1.5,
        data_format=layout,
    )
case("pad", [randn(4) + 1j, 2.0], lambda x, _: np.pad(x, 1, constant_values=2), paddings=[1, 1])

case("roll", [x, (7,)], np.roll)
case("roll", [x, (1,)], partial(np.roll, axis=0), axis=[0])
case("roll", [x, np.array([-9, 2])], partial(np.roll, axis=(-1, 1)), axis=[-1, 1])
for offset in (-2, 0, 1, 9):
    for name in ("tril", "triu"):
        case(name, [x], partial(getattr(np, name), k=offset), diagonal=offset)
    case("diag", [x[0]], partial(np.diag, k=offset), offset=offset)
    case(
        "diag",
        [randn(3)],
        lambda x, k=offset: np.diag(x, k) + 2 - np.diag([2] * 3, k),
        offset=offset,
        padding_value=2.0,
    )
for axis in (0, -2):
    case("repeat_interleave", [x], partial(np.repeat, repeats=3, axis=axis), repeats=3, axis=axis)


def regrouped(split, order, shape):
    return lambda x: x.reshape(split).transpose(order).reshape(shape)


first, last = randn(2, 8, 4, 6), randn(2, 4, 6, 8)
for op, image, split, order, shape, settings in (
    (
        "pixel_shuffle",
        first,
        (2, 2, 2, 2, 4, 6),
        (0, 1, 4, 2, 5, 3),
        (2, 2, 8, 12),
        {"upscale_factor": 2},
    ),
    (
        "pixel_shuffle",
        last,
        (2, 4, 6, 2, 2, 2),
        (0, 1, 4, 2, 5, 3),
        (2, 8, 12, 2),
        {"upscale_factor": 2},
    ),
    (
        "pixel_unshuffle",
        first,
        (2, 8, 2, 2, 3, 2),
        (0, 1, 3, 5, 2, 4),
        (2, 32, 2, 3),
        {"downscale_factor": 2},
    ),
    (
        "pixel_unshuffle",
        last,
        (2, 2, 2, 3, 2, 8),
        (0, 1, 3, 5, 2, 4),
        (2, 2, 3, 32),
        {"downscale_factor": 2},
    ),
    ("channel_shuffle", first, (2, 2, 4, 24), (0, 2, 1, 3), first.shape, {"groups": 2}),
    ("channel_shuffle", last, (48, 2, 4), (0, 2, 1), last.shape, {"groups": 2}),
):
    case(
        op,
        [image],
        regrouped(split, order, shape),
        data_format="NCHW" if image is first else "NHWC",
        **settings,
    )

case(
    "shuffle_channel",
    [randn(2, 6, 2, 3)],
    lambda x: x.reshape(2, 2, 3, 2, 3).swapaxes(1, 2).reshape(x.shape),
    group=2,
)
for offset, axes in itertools.product([0, 1, -2, 7], [(0, 1), (-1, 0)]):
    settings = {"offset": offset, "axis1": axes[0], "axis2": axes[1]}
    case("diagonal", [randn(3, 4, 5)], partial(np.diagonal, **settings), **settings)


def shift_in_time(x):
    clips = x.reshape(-1, 3, *x.shape[1:])
    padded = np.pad(clips, [(0, 0), (1, 1), (0, 0), (0, 0), (0, 0)])
    first, second = x.shape[1] // 4, x.shape[1] // 2
    parts = [padded[:, :3, :first], padded[:, 2:, first:second], clips[:, :, second:]]
    return np.concatenate(parts, 2).reshape(x.shape)


for layout in ("NCHW", "NHWC"):
    function = reference.in_layout(shift_in_time, layout)
    case("temporal_shift", [randn(6, 8, 2, 10)], function, seg_num=3, data_format=layout)


def unfold(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 3)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 5), (2, 3))
    return windows[:, :, ::2, :, :, ::2].transpose(0, 1, 4, 5, 2, 3).reshape(2, 18, -1)


case(
    "unfold",
    [randn(2, 3, 5, 6)],
    unfold,
    kernel_sizes=[2, 3],
    strides=[2, 1],
    paddings=[1, 0, 2, 3],
    dilations=[1, 2],
)


def fold(columns):
    """The transpose of `unfold`, as a matrix on one image's pixels."""
    units = np.eye(90).reshape(90, 1, 3, 5, 6).repeat(2, 1)
    matrix = np.stack([unfold(unit)[0].ravel() for unit in units])
    return (columns.reshape(2, -1) @ matrix.T).reshape(2, 3, 5, 6)


case(
    "fold",
    [randn(*unfold(np.zeros((2, 3, 5, 6))).shape)],
    fold,
    unlike_paddle="it pads both sides alike",
    output_sizes=[5, 6],
    kernel_sizes=[2, 3],
    strides=[2, 1],
    paddings=[1, 0, 2, 3],
    dilations=[1, 2],
)

main(__name__)
