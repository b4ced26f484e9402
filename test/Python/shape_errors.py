# RUN: %python %s
"""A shape error names the op of the source, whatever the compiler has made of it."""

import pickle
import unittest

import numpy as np
import pirc

from program import Program, transform

IMAGE, HEADS = ((None, 4, None, None), "f32"), ((None, 2, None, 8), "f32")


def ones(*shape):
    return np.ones(shape, "float32")


class Network(Program):
    def unknown(self, rank):
        return self.input(ones(), shape=[None] * rank)

    def add(self, name, operands, like=IMAGE, **attrs):
        return self.op(name, operands, attrs, [like])[0]

    def conv(self, x):
        return self.add("conv2d", [x, self.constant(ones(4, 3, 1, 1))])


def residual_block():
    net = Network()
    x, skip = net.unknown(4), net.input(ones(), shape=IMAGE[0])
    net.outputs = [net.add("relu", [net.add("add", [net.conv(x), skip])])]
    return net


class Errors(unittest.TestCase):
    def refusal(self, model, shapes):
        with self.assertRaises(pirc.Error) as caught:
            model.run({f"arg{i}": ones(*shape) for i, shape in enumerate(shapes)})
        error, note = str(caught.exception).split("\n")
        given = [f"arg{i}: {'x'.join(map(str, shape))}xf32" for i, shape in enumerate(shapes)]
        self.assertEqual(note, f"note: the run was given {', '.join(given)}")
        return error

    def check(self, net, fused, shapes, op, cause, nth=0):
        text = net.text()
        self.assertIn(fused, transform(text, "--pirc-pipeline"))
        line = [i + 1 for i, x in enumerate(text.split("\n")) if f"pd_op.{op}(" in x][nth]
        for options in ({}, {"precision": "bf16"}, {"device": "cuda"}, {"opt_level": 0}):
            error = self.refusal(pirc.loads(text.encode(), **options), shapes)
            self.assertRegex(error, rf"^<program>:{line}:\d+: error: 'pd_op.{op}' op .*{cause}")

    def test_layers(self):
        for shapes, op, cause in (
            ([(1, 5, 6, 7), (1, 4, 6, 7)], "conv2d", "5"),
            ([(1, 3, 6, 7), (1, 4, 6, 8)], "add", r"1\D+4\D+6\D+7.*1\D+4\D+6\D+8"),
        ):
            self.check(residual_block(), "fused_conv2d", shapes, op, cause)
            saved = pickle.loads(pickle.dumps(pirc.loads(residual_block().text().encode())))
            self.assertRegex(self.refusal(saved, shapes), f"'pd_op.{op}' op .*{cause}")

    def test_chain(self):
        net, vector = Network(), ((None,), "f32")
        x, y = net.unknown(1), net.unknown(1)
        product = net.add("multiply", [net.add("sigmoid", [x], vector), y], vector)
        net.outputs = [net.add("relu", [product], vector)]
        self.check(net, "fused_elementwise", [(3,), (4,)], "multiply", "3.*4")

    def test_attention(self):
        net, scores = Network(), ((None, 2, None, None), "f32")
        q, k, v = (net.input(ones(), shape=(1, 2, None, 8)) for _ in range(3))
        weights = net.add("softmax", [net.add("matmul", [q, k], scores, transpose_y=True)], scores)
        net.outputs = [net.add("matmul", [weights, v], HEADS)]
        shapes = [(1, 2, 3, 8), (1, 2, 5, 8), (1, 2, 6, 8)]
        self.check(net, "fused_attention", shapes, "matmul", "5.*6", nth=1)

    def test_decomposed_op(self):
        net = Network()
        net.outputs = [net.add("bmm", [net.unknown(3), net.unknown(3)], ((None,) * 3, "f32"))]
        self.check(net, "matmul", [(1, 2, 3), (1, 4, 5)], "bmm", "3.*4")

    def test_size_that_data_decides(self):
        net = Network()
        x, y, matrix = net.unknown(1), net.unknown(2), ((None, None), "f32")
        found = net.add("nonzero", [x], ((None, 1), "i64"))
        rows = net.add("gather_nd", [net.constant(ones(9, 2)), found], matrix)
        total = net.add("add", [net.add("sigmoid", [rows], matrix), y], matrix)
        net.outputs = [net.add("relu", [total], matrix)]
        self.check(net, "fused_elementwise", [(3,), (4, 2)], "add", "3.*4")

    def test_branch_that_is_not_taken(self):
        text = b"""!v = tensor<?xf32>
        func.func @main(%x: !v, %y: !v) -> !v {
          %no = pd_op.constant dense<false> : tensor<i1>
          %0 = pd_op.if %no : tensor<i1> -> !v {
            %1 = pd_op.subtract(%x, %y) : (!v, !v) -> !v
            pd_op.yield %1 : !v
          } else {
            %1 = pd_op.sigmoid(%x) : (!v) -> !v
            %2 = pd_op.multiply(%1, %y) : (!v, !v) -> !v
            pd_op.yield %2 : !v
          }
          return %0 : !v
        }"""
        self.assertRegex(self.refusal(pirc.loads(text), [(3,), (4,)]), ":9:.*'pd_op.multiply'")

    def test_while_compiling(self):
        with self.assertRaisesRegex(pirc.Error, "'pd_op.conv2d' op .*\n.* takes arg0: 1x5x6x7xf32"):
            pirc.loads(residual_block().text().encode(), shapes={"arg0": (1, 5, 6, 7)})


unittest.main()
