# RUN: %python %s
import numpy as np

from cases import ints, randn
from legacy import Scalars
from legacy_cases import UNREAD, Filled, case, floats, i32, i64, main, old_case

x, thin, matrix = randn(2, 3, 4), randn(1, 3, 1, 4), randn(5, 4)
image = randn(2, 4, 4, 6)


def view(op, want, **given):
    """The first version of each of these ops lacks the slot XShape."""
    old_case(op, want, **given)
    case(f"{op}2", {"Out": want, "XShape": UNREAD}, **given)


def attribute(value):
    return Filled(value, "int64", is_attribute=True)


view("reshape", x.reshape(2, 12), X=x, shape=[0, -1])
view("reshape", x.reshape(4, 6), X=x, Shape=i32(4, 6), shape=[-1, 12])
view("transpose", x.transpose(2, 0, 1), X=x, axis=[2, 0, 1])
view("flatten", x.reshape(2, 12), X=x)
view("flatten", x.reshape(6, 4), X=x, axis=2)
view("flatten", x.reshape(1, 24), X=x, axis=0)
view("squeeze", thin[:, :, 0], X=thin, axes=[-2])
view("unsqueeze", x[:, None, :, None], X=x, axes=[1, 3])
for op, want, given in (
    ("reshape2", x.reshape(6, 4), {"ShapeTensor": [i32(6), Filled(-1)], "shape": [-1, -1]}),
    ("reshape2", x.reshape(2, 4, 3), {"ShapeTensor": [Filled(0), i32(4), Filled(3)]}),
    ("reshape2", x.reshape(24), {"ShapeTensor": [i32(24)], "shape": [-1]}),
    ("reshape2", x.reshape(8, 3), {"ShapeTensor": [np.array(8, "int32"), Filled(3)]}),
    ("reshape2", x.reshape(8, 3), {"ShapeTensor": [i64(8), Filled(3)]}),
    ("reshape2", x.reshape(8, 3), {"ShapeTensor": [i32(8), i32(3)], "Shape": i32(3, 8)}),
    ("unsqueeze2", x[..., None], {"axes": [-1]}),
    ("unsqueeze2", x[None, :, :, None], {"axes": [2, 0]}),
    ("unsqueeze2", x[:, None], {"AxesTensor": Filled(1), "axes": []}),
    ("unsqueeze2", x[None, :, None], {"AxesTensorList": [Filled(0), Filled(2)]}),
    ("squeeze2", x, {"axes": [1]}),
    ("squeeze2", x, {"axes": [0, 1]}),
    ("flatten_contiguous_range", x.reshape(2, 12), {"start_axis": 1, "stop_axis": -1}),
    ("flatten_contiguous_range", x.reshape(24), {"start_axis": 0, "stop_axis": 2}),
    ("flatten_contiguous_range", x, {}),
):
    case(op, {"Out": want, "XShape": UNREAD}, X=x, **given)
for want, axes in ((thin[0, :, 0], []), (thin[0], [0, 1]), (thin[0], [attribute(0)])):
    case("squeeze2", {"Out": want, "XShape": UNREAD}, X=thin, axes=axes)
case("squeeze2", {"Out": np.array(2.0), "XShape": UNREAD}, X=floats(2), axes=[0])

case("shape", i32(2, 3, 4), Input=x)
case("size", np.array(24), Input=x)
old_case("size", i64(24), Input=x)
old_case("is_empty", np.array([False]), X=x)

other = randn(2, 3, 4)
case("concat", np.concatenate([x, other]), X=[x, other])
case("concat", np.concatenate([x, other, x], -1), X=[x, other, x], axis=-1)
case("concat", np.concatenate([x, other], 1), X=[x, other], AxisTensor=Filled(1), axis=0)
case("concat", x, X=[x], axis=1)
case("stack", {"Y": np.stack([x, other])}, X=[x, other])
case("stack", {"Y": np.stack([x, other], -1)}, X=[x, other], axis=-1)
case("unstack", {"Y": [*x]}, X=x, num=2)
case("unstack", {"Y": [*x.swapaxes(0, 1)]}, X=x, axis=-2, num=3)
case("unbind", [*x.swapaxes(0, 1)], X=x, axis=1)
case("split", np.split(x, 2), X=x, num=2, sections=[])
case("split", np.split(x, [1], 2), X=x, num=0, sections=[1, 3], axis=2)
case("split", np.split(x, [1, 3], 2), X=x, sections=[1, -1, 1], axis=2)
case("split", np.split(x, 3, 1), X=x, AxisTensor=Filled(1), num=3)
sections = {"SectionsTensorList": [i32(3), Filled(-1)], "sections": [-1, -1]}
case("split", np.split(x, [3], 2), X=x, axis=2, **sections)
pair = [matrix, randn(5, 4)]
case("partial_concat", np.hstack([m[:, 1:3] for m in pair]), X=pair, start_index=1, length=2)
case("partial_concat", np.hstack([m[:, -3:] for m in pair]), X=pair, start_index=-3)
case("partial_sum", sum(pair)[:, 1:3], X=pair, start_index=1, length=2)
case("partial_sum", sum(pair), X=pair)
a, b = randn(2), randn(3)
case("meshgrid", [*np.meshgrid(a, b, indexing="ij")], X=[a, b])

LAST = 2**31 - 1
for want, given in (
    (x[:, 1:, :-1], {"axes": [1, 2], "starts": [1, 0], "ends": [LAST, -1]}),
    (x[:, 1], {"axes": [1], "starts": [1], "ends": [2], "decrease_axis": [1], "infer_flags": [1]}),
    (x[..., -1], {"axes": [2], "starts": [-1], "ends": [LAST], "decrease_axis": [2]}),
    (
        x[1:, :, 1:3],
        {
            "axes": [0, 2],
            "StartsTensor": i32(1, 1),
            "EndsTensor": i32(9, 3),
            "infer_flags": [-1, -1],
        },
    ),
    (x[:, :2], {"axes": [1], "starts": [0], "EndsTensor": i64(2), "ends": [], "infer_flags": [-1]}),
    (
        x[1, :, 2:],
        {"axes": [0, 2], "StartsTensorList": [i32(1), Filled(2)], "starts": [-1, 2]}
        | {"EndsTensorList": [i32(2), Filled(9)], "ends": [-1, 9]}
        | {"decrease_axis": [0], "infer_flags": [-1, 1]},
    ),
):
    case("slice", want, Input=x, **given)
element = {"Input": i32(5, 6, 7), "axes": [0], "starts": [1], "ends": [2], "decrease_axis": [0]}
case("slice", np.array(6, "int32"), **element)
old_case("slice", i32(6), **element)
for want, given in (
    (x[:, ::2, 1::2], {"axes": [1, 2], "starts": [0, 1], "ends": [LAST, 4], "strides": [2, 2]}),
    (x[..., ::-1], {"axes": [2], "starts": [-1], "ends": [-LAST - 1], "strides": [-1]}),
    (x[..., 3:0:-2], {"axes": [2], "starts": [3], "ends": [0], "strides": [-2]}),
    (x[:, 1], {"axes": [1], "starts": [1], "ends": [2], "strides": [1], "decrease_axis": [1]}),
    (
        x[..., 1::2],
        {"axes": [2], "StartsTensor": i32(1), "EndsTensor": i32(4), "StridesTensor": i32(2)},
    ),
    (
        x[..., :3:2],
        {"axes": [2], "starts": [0], "EndsTensorList": [i32(3)], "ends": [-1], "strides": [2]},
    ),
):
    case("strided_slice", want, Input=x, infer_flags=[1] * len(given["axes"]), **given)
for given in (
    {"shape": [1, 2, 2], "offsets": [1, 0, 1]},
    {"Shape": i32(1, 2, 2), "Offsets": i32(1, 0, 1)},
    {"ShapeTensor": [Filled(1), i32(2), Filled(2)], "shape": [1, -1, 2], "offsets": [1, 0, 1]},
    {"shape": [1, 2, 2], "OffsetsTensor": [i32(1), Filled(0), Filled(1)], "offsets": [-1, 0, 1]},
):
    case("crop_tensor", x[1:, :2, 1:3], X=x, **given)
case("crop_tensor", x[:, 1:], X=x, shape=[-1, 2, -1], offsets=[0, 1, 0])
old_case("crop", x[:, 1:, 2:], X=x, shape=[2, 2, 2], offsets=[0, 1, 2])
old_case("crop", x[:, 1:, 2:], X=x, Y=randn(2, 2, 2), offsets=[0, 1, 2])


def assigned(index, value):
    copy = x.copy()
    copy[index] = value
    return copy


row, span = randn(2, 4), {"axes": (1,), "starts": (1,), "ends": (2,), "steps": (1,), "dtype": 5}
for want, given in (
    (
        assigned(np.s_[:, 1], 2.5),
        {"fp32_values": [2.5], "shape": (1,), "unlike_paddle": "wrote this only until 2.4"},
    ),
    (assigned(np.s_[:, 1], 2.5), {"values": Scalars([2.5]), "shape": (1,)}),
    (assigned(np.s_[:, 1], range(4)), {"values": Scalars([0.0, 1.0, 2.0, 3.0]), "shape": (4,)}),
    (assigned(np.s_[:, 1], row), {"ValueTensor": row, "decrease_axes": (1,)}),
    (assigned(np.s_[:, 1], row), {"ValueTensor": row[:, None]}),
    (
        assigned(np.s_[:, ::2], 7),
        {"ValueTensor": floats(7), "StartsTensorList": [i64(0)], "EndsTensorList": [i64(3)]}
        | {"starts": (), "ends": (), "steps": (2,)},
    ),
):
    case("set_value", want, Input=x, **span | given)

tiled, spread = np.tile(x, (2, 1, 3)), np.broadcast_to(thin, (2, 3, 5, 4))
case("expand", tiled, X=x, expand_times=[2, 1, 3])
case("expand", tiled, X=x, ExpandTimes=i32(2, 1, 3), expand_times=[])
times = [i32(2), Filled(1), Filled(3)]
case("expand", tiled, X=x, expand_times_tensor=times, expand_times=[-1, 1, 3])
old_case("expand_as", tiled, X=x, target_tensor=randn(4, 3, 12))
case("tile", tiled, X=x, repeat_times=[2, 1, 3])
case("tile", np.tile(x, 2), X=x, repeat_times=[2])
case("tile", np.tile(x, (2, 1, 1, 1)), X=x, RepeatTimes=i32(2, 1, 1, 1))
case("tile", tiled, X=x, repeat_times_tensor=times, repeat_times=[-1, 1, 3])
case("expand_v2", spread, X=thin, shape=[2, -1, 5, 4])
case("expand_v2", np.stack([x, x]), X=x, shape=[2, -1, -1, -1])
case("expand_v2", spread, X=thin, Shape=i32(2, 3, 5, 4), shape=[])
sizes = [i32(2), Filled(-1), i32(5), Filled(4)]
case("expand_v2", spread, X=thin, expand_shapes_tensor=sizes, shape=[-2, -1, -2, 4])
case("expand_as_v2", spread, X=thin, target_shape=[2, 3, 5, 4])
case("expand_as_v2", spread, X=thin, Y=randn(2, 3, 5, 4), target_shape=[-1, 3, -1, 4])

case("flip", x[::-1, :, ::-1], X=x, axis=[0, -1])
old_case("flip", x[:, ::-1], X=x, dims=[1])
case("reverse", x[::-1, :, ::-1], X=x, axis=[0, 2])
case("roll", np.roll(x, (1, -2), (0, 2)), X=x, shifts=(1, -2), axis=(0, 2))
case("roll", np.roll(x, 5), X=x, shifts=(5,), axis=())
case("roll", np.roll(x, 2, 1), X=x, ShiftsTensor=i64(2), axis=(1,))
old_case("roll", np.roll(x, 1, 2), X=x, shifts=(1,), dims=(2,))
case("tril_triu", np.tril(x), X=x, lower=True)
case("tril_triu", np.triu(x, 1), X=x, lower=False, diagonal=1)

want = np.pad(x, [(0, 1), (2, 0), (1, 1)], constant_values=1.5)
case("pad", want, X=x, paddings=[0, 1, 2, 0, 1, 1], pad_value=1.5)
want = np.pad(x, [(0, 1), (0, 0), (0, 2)], constant_values=2)
old_case("pad_constant_like", want, X=randn(3, 3, 6), Y=x, pad_value=2.0)
NONE, volume = (0, 0), randn(1, 2, 3, 4, 5)
for mode in ("constant", "reflect", "edge"):
    want = np.pad(image, [NONE, NONE, (1, 2), (3, 0)], mode)
    case("pad2d", want, X=image, paddings=[1, 2, 3, 0], mode=mode)
want = np.pad(image, [NONE, (1, 2), (3, 0), NONE], constant_values=2)
given = {"Paddings": i32(1, 2, 3, 0), "paddings": [0] * 4}
case("pad2d", want, X=image, pad_value=2.0, data_format="NHWC", **given)
MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
for mode, numpy_mode in MODES.items():
    want = np.pad(volume, [NONE, NONE, (0, 1), (3, 0), (1, 2)], numpy_mode)
    case("pad3d", want, X=volume, paddings=[1, 2, 3, 0, 0, 1], mode=mode)
want = np.pad(volume, [NONE, (0, 1), (3, 0), (1, 2), NONE], constant_values=2)
given = {"Paddings": i32(1, 2, 3, 0, 0, 1), "paddings": []}
case("pad3d", want, X=volume, value=2.0, data_format="NDHWC", **given)

want = image.reshape(2, 1, 2, 2, 4, 6).transpose(0, 1, 4, 2, 5, 3).reshape(2, 1, 8, 12)
case("pixel_shuffle", want, X=image, upscale_factor=2)
case("pixel_unshuffle", image, X=want, downscale_factor=2)
case("shuffle_channel", image[:, [0, 2, 1, 3]], X=image, group=2)
case("channel_shuffle", image[:, [0, 2, 1, 3]], X=image, groups=2)
# This is Darknet's "reorg": it spreads channels over space, and then relabels the sizes.
want = image.reshape(2, 2, 2, 1, 4, 6).transpose(0, 3, 4, 1, 5, 2).reshape(2, 16, 2, 3)
old_case("space_to_depth", want, X=image, blocksize=np.int64(2))
case("maxout", image.reshape(2, 2, 2, 4, 6).max(2), X=image, groups=2)
want = image.copy()
want[:, 0], want[:, 1] = [0 * image[0, 0], image[0, 0]], [image[1, 1], 0 * image[0, 0]]
case("temporal_shift", want, X=image, seg_num=2, shift_ratio=0.25)
patches = np.lib.stride_tricks.sliding_window_view(image, (2, 3), (2, 3))[:, :, ::2]
want = patches.transpose(0, 1, 4, 5, 2, 3).reshape(2, 24, 8)
window = {"kernel_sizes": [2, 3], "strides": [2, 1], "paddings": [0] * 4, "dilations": [1, 1]}
case("unfold", {"Y": want}, X=image, **window)

index = i64(3, 0, 3)
case("gather", matrix[index], X=matrix, Index=index, overwrite=True)
case("gather", matrix[index], X=matrix, Index=index[:, None].astype("int32"))
case("gather", matrix[:, index], X=matrix, Index=index, axis=1)
case("gather", matrix[:, index], X=matrix, Index=index, Axis=Filled(1, "int64"))
case("gather", matrix[2], X=matrix, Index=np.array(2))
case("gather_nd", x[[1, 0], [2, 1]], X=x, Index=i64([1, 2], [0, 1]))
case("gather_nd", x[1, 2, 3:], X=x, Index=i64(1, 2, 3))
case("index_select", matrix[index], X=matrix, Index=index)
case("index_select", x[..., index], X=x, Index=index, dim=-1)
picks = ints(0, 4, 5, 2)
case("index_sample", np.take_along_axis(matrix, picks, 1), X=matrix, Index=picks)
want = np.take_along_axis(matrix, picks, 1)
case("take_along_axis", {"Result": want}, Input=matrix, Index=picks, Axis=1)
want, values = matrix.copy(), randn(5, 1)
np.put_along_axis(want, picks[:, :1], values, 1)
case("put_along_axis", {"Result": want}, Input=matrix, Index=picks[:, :1], Value=values, Axis=1)
updates, want = randn(3, 4), matrix.copy()
want[[3, 0, 1]] = updates
case("scatter", want, X=matrix, Ids=i64(3, 0, 1), Updates=updates)
sums = np.eye(5)[index].T @ updates
case("scatter", np.where(sums, sums, matrix), X=matrix, Ids=index, Updates=updates, overwrite=False)
case("scatter_nd_add", matrix + sums, X=matrix, Index=index[:, None], Updates=updates)
case("masked_select", {"Y": x[x > 0]}, X=x, Mask=x > 0)
case("where_index", np.argwhere(x > 0), Condition=x > 0)
case("repeat_interleave", x.repeat(2, 1), X=x, Repeats=2, dim=1)

ids = i64([1, 4, 0], [2, 1, 1])
masked = matrix[ids] * (ids != 1)[..., None]
case("lookup_table", matrix[ids], Ids=ids[..., None], W=matrix, is_sparse=True)
case("lookup_table", masked, Ids=ids[..., None], W=matrix, padding_idx=np.int64(1))
case("lookup_table_v2", matrix[ids], Ids=ids, W=matrix, padding_idx=np.int64(-1))
case("lookup_table_v2", masked, Ids=ids.astype("int32"), W=matrix, padding_idx=np.int64(1))
case("lookup_table_v2", matrix[ids[:, :1]], Ids=ids[:, :1], W=matrix)
old_case("one_hot", np.eye(5)[ids], X=ids[..., None], depth=5)
old_case("one_hot", np.eye(5)[ids], X=ids[..., None], depth_tensor=Filled(5))
case("one_hot_v2", np.eye(5)[ids], X=ids, depth=5, allow_out_of_range=False)
case("one_hot_v2", np.eye(6)[ids], X=ids, depth_tensor=i32(6))
mask = (np.arange(4) < index[:, None]).astype("int64")
case("sequence_mask", {"Y": mask}, X=index, maxlen=4, out_dtype=3)
case("sequence_mask", {"Y": mask[:, :3] * 1.0}, X=index, maxlen=-1, out_dtype=5)
case("sequence_mask", {"Y": mask}, X=index, MaxLenTensor=i32(4), out_dtype=3)

for want, given in (
    (np.full((2, 3), 1.5), {"shape": (2, 3), "value": 1.5}),
    (np.full((2, 3), 1.5), {"shape": [2, 3], "value": 1.5, "dtype": 5, "force_cpu": True}),
    (np.array(1.5), {"shape": (), "value": 1.5, "str_value": "1.5", "place_type": -1}),
    (floats(-np.inf), {"shape": (1,), "value": -np.inf, "str_value": "-inf"}),
    (floats(1e-5), {"shape": (1,), "value": 0.0, "str_value": "1e-05"}),
    (i64(2**24 + 1), {"shape": (1,), "value": 2.0**24, "str_value": "16777217", "dtype": 3}),
    (i32(3), {"shape": (1,), "value": 3.0, "str_value": "3.0", "dtype": 2}),
    (i32(LAST), {"shape": (1,), "value": 2.0**31, "str_value": str(LAST), "dtype": 2}),
    (np.array([True]), {"shape": (1,), "value": 1.0, "str_value": "1.0", "dtype": 0}),
    (np.full((2, 3), 4.0), {"ShapeTensor": i32(2, 3), "shape": (), "value": 4.0}),
    (np.zeros((2, 3)), {"ShapeTensorList": [i32(2), Filled(3)], "shape": (-1, 3)}),
    (np.full((2, 3), 2.5), {"ValueTensor": floats(2.5), "shape": (2, 3), "dtype": 5}),
    (np.zeros((0, 4)), {"shape": (0, 4)}),
):
    case("fill_constant", want, **given)
case("fill_constant_batch_size_like", np.full((2, 5), 1.5), Input=x, shape=[-1, 5], value=1.5)
given = {"shape": [3, 1], "input_dim_idx": 2, "output_dim_idx": 1, "dtype": 3, "value": 7.0}
case("fill_constant_batch_size_like", np.full((3, 4), 7), Input=x, **given)
case("fill_any_like", np.full(x.shape, 1.5), X=x, value=1.5)
case("fill_any_like", np.ones(x.shape, "int32"), X=x, value=1.0, dtype=2)
case("fill_any_like", 0 * ids, X=ids, dtype=-1)
case("fill_zeros_like", 0 * x, X=x)
case("assign_value", floats([1.5], [2]), shape=[2, 1], dtype=5, fp32_values=[1.5, 2.0])
case("assign_value", i32(1, -2), shape=[2], dtype=2, int32_values=[1, -2])
case("assign_value", i64(2**40, -2), shape=[2], dtype=3, int64_values=(2**40, -2))
case("assign_value", np.array([True, False]), shape=[2], dtype=0, bool_values=[1, 0])
case("eye", np.eye(3), num_rows=np.int64(3))
case("eye", np.eye(2, 3, dtype="int32"), num_rows=np.int64(2), num_columns=np.int64(3), dtype=2)
case("range", i64(1, 3, 5), Start=Filled(1, "int64"), End=i64(7), Step=Filled(2, "int64"))
case("range", floats(2, 1.5, 1), Start=floats(2), End=floats(0.75), Step=floats(-0.5))
ends = {"Start": floats(-1), "Stop": floats(2), "Num": i32(5)}
case("linspace", np.linspace(-1, 2, 5), dtype=5, **ends)
old_case("linspace", np.linspace(-1, 2, 5), **ends)
case("diag_v2", np.diag(b), X=b)

main(__name__)
