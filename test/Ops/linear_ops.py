# RUN: %python %s
import itertools
from functools import partial

import numpy as np

import reference
from cases import Wide, case, ints, main, randn


def swapped(x, swap):
    return x.swapaxes(-1, -2) if swap and x.ndim > 1 else x


def matmul(flags, x, y):
    return swapped(x, flags[0]) @ swapped(y, flags[1])


SHAPES = [
    ((7, 5), (5, 9)),
    ((5,), (5,)),
    ((5,), (2, 5, 3)),
    ((2, 4, 5), (5,)),
    ((2, 3, 13, 6), (6, 41)),
    ((2, 1, 4, 6), (3, 6, 17)),
    ((4, 6), (1, 1, 6, 3)),
    ((200, 300), (300, 210)),
    ((1, 70), (70, 1)),
    ((2, 3, 37), (2, 37, 300)),
    ((3, 1100), (1100, 20)),
    ((3, 0), (0, 2)),
    ((0, 4), (4, 2)),
]
for shapes, flags in itertools.product(SHAPES, itertools.product([False, True], repeat=2)):
    operands = [swapped(randn(*shape), flag) for shape, flag in zip(shapes, flags, strict=True)]
    case("matmul", operands, partial(matmul, flags), transpose_x=flags[0], transpose_y=flags[1])
case("matmul", [ints(-9, 9, 3, 4), ints(-9, 9, 4, 2)], partial(matmul, (False, False)))
# At the edges of 32 bits, and just beyond each.
for edges in ((-(2**31), 2**31 - 1), (-(2**31) - 1, 5), (2**31, -5)):
    for operands in (
        [np.resize(edges, (7, 3)), ints(-9, 9, 3, 9)],
        [ints(-9, 9, 7, 3), np.resize(edges, (3, 9))],
    ):
        case("matmul", operands, np.matmul)
for dtype in ("int32", "int64"):
    operands = [ints(-999, 999, *shape, dtype=dtype) for shape in ((2, 13, 9), (37, 9))]
    case("matmul", operands, partial(matmul, (False, True)), transpose_y=True)


def fused(settings, x, y, bias, residual):
    return reference.finish(x @ y, bias, residual, settings)


for settings in reference.EPILOGUES:
    operands = [randn(2, 7, 5), randn(5, 19), Wide(randn(19)), randn(2, 7, 19)]
    case("fused_matmul", operands, partial(fused, settings), **settings)
for residual in (None, randn(7, 1), randn(2, 7, 19), randn(3, 2, 7, 19)):
    case("fused_matmul", [randn(2, 7, 5), randn(2, 5, 19), None, residual], partial(fused, {}))

for flag in (False, True):
    operands = [randn(2, 3, 4), swapped(randn(4, 5), flag), randn(5)]
    case(
        "linear_v2",
        operands,
        lambda x, w, b, flag=flag: x @ swapped(w, flag) + b,
        transpose_weight=flag,
    )
for batch, queries, keys, depth in ((2, 5, 7, 8), (1, 64, 64, 64), (2, 3, 1, 5)):
    case(
        "fused_attention",
        [*(randn(batch, 3, count, depth) for count in (queries, keys, keys)), None],
        lambda q, k, v, _: reference.softmax(q @ swapped(k, True) / 4, -1) @ v,
        scale=0.25,
    )


def attention(shapes, mask=None, **settings):
    """The shapes are in BHSD."""
    order = (0, 2, 1, 3) if settings.get("layout") == "BSHD" else (0, 1, 2, 3)

    def function(*operands):
        *given, mask = operands
        q, k, v = (
            x.transpose(order)[:, first:][:, : settings.get("heads")]
            for x, first in zip(given, settings.get("first_heads", [0] * 3), strict=True)
        )
        scores = q @ swapped(k, True) / 4 + (0 if mask is None else mask)
        return (reference.softmax(scores, -1) @ v).transpose(order)

    operands = [np.ascontiguousarray(randn(*shape).transpose(order)) for shape in shapes]
    case("fused_attention", [*operands, mask], function, scale=0.25, **settings)


for layout in ("BHSD", "BSHD"):
    for mask in (
        randn(2, 1, 1, 37),
        randn(101, 37),
        randn(3, 101, 1),
        np.where(np.tri(101, 37), 0, -np.inf),
    ):
        attention([(2, 3, 101, 20), (2, 3, 37, 20), (2, 3, 37, 9)], mask, layout=layout)
    attention([(2, 7, 5, 16)] * 3, layout=layout, heads=2, first_heads=[5, 0, 3])
    attention([(1, 1, 150, 3), (1, 1, 2, 3), (1, 1, 2, 1)], layout=layout)
    # Everything that can be broadcast is.
    attention([(1, 3, 1, 8), (1, 1, 1, 8), (2, 1, 6, 4)], randn(5, 6), layout=layout)

case("bmm", [randn(2, 3, 4), randn(2, 4, 5)], np.matmul)
case("dot", [randn(3, 9), randn(3, 9)], np.vecdot)
case("dot", [ints(-9, 9, 5, dtype="int32"), ints(-9, 9, 5, dtype="int32")], np.vecdot)


def einsum(equation, operands):
    return np.einsum(equation, *operands), *[np.zeros(0)] * (2 * len(operands))


for equation, shapes in {
    "bhqd,bhkd->bhqk": [(2, 3, 4, 5), (2, 3, 6, 5)],
    "ij, jk": [(3, 4), (4, 5)],
    "...ij,...jk->k...i": [(2, 1, 3, 4), (5, 4, 2)],
    "i,j->ji": [(3,), (4,)],
    "ij,ij->": [(3, 4), (3, 1)],
    "abc->ca": [(2, 3, 4)],
    "aiji->ij": [(2, 3, 4, 3)],
    "ii": [(4, 4)],
    "ab,bc,cd,->da": [(2, 3), (3, 4), (4, 5), ()],
    "nxa,nyb->nb": [(2, 3, 4), (2, 5, 6)],
}.items():
    case(
        "einsum",
        [[randn(*shape) for shape in shapes]],
        partial(einsum, equation),
        equation=equation,
        unlike_paddle="fills its caches",
    )

case("mv", [randn(5, 7), randn(7)], np.matmul)
for shape in ((3, 5), (1, 5)):
    operands = [randn(*shape), randn(3, 4), randn(4, 5)]
    case("addmm", operands, lambda c, x, y: c / 2 - 3 * x @ y, beta=0.5, alpha=-3.0)
case("cross", [randn(2, 3, 3), randn(2, 3, 3)], partial(np.cross, axis=1))
case("cross", [ints(-9, 9, 3, 3), ints(-9, 9, 3, 3)], np.cross, axis=-1)
for side in (1, 2, 7):
    # The large elements are off the diagonal, so that rows have to be swapped.
    case("inverse", [randn(2, 3, side, side) + 6 * np.eye(side)[::-1]], np.linalg.inv)
case("inverse", [np.array([[0.0, 2], [4, 0]])], np.linalg.inv)


case(
    "baddbmm",
    [randn(2, 1, 5), randn(2, 3, 4), randn(2, 4, 5)],
    lambda given, x, y: 0.5 * given + 2 * x @ y,
    beta=0.5,
    alpha=2.0,
)
for shapes in ([(3, 4), (4, 2)], [(3,), (3, 2), (2, 6), (6, 4)], [(2, 3), (3, 4), (4,)]):
    case("multi_dot", [[randn(*shape) for shape in shapes]], np.linalg.multi_dot)
for first, second in (((2, 3), (3, 2)), ((2,), (2, 1, 3)), ((2, 2), ())):
    case("kron", [randn(*first), randn(*second)], np.kron)
case("kron", [ints(-9, 9, 2, 3), ints(-9, 9, 4)], np.kron)

main(
    __name__,
    simd="matmul fused_matmul fused_attention",
    onednn="matmul fused_matmul",
    with_small_values=True,
)
