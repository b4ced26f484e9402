# RUN: %python %s
import itertools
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


for x in (squares, randn(1, 1), np.array([[1.0, 2], [2, 4]])):
    case("det", [x], np.linalg.det)


def each_matrix(function, x, *others):
    """Stacks the results that `function` gives for each matrix."""
    results = [function(x[i], *(y[i] for y in others)) for i in np.ndindex(x.shape[:-2])]
    return tuple(
        np.reshape(part, x.shape[:-2] + np.shape(part[0])) for part in zip(*results, strict=True)
    )


def lu(x):
    x, pivots = x.copy(), []
    for k in range(min(x.shape)):
        pivots.append(k + np.abs(x[k:, k]).argmax())
        x[[k, pivots[k]]] = x[[pivots[k], k]]
        for row in x[k + 1 :]:
            row[k] /= x[k, k] or 1
            row[k + 1 :] -= row[k] * x[k, k + 1 :]
    first_zero = next((k + 1 for k, pivot in enumerate(x.diagonal()) if pivot == 0), 0)
    return x, np.int32(pivots) + 1, np.int32(first_zero)


def lu_unpack(x, pivots):
    order = np.arange(len(x))
    for k, row in enumerate(pivots - 1):
        order[[k, row]] = order[[row, k]]
    lower = np.tril(x, -1) + np.eye(*x.shape)
    return np.eye(len(x))[:, order], lower[:, : len(pivots)], np.triu(x)[: len(pivots)]


def lu_solve(trans, b, x, pivots):
    swaps, lower, upper = each_matrix(lu_unpack, x, pivots)
    a = swaps @ lower @ upper
    return np.linalg.solve(a if trans == "N" else a.mT, b)


for x in (squares, randn(2, 5, 3), randn(3, 5), np.array([[1.0, 2], [2, 4]])):
    case("lu", [x], partial(each_matrix, lu))
    case("lu_unpack", list(each_matrix(lu, x)[:2]), partial(each_matrix, lu_unpack))
regular = squares + 4 * np.eye(4)[[2, 0, 3, 1]]
for trans in "NT":
    operands = [randn(2, 3, 4, 2), *each_matrix(lu, regular)[:2]]
    case("lu_solve", operands, partial(lu_solve, trans), trans=trans)

for x, y in ((regular, randn(3, 4, 2)), (regular[0, 0], randn(4)), (regular, randn(4))):
    case("solve", [x, y], np.linalg.solve)
case("solve", [regular, randn(2, 3, 4)], lambda x, y: np.linalg.solve(x, y[..., None])[..., 0])


def triangular_solve(upper, transpose, unit, x, y):
    x = np.triu(x) if upper else np.tril(x)
    x = np.where(np.eye(4), 1, x) if unit else x
    return np.linalg.solve(x.mT if transpose else x, y)


for upper, transpose, unit in itertools.product([False, True], repeat=3):
    case(
        "triangular_solve",
        [squares[:, :1] + 4 * np.eye(4), randn(3, 4, 2)],
        partial(triangular_solve, upper, transpose, unit),
        upper=upper,
        transpose=transpose,
        unitriangular=unit,
    )
factor = np.linalg.cholesky(definite)
case(
    "cholesky_solve",
    [randn(4, 2), factor],
    lambda b, x: np.linalg.solve(np.tril(x) @ np.tril(x).mT, b),
)
case(
    "cholesky_solve",
    [randn(2, 3, 4, 1), factor[0].mT],
    lambda b, x: np.linalg.solve(np.triu(x).mT @ np.triu(x), b),
    upper=True,
)


def signs_of(vectors):
    return np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(-2, keepdims=True), -2))


def svd(x):
    u, s, vh = np.linalg.svd(x, full_matrices=False)
    return u * signs_of(u), s, vh * signs_of(u).mT


def eigh(uplo, x):
    values, vectors = np.linalg.eigh(x, uplo)
    return values, vectors * signs_of(vectors)


OWN_SIGNS = {"unlike_paddle": "its vectors have LAPACK's signs"}
# From 16 columns on, Eigen divides and conquers.
for x in (squares, randn(2, 5, 3), randn(3, 5), randn(24, 20)):
    case("svd", [x], svd, **OWN_SIGNS)
    case(
        "svdvals", [x], np.linalg.svdvals, unlike_paddle="it merges the batch's axes" * (x.ndim > 3)
    )
for uplo in "LU":
    case("eigh", [squares], partial(eigh, uplo), UPLO=uplo, **OWN_SIGNS)
    values = partial(np.linalg.eigvalsh, UPLO=uplo)
    case("eigvalsh", [squares], lambda x, values=values: (values(x), None), uplo=uplo, is_test=True)


def eig(x):
    values, vectors = (part.astype(complex) for part in np.linalg.eig(x))
    order = np.argsort(-values)
    largest = vectors[np.abs(vectors).argmax(0), range(len(x))]
    return values[order], (vectors * np.abs(largest) / largest)[:, order]


OWN_ORDER = {"unlike_paddle": "its values are in LAPACK's order"}
case("eig", [squares], partial(each_matrix, eig), **OWN_ORDER)
case("eigvals", [randn(5, 5)], lambda x: eig(x)[0], **OWN_ORDER)

# Of the ranks 1 to 3, in numbers that every float dtype holds.
low = np.array([np.diag(d) for d in ([4, 0, 0], [4, -1, 0], [4, 1, 0.125])]) @ np.tril(
    np.ones((3, 4))
)
symmetric, limits = low @ np.diag([1, 1, -1, 1]) @ low.mT, np.array([0.5, 2, 0])


def rank(x, atol=0, rtol=0):
    values = np.linalg.svdvals(x)
    return (values > np.maximum(atol, rtol * values[..., 0])[..., None]).sum(-1)


case("matrix_rank", [low], lambda _: np.arange(1, 4))
case("matrix_rank", [low], partial(rank, atol=0.5), tol=0.5, use_default_tol=False)
case("matrix_rank", [symmetric], lambda _: np.arange(1, 4), hermitian=True)
case("matrix_rank_tol", [low, limits], rank, use_default_tol=False)
case("matrix_rank_atol_rtol", [low, limits, np.array(0.125)], rank)
case("matrix_rank_atol_rtol", [low, np.array([0, 2, 0.0]), None], lambda *_: np.array([1, 1, 3]))


def lstsq(x, y, rcond):
    solution, _, found, values = np.linalg.lstsq(x, y, rcond[0])
    return solution, ((x @ solution - y) ** 2).sum(0), np.int32(found), values


case("lstsq", [randn(5, 3), randn(5, 2), 1e-6], lstsq, driver="gelsd")
for x, rcond in ((randn(2, 3, 5), -1.0), (low, 1e-6), (low, 0.125)):
    case(
        "lstsq",
        [x, randn(len(x), 3, 2), rcond],
        lambda x, y, rcond: (each_matrix(partial(lstsq, rcond=rcond), x, y)[0], None, None, None),
        driver="gelsd",
    )

for n in (0, 1, 2, 5, -3):
    case("matrix_power", [regular / 2], partial(np.linalg.matrix_power, n=n), n=n)

main(__name__)
