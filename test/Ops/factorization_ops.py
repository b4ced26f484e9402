# RUN: %python %s
from functools import partial

import numpy as np

from cases import case, main, randn

squares = randn(2, 3, 4, 4)
definite = squares @ squares.mT + np.eye(4)

# Only one triangle is read.
case("cholesky", [np.tril(definite)], np.linalg.cholesky)
case("cholesky", [np.triu(definite[0, 0])], lambda x: np.linalg.cholesky(x.T).T, upper=True)

for x in (randn(2, 5, 3), randn(3, 4)):
    for mode in ("reduced", "complete"):
        case("qr", [x], partial(np.linalg.qr, mode=mode), mode=mode)
    case("qr", [x], lambda x: (np.zeros(0), np.linalg.qr(x, "r")), mode="r")

for x in (squares, randn(3, 3), np.array([[1.0, 2], [2, 4]])):
    case("slogdet", [x], lambda x: np.stack(np.linalg.slogdet(x)))
    case("slogdet_v2", [x], np.linalg.slogdet)


def bilinear(x, y, weight, bias):
    return np.einsum("bm,kmn,bn->bk", x, weight, y) + (0 if bias is None else bias)


for bias in (None, randn(1, 6)):
    case("bilinear", [randn(3, 4), randn(3, 5), randn(6, 4, 5), bias], bilinear)


def spectral_norm(dim, iterations, weight, u, v):
    matrix = np.moveaxis(weight, dim, 0).reshape(len(u), -1)
    for _ in range(iterations):
        v = matrix.T @ u / (np.linalg.norm(matrix.T @ u) + 0.125)
        u = matrix @ v / (np.linalg.norm(matrix @ v) + 0.125)
    return weight / (u @ matrix @ v)


for dim, iterations in ((0, 0), (0, 1), (1, 3)):
    case(
        "spectral_norm",
        [randn(2, 3, 4), randn(2 + dim), randn(24 // (2 + dim))],
        partial(spectral_norm, dim, iterations),
        dim=dim,
        power_iters=iterations,
        eps=0.125,
    )

main(__name__)
