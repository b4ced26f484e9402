# RUN: %python %s
import itertools
from functools import partial

import numpy as np

from cases import case, ints, main, randn
from program import DType


def with_diagonal(offset, axes, x, values):
    out = x.copy()
    view = out.diagonal(offset, *axes)
    view.setflags(write=True)
    view[...] = values
    return out


def diag_embed(offset, axes, x):
    side = x.shape[-1] + abs(offset)
    matrices = with_diagonal(offset, (-2, -1), np.zeros((*x.shape[:-1], side, side), x.dtype), x)
    return np.moveaxis(matrices, (-2, -1), axes)


for offset, axes in itertools.product([0, 2, -1], [(-2, -1), (2, 0)]):
    x, dims = randn(3, 2, 4), {"dim1": axes[0], "dim2": axes[1]}
    trace = partial(np.trace, offset=offset, axis1=axes[0], axis2=axes[1])
    case("trace", [x], trace, offset=offset, axis1=axes[0], axis2=axes[1])
    case("diag_embed", [randn(2, 3)], partial(diag_embed, offset, axes), offset=offset, **dims)
    operands = [x, randn(*x.diagonal(offset, *axes).shape)]
    dims = {name: axis % 3 for name, axis in dims.items()}
    reference = partial(with_diagonal, offset, axes)
    case("fill_diagonal_tensor", operands, reference, offset=offset, **dims)
case("trace", [ints(-9, 9, 3, 4, dtype="int32")], lambda x: np.trace(x, dtype="int32"))
case("trace", [randn(2, 2)], lambda _: np.array(0.0), offset=5)
case("diag_embed", [ints(-9, 9, 3)], np.diag)
case("fill_diagonal_tensor", [randn(3, 4), randn(1, 3)], partial(with_diagonal, 0, (0, 1)))


def fill_diagonal(wrap, x):
    out = x.copy()
    np.fill_diagonal(out, 3, wrap)
    return out


for x, wrap in (
    (randn(7, 3), False),
    (randn(7, 3), True),
    (ints(5, 9, 2, 4), False),
    (randn(3, 3, 3), True),
):
    case("fill_diagonal", [x], partial(fill_diagonal, wrap), value=3.0, wrap=wrap)
for offset in (1, -1):
    reference = partial(with_diagonal, offset, (0, 1), values=3)
    case("fill_diagonal", [randn(4, 4)], reference, value=3.0, offset=offset)


def indices(function, dtype, *arguments):
    return np.array(function(*arguments), dtype)


for rows, columns, offset in ((3, 4, 0), (4, 2, -1), (3, 3, 5)):
    lower = partial(indices, np.tril_indices, "int64", rows, offset, columns)
    upper = partial(indices, np.triu_indices, "int32", rows, offset, columns)
    case("tril_indices", [], lower, rows=rows, cols=columns, offset=offset)
    case("triu_indices", [], upper, row=rows, col=columns, offset=offset, dtype=DType("i32"))

main(__name__)
