# RUN: %python %s
"""Each gradient is compared with finite differences of the forward op in NumPy."""

import itertools
from functools import partial

import numpy as np

import reference
from cases import Wide, case, ints, main, randn, uniform


def slopes(function, arguments, outer):
    """The gradient of sum(function * outer) for each argument that is present."""
    step, gradients = 1e-5, []
    for position, x in enumerate(arguments):
        gradients.append(None if x is None else np.zeros_like(x))
        for index in np.ndindex(x.shape) if x is not None else []:
            for sign in (1, -1):
                moved = x.copy()
                moved[index] += sign * step
                result = function(*arguments[:position], moved, *arguments[position + 1 :])
                gradients[-1][index] += sign * (result * outer).sum() / (2 * step)
    return gradients


gradient = partial(case, tolerance=1e-5)

for name, shapes in itertools.product(
    ["add", "subtract", "multiply"], [((2, 3), (2, 3)), ((2, 1, 4), (3, 1)), ((), (3,))]
):
    operands = [randn(*shape) for shape in (*shapes, np.broadcast_shapes(*shapes))]
    forward = getattr(np, name)
    gradient(f"{name}_grad", operands, lambda x, y, g, f=forward: slopes(f, [x, y], g))
# Powers of two keep the quotient, which is an operand, exact in every dtype.
x, y = ints(-9, 9, 2, 3) / 1, 2.0 ** ints(-2, 3, 3)
gradient("divide_grad", [x, y, x / y, randn(2, 3)], lambda x, y, _, g: slopes(np.divide, [x, y], g))


def matmul(flags, *matrices):
    x, y = (
        m.swapaxes(-1, -2) if f and m.ndim > 1 else m for m, f in zip(matrices, flags, strict=True)
    )
    return x @ y


for shapes, flags in itertools.product(
    [
        ((3, 3), (3, 3)),
        ((2, 3, 3), (3, 3)),
        ((2, 1, 3, 3), (2, 3, 3)),
        ((3,), (2, 3, 3)),
        ((3, 3), (3,)),
        ((3,), (3,)),
    ],
    itertools.product([False, True], repeat=2),
):
    x, y = (randn(*shape) for shape in shapes)
    forward = partial(matmul, flags)
    gradient(
        "matmul_grad",
        [x, y, randn(*np.shape(forward(x, y)))],
        lambda x, y, g, f=forward: slopes(f, [x, y], g),
        transpose_x=flags[0],
        transpose_y=flags[1],
        unlike_paddle="refuses it" if 1 in (x.ndim, y.ndim) or x.ndim == 4 else "",
    )

# These take the forward result, so the reference goes back to its operand.
for name, inverse, out in (
    ("relu", lambda y: np.where(y > 0, y, -1.0), np.maximum(randn(9), 0)),
    ("sigmoid", lambda y: np.log(y / (1 - y)), uniform(0.1, 0.9, 9)),
    ("tanh", np.arctanh, uniform(-0.9, 0.9, 9)),
):
    forward = reference.ACTIVATIONS[name]
    gradient(
        f"{name}_grad", [out, randn(9)], lambda y, g, f=forward, b=inverse: slopes(f, [b(y)], g)
    )
probabilities = np.array([[[0.5, 0.125], [0.25, 0.125], [0.25, 0.75]]])
softmax = partial(reference.softmax, axis=1)
gradient(
    "softmax_grad",
    [probabilities, randn(1, 3, 2)],
    lambda y, g: slopes(softmax, [np.log(y)], g),
    axis=1,
)
for label, use_softmax in itertools.product(
    [np.array([[[1, -100]]]), probabilities[:, ::-1]], [True, False]
):
    gradient(
        "cross_entropy_with_softmax_grad",
        [label, probabilities, randn(1, 1, 2)],
        lambda label, y, g, s=use_softmax: slopes(
            lambda x: reference.cross_entropy(x, label, 1, s), [np.log(y) if s else y], g
        ),
        soft_label=label.dtype.kind == "f",
        use_softmax=use_softmax,
        axis=1,
    )

x = randn(2, 3, 4)
for name, axes, keep in itertools.product(["sum", "mean"], [(), (0, -1)], [False, True]):
    forward = partial(getattr(np, name), axis=axes or None, keepdims=keep)
    operands = [x, randn(*np.shape(forward(x))), axes]
    gradient(f"{name}_grad", operands, lambda x, g, _, f=forward: slopes(f, [x], g), keepdim=keep)
gradient("reshape_grad", [x, randn(24)], lambda x, g: slopes(np.ravel, [x], g))
gradient(
    "transpose_grad",
    [randn(3, 4, 2)],
    lambda g: slopes(lambda x: x.transpose(1, 2, 0), [x], g),
    perm=[1, 2, 0],
)
gradient("squared_l2_norm_grad", [x, randn(1)], lambda x, g: slopes(lambda x: (x**2).sum(), [x], g))
distinct = np.array([[3.0, 0, 7], [1, 4, 2], [5, 6, -1]])
gradient(
    "argsort_grad",
    [distinct.argsort(0), distinct, randn(3, 3)],
    lambda _, x, g: slopes(partial(np.sort, axis=0), [x], g),
    axis=0,
)


def norm_slopes(forward, x, scale, bias, _mean, _variance, g):
    first, *rest = slopes(lambda *arguments: forward(*arguments)[0], [x, scale, bias], g)
    return first, *(None if s is None else Wide(s) for s in rest)


# Whole numbers are the same in every dtype, and so are their statistics.
whole = ints(-9, 9, 2, 3, 5) / 1
for op, forward, size, settings in (
    ("instance_norm_grad", reference.instance_norm, 3, {}),
    ("layer_norm_grad", partial(reference.layer_norm, axis=2), 5, {"begin_norm_axis": 2}),
):
    spread = whole.var(2) if settings else 1 / np.sqrt(whole.var(2).ravel() + 1e-5)
    for pair in ([None, None], [Wide(randn(size)), Wide(randn(size))]):
        operands = [
            whole,
            *pair,
            Wide(whole.mean(2).reshape(spread.shape)),
            Wide(spread),
            randn(*whole.shape),
        ]
        gradient(op, operands, partial(norm_slopes, forward), **settings)

# Paddle 3.2 builds none of the ops below, or computes them wrongly.
matrix = randn(2, 3)
gradient(
    "linear_v2_grad",
    [matrix, randn(3, 4), randn(4), randn(2, 4)],
    lambda x, w, b, g: slopes(lambda x, w, b: x @ w + b, [x, w, b], g),
)
gradient("split_grad", [[matrix, randn(2, 1)], (1,)], lambda parts, _: np.concatenate(parts, 1))
gradient(
    "spectral_norm_grad",
    [matrix, np.array([1.0, 0.5]), np.array([2.0, -1, 0.5]), randn(2, 3)],
    lambda x, u, v, g: slopes(lambda x: x / (u @ x @ v), [x], g),
    power_iters=0,
    unlike_paddle="leaves out a sum",
)


def lrn_base(x):
    squares = np.pad(x**2, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return 2 + sum(squares[:, i : i + x.shape[1]] for i in range(3)) / 4


def lrn(x):
    return x / lrn_base(x) ** 0.75


image = ints(-3, 3, 1, 4, 2, 2) / 1
gradient(
    "lrn_grad",
    [image, lrn(image), lrn_base(image), randn(*image.shape)],
    lambda x, _, __, g: slopes(lrn, [x], g),
    n=3,
    alpha=0.25,
)


def total_slopes(function, arguments, outers):
    """As `slopes`, for a function with several results."""
    flat = np.concatenate([outer.ravel() for outer in outers])
    return slopes(lambda *x: np.concatenate([y.ravel() for y in function(*x)]), arguments, flat)


# Each gradient op is g * slope(x), where x is the forward op's operand or result.
for name, slope, curve, settings in (
    ("sin", np.cos, lambda x: -np.sin(x), {}),
    ("cos", lambda x: -np.sin(x), lambda x: -np.cos(x), {}),
    ("pow", lambda x: 3 * x**2, lambda x: 6 * x, {"y": 3.0}),
    ("tanh", lambda y: 1 - y**2, lambda y: -2 * y, {}),
    ("sigmoid", lambda y: y - y**2, lambda y: 1 - 2 * y, {}),
    ("exp", lambda y: y, np.ones_like, {}),
):

    def double(x, g, h, slope=slope, curve=curve):
        return h * g * curve(x), h * slope(x)

    operands = [uniform(0.1, 0.9, 5), *(randn(5) for _ in range(4))]
    gradient(f"{name}_double_grad", operands[:3], double, **settings)
    if name != "exp":
        gradient(
            f"{name}_triple_grad",
            operands,
            lambda *x, double=double: total_slopes(double, list(x[:3]), x[3:]),
            **settings,
        )
for name, double in (
    ("multiply", lambda x, y, g, dx, dy: (g * dy, g * dx, dx * y + x * dy)),
    ("matmul", lambda x, y, g, dx, dy: (g @ dy.T, dx.T @ g, dx @ y + x @ dy)),
):
    gradient(
        f"{name}_triple_grad",
        [randn(3, 3) for _ in range(8)],
        lambda *x, double=double: total_slopes(double, list(x[:5]), x[5:]),
    )
gradient("add_triple_grad", [randn(2, 3), randn(3), randn(2, 3)], lambda x, y, g: (g, g.sum(0)))
main(__name__)
