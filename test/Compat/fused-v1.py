# RUN: %python %s %S/Inputs
"""Every fused op, as format version 1 stored it, gives NumPy's results.

The frozen files hold the calls below, in this order, with their operands as inputs.
"""

import sys

import numpy as np

import reference
from cases import CASES, Mode, Wide, case, randn, uniform
from program import DType, Program, difference, run

EPILOGUES = [
    *({"activation": x} for x in ("identity", "relu6", "sigmoid", "tanh", "swish", "silu", "gelu")),
    {"activation": "gelu", "alpha": 1.0},
    {"activation": "leaky_relu", "alpha": 0.25},
    {"activation": "hardsigmoid", "alpha": 0.25, "beta": 0.5},
    {"activation": "hardswish", "post_scale": -1.5, "post_shift": 0.25},
]


def conv(x, w, settings, layout="NHWC"):
    return reference.in_layout(lambda x: reference.conv2d(x, w, settings), layout)(x)


def fused(op, operands, sums, channels, residual, bias_shape=(-1,), **settings):
    def function(*arrays):
        *rest, bias, added = arrays
        return reference.finish(sums(settings, *rest), bias.reshape(bias_shape), added, settings)

    case(
        op, [*operands, Wide(randn(channels)), residual and randn(*residual)], function, **settings
    )


def transposed(settings, x, w, _):
    return reference.conv2d_transpose(x, w, (), settings)


def summed(settings, images, filters):
    coarse, fine = images[0].repeat(2, 1).repeat(3, 2), images[1]
    shared = conv(coarse, filters[0].transpose(2, 3, 0, 1), settings)
    pairs = zip(fine, filters[1], strict=True)
    return shared + np.stack(
        [conv(x[None], w.transpose(2, 3, 0, 1), settings)[0] for x, w in pairs]
    )


def chain(inputs, steps, function, constants=()):
    constants = [*constants, *[0.0] * (2 * len(steps.split(",")) - len(constants))]
    settings = {"steps": steps, "constants": constants, "dtype": DType("f32")}
    case("fused_elementwise", [inputs], lambda arrays: function(*arrays), **settings)


def attend(q, k, v, mask):
    return reference.softmax(q @ k.swapaxes(2, 3) / 4 + mask, -1) @ v


def attend_packed(q, k, v, _):
    heads = (x.swapaxes(1, 2)[:, first : first + 2] for x, first in ((q, 0), (k, 2), (v, 4)))
    return attend(*heads, 0).swapaxes(1, 2)


def unfold(x, *_):
    """For a 1x1 window whose offsets are all 1."""
    return np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)])[:, None, :, 1:, 1:]


for epilogue in EPILOGUES:
    operands = [randn(3, 5), randn(5, 4)]
    fused("fused_matmul", operands, lambda _, x, y: x @ y, 4, (3, 4), **epilogue)
window = {"paddings": [1, 1], "activation": "relu"}
operands = [randn(1, 4, 5, 3), randn(6, 3, 3, 3)]
nhwc = {"data_format": "NHWC", **window}
fused("fused_conv2d", operands, lambda s, x, w: conv(x, w, s), 6, (1, 4, 5, 6), **nhwc)
operands = [randn(1, 4, 5, 5), randn(4, 1, 3, 3)]
nchw = {"bias_shape": (-1, 1, 1), "strides": [2, 2], **window}
fused("fused_conv2d", operands, lambda s, x, w: conv(x, w, s, "NCHW"), 4, None, groups=4, **nchw)
operands = [randn(1, 2, 3, 3), randn(2, 4, 3, 3), ()]
fused("fused_conv2d_transpose", operands, transposed, 4, (5, 5), **nchw)
operands = [[randn(2, 2, 2, 3), randn(2, 4, 6, 2)], [randn(3, 3, 5, 3), randn(2, 3, 3, 5, 2)]]
fused("fused_conv2d_sum", operands, summed, 5, (2, 4, 6, 5), scales=[2, 3, 1, 1], **window)

operands = [randn(2, 3, 4, 5), randn(2, 3, 6, 5), randn(2, 3, 6, 2), randn(2, 1, 1, 6)]
case("fused_attention", operands, attend, scale=0.25)
packed = {"layout": "BSHD", "heads": 2, "first_heads": [0, 2, 4]}
case("fused_attention", [*[randn(1, 3, 6, 4)] * 3, None], attend_packed, scale=0.25, **packed)
case(
    "fused_add_layer_norm",
    [randn(2, 3, 5), randn(3, 5), Wide(randn(5)), Wide(randn(5))],
    lambda x, y, scale, bias: (reference.layer_norm(x + y, scale, bias, 2, 5e-4)[0], x + y),
    epsilon=5e-4,
)
case("sum_like", [randn(2, 3, 4), randn(3, 1)], lambda x, _: x.sum((0, 2))[:, None])
case(
    "deformable_unfold",
    [randn(1, 2, 3, 4), Wide(np.ones((1, 2, 3, 4))), randn(3, 2, 1, 1), None],
    unfold,
)

x, positive = randn(3, 4), uniform(0.5, 2, 4)
chain([x, positive], "add 0 1, multiply 2 0, subtract 3 1", lambda a, b: (a + b) * a - b)
chain(
    [x, positive],
    "divide 0 1, maximum 2 0, minimum 3 1, abs 4, square 5",
    lambda a, b: np.minimum(np.maximum(a / b, a), b) ** 2,
)
chain([x], "scale 0, clip 1", lambda a: np.clip(a * 0.3 + 0.1, -0.2, 0.4), [0.3, 0.1, -0.2, 0.4])
steps = "sqrt 0, rsqrt 1, reciprocal 2, exp 3, log 4, erf 5"
chain([positive], steps, lambda a: reference.erf(a**0.25))
for name in ("identity", "relu", "relu6", "sigmoid", "tanh", "hardswish", "swish", "gelu"):
    chain([x * 4], f"{name} 0, add 0 1", lambda a, name=name: a + reference.ACTIVATIONS[name](a))
chain(
    [x],
    "leaky_relu 0, gelu_tanh 1, hardsigmoid 2",
    lambda a: np.clip(reference.gelu(np.where(a < 0, a / 4, a), True) / 2 + 0.25, 0, 1),
    [0.25, 0.0, 0.0, 0.0, 0.5, 0.25],
)

program = Program()
expected = [(each.op, want) for each in CASES for want in each.add_to(program, Mode("frozen"))]
for file in ("fused-v1.mlir", "fused-v1.mlirbc"):
    for level in ("-O0", "-O2"):
        results = run(None, program.inputs, level, model=f"{sys.argv[1]}/{file}")
        for got, (op, want) in zip(results, expected, strict=True):
            assert not (fault := difference(got, want, "f32")), (file, level, op, fault)
