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
    # Long lines are filtered, which must keep the first of equal elements.
    for x in (ints(0, 40, 2, 900) / 4, ints(-40, 40, 2, 900), np.arange(900.0)[None]):
        case("topk", [x, 7], partial(first_sorted, 1, descending), axis=1, largest=descending)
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
for x in (ints(-9, 9, 50), ints(-9, 9, 50) * 2**59, ints(0, 1, 0)):
    case("unique", [x], lambda x: (np.unique(x), None, None, None), is_sorted=True)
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


def kthvalue(k, axis, keepdim, x):
    return tuple(y.take([k - 1] if keepdim else k - 1, axis) for y in first_sorted(axis, False, x))


for k, axis, keepdim in ((1, 0, False), (3, 1, True), (6, -1, False)):
    for x in (randn(4, 3, 6), np.argsort(randn(72)).reshape(4, 3, 6)):
        case("kthvalue", [x], partial(kthvalue, k, axis, keepdim), k=k, axis=axis, keepdim=keepdim)
case("kthvalue", [np.array(3.0)], lambda x: (x, np.array(0)))


def median(axes, keepdim, mode, x):
    axes = axes or list(range(x.ndim))
    rows = np.moveaxis(x, axes, range(-len(axes), 0))
    rows = rows.reshape(*rows.shape[: -len(axes)], -1)
    size, isnan = rows.shape[-1], np.isnan(rows)
    middle = np.argsort(rows, kind="stable")[..., [(size - 1) // 2, size // 2]]
    middle = np.where(isnan.any(-1, keepdims=True), isnan.argmax(-1, keepdims=True), middle)
    both = np.take_along_axis(rows, middle, -1)
    results = (both.mean(-1).astype(x.dtype), middle)
    results = results if mode == "avg" else (both[..., 0], middle[..., 0])
    return tuple(np.expand_dims(y, axes if keepdim else ()) for y in results)


distinct = np.argsort(randn(72)).reshape(4, 3, 6) - 40
for axes, keepdim in (([], False), ([], True), ([1], False), ([2], True), ([0, 2], True)):
    for x, kind in itertools.product([randn(4, 3, 6), distinct], ["avg", "min"]):
        reference = partial(median, axes, keepdim, kind)
        case("median", [x], reference, axis=axes, keepdim=keepdim, mode=kind)
holes = np.array([[1, np.nan, 3, np.nan], [4, 2, np.inf, 1]])
case("median", [holes], partial(median, [1], True, "min"), axis=[1], mode="min")


def runs(axis, x):
    items = np.moveaxis(x, axis[0], 0) if axis else x.ravel()
    starts = np.array([i == 0 or np.any(items[i] != items[i - 1]) for i in range(len(items))])
    firsts = np.moveaxis(items[starts], 0, axis[0] if axis else 0)
    return firsts, starts.cumsum() - 1, np.bincount(starts.cumsum() - 1)


for axis, x in (
    ([], ties),
    ([0], ints(0, 2, 20, 2)),
    ([1], ints(0, 2, 2, 20)),
    ([], holes[0, 1::2]),
):
    settings = {"axis": axis, "return_inverse": True, "return_counts": True}
    unlike = "it repeats a first NaN" if np.isnan(x).any() else ""
    case("unique_consecutive", [x], partial(runs, axis), unlike_paddle=unlike, **settings)
case("unique_consecutive", [ties], lambda x: (runs([], x)[0], None, None))


def histogram(limits, density, x, weight):
    counts, _ = np.histogram(x, 4, limits, density, weight)
    return counts.astype("float32") if density or weight is not None else counts


for limits, density in itertools.product([None, (-1.0, 1.0)], [False, True]):
    settings = {"bins": 4, "density": density} | dict(
        zip(["min", "max"], limits or (), strict=False)
    )
    for x, weight in ((randn(5, 9), None), (randn(30), randn(30) ** 2), (ints(-3, 6, 40), None)):
        reference = partial(histogram, limits, density)
        case("histogram", [x, weight], reference, tolerance=1e-6, **settings)
case("histogram", [np.full(5, 2.0), None], lambda *_: np.array([0, 5, 0]), bins=3)


def nanmedian(mode, x):
    counts = (~np.isnan(x)).sum(1, keepdims=True)
    middle = np.take_along_axis(np.argsort(x), np.hstack([counts - 1, counts]) // 2, 1)
    both, middle = np.take_along_axis(x, middle, 1), np.where(counts, middle, -1)
    return (both.mean(1), middle) if mode == "avg" else (both[:, 0], middle[:, 0])


holes = np.where(np.tri(5, 4, -1), np.nan, 1 + np.argsort(randn(20)).reshape(5, 4))
for middle in ("avg", "min"):
    case("nanmedian", [holes], partial(nanmedian, middle), axis=[1], keepdim=False, mode=middle)
case("nanmedian", [holes], lambda x: (np.nanmedian(x, keepdims=True), None))

main(__name__)
