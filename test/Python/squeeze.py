# RUN: %python %s
"""A squeeze drops an axis only in a run where its size is 1."""

import itertools
import pickle
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pirc

from program import transform


def source(inputs, body, outputs):
    """Its types are as Paddle might declare them: `!t` is any, and inference replaces it."""
    types = ", ".join("!t" for _ in outputs.split(","))
    return f"""!t = tensor<?x?x?x?x?x?xf32>
    !axes = tensor<1xi64>
    func.func @main({inputs}) -> ({types}) attributes {{pd_op.declared_types}} {{
      %first = pd_op.constant dense<0> : !axes
      %all = pd_op.constant dense<> : tensor<0xi64>
      {body}
      return {outputs} : {types}
    }}""".encode()


def ramp(*shape):
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


def squeezed(x, *axes):
    return x.squeeze(tuple(axis for axis in axes if x.shape[axis] == 1))


MATRIX = "tensor<?x3xf32>"
SQUEEZE = f"%s = pd_op.squeeze(%x, %first) : ({MATRIX}, !axes) -> !t\n"
FIRST = source(f"%x: {MATRIX}", SQUEEZE + "%r = pd_op.relu(%s) : (!t) -> !t", "%r")
WIDE = "tensor<?x?x?x?xf32>"
ALL = source(f"%x: {WIDE}", f"%s = pd_op.squeeze(%x, %all) : ({WIDE}, tensor<0xi64>) -> !t", "%s")


class Squeezes(unittest.TestCase):
    def check(self, runner, inputs, *wanted):
        got = runner.run({f"arg{i}": x for i, x in enumerate(inputs)})
        for result, want in zip(got.values(), wanted, strict=True):
            np.testing.assert_array_equal(result, want, strict=True)

    def models(self, text):
        for options in ({"opt_level": 0}, {"device": "cuda"}, {}):
            model = pirc.loads(text, **options)
            yield model
        yield pickle.loads(pickle.dumps(model))

    def test_follows_the_size(self):
        for model, rows in itertools.product(self.models(FIRST), (1, 4, 1, 0, 2)):
            self.check(model, [ramp(rows, 3)], squeezed(ramp(rows, 3), 0))

    def test_has_more_outcomes_than_variants(self):
        shapes = list(itertools.product((1, 2), repeat=4))
        for model, shape in itertools.product(self.models(ALL), shapes * 2):
            self.check(model, [ramp(*shape)], ramp(*shape).squeeze())

    def test_threads_share_variants(self):
        model = pirc.loads(ALL)

        def work(seed):
            for shape in np.random.default_rng(seed).integers(1, 3, (30, 4)):
                self.check(model, [ramp(*shape)], ramp(*shape).squeeze())

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))

    def test_is_checked_where_only_its_shape_is_read(self):
        body = "%n = pd_op.shape64(%s) : (!t) -> !t"
        for model, rows in itertools.product(
            self.models(source(f"%x: {MATRIX}", SQUEEZE + body, "%n")), (1, 5)
        ):
            self.check(model, [ramp(rows, 3)], np.array(squeezed(ramp(rows, 3), 0).shape))

    def test_loads_what_is_valid_only_if_an_axis_stays(self):
        body = f"""%t = pd_op.transpose(%s) {{perm = [1, 0]}} : (!t) -> !t
          %u = pd_op.squeeze(%y, %first) : ({MATRIX}, !axes) -> !t
          %v = pd_op.transpose(%u) {{perm = [0]}} : (!t) -> !t"""
        for model in self.models(source(f"%x: {MATRIX}, %y: {MATRIX}", SQUEEZE + body, "%t, %v")):
            with self.assertRaisesRegex(pirc.Error, r"(?s)'pd_op.transpose' op .*given arg0: 1x3"):
                model.run({"arg0": ramp(1, 3), "arg1": ramp(1, 3)})
            self.check(model, [ramp(2, 3), ramp(1, 3)], ramp(2, 3).T, ramp(3))

    def test_follows_data(self):
        body = """%i = pd_op.nonzero(%x) : (tensor<3xf32>) -> !t
          %s = pd_op.squeeze(%i, %all) : (!t, tensor<0xi64>) -> !t"""
        for model in self.models(source("%x: tensor<3xf32>", body, "%s")):
            for x in np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0], [0, 0, 1]], "float32"):
                self.check(model, [x], np.argwhere(x).squeeze())

    def test_follows_axes_that_are_inputs(self):
        body = "%s = pd_op.squeeze(%x, %at) : (tensor<1x2x1xf32>, !axes) -> !t"
        for model, axis in itertools.product(
            self.models(source("%x: tensor<1x2x1xf32>, %at: !axes", body, "%s")), range(3)
        ):
            self.check(model, [ramp(1, 2, 1), np.array([axis])], squeezed(ramp(1, 2, 1), axis))

    def test_keeps_state(self):
        body = """%n = pd_op.parameter "n" {value = dense<0.0> : tensor<f32>} : tensor<f32>
          %one = pd_op.constant dense<1.0> : tensor<f32>
          %next = pd_op.add(%n, %one) : (tensor<f32>, tensor<f32>) -> tensor<f32>
          pd_op.set_parameter "n", %next : tensor<f32>
          %r = pd_op.add(%s, %n) : (!t, tensor<f32>) -> !t"""
        for model in self.models(source(f"%x: {MATRIX}", SQUEEZE + body, "%r")):
            session = model.session()
            for count, rows in enumerate((1, 2, 1, 3, 2)):
                self.check(session, [ramp(rows, 3)], squeezed(ramp(rows, 3), 0) + count)

    def test_refuses_a_change_within_a_loop(self):
        body = """%r = pd_op.while %go(%x) : (tensor<i1>, tensor<?xf32>) -> !t {
          ^bb0(%v: !t):
            %s = pd_op.squeeze(%v, %first) : (!t, !axes) -> !t
            %twice = pd_op.concat([%v, %v], %first) : (!t, !t, !axes) -> !t
            %sum = pd_op.sum(%s, %all) : (!t, tensor<0xi64>) -> !t
            %limit = pd_op.constant dense<4.0> : tensor<f32>
            %more = pd_op.less_than(%sum, %limit) : (!t, tensor<f32>) -> !t
            pd_op.yield %more, %twice : !t, !t
          }"""
        model = pirc.loads(source("%go: tensor<i1>, %x: tensor<?xf32>", body, "%r"))
        with self.assertRaisesRegex(pirc.Error, "'pd_op.squeeze' op .* iterations of a loop"):
            self.check(model, [True, np.ones(1, "float32")])
        self.check(model, [True, np.ones(2, "float32")], np.ones(8, "float32"))

    def test_a_lowered_program_refuses(self):
        model = pirc.loads(transform(ALL.decode(), "--pirc-pipeline").encode())
        self.check(model, [ramp(2, 2, 2, 2)], ramp(2, 2, 2, 2))
        self.assertRaisesRegex(pirc.Error, "'pd_op.squeeze' op gives", model.run, ramp(1, 2, 2, 2))

    def test_compiles_once_for_all_sizes(self):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.mlir")
            file.write_bytes(FIRST + b" " * 99999)
            model, unused = pirc.load(file), pirc.load(file)
            model.run(ramp(2, 3))
            file.write_bytes(b"")
            for rows in range(2000):
                self.check(model.session(), [ramp(rows, 3)], squeezed(ramp(rows, 3), 0))
            self.assertRaisesRegex(pirc.Error, "overwritten", unused.run, ramp(2, 3))


unittest.main()
