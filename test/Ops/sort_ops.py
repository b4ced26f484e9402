# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import Host, case, ints, main, randn

ties = ints(0, 4, 3, 5, 12).astype("float64")


def first_sorted(axis, descending, x, k=(None,)):
    order = np.argsort(-x if descending else x, axis, kind="stable")
    order = order.take(range(x.shape[axis])[: k[0]], axis)
    return np.take_along_axis(x, order, axis), order


for axis, descending in itertools.product([0, -1], [False, True]):
    reference = partial(first_sorted, axis, descending)
    for x in (randn(4, 3, 6), ties, ties.astype("int32")):
        case("argsort", [x], reference, axis=axis, descending=descending, stable=True)
    case("topk", [randn(4, 3, 6), 2], reference, axis=axis, largest=descending)
case("argsort", [np.array([2, np.nan, -np.inf, 1])], partial(first_sorted, 0, False))
case("argsort", [np.array(3.0)], lambda x: (x, np.array(0)))
case("topk", [randn(9), np.array([4])], partial(first_sorted, 0, True))


def mode(axis, keepdim, x):
    values = np.apply_along_axis(lambda line: np.bincount(line.astype(int)).argmax(), axis, x)
    values = np.expand_dims(values, axis).astype(x.dtype)
    last = x.shape[axis] - 1 - np.flip(x == values, axis).argmax(axis, keepdims=True)
    return (values, last) if keepdim else (values.squeeze(axis), last.squeeze(axis))


for axis, keepdim in itertools.product([0, 1, -1], [False, True]):
    case("mode", [ties], partial(mode, axis, keepdim), axis=axis, keepdim=keepdim)


def unique(axis, x):
    out, indices, inverse, counts = np.unique(x, True, True, True, axis)
    return out, indices, inverse.ravel(), counts


ALL = {"return_index": True, "return_inverse": True, "return_counts": True, "is_sorted": True}
case("unique", [ties], partial(unique, None), **ALL)
case("unique", [ints(0, 2, 2, 9)], partial(unique, 1), axis=[1], **ALL)
case("unique", [ints(0, 5, 9)], lambda x: (np.unique(x), None, None, None), is_sorted=True)

values = ints(0, 6, 40, dtype="int32")
for x, least in ((values, 0), (values, 9), (values[:0], 3), (values[:0], 0)):
    case("bincount", [x, None, least], lambda x, _, least: np.bincount(x, minlength=least[0]))
case("bincount", [values, randn(40), 0], lambda x, weights, _: np.bincount(x, weights))
case("bincount", [values, values, 0], lambda x, weights, _: Host(np.bincount(x, weights)))


def search(side, rows, values):
    if rows.ndim == 1:
        return np.searchsorted(rows, values, side)
    return np.stack([search(side, *pair) for pair in zip(rows, values, strict=True)])


for side, rows in itertools.product(["left", "right"], [np.sort(ties), np.sort(ties[0, 0])]):
    operands = [rows, ints(-2, 10, 3, 5, 4) / 2]
    case("searchsorted", operands, partial(search, side), right=side == "right")
case(
    "searchsorted",
    [np.arange(0, 9, 2), ints(-1, 10, 7)],
    lambda *operands: np.searchsorted(*operands).astype("int32"),
    out_int32=True,
)

main(__name__)
