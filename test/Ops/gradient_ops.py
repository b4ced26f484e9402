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
for align, shape in itertools.product([False, True], [(2, 1, 3, 4), (2, 1, 2, 3, 2)]):
    axes = len(shape) - 2
    forward = partial(reference.affine_grid, shape=shape, align_corners=align)
    gradient(
        "affine_grid_grad",
        [randn(2, axes, axes + 1), randn(2, *shape[2:], axes), shape],
        lambda theta, g, _, f=forward: slopes(f, [theta], g),
        align_corners=align,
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
main(__name__)
