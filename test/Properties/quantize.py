# RUN: %python %s
"""Networks that are quantised as PaddleSlim does it run on integers, with NumPy's results.

Inputs, scales and weights are multiples of powers of two, so floats round nothing. So a half
between two levels is the same half everywhere, and even a deep network must agree exactly.
"""

import numpy as np

import reference
from cases import CUDA, MIDDLE_ISA
from network import Known, Network
from program import run, transform

rng = np.random.default_rng(0)


class Quantized(Network):
    def random(self, *shape):
        return (self.rng.integers(-64, 65, shape) / 16).astype("float32")

    def scaled(self, op, x, scale, array, **attrs):
        operands = [x.value, self.constant(np.float32(scale)).value, None, None, None]
        results = [([None] * array.ndim, "f32"), None, None, None]
        return Known(self.program.op(op, operands, attrs, results)[0], array)

    def rounded(self, x, away=0):
        """The scale clips some values."""
        step, most = 2.0 ** np.round(np.log2(x.array.std() / 40)), int(rng.choice([127, 63]))
        exact = x.array / step
        levels = (
            reference.round_away(exact.clip(-most, most))
            if away
            else np.rint(exact).clip(-most - 1, most)
        )
        settings = {"quant_axis": -1, "qmin": -most - 1, "qmax": most}
        x = self.scaled("quantize_linear", x, [step * most], levels, round_type=away, **settings)
        return self.scaled("dequantize_linear", x, [step * most], levels * step, **settings)

    def weights(self, *shape, fan_in=1):
        if fan_in == 1:
            return self.constant(self.random(*shape))
        axis = 0 if len(shape) == 4 else 1
        levels, steps = rng.integers(-127, 128, shape), 2.0 ** rng.integers(-9, -7, shape[axis])
        array = levels * steps.reshape([-1 if i == axis else 1 for i in range(len(shape))])
        stored = self.constant(levels.astype(rng.choice(["int8", "float32"])))
        return self.scaled("dequantize_linear", stored, steps * 127, array, quant_axis=axis)


def build(network):
    """Returns the output, and the number of layers."""
    x, layers = network.input(2, int(rng.integers(2, 6)), 6, 7), int(rng.integers(2, 5))
    for index in range(layers):
        # After a layer, a half that goes away from zero is within rounding error of going back.
        away = 0 if index else int(rng.integers(2))
        before, channels = network.rounded(x, away), x.array.shape[1]
        kind, size = rng.integers(5), int(rng.choice([1, 3]))
        settings = {"paddings": [size // 2] * 2, "has_bias": rng.integers(2)}
        if kind == 0:
            settings |= {"groups": channels, "paddings": [1, 1]}
            x = network.conv(before, channels, (3, 3), **settings)
        elif kind == 1:
            x = network.add(network.conv(before, channels, (size, size), **settings), before)
        else:
            x = network.conv(before, int(rng.integers(2, 40)), (size, size), **settings)
        x = network.relu(x) if rng.integers(2) else x
        x = network.concat([x, before]) if kind == 2 else x
        x = network.enlarge(x, 1, 2) if kind == 3 else x
    rows = network.rounded(network.transpose(x, 0, 2, 3, 1))
    return network.linear(rows, 9, has_bias=True), layers + 1


for seed in range(16):
    network = Quantized(rng, hides_sizes=seed % 2)
    output, layers = build(network)
    network.program.outputs = [output.value]
    text = network.program.text()
    lowered = transform(text, "--pirc-pipeline=isa=avx512_vnni")
    assert lowered.count("phi_kernel.call quantized_") == layers, lowered
    integers = transform(text, "--pd-quantize")
    assert "quantized_" not in transform(text, "--pirc-pipeline=opt-level=0")
    for name, program, flags, isa in (
        ("tuned", text, (), ""),
        ("simulated", text, ("-O0",), ""),
        ("on a GPU", text, CUDA, ""),
        (MIDDLE_ISA, integers, (), MIDDLE_ISA),
        ("baseline", integers, (), "baseline"),
        ("portable", integers, ("-O0",), ""),
        ("expanded", transform(integers, "--pd-expand-fused"), ("-O0",), ""),
    ):
        (got,) = run(program, network.program.inputs, *flags, environment={"PIRC_MAX_ISA": isa})
        np.testing.assert_array_equal(got, output.array, f"{name}, for seed {seed}")
