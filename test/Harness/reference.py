"""NumPy references that several tests share."""

import itertools
import math

import numpy as np

erf = np.vectorize(math.erf, otypes=["float64"])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def round_away(x):
    return np.trunc(x + np.copysign(0.5, x))


def gelu(x, approximate=False):
    if approximate:
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(x / math.sqrt(2)))


ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "leaky_relu": lambda x, slope: np.where(x < 0, x * slope, x),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "hardsigmoid": lambda x, slope, offset: np.clip(x * slope + offset, 0, 1),
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "swish": lambda x: x * sigmoid(x),
    "silu": lambda x: x * sigmoid(x),
    "gelu": gelu,
}
EPILOGUES = [
    *({"activation": name} for name in ACTIVATIONS if name not in ("leaky_relu", "hardsigmoid")),
    {"activation": "leaky_relu", "alpha": 0.25},
    {"activation": "gelu", "alpha": 1.0},
    {"activation": "hardsigmoid", "alpha": 0.25, "beta": 0.5},
    {"activation": "relu", "post_scale": -1.5, "post_shift": 0.25},
    {"activation": "hardswish", "post_scale": -1.5, "post_shift": 0.25},
]


def finish(sums, bias, residual, settings):
    """What a fused op does to its sums."""
    sums = sums + (0 if bias is None else bias) + (0 if residual is None else residual)
    own = [settings[key] for key in ("alpha", "beta") if key in settings]
    activated = ACTIVATIONS[settings.get("activation", "identity")](sums, *own)
    return activated * settings.get("post_scale", 1) + settings.get("post_shift", 0)


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def normalize(x, axes, scale, bias, shape, epsilon):
    """Returns the result, the mean and the variance. Parameters take `shape`."""
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    y = (x - mean) / np.sqrt(variance + epsilon)
    y = y * (1 if scale is None else scale.reshape(shape))
    return y + (0 if bias is None else bias.reshape(shape)), mean, variance


def layer_norm(x, scale, bias, axis, epsilon=1e-5):
    return normalize(x, tuple(range(axis, x.ndim)), scale, bias, x.shape[axis:], epsilon)


def instance_norm(x, scale, bias, epsilon=1e-5):
    return normalize(x, tuple(range(2, x.ndim)), scale, bias, [-1] + [1] * (x.ndim - 2), epsilon)


def cross_entropy(x, label, axis, use_softmax=True, ignored=-100):
    logs = np.log(softmax(x, axis) if use_softmax else x)
    if label.dtype.kind == "f":
        return -(label * logs).sum(axis, keepdims=True)
    kept = label != ignored
    return -np.take_along_axis(logs, label * kept, axis) * kept


def affine_grid(theta, shape, align_corners):
    axes = [np.linspace(-1, 1, n) * (1 if align_corners else (n - 1) / n) for n in shape[2:]]
    grids = np.meshgrid(*axes, indexing="ij")
    points = np.stack([*grids[::-1], np.ones_like(grids[0])], -1)
    return np.einsum("...k,njk->n...j", points, theta)


def in_layout(function, data_format):
    """Makes a function of NCHW images work on the given layout."""
    if not data_format.endswith("C"):
        return function
    return lambda x, *rest: np.moveaxis(function(np.moveaxis(x, -1, 1), *rest), 1, -1)


def padding_for(sizes, window, settings):
    """Returns (before, after) for each axis."""
    algorithm = settings.get("padding_algorithm", "EXPLICIT")
    if algorithm == "SAME":
        strides = settings.get("strides", [1] * len(sizes))
        totals = [
            max((math.ceil(n / s) - 1) * s + k - n, 0)
            for n, k, s in zip(sizes, window, strides, strict=True)
        ]
        return [(total // 2, total - total // 2) for total in totals]
    none = [0] * len(sizes)
    pads = none if algorithm == "VALID" else settings.get("paddings", none)
    return np.reshape(pads, (len(sizes), -1))[:, [0, -1]].tolist()


def spans(size, window, stride, pads, settings):
    """Yields each window's slice, and how many elements it has with its padding."""
    if settings.get("adaptive"):
        for i in range(window):
            yield slice(i * size // window, math.ceil((i + 1) * size / window)), None
        return
    steps = (size + sum(pads) - window) / stride
    for i in range((math.ceil if settings.get("ceil_mode") else math.floor)(steps) + 1):
        start = i * stride - pads[0]
        end = min(start + window, size + pads[0])  # Paddle's rule, even for uneven padding.
        yield slice(max(start, 0), end), end - start


def taps(weights, settings):
    """Yields each tap's weights, and its offset in rows and in columns."""
    same = settings.get("padding_algorithm") == "SAME"
    dilations = [1, 1] if same else settings.get("dilations", [1, 1])
    for i, j in itertools.product(*map(range, weights.shape[2:])):
        yield weights[:, :, i, j], i * dilations[0], j * dilations[1]


def by_group(subscripts, x, tap, groups):
    parts = zip(np.split(x, groups, 1), np.split(tap, groups), strict=True)
    return np.concatenate([np.einsum(subscripts, *part) for part in parts], 1)


def conv2d(x, weights, settings):
    x = np.pad(x, [(0, 0), (0, 0), *padding_for(x.shape[2:], weights.shape[2:], settings)])
    *_, (_, bottom, right) = taps(weights, settings)
    down, across = settings.get("strides", [1, 1])
    height, width = x.shape[2] - bottom, x.shape[3] - right
    return sum(
        by_group(
            "nchw,oc->nohw",
            x[:, :, i : i + height : down, j : j + width : across],
            tap,
            settings.get("groups", 1),
        )
        for tap, i, j in taps(weights, settings)
    )


def conv2d_transpose(x, weights, size, settings):
    (top, bottom), (left, right) = padding_for(x.shape[2:], weights.shape[2:], settings)
    *_, (_, last_row, last_column) = taps(weights, settings)
    down, across = settings.get("strides", [1, 1])
    groups, extra = settings.get("groups", 1), settings.get("output_padding", [0, 0])
    height, width = (x.shape[2] - 1) * down + 1, (x.shape[3] - 1) * across + 1
    full = np.zeros(
        (len(x), weights.shape[1] * groups, height + last_row + 9, width + last_column + 9)
    )
    for tap, i, j in taps(weights, settings):
        part = by_group("nchw,co->nohw", x, tap, groups)
        full[:, :, i : i + height : down, j : j + width : across] += part
    if len(size) == 0:
        size = (
            height + last_row - top - bottom + extra[0],
            width + last_column - left - right + extra[1],
        )
    return full[:, :, top : top + size[0], left : left + size[1]]
