# RUN: %python %s
import itertools
from functools import partial

import numpy as np

import reference
from cases import Host, case, ints, main, randn, rng


def in_both_layouts(op, image, operands, function, **settings):
    # Paddle's exporter spells these for volumes too.
    for layout in ("NCHW", "NHWC"):
        x = np.moveaxis(randn(*image), 1, -1 if layout.endswith("C") else 1)
        case(
            op,
            [x, *operands],
            reference.in_layout(function, layout),
            data_format=layout,
            **settings,
        )


def pool(settings, x, window):
    if settings.get("global_pooling"):
        return pool({**settings, "global_pooling": False, "adaptive": True}, x, (1, 1))
    pads = reference.padding_for(x.shape[2:], window, settings)
    axes = zip(x.shape[2:], window, settings.get("strides", [1, 1]), pads, strict=True)
    rows, columns = (list(reference.spans(*axis, settings)) for axis in axes)
    out = np.zeros((*x.shape[:2], len(rows), len(columns)))
    for (i, (down, height)), (j, (across, width)) in itertools.product(
        enumerate(rows), enumerate(columns)
    ):
        part = x[:, :, down, across]
        if settings["pooling_type"] == "max":
            out[..., i, j] = part.max((2, 3))
        elif settings.get("exclusive", True) or height is None:
            out[..., i, j] = part.mean((2, 3))
        else:
            out[..., i, j] = part.sum((2, 3)) / (height * width)
    return out


POOLS = [
    ((3, 2), {"strides": [3, 2]}),
    ((3, 3), {"strides": [2, 2], "paddings": [1, 1]}),
    ((3, 3), {"strides": [2, 3], "paddings": [1, 0], "ceil_mode": True}),
    ((3, 3), {"strides": [2, 2], "paddings": [0, 1, 2, 0]}),
    ((2, 2), {"padding_algorithm": "SAME"}),
    ((3, 2), {"padding_algorithm": "VALID", "paddings": [1, 1]}),
    ((3, 4), {"adaptive": True}),
    ((1, 1), {"adaptive": True}),
    ((11, 2), {"adaptive": True}),
    ((2, 2), {"global_pooling": True, "paddings": [1, 1]}),
]
KINDS = [
    {"pooling_type": "max"},
    {"pooling_type": "avg"},
    {"pooling_type": "avg", "exclusive": False},
]
for (window, geometry), kind in itertools.product(POOLS, KINDS):
    settings = {**geometry, **kind}
    unlike = (
        "has no adaptive maximum in pool2d" if "adaptive" in geometry and kind is KINDS[0] else ""
    )
    in_both_layouts(
        "pool2d",
        (2, 19, 8, 10),
        [window],
        partial(pool, settings),
        unlike_paddle=unlike,
        **settings,
    )
settings = {"pooling_type": "avg", "adaptive": True}
in_both_layouts("pool2d", (2, 130, 40, 33), [(1, 1)], partial(pool, settings), **settings)

# With ceil_mode, the last windows start at the image's edge, or past it.
for stride, outside in ((2, np.nan), (3, 0)):
    in_both_layouts(
        "pool2d",
        (1, 19, 1, stride + 2),
        [(1, 1)],
        lambda x, _, s=stride, fill=outside: np.concatenate(
            [x[..., ::s], np.full((1, 19, 1, 1), fill)], 3
        ),
        strides=[1, stride],
        pooling_type="avg",
        ceil_mode=True,
    )
case(
    "pool2d",
    [randn(1, 1, 1, 40000), (1, 18000)],
    lambda x, _: x[..., :36000].reshape(1, 1, 1, 2, -1).max(-1),
    strides=[1, 18000],
)


def resize(method, sizes, settings, x, *_):
    for axis, size in enumerate(sizes, 2):
        old, at = x.shape[axis], np.arange(size, dtype="float32")
        ratio = np.float32(1 / settings["scale"][axis - 2] if "scale" in settings else old / size)
        aligns = settings["align_corners"]
        ratio = 0 if size == 1 else np.float32((old - 1) / (size - 1)) if aligns else ratio
        if method == "nearest":
            x = x.take((ratio * at + 0.5 * aligns).astype(int), axis)
            continue
        centred = not aligns and settings["align_mode"] == 0
        source = np.maximum(ratio * (at + 0.5) - 0.5, 0) if centred else ratio * at
        x = np.apply_along_axis(partial(np.interp, source, range(old)), axis, x)
    return x


for method, align, mode in itertools.product(["nearest", "bilinear"], [False, True], [0, 1]):
    for sizes, operands, given in (
        ((10, 12), [None, [], None], {"scale": [2.0, 2.0]}),
        ((7, 4), [None, [], None], {"scale": [1.5, 0.75]}),
        ((1, 13), [None, [], None], {"out_h": 1, "out_w": 13}),
        ((3, 9), [np.array([3, 9], "int32"), [], None], {}),
        ((8, 2), [None, [np.array([8], "int32"), np.array([2], "int32")], None], {}),
        ((10, 12), [None, [], Host(np.array([2], "float32"))], {}),
    ):
        settings = {"align_corners": align, "align_mode": mode, **given}
        function = partial(resize, method, sizes, settings)
        in_both_layouts(
            f"{method}_interp", (2, 9, 5, 6), operands, function, tolerance=1e-5, **settings
        )
settings = {"align_corners": False, "scale": [2.0, 1.5, 0.5]}
function = partial(resize, "nearest", (6, 6, 3), settings)
in_both_layouts("nearest_interp", (1, 2, 3, 4, 6), [None, [], None], function, **settings)

# In f32, 10 * 0.7 is 7, and 1 / 1.1 is below 10 / 11. An f32 0.7, widened, is below 7 / 10.
for scale, size, as_format4, columns in (
    (1.1, 70, True, (np.float32(1 / 1.1) * np.arange(77, dtype="float32")).astype(int)),
    (1.1, 70, False, (1 / np.float32(1.1) * np.arange(77, dtype="float32")).astype(int)),
    (float(np.float32(0.7)), 10, True, [0, 1, 2, 4, 5, 7]),
    (float(np.float32(0.7)), 10, False, [0, 1, 2, 4, 5, 7, 8]),
):
    in_both_layouts(
        "nearest_interp",
        (1, 3, 1, size),
        [None, [], None],
        lambda x, *_, at=columns: x[..., at],
        scale=[1.0, scale],
        align_corners=False,
        as_format4=as_format4,
        unlike_paddle="does not have as_format4",
    )
# Quarters are exact, so the truncation is too.
for method, sizes in (("linear", (12,)), ("bilinear", (6, 12)), ("trilinear", (4, 6, 12))):
    settings = {"align_corners": False, "align_mode": 0}
    pixels = ints(0, 256, 2, 2, *(size // 2 for size in sizes), dtype="uint8")
    case(
        f"{method}_interp",
        [pixels, Host(np.array(sizes, "int32")), [], None],
        lambda x, *_, how=(method, sizes, settings): resize(*how, x).astype("uint8"),
        unlike_paddle="truncates the weights" if method == "linear" else "",
        **settings,
    )

for align in (False, True):
    function = partial(reference.affine_grid, align_corners=align)
    case("affine_grid", [randn(2, 2, 3), (2, 1, 4, 5)], function, align_corners=align)
    case(
        "affine_grid",
        [randn(2, 3, 4), np.array([2, 1, 2, 3, 4], "int32")],
        function,
        align_corners=align,
    )
for align, mode in itertools.product([False, True], [0, 1]):
    settings = {"align_corners": align, "align_mode": mode}
    for method, image, sizes in (
        ("linear", (2, 3, 7), (11,)),
        ("trilinear", (1, 2, 3, 4, 5), (5, 3, 8)),
    ):
        function = partial(resize, method, sizes, settings)
        in_both_layouts(
            f"{method}_interp",
            image,
            [Host(np.array(sizes, "int32")), [], None],
            function,
            tolerance=1e-5,
            **settings,
        )


def bicubic(sizes, align, x, *_):
    for axis, size in enumerate(sizes, 2):
        old, at = x.shape[axis], np.arange(size)
        source = at * (old - 1) / (size - 1) if align else (at + 0.5) * old / size - 0.5
        taps = np.arange(-3, old + 3)
        t, a = np.abs(source[:, None] - taps), -0.75
        near, far = (a + 2) * t**3 - (a + 3) * t**2 + 1, a * (t**3 - 5 * t**2 + 8 * t - 4)
        weights = np.select([t <= 1, t < 2], [near, far])
        x = np.moveaxis(np.tensordot(weights, x.take(taps, axis, mode="clip"), (1, axis)), 0, axis)
    return x


for align in (False, True):
    in_both_layouts(
        "bicubic_interp",
        (2, 3, 5, 8),
        [None, [], None],
        partial(bicubic, (12, 3), align),
        tolerance=1e-5,
        align_corners=align,
        out_h=12,
        out_w=3,
    )


def pool_with_index(window, settings, x):
    peaks = pool({**settings, "pooling_type": "max"}, x, window)
    flat = x.reshape(*x.shape[:2], 1, 1, -1)
    return peaks, (flat == peaks[..., None]).argmax(-1).astype("int32")


for window, settings in POOLS:
    if "padding_algorithm" not in settings and len(settings.get("paddings", "hw")) == 2:
        distinct = rng.permutation(160).reshape(1, 2, 8, 10) - 99.0
        case(
            "max_pool2d_with_index",
            [distinct],
            partial(pool_with_index, window, settings),
            kernel_size=window,
            **settings,
        )


def lp_pool(p, pads, x):
    padded = np.pad(x**p, [(0, 0), (0, 0), *pads])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (2, 3))
    return windows[:, :, ::2, ::2].sum((4, 5)) ** (1 / p)


window = {"kernel_size": [2, 3], "strides": [2, 2]}
positive = 0.5 + rng.random((2, 3, 5, 6))
for p, pads, settings in (
    (2.0, [(0, 0), (0, 0)], {}),
    (3.0, [(1, 1), (1, 1)], {"paddings": [1, 1]}),
    (1.5, [(0, 1), (0, 1)], {"ceil_mode": True}),
):
    case("lp_pool2d", [positive], partial(lp_pool, p, pads), norm_type=p, **window, **settings)
case(
    "lp_pool2d",
    [randn(2, 4, 2, 3)],
    lambda x: lp_pool(2, [(0, 0), (0, 1)], x.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1),
    norm_type=2.0,
    data_format="NHWC",
    **window,
)


def antialiased(method, axes, sizes, ratios, x, *_):
    for axis, size, ratio in zip(axes, sizes, np.float32(ratios).tolist(), strict=True):
        centres = ratio * (np.arange(size)[:, None] + 0.5)
        t = np.abs(np.arange(x.shape[axis]) + 0.5 - centres) / max(ratio, 1)
        cubic = np.select(
            [t < 1, t < 2], [1.5 * t**3 - 2.5 * t**2 + 1, -0.5 * (t - 1) * (t - 2) ** 2]
        )
        weights = cubic if method == "bicubic" else np.maximum(1 - t, 0)
        weights /= weights.sum(1, keepdims=True)
        x = np.moveaxis(np.tensordot(weights, x, (1, axis)), 0, axis)
    return x


for method, (axes, sizes, ratios, settings) in itertools.product(
    ("bilinear", "bicubic"),
    (
        ((2, 3), (4, 3), (11 / 4, 7 / 3), {"out_h": 4, "out_w": 3}),
        ((2, 3), (1, 16), (11, 7 / 16), {"out_h": 1, "out_w": 16}),
        ((2, 3), (4, 3), (10 / 3, 3), {"out_h": 4, "out_w": 3, "align_corners": True}),
        ((2, 3), (4, 3), (1 / 0.45, 1 / 0.45), {"scale": [0.45, 0.45]}),
        ((1, 2), (2, 4), (3 / 2, 11 / 4), {"out_h": 2, "out_w": 4, "data_format": "NHWC"}),
    ),
):
    case(
        "interp_antialias",
        [randn(2, 3, 11, 7), None, [], None],
        partial(antialiased, method, axes, sizes, ratios),
        **{"interp_method": method, "align_corners": False, "align_mode": 0, **settings},
    )

main(__name__, simd="pool2d nearest_interp linear_interp bilinear_interp bicubic_interp")
