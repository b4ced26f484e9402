"""Linear algebra, special functions and graphs, through Paddle's Python API."""

from typing import Any

import numpy as np
import paddle
from draw import NUMBERS, Draw, Tensor, recipe
from paddle import geometric, linalg


def regular(d: Draw, x: Tensor) -> Tensor:
    """Well conditioned square matrices, that need pivoting, in x's batch."""
    side = x.shape[-2]
    noise = d.rng.uniform(-1, 1, [*x.shape[:-1], side])
    return d.feed(noise + 2 * side * d.rng.permutation(np.eye(side)), x.dtype)


@recipe([2, 3, 4], smooth=False)
def equations(d: Draw, x: Tensor) -> Any:
    a = regular(d, x)
    factor = linalg.cholesky(a @ a.mT, upper := d.flag())
    packed, pivots = linalg.lu(a)
    return [
        linalg.solve(a, x),
        linalg.solve(a, d.tensor(x.shape[-2:-1], x.dtype)),
        linalg.triangular_solve(factor, x, upper, d.flag()),
        linalg.cholesky_solve(x, factor, upper),
        linalg.lu_solve(x, packed, pivots, d.of("N", "T")),
        linalg.det(a),
        linalg.matrix_power(a, d.int(-2, 5)),
    ]


@recipe([2, 3], smooth=False)
def spectra(d: Draw, x: Tensor) -> Any:
    """The vectors' signs are free, so only products of them are compared."""
    u, s, vh = linalg.svd(x)
    whole_u, _, whole_vh = linalg.svd(x, full_matrices=True)
    values, vectors = linalg.eigh(regular(d, x), d.of("L", "U"))
    square = d.tensor([*x.shape[:-1], x.shape[-2]], x.dtype)
    return [
        linalg.eigvals(square).abs().sort(),
        s,
        u * s.unsqueeze(-2) @ vh,
        whole_u @ whole_u.mT,
        whole_vh @ whole_vh.mT,
        values,
        vectors * values.unsqueeze(-2) @ vectors.mT,
        linalg.matrix_rank(x, tol=d.of(None, 0.5)),
        *linalg.lu_unpack(*linalg.lu(x)),
    ]


@recipe([2], smooth=False)
def least_squares(d: Draw, x: Tensor) -> Any:
    tall = paddle.concat([regular(d, x), x.mT], -2)
    y = d.tensor([*tall.shape[:-1], 2], x.dtype)
    return [linalg.lstsq(tall, y, driver=d.of("gels", "gelsy", "gelsd"))[0], linalg.pinv(tall)]


@recipe([2, 3, 4], NUMBERS, smooth=False)
def diagonals(d: Draw, x: Tensor) -> Any:
    first, second = d.rng.permutation(x.ndim)[:2].tolist()
    offset = d.int(1 - x.shape[first], x.shape[second] - 1)
    line = paddle.diagonal(x, offset, first, second)
    return [
        paddle.trace(x, offset, first, second),
        paddle.diag_embed(line, offset, first, second),
        paddle.diagonal_scatter(x, line * 2, offset, first, second),
        paddle.kron(x, d.tensor(d.ints(1, 3, d.int(1, 3)), x.dtype)),
        paddle.tril_indices(*x.shape[:2], offset),
        paddle.triu_indices(*x.shape[:2], offset),
    ]


@recipe([1, 2], smooth=False)
def special_functions(d: Draw, x: Tensor) -> Any:
    positive = x.abs() + 0.25
    return [
        paddle.gammaln(positive),
        paddle.digamma(positive),
        paddle.polygamma(positive, d.int(1, 3)),
        paddle.gammainc(positive, d.tensor(x.shape, x.dtype).abs()),
        paddle.erfinv(x.tanh() * 0.9),
        *(function(x) for function in (paddle.i0, paddle.i0e, paddle.i1, paddle.i1e)),
    ]


@recipe([2, 3], NUMBERS, smooth=False)
def messages(d: Draw, x: Tensor) -> Any:
    edges, how = d.int(1, 9), d.of("sum", "mean", "max", "min")
    ends = [d.feed(d.ints(0, x.shape[0] - 1, edges), "int32") for _ in range(2)]
    joined, size = d.of("add", "sub", "mul"), d.of(None, x.shape[0] + 2)
    ids = d.feed(sorted(d.ints(0, 4, x.shape[0])), d.of("int32", "int64"))
    return [
        getattr(geometric, f"segment_{how}")(x, ids),
        geometric.send_u_recv(x, *ends, how, size),
        geometric.send_ue_recv(
            x, d.tensor([edges, *x.shape[1:-1], 1], x.dtype), *ends, joined, how, size
        ),
        geometric.send_uv(x, d.tensor(x.shape, x.dtype), *ends, joined),
    ]
