"""Writes a PyTorch network as a pd_op program with weights, by watching it run."""

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from program import DType, Program
from weights import weight_record

ELEMENTS = {torch.float32: "f32", torch.int64: "i64", torch.bool: "i1"}
NO_SIZES = np.zeros(0, "int64")
SAME_NAME = {"add", "relu", "hardswish", "hardsigmoid", "gelu", "silu", "sigmoid"}


class Translator(TorchFunctionMode):
    """A method that is named after a PyTorch function takes that function's arguments."""

    def __init__(self, x, shape):
        super().__init__()
        self.program, self.weights = Program(), {}
        self.values = {x: self.program.input(x.cpu().numpy(), shape=shape)}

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
        if isinstance(x, list):
            return [self.value_of(each) for each in x]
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

    def avg_pool2d(self, x, size, stride, *_):
        return self.op("pool2d", x, size, strides=stride, pooling_type="avg")

    def conv_transpose2d(self, x, w, bias, stride, *_):
        y = self.op("conv2d_transpose", x, w, self.program.constant(NO_SIZES), strides=stride)
        return self.op("add", y, bias[:, None, None])

    def interpolate(self, x, scale_factor, **_):
        settings = {"scale": [float(scale_factor)] * 2, "align_corners": False}
        return self.op("nearest_interp", x, None, [], None, **settings)

    def cat(self, parts, axis):
        return self.op("concat", parts, (axis,))

    def softmax(self, x, dim, **_):
        return self.op("softmax", x, axis=dim)

    def eq(self, x, number):
        return self.op("equal", x, (number,))

    def to(self, x, dtype):
        return self.op("cast", x, dtype=DType(ELEMENTS[dtype]))

    def mul(self, x, y):
        return self.op("multiply", x, y) if torch.is_tensor(y) else self.op("scale", x, (y,))

    def reshape(self, x, shape):
        return self.op("reshape", x, shape)

    def flatten(self, x, *_):
        return self.reshape(x, (x.shape[0], -1))

    def permute(self, x, *order):
        return self.op("transpose", x, perm=order)

    def linear(self, x, w, bias):
        return self.op("add", self.op("matmul", x, w.T), bias)

    def embedding(self, ids, table, **_):
        return self.op("embedding", ids, table)

    def layer_norm(self, x, _, weight, bias, eps):
        return self.op("layer_norm", x, weight, bias, unused=2, begin_norm_axis=2, epsilon=eps)

    def scaled_dot_product_attention(self, q, k, v, mask):
        scores = self.op("matmul", self.op("scale", q, (q.shape[-1] ** -0.5,)), k, transpose_y=True)
        scores = scores if mask is None else self.op("add", scores, mask)
        return self.op("matmul", self.op("softmax", scores), v)


def translate(network, x, folder, shape=None):
    """Writes model.mlir, model.pdiparams and x.npy, and returns PyTorch's result."""
    with Translator(x, shape) as translator:
        y = network(x)
    translator.program.outputs = [translator.values[y]]
    (folder / "model.mlir").write_text(translator.program.text())
    (folder / "model.pdiparams").write_bytes(
        b"".join(map(weight_record, translator.weights.values()))
    )
    np.save(folder / "x.npy", x.cpu().numpy())
    return y.cpu().numpy()
