# RUN: %python %s
"""Factorisations, signals, losses and draws."""

import numpy as np

from cases import randn
from legacy_cases import UNREAD, case, floats, i32, i64, main, program_case, references_of

signals, losses = references_of("fourier_ops"), references_of("loss_ops")
x, y, square = randn(3, 4), randn(3, 5), randn(4, 4)

definite = square @ square.T + np.eye(4)
case("cholesky", np.linalg.cholesky(definite).T, X=definite, upper=True)
case("qr", dict(zip("QR", np.linalg.qr(x), strict=True)), X=x, mode="reduced")
case("slogdeterminant", np.stack(np.linalg.slogdet([square] * 3)), Input=np.stack([square] * 3))
matrices, right = references_of("factorization_ops"), randn(4, 2)
case("determinant", np.linalg.det([square] * 2), Input=np.stack([square] * 2))
case("solve", np.linalg.solve(definite, right), X=definite, Y=right)
case("triangular_solve", np.linalg.solve(np.triu(definite), right), X=definite, Y=right)
case("cholesky_solve", np.linalg.solve(definite, right), X=right, Y=np.linalg.cholesky(definite))
case("matrix_power", square @ square, X=square, n=2)
case("multi_dot", x @ square @ right, X=[x, square, right])
case("svd", {"U": UNREAD, "S": np.linalg.svdvals(x), "VH": UNREAD}, X=x)
want = {"Eigenvalues": np.linalg.eigvalsh(square), "Eigenvectors": UNREAD}
case("eigh", want, X=square, UPLO="L")
case("eigvalsh", want, X=square, UPLO="L")
packed, pivots, _ = matrices.lu(square)
case("lu", {"Out": packed, "Pivots": pivots, "Infos": UNREAD}, X=square, pivots=True)
want = dict(zip(("Pmat", "L", "U"), matrices.lu_unpack(packed, pivots), strict=True))
case("lu_unpack", want, X=packed, Pivots=pivots)
graded = np.array([np.diag([4.0, 1, 0])] * 2)
case("matrix_rank", i32(2, 2), X=graded, use_default_tol=True)
case("matrix_rank", i32(1, 1), X=graded, tol=2.0, use_default_tol=False)
case("matrix_rank", i32(1, 2), X=graded, TolTensor=floats(2, 0.5), use_default_tol=False)

edges = {"Src_index": i32(0, 1, 2), "Dst_index": i32(1, 1, 0)}
want = {"Out": np.stack([x[2], x[0] + x[1], 0 * x[0]]), "Dst_count": UNREAD}
case("graph_send_recv", want, X=x, **edges, reduce_op="SUM")
want = {
    "Out": np.stack([x[2] ** 2, np.maximum(x[0] ** 2, x[1] ** 2), 0 * x[0]]),
    "Dst_count": UNREAD,
}
case("graph_send_ue_recv", want, X=x, Y=x, **edges, message_op="MUL", reduce_op="MAX")
case(
    "graph_send_uv",
    {"out": x + x[[1, 1, 0]]},
    x=x,
    y=x,
    src_index=i32(0, 1, 2),
    dst_index=i32(1, 1, 0),
    message_op="ADD",
)
case("multiplex", np.stack([x[0], -x[1], x[2]]), X=[x, -x], Ids=i32([0], [1], [0]))
case("elementwise_heaviside", np.heaviside(x.round(), x), X=x.round(), Y=x)
case("fill_any", np.full_like(x, 3), X=x, value=3.0)
want = {"Out": floats(2, 5), "MedianIndex": UNREAD}
case("nanmedian", want, X=floats([1, np.nan, 3], [4, 6, 5]), axis=[1], keepdim=False)
want = {"Loss": -np.log(floats([0.5], [1]))}
case("log_loss", want, Predicted=floats([0.25], [0.25]), Labels=floats([1], [0]), epsilon=0.25)

weight, bias = randn(2, 4, 5), randn(1, 2)
want = np.einsum("bm,kmn,bn->bk", x, weight, y) + bias
case("bilinear_tensor_product", want, X=x, Y=y, Weight=weight, Bias=bias)

case("frame", signals.frame(3, 2, -1, y), X=y, frame_length=3, hop_length=2, axis=-1)
case("overlap_add", signals.overlap_add(2, 0, y), X=y, hop_length=2, axis=0)
case("angle", np.pi * (x < 0), X=x)
SPECTRUM = {"n_fft": 8, "hop_length": 3, "normalized": False, "onesided": True}


def conjugate_pairs(signal, window):
    spectrum = signals.stft(SPECTRUM, signal, window)
    return np.stack([spectrum.real, -spectrum.imag], -1)


@program_case(conjugate_pairs, [randn(2, 14), randn(8)])
def spectrum(program, signal, window):
    def step(op, inputs, shape, dtype, attrs):
        out = program.var(shape)
        out.dtype = dtype
        program.append(op, inputs, {"Out": out}, attrs)
        return out

    z = step("stft", {"X": signal, "Window": window}, [2, 5, 3], "complex64", SPECTRUM)
    pairs = step("as_real", {"X": z}, [2, 5, 3, 2], "float32", {})
    z = step("as_complex", {"X": pairs}, [2, 5, 3], "complex64", {})
    z = step("conj", {"X": z}, [2, 5, 3], "complex64", {})
    return step("as_real", {"X": z}, [2, 5, 3, 2], "float32", {})


case("histogram", i64(2, 1), X=floats(0, 1, 3, 5), bins=2, min=0, max=4)
want = {"Out": np.sort(x)[:, 1], "Indices": np.argsort(x)[:, 1]}
case("kthvalue", want, X=x, k=2, axis=1, keepdim=False)
want = {"Out": i64(4, 2, 4), "Index": i64(0, 0, 1, 2), "Counts": i64(2, 1, 1)}
case(
    "unique_consecutive", want, X=i64(4, 4, 2, 4), return_inverse=True, return_counts=True, dtype=3
)

case("label_smooth", 0.75 * x + 0.25 * x[:1], X=x, PriorDist=x[:1], epsilon=0.25)
want = {"Loss": losses.divergence("none", False, x, x**2)}
case("kldiv_loss", want, X=x, Target=x**2, reduction="none")
want = {"Out": -x[[0, 1, 2], [3, 0, 1]], "Total_weight": UNREAD}
case("nll_loss", want, X=x, Label=i64(3, 0, 1), reduction="none")
logits, words, steps, counts = randn(3, 2, 3), i32([1, 2], [2, 0]), i64(3, 2), i64(2, 1)
want = {"Loss": losses.ctc(0, logits, words, steps, counts)[0], "WarpCTCGrad": UNREAD}
case("warpctc", want, Logits=logits, Label=words, LogitsLength=steps, LabelLength=counts, blank=0)

certain = np.eye(3)[[2, 0]]
case("bernoulli", certain, X=certain)
case("multinomial", i64([2, 2], [0, 0]), X=certain, num_samples=2, replacement=True)
case("gumbel_softmax", certain, X=1024 * certain, temperature=1.0, hard=True, axis=-1)

main(__name__)
