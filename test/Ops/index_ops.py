# RUN: %python %s
from functools import partial

import numpy as np

from cases import case, ints, main, randn, rng
from program import DType

x = randn(4, 5, 3)

case("embedding", [ints(0, 6, 2, 3), randn(6, 5)], lambda ids, table: table[ids])
case(
    "embedding",
    [np.array([2, 0, 2], "int32"), randn(6, 5)],
    lambda ids, table: table[ids] * (ids != 2)[:, None],
    padding_idx=2,
)
for index, axis in ((np.array([3, 0, -1]), 0), (np.array(2, "int32"), 1), (ints(0, 3, 0), 0)):
    case("gather", [x, index, axis], lambda x, index, axis: x.take(index, axis[0]))
for index in (ints(-3, 3, 6, 2), ints(0, 3, 2, 2, 3), ints(0, 4, 1)):
    case("gather_nd", [x, index], lambda x, index: x[tuple(np.moveaxis(index, -1, 0))])
case("take_along_axis", [x, ints(-5, 5, 4, 7, 3)], partial(np.take_along_axis, axis=1), axis=1)
case("take_along_axis", [x, ints(-3, 3, 4, 5, 7)], partial(np.take_along_axis, axis=2), axis=-1)
case("one_hot", [ints(0, 5, 2, 3), 5], lambda x, _: np.eye(5, dtype="float32")[x])
for operand in (x > 0, x * (x > 1), np.zeros(3, "int32")):
    case("nonzero", [operand], np.argwhere)
case("masked_select", [x, x > 0], lambda x, mask: x[mask])
case("masked_select", [x, randn(5, 1) > 0], lambda x, mask: x[np.broadcast_to(mask, x.shape)])
case("masked_select", [x, x > 99], lambda x, mask: x[mask])

REDUCERS = {
    "assign": lambda values: values[-1],
    "add": np.sum,
    "mul": np.prod,
    "multiply": np.prod,
    "mean": np.mean,
    "amax": np.max,
    "amin": np.min,
}


def put_along_rows(reduce, include_self, x, indices, values):
    x = x.copy()
    for row, column in np.ndindex(x.shape):
        if row < len(indices) and (written := list(values[row][indices[row] == column])):
            x[row, column] = REDUCERS[reduce]([x[row, column]] * include_self + written)
    return x


for reduce in REDUCERS:
    for include_self in (True, False):
        case(
            "put_along_axis",
            [randn(3, 4), ints(0, 4, 2, 5), randn(2, 5)],
            partial(put_along_rows, reduce, include_self),
            axis=1,
            reduce=reduce,
            include_self=include_self,
        )
case(
    "put_along_axis",
    [np.array([[-1, 5, -4]]), np.array([[0, 0, 1, 1, 2]]), np.array([[-2, -5, 8, 1, -2]])],
    lambda *_: np.array([[-8 // 3, 14 // 3, -6 // 2]]),
    axis=1,
    reduce="mean",
)


def index_put(accumulate, x, indices, value):
    x = x.copy()
    if accumulate:
        np.add.at(x, tuple(indices), value)
    else:
        x[tuple(indices)] = value
    return x


for indices, value in (
    ([np.array([0, -1])], randn(5, 3)),
    ([np.array([[0], [2]]), np.array([1, 4, 3])], randn(2, 3, 1)),
    ([randn(4, 5) > 0], randn(1)),
    ([x > 99], np.array(1.0)),
    ([np.array([True, False, True, False]), np.array([4, 0])], randn(2, 3)),
):
    for accumulate in (False, True):
        case(
            "index_put", [x, indices, value], partial(index_put, accumulate), accumulate=accumulate
        )
case(
    "index_put",
    [x, [np.array([1, 1, 1], "int32")], randn(3)],
    partial(index_put, True),
    accumulate=True,
)


def scatter(overwrite, x, index, updates):
    x, index = x.copy(), index.ravel()
    x[index] = 0
    for row, update in zip(index, updates.reshape(-1, *x.shape[1:]), strict=True):
        x[row] = update + (0 if overwrite else x[row])
    return x


def scatter_add(x, index, updates):
    x = x.copy()
    np.add.at(x, tuple(np.moveaxis(index, -1, 0)), updates)
    return x


table = randn(5, 3)
for overwrite in (False, True):
    for index, updates in ((np.array([3, 0, 3, -1]), randn(4, 3)), (np.array(1), randn(3))):
        case("scatter", [table, index, updates], partial(scatter, overwrite), overwrite=overwrite)
case("scatter_nd_add", [table, np.array([[1], [4], [1]]), randn(3, 3)], scatter_add)
case("scatter_nd_add", [table, ints(0, 3, 2, 4, 2), randn(2, 4)], scatter_add)
for axis in (0, -1):
    case(
        "index_select",
        [table, np.array([2, 0, 2], "int32")],
        partial(np.take, axis=axis),
        axis=axis,
    )
case("index_sample", [table, ints(0, 3, 5, 7)], partial(np.take_along_axis, axis=1))
case(
    "repeat_interleave_with_tensor_index",
    [table, np.array([2, 0, 3])],
    partial(np.repeat, axis=1),
    axis=1,
)


def index_add(axis, x, index, values):
    out = x.copy()
    np.add.at(out.swapaxes(0, axis), index, values.swapaxes(0, axis))
    return out


for axis, shape in ((0, (3, 5, 4)), (-1, (4, 5, 3))):
    operands = [randn(4, 5, 4), np.array([3, 0, 3]), randn(*shape)]
    case("index_add", operands, partial(index_add, axis), axis=axis)
for count, dtype in ((3, "int64"), (7, "int32"), (-1, "int64")):
    case(
        "sequence_mask",
        [np.array([[2, 0], [5, 1]], dtype), count],
        lambda x, n: np.arange(x.max() if n < 0 else n[0]) < x[..., None],
        out_dtype=DType("i1"),
    )


def unpool(x, indices, _):
    out = np.zeros((2, 3, 20))
    np.put_along_axis(out, indices.reshape(2, 3, 4), x.reshape(2, 3, 4), 2)
    return out.reshape(2, 3, 4, 5)


places = np.array([rng.permutation(20)[:4] for _ in range(6)], "int32").reshape(2, 3, 2, 2)
case("unpool", [randn(2, 3, 2, 2), places, (4, 5)], unpool, ksize=[2, 2], strides=[2, 2])


def unpool3d(x, places):
    out = np.zeros((*x.shape[:2], 24))
    np.put_along_axis(out, places.reshape(2, 1, -1), x.reshape(2, 1, -1), 2)
    return out.reshape(2, 1, 2, 3, 4)


places = np.int32(rng.permutation(24)[:4].reshape(2, 1, 1, 1, 2))
settings = {"ksize": [2, 2, 2], "strides": [2, 2, 2], "output_size": [2, 3, 4]}
case("unpool3d", [randn(2, 1, 1, 1, 2), places], unpool3d, **settings)
case(
    "multiplex",
    [[randn(4, 2) for _ in range(3)], np.int32([[2], [0], [1], [2]])],
    lambda inputs, index: np.choose(index, inputs),
)
case(
    "shard_index",
    [np.arange(20)[:, None]],
    lambda x: np.where((x >= 7) & (x < 14), x - 7, -1),
    index_num=20,
    nshards=3,
    shard_id=1,
)

main(__name__)
