# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import Host, case, ints, main, randn, uniform
from program import DType

x, whole = randn(3, 4, 5, 9), ints(-5, 5, 3, 4, dtype="int32")


def over(function, keepdims, x, axes, **options):
    return function(x, tuple(axes) or None, keepdims=keepdims, **options)


for axes, keep in itertools.product([(), (1,), (-1,), (1, 2), (0, 3)], [False, True]):
    for name in ("sum", "mean", "max", "min"):
        case(name, [x, axes], partial(over, getattr(np, name), keep), keepdim=keep)
    case("prod", [uniform(0.9, 1.1, *x.shape), axes], partial(over, np.prod, keep), keepdim=keep)
    for name in ("all", "any"):
        case(
            name,
            [x > 0],
            partial(over, getattr(np, name), keep, axes=axes),
            axis=axes,
            keepdim=keep,
        )
    for correction in (0, 1):
        reference = partial(over, np.var, keep, axes=axes, ddof=correction)
        case(
            "var",
            [x],
            reference,
            axis=axes,
            keepdim=keep,
            unbiased=bool(correction),
            correction=float(correction),
        )

case("all", [x], np.all)
case("any", [x * 0], np.any)
case("prod", [whole, (0,)], lambda x, _: x.prod(dtype="int32"), reduce_all=True)
case("max", [whole, np.array([1])], partial(over, np.max, False))
case("max", [np.array([1, np.nan, 2]), ()], partial(over, np.max, False))
for width in (16, 37):
    long_rows = uniform(-9, -1, 3, width)
    long_rows[1, -1] = np.nan
    case("max", [long_rows, (-1,)], partial(over, np.max, False))
for operand in (whole, whole > 0, np.array(2.0), randn(0, 3)):
    case("sum", [operand, ()], partial(over, np.sum, False))
case("sum", [x, (0,)], lambda x, _: Host(x.sum(0)), dtype=DType("f64"))
case("sum", [4 * x, (0,)], lambda x, _: x.astype("int32").sum(0, "int32"), dtype=DType("i32"))
# In 16 bits, these sums would overflow or stall.
case("mean", [uniform(50, 60, 2, 9000, 3), (1,)], partial(over, np.mean, False))
case("var", [1000 + 9 * randn(2000)], partial(np.var, ddof=1))
case("squared_l2_norm", [randn(64, 64)], lambda x: (x**2).sum().reshape(1))

for name in ("argmax", "argmin"):
    function = getattr(np, name)
    case(name, [x, -2], lambda x, _, f=function: f(x, -2, keepdims=True), keepdims=True)
    case(
        name,
        [whole, 0],
        lambda x, _, f=function: f(x).astype("int32"),
        flatten=True,
        dtype=DType("i32"),
    )
infinite = np.array([[np.inf, 1, 2], [-np.inf] * 3, [-np.inf, 0, 0]]).repeat(6, 1)
for operand, axis in ((infinite, 1), (infinite.T, 0)):
    case("logsumexp", [operand], partial(np.logaddexp.reduce, axis=axis), axis=[axis])


def cumsum(exclusive, reverse, x, _):
    step = -1 if reverse else 1
    return x[:, ::step].cumsum(1)[:, ::step] - exclusive * x


for exclusive, reverse in itertools.product([False, True], repeat=2):
    case(
        "cumsum", [x, 1], partial(cumsum, exclusive, reverse), exclusive=exclusive, reverse=reverse
    )
case("cumsum", [whole, -1], lambda x, _: x.cumsum(dtype="int32"), flatten=True)
case("sum_like", [x, randn(4, 1, 9)], lambda x, _: x.sum((0, 2))[:, None])
for order, keep in itertools.product([0.0, 1.0, 2.0, 2.5, -1.0, np.inf, -np.inf], [False, True]):
    norm = partial(np.linalg.vector_norm, ord=order, keepdims=keep)
    case("p_norm", [x], partial(norm, axis=-2), porder=order, axis=-2, keepdim=keep)
    case("p_norm", [x], norm, porder=order, asvector=True, keepdim=keep)
case("p_norm", [400 * x], partial(np.linalg.vector_norm, axis=-1))
for axes in ([1], [0, -1]):
    case("amax", [x], partial(np.max, axis=tuple(axes)), axis=axes)
    case("amin", [x], partial(np.min, axis=tuple(axes), keepdims=True), axis=axes, keepdim=True)
    case("logsumexp", [90 * x], partial(np.logaddexp.reduce, axis=tuple(axes)), axis=axes)
case("logsumexp", [x], partial(np.logaddexp.reduce, axis=None), axis=[0], reduce_all=True)
case("mean_all", [x], np.mean)
case("cumprod", [x], partial(np.cumprod, axis=1), dim=1)
case("cumprod", [whole], lambda x: x[::-1].cumprod(0, "int32")[::-1], dim=0, reverse=True)

matrices = randn(2, 3, 4)
case("frobenius_norm", [matrices, (-2, -1)], lambda x, _: np.linalg.norm(x, axis=(1, 2)))
case(
    "frobenius_norm",
    [matrices, (0,)],
    lambda x, _: np.linalg.norm(x).reshape(1, 1, 1),
    keep_dim=True,
    reduce_all=True,
)
for p in (0.0, 1.0, 2.0, 3.0, np.inf, -np.inf):
    case("dist", [matrices, randn(4)], lambda x, y, p=p: np.linalg.norm((x - y).ravel(), p), p=p)
for other in (matrices, -matrices, matrices.reshape(2, 4, 3), matrices[:1], matrices[0]):
    case("equal_all", [matrices, other], np.array_equal)
case("equal_all", [np.array(3), np.array(3)], np.array_equal)
for shape in ((), (2, 3), (2, 0)):
    case("is_empty", [randn(*shape)], lambda x: x.size == 0)
case("mean", [np.array([[-1, -2], [1, 2]]), (1,)], lambda *_: np.array([-1, 1]))
case("mean", [np.array([[True, False], [False, False]]), (1,)], lambda x, _: x.any(1))


def running(extremum, axis, dtype, x):
    out = extremum.accumulate(x, axis)
    steps = np.indices(x.shape)[axis]
    return out, np.maximum.accumulate(np.where((x == out) | np.isnan(x), steps, 0), axis, dtype)


for op, extremum in (("cummax", np.maximum), ("cummin", np.minimum)):
    case(op, [randn(3, 5, 2)], partial(running, extremum, 1, "int64"), axis=1)
    case(op, [ints(0, 3, 2, 9)], partial(running, extremum, -1, "int32"), dtype=DType("i32"))
    case(op, [np.array([1, 1, np.nan, 5, np.nan])], partial(running, extremum, 0, "int64"))

log_sums = np.logaddexp.accumulate
case("logcumsumexp", [90 * randn(3, 5)], partial(log_sums, axis=0), axis=0)
case(
    "logcumsumexp",
    [np.array([[-np.inf, -np.inf], [1, 2]])],
    lambda x: log_sums(x.ravel()),
    flatten=True,
    unlike_paddle="its empty sum is the lowest float",
)
case(
    "logcumsumexp",
    [randn(5)],
    lambda x: np.append(log_sums(x[:0:-1])[::-1], -np.inf),
    exclusive=True,
    reverse=True,
    unlike_paddle="its empty sum is the lowest float",
)
case("reduce_as", [randn(2, 3, 4), randn(3, 1)], lambda x, _: x.sum((0, 2))[:, None])
case(
    "reduce_as",
    [ints(0, 9, 2, 3, dtype="int32"), ints(0, 9, 3, dtype="int32")],
    lambda x, _: x.sum(0),
)


def renorm(p, axis, x):
    norms = (np.abs(x) ** p).sum(tuple(set(range(3)) - {axis}), keepdims=True) ** (1 / p)
    return x * np.minimum(2 / norms, 1)


for p, axis in ((2.0, 0), (1.0, 2), (3.0, 1)):
    case("renorm", [randn(3, 2, 4) / 2], partial(renorm, p, axis), p=p, axis=axis, max_norm=2.0)

main(__name__, simd="sum mean max min p_norm argmax argmin cumsum logsumexp")
