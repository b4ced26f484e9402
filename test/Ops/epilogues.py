# RUN: %python %s
"""Each kind of layer takes each kind of epilogue into its own kernel, with NumPy's results."""

import itertools
import re

import numpy as np

import reference
from cases import BASELINE, CUDA, Mode, randn
from program import Program, difference, round_to, run, transform


def conv(size, channels, filters, groups=1, pixels=(9, 11)):
    settings = {"paddings": [size // 2] * 2, "groups": groups}
    x, w = randn(2, *pixels, channels), randn(filters, channels // groups, size, size)
    return (
        "conv2d",
        [x, w / np.sqrt(w[0].size)],
        {**settings, "data_format": "NHWC"},
        lambda x, w: reference.in_layout(lambda x: reference.conv2d(x, w, settings), "NHWC")(x),
    )


def matmul(left, right):
    return "matmul", [randn(*left), randn(*right) / np.sqrt(left[-1])], {}, np.matmul


LAYERS = [
    conv(1, 6, 150),
    conv(3, 3, 2),
    conv(3, 16, 19),
    conv(3, 24, 24, groups=24),
    conv(5, 512, 512, groups=512, pixels=(5, 6)),
    conv(3, 8, 6, groups=2),
    conv(3, 5, 10, groups=5),
    matmul((70, 6), (6, 1100)),
    matmul((3, 5, 6), (3, 6, 21)),
]


def mish(add, y, want):
    return add("mish", [y]), want * np.tanh(np.logaddexp(want, 0))


def prelu(add, y, want, mode="channel"):
    slopes, array = add.constant(randn(want.shape[-1] if mode == "channel" else 1))
    layout = {2: "NC", 3: "NLC", 4: "NHWC"}[want.ndim]
    result = add("prelu", [y, slopes], mode=mode, data_format=layout)
    return result, np.where(want > 0, want, want * array)


def shared_slope(add, y, want):
    return prelu(add, y, want, "all")


def swish_then_affine(add, y, want):
    (scale, a), (shift, b) = (add.constant(randn(want.shape[-1])) for _ in range(2))
    swish = add("multiply", [y, add("sigmoid", [y])])
    result = add("subtract", [shift, add("multiply", [swish, scale])])
    return result, b - want * reference.sigmoid(want) * a


class Adder:
    """Adds ops whose results have one type."""

    def __init__(self, program, element):
        self.program, self.element, self.shape = program, element, None

    def __call__(self, op, operands, **attrs):
        return self.program.op(op, operands, attrs, [(self.shape, self.element)])[0]

    def constant(self, array):
        array = round_to(array, self.element)
        return self.program.constant(array, self.element), array.astype("float64")


def check(mode):
    if not mode.is_available():
        return
    program, expected = Program(), []
    add = Adder(program, mode.float_type)
    for layer, epilogue in itertools.product(
        LAYERS, [mish, prelu, shared_slope, swish_then_affine]
    ):
        op, (x, w), attrs, function = layer
        x = round_to(x, mode.float_type)
        weights, w = add.constant(w)
        sums = function(x.astype("float64"), w)
        add.shape = sums.shape
        y = add(op, [program.input(x, mode.float_type), weights], **attrs)
        result, want = epilogue(add, y, sums)
        program.outputs.append(result)
        expected.append((op, attrs, epilogue.__name__, want))

    is_gpu = mode.flags == CUDA
    lowered = transform(
        program.text(), f"--pirc-pipeline={'device=cuda' if is_gpu else 'isa=avx512_bf16'}"
    )
    calls = re.findall(r"phi_kernel.call (\w+)<(\w+).* steps", lowered)
    assert len(calls) == lowered.count("phi_kernel.call") == len(expected), lowered
    assert {backend for _, backend in calls} == ({"cudnn", "cublas"} if is_gpu else {"simd"})
    assert is_gpu or mode.float_type == "bf16" or "winograd" in lowered

    text = transform(program.text(), *mode.passes)
    assert not mode.passes or text.count("<onednn") == len(expected), text
    results = run(text, program.inputs, *mode.flags, environment=mode.environment)
    # A GPU library, and oneDNN on AMX, may round the sums before the epilogue.
    tolerance = {"f32": 1e-4, "f16": 2**-9, "bf16": 2**-6}[mode.float_type]
    for got, (*what, want) in zip(results, expected, strict=True):
        assert not (fault := difference(got, want, mode.float_type, tolerance)), (mode, what, fault)


check(Mode("three threads", flags=("--threads=3",)))
check(Mode("AVX2", environment=(("PIRC_MAX_ISA", "avx2"),)))
check(Mode("oneDNN", passes=("--pd-fuse-elementwise", "--pd-select-kernels=skip=simd")))
check(Mode("bf16", "bf16"))
check(Mode("pairs of bf16", "bf16", environment=BASELINE))
check(Mode("cuda", flags=CUDA))
check(Mode("cuda, f16", "f16", CUDA))
