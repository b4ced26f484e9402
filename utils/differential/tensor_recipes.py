"""Arithmetic, reductions, shapes and indexing, with random attributes."""

from typing import Any

import numpy as np
import paddle
from draw import ANY, NUMBERS, Draw, Tensor, recipe
from paddle.nn import functional

RANKED = range(1, 5)


def one_of(d: Draw, module: Any, names: str) -> Any:
    return getattr(module, d.of(*names.split()))


@recipe(empty=True)
def activation(d: Draw, x: Tensor) -> Any:
    plain = one_of(
        d, functional, "relu relu6 sigmoid tanh hardswish swish silu mish selu softsign log_sigmoid"
    )
    return d.of(
        plain,
        plain,
        lambda x: functional.gelu(x, d.flag()),
        lambda x: one_of(d, functional, "leaky_relu elu celu")(x, d.of(0.1, 1.5)),
        lambda x: functional.hardsigmoid(x, 0.3, 0.4),
        lambda x: functional.hardtanh(x, -0.5, 1.0),
        lambda x: functional.softplus(x, d.of(1, 2)),
    )(x)


@recipe(smooth=False, empty=True)
def function(d: Draw, x: Tensor) -> Any:
    names = "abs exp expm1 log log1p log2 log10 sin cos tan asin acos atan erf sqrt rsqrt square"
    return one_of(d, paddle, f"{names} reciprocal floor ceil round sign isnan isinf isfinite")(x)


@recipe(dtypes=NUMBERS, empty=True)
def arithmetic(d: Draw, x: Tensor) -> Any:
    y = d.broadcast(x)
    return one_of(d, paddle, "add add subtract multiply maximum minimum")(*d.of((x, y), (y, x)))


@recipe(dtypes=NUMBERS, smooth=False)
def division(d: Draw, x: Tensor) -> Any:
    y = d.broadcast(x)
    return one_of(d, paddle, "divide floor_divide remainder")(x, y + (y == 0).astype(y.dtype))


@recipe(dtypes=NUMBERS, smooth=False)
def power(d: Draw, x: Tensor) -> Any:
    return x ** d.of(2, 3, d.broadcast(x).abs().clip(0, 4))


@recipe(dtypes=ANY, smooth=False, empty=True)
def predicate(d: Draw, x: Tensor) -> Any:
    names = "equal not_equal less_than less_equal greater_than greater_equal"
    return one_of(d, paddle, f"{names} logical_and logical_or logical_xor")(x, d.broadcast(x))


@recipe(dtypes=("int32", "int64", "bool"))
def bitwise(d: Draw, x: Tensor) -> Any:
    return one_of(d, paddle, "bitwise_and bitwise_or bitwise_xor")(~x, d.broadcast(x))


@recipe(dtypes=NUMBERS, empty=True)
def scale_and_clip(d: Draw, x: Tensor) -> Any:
    return paddle.scale(x, d.of(2.0, -1.0), d.of(0.0, 3.0), d.flag()).clip(
        d.of(None, -2), d.of(None, 4)
    )


@recipe(dtypes=ANY, smooth=False, empty=True)
def cast(d: Draw, x: Tensor) -> Any:
    return x.astype(d.of(*ANY, "float16")).astype("float64")


@recipe(dtypes=NUMBERS)
def select(d: Draw, x: Tensor) -> Any:
    mask = d.broadcast(x, "bool")
    return paddle.where(mask, x, d.tensor(x.shape, x.dtype)), x.masked_fill(
        d.tensor(x.shape, "bool"), 3
    )


@recipe(dtypes=NUMBERS)
def reduce(d: Draw, x: Tensor) -> Any:
    axes = d.of(None, d.axes(x))
    name = d.of("sum", "max", "min", "amax", "amin")
    return getattr(paddle, name)(
        x, d.given(axes) if axes and "a" not in name[0] else axes, keepdim=d.flag()
    )


@recipe(empty=True)
def average(d: Draw, x: Tensor) -> Any:
    return one_of(d, paddle, "sum mean logsumexp" if 0 not in x.shape else "sum")(
        x, d.of(None, d.axes(x)), keepdim=d.flag()
    )


@recipe(RANKED, smooth=False)
def statistics(d: Draw, x: Tensor) -> Any:
    order = d.of(0, 1, 2, 3.5, np.inf, -np.inf)
    norm = paddle.linalg.vector_norm(x, order, d.of(None, d.axis(x)), d.flag())
    return (
        norm,
        x.prod(d.axes(x), d.flag()),
        x.var(d.axes(x), False, d.flag()),
        (x > 0).all(d.axes(x)),
        (x > 1).any(),
    )


@recipe(RANKED, NUMBERS, smooth=False)
def scan(d: Draw, x: Tensor) -> Any:
    return x.cumsum(d.of(None, d.axis(x))), x.cumprod(d.axis(x))


@recipe(RANKED, NUMBERS, smooth=False)
def order(d: Draw, x: Tensor) -> Any:
    axis = d.axis(x)
    best = one_of(d, paddle, "argmax argmin")(x, d.of(None, axis), d.flag(), d.of("int32", "int64"))
    top = paddle.topk(x, d.int(1, x.shape[axis]), axis, d.flag())[0]
    return (
        best,
        top,
        paddle.argsort(x, axis, d.flag(), stable=True),
        paddle.mode(x, axis, d.flag())[0],
    )


@recipe(RANKED, NUMBERS, smooth=False)
def search(d: Draw, x: Tensor) -> Any:
    distinct = paddle.unique(x, True, True, True, d.of(None, d.int(0, x.ndim - 1)))
    return (
        (x > 0).nonzero(),
        x.masked_select(d.tensor(x.shape, "bool")),
        distinct,
        paddle.bincount(d.indices(6, 9), minlength=d.int(0, 9)),
    )


@recipe(dtypes=ANY)
def view(d: Draw, x: Tensor) -> Any:
    x = x.unsqueeze(d.ints(-x.ndim - 1, x.ndim, 1))
    x = x.squeeze(d.of(None, [x.shape.index(1) - d.of(0, x.ndim)]))
    x = x.transpose(d.rng.permutation(x.ndim).tolist())
    first = d.int(0, max(x.ndim - 1, 0))
    return x.flatten(first, d.int(first, max(x.ndim - 1, 0))), x.reshape(
        d.given([*x.shape[:first], -1])
    )


@recipe(RANKED, ANY, empty=True)
def join_and_split(d: Draw, x: Tensor) -> Any:
    axis, y = d.axis(x), d.tensor(x.shape, x.dtype)
    both = paddle.concat([x, y, x], axis)
    return both, paddle.stack([x, y], axis), paddle.split(both, d.of(3, [x.shape[axis], -1]), axis)


@recipe(RANKED, NUMBERS)
def unbind(d: Draw, x: Tensor) -> Any:
    return one_of(d, paddle, "unbind unstack")(x, d.axis(x))


def random_slices(d: Draw, x: Tensor) -> tuple[Any, ...]:
    def bound(size: int) -> Any:
        return d.of(None, d.int(-size - 1, size + 1))

    return tuple(
        d.of(
            slice(bound(size), bound(size), d.of(1, 1, 2, -1, -3)),
            slice(None),
            d.int(-size, size - 1),
        )
        for size in x.shape[: d.int(1, x.ndim)]
    )


@recipe(RANKED, ANY)
def slicing(d: Draw, x: Tensor) -> Any:
    axis = d.int(0, x.ndim - 1)
    return x[random_slices(d, x)], paddle.slice(
        x, [axis], d.given(d.ints(-4, 1, 1)), d.given(d.ints(-1, 9, 1))
    )


@recipe(RANKED, NUMBERS)
def assignment(d: Draw, x: Tensor) -> Any:
    where = random_slices(d, x)
    return paddle.static.setitem(
        x * 1, where, d.of(2, d.tensor(np.empty(x.shape)[where].shape, x.dtype))
    )


@recipe(RANKED, NUMBERS)
def repeat(d: Draw, x: Tensor) -> Any:
    axis = d.axis(x)
    counts = d.feed(d.ints(0, 2, x.shape[axis] - 1) + d.ints(1, 2, 1))
    tiled = x.tile(d.given(d.ints(1, 2, d.int(1, 4))))
    return (
        x.repeat_interleave(d.int(1, 3), d.of(None, axis)),
        x.repeat_interleave(counts, axis),
        tiled,
        x.expand(d.given([2, *x.shape])),
    )


@recipe(dtypes=NUMBERS)
def broadcast(d: Draw, x: Tensor) -> Any:
    grids = paddle.meshgrid(*(d.tensor([n], x.dtype) for n in d.ints(1, 3, d.int(2, 3))))
    return (
        paddle.broadcast_tensors([x, d.broadcast(x)]),
        x.expand_as(d.tensor([2, *x.shape], x.dtype)),
        grids,
    )


@recipe(RANKED, NUMBERS)
def roll_and_flip(d: Draw, x: Tensor) -> Any:
    axes = d.axes(x)
    return x.roll(d.ints(-9, 9, len(axes)), axes).flip(d.axes(x)), x.roll(d.int(-30, 30))


@recipe((2, 3), NUMBERS)
def triangle(d: Draw, x: Tensor) -> Any:
    matrix = x if x.ndim == 2 else x[0, 0]
    return one_of(d, paddle, "tril triu")(x, d.int(-3, 3)), paddle.diag(
        matrix, d.int(1 - matrix.shape[0], matrix.shape[-1] - 1), d.of(0, 2) * (x.ndim == 3)
    )


@recipe(RANKED, NUMBERS)
def gather(d: Draw, x: Tensor) -> Any:
    axis, depth = d.int(0, x.ndim - 1), d.int(1, x.ndim)
    listed = one_of(d, paddle, "gather index_select")(
        x, d.indices(x.shape[axis], d.int(1, 4)), axis
    )
    along = d.indices(x.shape[axis], *x.shape[:axis], 2, *x.shape[axis + 1 :])
    return (
        listed,
        x.gather_nd(d.indices(x.shape[:depth], 2, 3, depth)),
        x.take_along_axis(along, axis),
    )


@recipe((2,), NUMBERS)
def index_sample(d: Draw, x: Tensor) -> Any:
    return paddle.index_sample(x, d.indices(x.shape[1], x.shape[0], 3))


@recipe(RANKED, NUMBERS)
def scatter(d: Draw, x: Tensor) -> Any:
    rows, updates = d.indices(x.shape[0], 3), d.tensor([3, *x.shape[1:]], x.dtype)
    along = d.indices(x.shape[0], *updates.shape)
    put = x.put_along_axis(
        along, updates, 0, d.of("assign", "add", "mul", "amax", "amin"), d.flag()
    )
    return (
        paddle.scatter(x, rows, updates, d.flag()),
        paddle.scatter_nd_add(x, rows.unsqueeze(1), updates),
        put,
        x.index_put((rows,), updates, True),
    )


@recipe((0,), NUMBERS, smooth=False)
def creation(d: Draw, x: Tensor) -> Any:
    counted = paddle.arange(d.int(-3, 3), d.int(4, 9), d.int(1, 3), x.dtype)
    spaced = paddle.linspace(d.int(-9, 9), d.of(2.5, -7), d.int(1, 8), x.dtype)
    filled = paddle.full(d.given(d.ints(1, 3, 2)), x, x.dtype)
    return (
        counted,
        spaced,
        filled,
        paddle.eye(d.int(1, 3), d.of(None, 4), x.dtype),
        functional.one_hot(d.indices(4, 2, 3), 4),
        paddle.full_like(filled, 2),
        filled.numel(),
    )


@recipe(RANKED)
def matmul(d: Draw, x: Tensor) -> Any:
    flips = x.ndim > 1 and d.flag(), d.flag()
    shape = [x.shape[-2 if flips[0] else -1], d.of(1, 5, 18)][:: -1 if flips[1] else 1]
    y = paddle.matmul(x, d.weights(x, *d.of([], x.shape[:-2], [1]), *shape), *flips)
    return y + d.weights(x, y.shape[-1]) if d.flag() else y


@recipe((3,))
def einsum(d: Draw, x: Tensor) -> Any:
    sizes = dict(zip("abcde", [*x.shape, 2, 3], strict=True))
    other = "".join(d.rng.permutation(list(sizes))[: d.int(1, 4)])
    result = "".join(d.rng.permutation(sorted(set("abc" + other)))[: d.int(0, 3)])
    y = d.tensor([sizes[label] for label in other], x.dtype)
    return (
        paddle.einsum(f"abc,{other}" + d.of("", f"->{result}"), x, y),
        paddle.bmm(x, x.transpose([0, 2, 1])),
        paddle.dot(x[0], x[-1]),
    )


@recipe(RANKED, smooth=False)
def fft(d: Draw, x: Tensor) -> Any:
    x, norm = paddle.concat([x, x * x], -1), d.of("backward", "forward", "ortho")
    axes = sorted({axis % x.ndim for axis in [*d.axes(x), -1]})
    z = one_of(d, paddle.fft, "rfftn fftn ifftn ihfftn")(x, None, axes, norm)
    return (
        z.real(),
        z.imag(),
        z.abs(),
        one_of(d, paddle.fft, "irfft hfft")(z, d.of(None, 7), norm=norm),
        paddle.fft.fft(z, axis=d.axis(x)).real(),
    )
