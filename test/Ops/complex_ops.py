# RUN: %python %s
from functools import partial

import numpy as np

from cases import Host, case, main, randn
from program import DType


def numbers(*shape):
    return randn(*shape) + 1j * randn(*shape)


z, w, row = numbers(3, 4), numbers(3, 4), numbers(4)
axes = np.array([0, 2, -2, 3j, -3j, 1 + 1j])

for name in ("add", "subtract", "multiply", "divide"):
    case(name, [z, row], getattr(np, name))
for size in (1e-25, 1e25):
    case("divide", [z * size, w * size], np.divide)
for name in ("conj", "angle", "square", "reciprocal", "exp", "log", "sqrt", "sin", "cos"):
    case(name, [z], getattr(np, name))
case("conj", [z.real], np.conj)
case("angle", [np.array([2, 0, -0.0, -2])], lambda x: np.pi * (x < 0))
case("sqrt", [axes], np.sqrt)
case("elementwise_pow", [z, row], np.power)
case("pow", [axes], lambda z: z**2, y=2.0)
case("scale", [z, 2.0], lambda z, _: 2 * z + 1, bias=1.0)
case("scale", [z, 2.0], lambda z, _: 2 * (z + 1), bias=1.0, bias_after_scale=False)
case("add_n", [[z, w]], sum)
case("where", [z.real > 0, z, w], np.where)
for name in ("equal", "not_equal"):
    case(name, [axes[:, None], axes], getattr(np, name))

case("sum", [z, (0,)], lambda z, _: z.sum(0))
case("mean", [z, (1,)], lambda z, _: z.mean(1, keepdims=True), keepdim=True)
case("cumsum", [z, 1], lambda z, _: z.cumsum(1))
case("matmul", [z, w], lambda z, w: z @ w.T, transpose_y=True)
case("matmul", [z, row], np.matmul)
case("dot", [z, w], lambda z, w: (z * w).sum(-1))
case("bmm", [numbers(2, 3, 4), numbers(2, 4, 2)], np.matmul, unlike_paddle="it has no kernel")
case(
    "einsum",
    [[z, w]],
    lambda both: (np.einsum("ij,ik->k", *both), *[np.zeros(0, "complex128")] * 4),
    equation="ij,ik->k",
)

case("cast", [axes], lambda z: z != 0, dtype=DType("i1"))
case("cast", [axes], lambda z: z.real.astype("int32"), dtype=DType("i32"))
case("cast", [z], lambda z: z.real.astype("float32"), dtype=DType("f32"))
single = DType("complex<f32>")
for x in (z, z.real, np.arange(3)):
    case("cast", [x], lambda x: x.astype("complex64"), dtype=single)
case("full", [], partial(np.full, [2, 3], 1.5, "complex64"), shape=[2, 3], value=1.5, dtype=single)
case("full_like", [z, 2.0], lambda z, _: np.full_like(z, 2))
case(
    "full_with_tensor",
    [2.0, Host(np.array([3]))],
    lambda *_: np.full(3, 2, "complex64"),
    dtype=single,
)
for mode in ("reflect", "constant"):
    case(
        "pad3d",
        [z[None, None, None], (1, 2, 0, 0, 0, 0)],
        partial(lambda mode, z, _: np.pad(z, [(0, 0)] * 4 + [(1, 2)], mode), mode),
        mode=mode,
    )

main(__name__)
