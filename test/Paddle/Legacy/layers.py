# RUN: %python %s
import itertools

import numpy as np

import reference
from cases import randn, uniform
from legacy import Floats
from legacy_cases import UNREAD, Filled, Weight, case, floats, i32, main, old_case, references_of

spatial, sampling, recurrent = map(references_of, ("spatial_ops", "sample_ops", "rnn_ops"))
image, volume = randn(2, 4, 5, 6), randn(1, 2, 4, 5, 6)


def last(x):
    return np.moveaxis(x, 1, -1)


def windows(x, size, strides, paddings, fill=0):
    """Adds an axis for each axis of the window."""
    padded = np.pad(x, [(0, 0), (0, 0), *((n, n) for n in paddings)], constant_values=fill)
    every = np.lib.stride_tricks.sliding_window_view(padded, size, range(2, x.ndim))
    return every[tuple(np.s_[::n] for n in (1, 1, *strides))]


PADDLE_1_EXTRAS = {"use_cudnn": True, "fuse_relu": False, "fuse_activation": "", "Scale_in": 1.0}
for op, shape, attrs in (
    ("conv2d", (3, 4, 3, 3), {}),
    ("conv2d", (3, 4, 3, 3), {"data_format": "AnyLayout", "paddings": [1, 2], **PADDLE_1_EXTRAS}),
    ("conv2d", (6, 2, 2, 3), {"groups": 2, "strides": [2, 1], "paddings": [0, 1, 2, 0]}),
    ("conv2d", (3, 4, 3, 3), {"padding_algorithm": "SAME", "strides": [2, 2]}),
    ("depthwise_conv2d", (4, 1, 3, 3), {"groups": 4, "dilations": [2, 2], "paddings": [2, 2]}),
):
    filters = randn(*shape)
    want = reference.conv2d(image, filters, attrs)
    case(op, {"Output": want}, Input=image, Filter=filters, Bias=[], ResidualData=[], **attrs)
case(op, {"Output": last(want)}, Input=last(image), Filter=filters, data_format="NHWC", **attrs)
for op, shape, attrs in (
    ("conv2d_transpose", (4, 3, 2, 2), {"data_format": "AnyLayout"}),
    ("conv2d_transpose", (4, 3, 3, 3), {"paddings": [1, 1], "output_padding": [1, 1]}),
    ("conv2d_transpose", (4, 3, 3, 3), {"output_size": [12, 13]}),
    ("depthwise_conv2d_transpose", (4, 1, 4, 4), {"groups": 4, "output_size": []}),
):
    filters, attrs = randn(*shape), {"strides": [2, 2], **attrs}
    want = reference.conv2d_transpose(image, filters, attrs.get("output_size", []), attrs)
    case(op, {"Output": want}, Input=image, Filter=filters, **attrs)
filters, geometry = randn(3, 2, 2, 3, 3), {"strides": [2, 1, 2], "paddings": [1, 0, 1]}
want = np.einsum("ncdhwijk,ocijk->nodhw", windows(volume, (2, 3, 3), **geometry), filters)
case("conv3d", {"Output": want}, Input=volume, Filter=filters, **geometry)
case("conv3d", {"Output": want}, Input=volume, Filter=filters, data_format="NCHW", **geometry)
filters = randn(2, 3, 2, 2, 2)
want = np.einsum("ncdhw,coijk->nodihjwk", volume, filters).reshape(1, 3, 8, 10, 12)
case("conv3d_transpose", {"Output": want}, Input=volume, Filter=filters, strides=[2, 2, 2])

given = {"Input": image, "Offset": randn(2, 24, 3, 4), "Filter": randn(6, 2, 3, 2)}
attrs = {"strides": [2, 1], "paddings": [1, 0], "dilations": [1, 2], "im2col_step": 1}
for op, mask in (("deformable_conv", uniform(0, 1, 2, 12, 3, 4)), ("deformable_conv_v1", None)):
    want = {"Output": sampling.deformable_conv(*given.values(), mask)}
    own = {} if mask is None else {"Mask": mask}
    case(op, want, groups=2, deformable_groups=2, **given, **own, **attrs)

for kind, attrs in itertools.product(
    ["max", "avg"],
    [
        {"ksize": [2, 3]},
        {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1], "data_format": "AnyLayout"},
        {"ksize": [3, 3], "strides": [2, 2], "ceil_mode": True, "exclusive": False},
        {"ksize": [2, 2], "padding_algorithm": "SAME"},
        {"ksize": [-1, -1], "global_pooling": True},
        {"ksize": [7, 7], "global_pooling": True, "paddings": [1, 1]},
    ],
):
    attrs = {"pooling_type": kind, **attrs}
    case("pool2d", spatial.pool(attrs, image, attrs["ksize"]), X=image, **attrs)
attrs = {"pooling_type": "avg", "ksize": [2, 4], "adaptive": True}
case("pool2d", want := spatial.pool(attrs, image, attrs["ksize"]), X=image, **attrs)
case("pool2d", last(want), X=last(image), data_format="NHWC", **attrs)
for kind, function in (("max", np.nanmax), ("avg", np.nanmean)):
    want = function(windows(volume, (2, 3, 3), fill=np.nan, **geometry), (5, 6, 7))
    case("pool3d", want, X=volume, pooling_type=kind, ksize=[2, 3, 3], **geometry)
    want = function(volume, (2, 3, 4), keepdims=True)
    case("pool3d", want, X=volume, pooling_type=kind, ksize=[1, 1, 1], global_pooling=True)
want = volume.reshape(1, 2, 2, 2, 1, 5, 3, 2).mean((3, 5, 7))
case("pool3d", want, X=volume, pooling_type="avg", ksize=[2, 1, 3], adaptive=True)
for attrs in ({"ksize": [2, 2], "strides": [2, 2]}, {"ksize": [2, 4], "adaptive": True}):
    peaks, mask = spatial.pool_with_index(attrs["ksize"], attrs, image)
    case("max_pool2d_with_index", {"Out": peaks, "Mask": mask}, X=image, **attrs)
peaks = windows(volume, (2, 3, 3), fill=-np.inf, **geometry).max((5, 6, 7))
mask = (volume.reshape(1, 2, 1, 1, 1, -1) == peaks[..., None]).argmax(-1).astype("int32")
case("max_pool3d_with_index", {"Out": peaks, "Mask": mask}, X=volume, ksize=[2, 3, 3], **geometry)

scale, bias, mean, variance = randn(4), randn(4), randn(4), uniform(0.01, 0.1, 4)
affine = {"Scale": scale, "Bias": bias}
unread = {
    "MeanOut": "Mean",
    "VarianceOut": "Variance",
    "SavedMean": UNREAD,
    "SavedVariance": UNREAD,
}
for x, attrs in (
    (image, {"is_test": True}),
    (image, {"is_test": False, "use_global_stats": True, "data_layout": "NCHW"}),
    (randn(3, 4), {"is_test": True, "fuse_with_relu": False}),
    (randn(3, 4, 5), {"is_test": True, "trainable_statistics": False}),
    (randn(2, 4, 2, 3, 2), {"is_test": True, "momentum": 0.5}),
):
    want = np.moveaxis((last(x) - mean) / np.sqrt(variance + 1e-3) * scale + bias, -1, 1)
    slots = {"Y": want, **unread}
    case("batch_norm", slots, X=x, Mean=mean, Variance=variance, epsilon=1e-3, **affine, **attrs)
case("affine_channel", last(image) * scale + bias, X=last(image), data_layout="NHWC", **affine)
want = image * scale[:, None, None] + bias[:, None, None]
case("affine_channel", want, X=image, data_layout="NCHW", **affine)
unread = {"Mean": UNREAD, "Variance": UNREAD}
gains, shifts = randn(30), randn(30)
want = {"Y": reference.layer_norm(image, gains, shifts, 2)[0], **unread}
case("layer_norm", want, X=image, Scale=gains, Bias=shifts, begin_norm_axis=2)
case("layer_norm", {"Y": reference.layer_norm(image, None, None, 1)[0], **unread}, X=image)
normal = reference.layer_norm(image.reshape(4, -1), None, None, 1)[0].reshape(image.shape)
want = normal * scale[:, None, None] + bias[:, None, None]
case("group_norm", {"Y": want, **unread}, X=image, groups=2, **affine)
case("group_norm", {"Y": last(normal), **unread}, X=last(image), groups=2, data_layout="NHWC")
unread = {"SavedMean": UNREAD, "SavedVariance": UNREAD}
want = {"Y": reference.instance_norm(image, scale, bias)[0], **unread}
case("instance_norm", want, X=image, **affine)
case("instance_norm", {"Y": reference.instance_norm(image, None, None)[0], **unread}, X=image)
for n, attrs in ((5, {}), (3, {"n": 3, "k": 1.0, "alpha": 0.5, "beta": 0.5})):
    near = np.stack([(image[:, max(c - n // 2, 0) : c + n // 2 + 1] ** 2).sum(1) for c in range(4)])
    base = attrs.get("k", 2) + attrs.get("alpha", 1e-4) * near.swapaxes(0, 1)
    want = {"Out": image / base ** attrs.get("beta", 0.75), "MidOut": UNREAD}
    case("lrn", want, X=image, **attrs)

# Corners are aligned unless a program says otherwise, as they were before it could.
ALIGNMENTS = [{}, {"align_corners": False}, {"align_corners": False, "align_mode": 0}]
for method, own in itertools.product(["nearest", "bilinear"], ALIGNMENTS):
    settings = {"align_corners": True, "align_mode": 1, **own}
    attrs = {"X": image, "interp_method": method, **own}
    for sizes, given in (
        ((8, 4), {"out_h": 8, "out_w": 4}),
        ((3, 9), {"OutSize": i32(3, 9), "out_h": -1, "out_w": -1}),
        ((8, 2), {"SizeTensor": [i32(8), Filled(2)], "out_h": -1, "out_w": 2}),
        ((10, 12), {"Scale": Filled(2, "float32")}),
    ):
        for suffix in ("", "_v2"):
            want = spatial.resize(method, sizes, settings, image)
            case(f"{method}_interp{suffix}", want, **attrs, **given)
    # Both versions sample by the scale itself, as Paddle 3 runs old programs.
    want = spatial.resize(method, (7, 9), {"scale": [1.5, 1.5], **settings}, image)
    case(f"{method}_interp", want, scale=1.5, **attrs)
    want = spatial.resize(method, (7, 4), {"scale": [1.5, 0.75], **settings}, image)
    case(f"{method}_interp_v2", want, scale=[1.5, 0.75], out_h=-1, out_w=-1, **attrs)
attrs = {"interp_method": "bilinear", "out_h": 8, "out_w": 4, "align_corners": False}
want = last(spatial.resize("bilinear", (8, 4), {"align_mode": 1, **attrs}, image))
case("bilinear_interp", want, X=last(image), data_layout="NHWC", scale=0.0, **attrs)
case("bilinear_interp_v2", want, X=last(image), data_layout="NHWC", scale=Floats(), **attrs)
line, settings = randn(2, 3, 5), {"align_corners": False, "align_mode": 0}
for suffix in ("", "_v2"):
    for method, x, want, sizes in (
        ("linear", line, spatial.resize("linear", [8], settings, line), {"out_w": 8}),
        ("bicubic", image, spatial.bicubic((8, 4), False, image), {"out_h": 8, "out_w": 4}),
        (
            "trilinear",
            volume,
            spatial.resize("trilinear", (3, 8, 4), settings, volume),
            {"out_d": 3, "out_h": 8, "out_w": 4},
        ),
    ):
        case(f"{method}_interp{suffix}", want, X=x, interp_method=method, **sizes, **settings)

grid, theta = uniform(-1.2, 1.2, 2, 3, 4, 2), randn(2, 2, 3)
want = sampling.grid_sample("bilinear", "zeros", True, image, grid)
case("grid_sampler", {"Output": want}, X=image, Grid=grid)
attrs = {"mode": "nearest", "padding_mode": "border", "align_corners": False}
want = sampling.grid_sample(*attrs.values(), image, grid)
case("grid_sampler", {"Output": want}, X=image, Grid=grid, **attrs)
want = {"Output": reference.affine_grid(theta, (2, 1, 3, 4), True)}
case("affine_grid", want, Theta=theta, output_shape=[2, 1, 3, 4])
old_case("affine_grid", want, Theta=theta, OutputShape=i32(2, 1, 3, 4))

TIME, BATCH, INPUT, HIDDEN = recurrent.TIME, recurrent.BATCH, recurrent.INPUT, recurrent.HIDDEN
for mode, directions, lengths in (("LSTM", 2, None), ("GRU", 2, i32(5, 1, 3)), ("LSTM", 1, None)):
    rows, x = recurrent.GATES[mode] * HIDDEN, randn(TIME, BATCH, INPUT)
    weights = [randn(rows, n) / 3 for n in [INPUT, HIDDEN] * directions]
    weights += [randn(rows) for _ in weights]
    states = [randn(directions, BATCH, HIDDEN) for _ in range(2 if mode == "LSTM" else 1)]
    out, _, *ends, _ = recurrent.rnn(mode, directions, x, states, weights, lengths, None)
    want = {"Out": out, "State": ends, "Reserve": UNREAD, "DropoutState": UNREAD}
    given = {"Input": x, "PreState": states, "WeightList": [*map(Weight, weights)]}
    given |= {} if lengths is None else {"SequenceLength": lengths}
    sizes = {"input_size": INPUT, "hidden_size": HIDDEN, "is_bidirec": directions == 2}
    case("rnn", want, mode=mode, is_test=True, **given, **sizes)

x, before, weights, bias = randn(2, 9), randn(2, 3), randn(27), randn(1, 9)
gates = reference.sigmoid((x + bias)[:, :6] + before @ weights[:18].reshape(3, 6))
fresh = np.tanh((x + bias)[:, 6:] + (gates[:, 3:] * before) @ weights[18:].reshape(3, 3))
want = {"Hidden": before + gates[:, :3] * (fresh - before), "Gate": UNREAD}
given = {"Input": x, "HiddenPrev": before, "Weight": weights.reshape(3, 9), "Bias": bias}
old_case("gru_unit", want | {"ResetHiddenPrev": UNREAD}, **given)
a, b = floats([3, 4], [1, 0]), floats([4, 3], [0, 2])
old_case("cos_sim", {"Out": floats([0.96], [0]), "XNorm": UNREAD, "YNorm": UNREAD}, X=a, Y=b)
weight, u, v = randn(3, 4, 2), randn(4), randn(6)
matrix, left = weight.swapaxes(0, 1).reshape(4, 6), u
for _ in range(2):
    right = matrix.T @ left / np.linalg.norm(matrix.T @ left)
    left = matrix @ right / np.linalg.norm(matrix @ right)
want = weight / (left @ matrix @ right)
old_case("spectral_norm", want, Weight=weight, U=u, V=v, dim=1, power_iters=2)

main(__name__)
