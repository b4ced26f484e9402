"""Writes a PyTorch network as a pd_op program with weights, by watching it run."""

import struct

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from program import Program

ELEMENTS = {torch.float32: "f32", torch.int64: "i64"}
SAME_NAME = {"add", "relu", "hardswish", "hardsigmoid", "gelu"}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def weight_record(array):
    descriptor = b"\x08\x05" + b"".join(b"\x10" + varint(size) for size in array.shape)
    return struct.pack("<IQIi", 0, 0, 0, len(descriptor)) + descriptor + array.tobytes()


class Translator(TorchFunctionMode):
    """A method that is named after a PyTorch function takes that function's arguments."""

    def __init__(self, x):
        super().__init__()
        self.program, self.weights = Program(), {}
        self.values = {x: self.program.input(x.cpu().numpy())}

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.result = function(*args, **(kwargs or {}))
        if torch.is_tensor(self.result):
            name = function.__name__
            if name in SAME_NAME:
                slope = {"slope": 1 / 6, "offset": 0.5} if name == "hardsigmoid" else {}
                self.values[self.result] = self.op(name, *args, **slope)
            else:
                self.values[self.result] = getattr(self, name)(*args, **(kwargs or {}))
        return self.result

    def value_of(self, x):
        if isinstance(x, tuple):
            return self.program.constant(np.array(x))
        if not torch.is_tensor(x):
            return x
        if x not in self.values:
            name = f"w{len(self.weights):04}"
            self.weights[name] = x.cpu().numpy()
            value = self.values[x] = self.program.fresh(x.shape, "f32")
            self.program.lines.append(f'{value.name} = pd_op.parameter "{name}" : {value.type}')
        return self.values[x]

    def op(self, name, *operands, unused=0, **attrs):
        results = [([None] * self.result.ndim, ELEMENTS[self.result.dtype])] + [None] * unused
        return self.program.op(name, [self.value_of(x) for x in operands], attrs, results)[0]

    def conv2d(self, x, w, bias, stride, padding, dilation, groups):
        y = self.op("conv2d", x, w, strides=stride, paddings=padding, groups=groups)
        return y if bias is None else self.op("add", y, bias[:, None, None])

    def batch_norm(self, x, mean, variance, weight, bias, eps, **_):
        return self.op("batch_norm", x, mean, variance, weight, bias, unused=5, epsilon=eps)

    def max_pool2d(self, x, size, stride, padding, **_):
        return self.op("pool2d", x, (size, size), strides=[stride] * 2, paddings=[padding] * 2)

    def adaptive_avg_pool2d(self, x, size):
        return self.op("pool2d", x, (size, size), pooling_type="avg", adaptive=True)

    def mul(self, x, y):
        return self.op("multiply", x, y)

    def reshape(self, x, *_):
        return self.op("reshape", x, tuple(self.result.shape))

    flatten = reshape

    def permute(self, x, *order):
        return self.op("transpose", x, perm=order)

    def linear(self, x, w, bias):
        return self.op("add", self.op("matmul", x, w.T), bias)

    def embedding(self, ids, table, **_):
        return self.op("embedding", ids, table)

    def layer_norm(self, x, _, weight, bias, eps):
        return self.op("layer_norm", x, weight, bias, unused=2, begin_norm_axis=2, epsilon=eps)

    def scaled_dot_product_attention(self, q, k, v):
        scores = self.op("matmul", self.op("scale", q, (q.shape[-1] ** -0.5,)), k, transpose_y=True)
        return self.op("matmul", self.op("softmax", scores), v)


def translate(network, x, folder):
    """Writes model.mlir, model.pdiparams and x.npy, and returns PyTorch's result."""
    with Translator(x) as translator:
        y = network(x)
    translator.program.outputs = [translator.values[y]]
    (folder / "model.mlir").write_text(translator.program.text())
    (folder / "model.pdiparams").write_bytes(
        b"".join(map(weight_record, translator.weights.values()))
    )
    np.save(folder / "x.npy", x.cpu().numpy())
    return y.cpu().numpy()
