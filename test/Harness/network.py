"""Writes small networks whose values carry what NumPy, in float64, makes of them."""

from dataclasses import dataclass

import numpy as np

import reference
from program import Program, Value, difference, run, transform


@dataclass
class Known:
    value: Value
    array: np.ndarray


class Network:
    """Images are in NCHW. With `hides_sizes`, inputs declare only their channels."""

    def __init__(self, rng, hides_sizes):
        self.rng, self.hides_sizes, self.program = rng, hides_sizes, Program()

    def random(self, *shape):
        return self.rng.standard_normal(shape).astype("float32")

    def input(self, *shape, channels=1):
        array = self.random(*shape)
        declared = [None if self.hides_sizes and i != channels else n for i, n in enumerate(shape)]
        return Known(self.program.input(array, shape=declared), array.astype("float64"))

    def constant(self, array):
        return Known(self.program.constant(array), np.asarray(array, "float64"))

    def weights(self, *shape, fan_in=1):
        return self.constant(self.random(*shape) / np.float32(fan_in**0.5))

    def op(self, name, operands, array, **attrs):
        def value_of(x):
            if isinstance(x, tuple):
                return self.program.constant(np.array(x, "int64"))
            return [each.value for each in x] if isinstance(x, list) else getattr(x, "value", None)

        results = [([None] * array.ndim, "f32")] + [None] * (2 if name == "layer_norm" else 0)
        return Known(self.program.op(name, list(map(value_of, operands)), attrs, results)[0], array)

    def add(self, x, y):
        return self.op("add", [x, y], x.array + y.array)

    def multiply(self, x, y):
        return self.op("multiply", [x, y], x.array * y.array)

    def relu(self, x):
        return self.op("relu", [x], np.maximum(x.array, 0))

    def concat(self, parts):
        return self.op("concat", [parts, (1,)], np.concatenate([x.array for x in parts], 1))

    def mean(self, x):
        return self.op("mean", [x, (2, 3)], x.array.mean((2, 3), keepdims=True), keepdim=True)

    def enlarge(self, x, down, across):
        array = x.array.repeat(down, 2).repeat(across, 3)
        scale = [float(down), float(across)]
        return self.op(
            "nearest_interp", [x, None, [], None], array, scale=scale, align_corners=False
        )

    def biased(self, x, has_bias):
        return self.add(x, self.weights(x.array.shape[1], 1, 1)) if has_bias else x

    def conv(self, x, out, window=(1, 1), has_bias=False, **settings):
        depth = x.array.shape[1] // settings.get("groups", 1)
        weights = self.weights(out, depth, *window, fan_in=depth * window[0] * window[1])
        array = reference.conv2d(x.array, weights.array, settings)
        return self.biased(self.op("conv2d", [x, weights], array, **settings), has_bias)

    def conv_transpose(self, x, out, window, has_bias=False):
        weights, settings = self.weights(x.array.shape[1], out, *window), {"strides": list(window)}
        array = reference.conv2d_transpose(x.array, weights.array, (), settings)
        return self.biased(
            self.op("conv2d_transpose", [x, weights, ()], array, **settings), has_bias
        )

    def matmul(self, x, y, transpose_y=False):
        array = x.array @ (y.array.swapaxes(-1, -2) if transpose_y else y.array)
        return self.op("matmul", [x, y], array, transpose_y=transpose_y)

    def linear(self, x, out, has_bias=False, transpose_y=False):
        shape = (x.array.shape[-1], out)
        weights = self.weights(*shape[:: -1 if transpose_y else 1], fan_in=shape[0])
        y = self.matmul(x, weights, transpose_y)
        return self.add(y, self.weights(out)) if has_bias else y

    def split_heads(self, x, *sizes):
        return self.op("reshape", [x, (0, 0, *sizes)], x.array.reshape(*x.array.shape[:2], *sizes))

    def transpose(self, x, *order):
        return self.op("transpose", [x], x.array.transpose(order), perm=list(order))

    def pick(self, x, index):
        operands = [x, (index,), (index + 1,)]
        return self.op("slice", operands, x.array[index], axes=[0], decrease_axis=[0])

    def softmax(self, x):
        return self.op("softmax", [x], reference.softmax(x.array, -1))

    def layer_norm(self, x):
        axis, (scale, bias) = x.array.ndim - 1, (self.weights(x.array.shape[-1]) for _ in "ab")
        array = reference.layer_norm(x.array, scale.array, bias.array, axis)[0]
        return self.op("layer_norm", [x, scale, bias], array, begin_norm_axis=axis)

    def check(self, outputs):
        """Compares the outputs with NumPy's, and returns the program as it is lowered."""
        self.program.outputs = [x.value for x in outputs]
        text = self.program.text()
        for flags, tolerance in (((), 5e-5), (("--precision=bf16",), 0.05)):
            for got, want in zip(run(text, self.program.inputs, *flags), outputs, strict=True):
                fault = difference(got, want.array, "f32", tolerance)
                assert not fault, f"{flags}: {fault}\n{text[-3000:]}"
        return transform(text, "--pirc-pipeline", "--mlir-elide-elementsattrs-if-larger=8")
