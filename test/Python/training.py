# RUN: %python %s
# RUN: rm -rf %t && %python %root/docs/examples/fine_tune.py %t | FileCheck %s
# CHECK: shapes: {{[0-4]?[0-9]}}% right
# CHECK: tmp: {{9[5-9]|100}}% right
import pickle
import shutil
import tempfile
import unittest
from pathlib import Path

import numpy as np
import pirc

import reference

SHAPES = Path(__file__).resolve().parents[2] / "docs/examples/shapes"
rng = np.random.default_rng(0)
BATCH = {"image": rng.standard_normal((8, 1, 16, 16), "float32"), "label": rng.integers(0, 4, 8)}
X, W = rng.standard_normal((5, 3)), np.arange(6.0).reshape(3, 2) / 8 - 0.25
LINEAR = f"""
func.func @main(%x: tensor<?x3xf64> {{pd_op.name = "x"}}) -> tensor<?x2xf64> {{
  %w = pd_op.parameter "w" {{value = dense<{W.tolist()}> : tensor<3x2xf64>}} : tensor<3x2xf64>
  %p = pd_op.constant dense<RATE> : tensor<1xf32>
  %d:2 = pd_op.dropout(%x, none, %p) : (tensor<?x3xf64>, tensor<1xf32>) -> (tensor<?x3xf64>, none)
  %y = pd_op.matmul(%d#0, %w) : (tensor<?x3xf64>, tensor<3x2xf64>) -> tensor<?x2xf64>
  return %y : tensor<?x2xf64>
}}"""


def losses_of(session, count, batch=BATCH):
    return [float(session.run(batch)["loss"]) for _ in range(count)]


def slope_of(loss, w):
    steps = 1e-6 * np.eye(w.size).reshape(-1, *w.shape)
    return np.reshape([(loss(w + step) - loss(w - step)) / 2e-6 for step in steps], w.shape)


class Training(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def linear(self, dropout=0.0):
        path = self.folder / "linear.mlir"
        path.write_text(LINEAR.replace("RATE", str(dropout)))
        return path

    def test_gradients(self):
        model = pirc.load_with_gradients(self.linear(), wrt=["x", "w"])
        for each in (model, pickle.loads(pickle.dumps(model))):
            outputs = each.run({"x": X})
            np.testing.assert_allclose(outputs["w@GRAD"], X.T @ np.ones((5, 2)))
            np.testing.assert_allclose(outputs["x@GRAD"], np.ones((5, 2)) @ W.T)

    def test_losses(self):
        classes, shares = rng.integers(0, 2, 5), rng.uniform(0, 1, (5, 2))
        for name, label, formula in (
            ("cross_entropy", classes, lambda y: reference.cross_entropy(y, classes[:, None], 1)),
            ("binary_cross_entropy", shares, lambda y: np.logaddexp(0, y) - y * shares),
            ("mse", shares, lambda y: (y - shares) ** 2),
            ("l1", shares, lambda y: abs(y - shares)),
        ):
            session = pirc.load_for_training(self.linear(), name, "sgd", 0.5).session()
            (loss,) = losses_of(session, 1, {"x": X, "label": label})
            self.assertAlmostEqual(loss, formula(X @ W).mean())
            slope = slope_of(lambda w, formula=formula: formula(X @ w).mean(), W)
            np.testing.assert_allclose(session.state["w"], W - 0.5 * slope, atol=1e-8)

    def test_optimizers(self):
        for name in ("sgd", "momentum", "adam", "adamw"):
            model = pirc.load_for_training(
                self.linear(), "output", name, None, weight_decay=0.25, clip_norm=0.125
            )
            session, w, first, second = model.session(), W, 0, 0
            for step, rate in enumerate((0.5, 0.25, 0.125), 1):
                session.run({"x": X, "learning_rate": np.array(rate)})
                slope = X.T @ np.full((5, 2), 0.1)
                slope *= min(1, 0.125 / np.linalg.norm(slope))
                w, slope = (w * (1 - rate / 4), slope) if name == "adamw" else (w, slope + w / 4)
                first, second = 0.9 * first + slope, 0.999 * second + slope**2 / 1000
                adam = first / 10 / (1 - 0.9**step) / np.sqrt(second / (1 - 0.999**step))
                w = w - rate * {"sgd": slope, "momentum": first}.get(name, adam)
            np.testing.assert_allclose(session.state["w"], w, atol=1e-4, err_msg=name)

    def test_resumes_exactly(self):
        for model, batch in (
            (pirc.load_for_training(SHAPES), BATCH),
            (pirc.load_for_training(self.linear(0.5), "mse"), {"x": X, "label": X[:, :2]}),
        ):
            session = model.session()
            losses_of(session, 3, batch)
            session.save(self.folder / "step.mlirbc")
            resumed = pirc.load(self.folder / "step.mlirbc").session()
            self.assertEqual(losses_of(resumed, 4, batch), losses_of(session, 4, batch))

    def test_saves_the_network_alone(self):
        session = pirc.load_for_training(SHAPES, parameters="linear_0.*").session()
        self.assertEqual({name.split(".")[0] for name in session.state}, {"linear_0"})
        losses_of(session, 3)
        saved = self.folder / "inference.pdiparams"
        session.save(saved)
        self.assertEqual(saved.stat().st_size, (SHAPES / saved.name).stat().st_size)
        shutil.copy(SHAPES / "inference.json", self.folder)
        scores = pirc.load(self.folder).run({"image": BATCH["image"]})["fetch_name_0"]
        np.testing.assert_allclose(scores, session.run(BATCH)["fetch_name_0"], atol=1e-5)

    def test_a_failed_step_changes_nothing(self):
        session, twin = (pirc.load_for_training(SHAPES).session() for _ in range(2))
        before = losses_of(session, 2)
        with self.assertRaisesRegex(pirc.Error, "cross_entropy"):
            session.run({**BATCH, "label": np.full(8, 4)})
        self.assertEqual(before + losses_of(session, 2), losses_of(twin, 4))

    def test_state_that_the_caller_holds_stays(self):
        session = pirc.load_for_training(SHAPES).session()
        losses_of(session, 2)
        held = session.state["linear_0.w_0"]
        copy = held.copy()
        losses_of(session, 2)
        np.testing.assert_array_equal(held, copy)
        self.assertFalse(np.array_equal(session.state["linear_0.w_0"], copy))

    def test_bf16_keeps_f32_weights(self):
        exact, mixed = (
            pirc.load_for_training(SHAPES, precision=each).session() for each in ("f32", "bf16")
        )
        wanted, got = losses_of(exact, 40), losses_of(mixed, 40)
        self.assertLess(wanted[-1], wanted[0] / 4)
        self.assertNotEqual(got, wanted)
        np.testing.assert_allclose(got, wanted, atol=0.05 * wanted[0])
        self.assertEqual({x.dtype.name for x in mixed.state.values()}, {"float32"})

    def test_refusals(self):
        for settings, words in (
            ({"loss": "hinge"}, "not 'hinge'"),
            ({"optimizer": "lion"}, "not 'lion'"),
            ({"learning_rate": -1}, "0 or more"),
            ({"parameters": "head.*"}, "no input or parameter named 'head"),
            ({"parameters": "image"}, "only parameters are trained"),
            ({"output": "scores"}, "no output named 'scores'"),
            ({"loss": "ctc"}, "batch, time, class"),
        ):
            with self.assertRaisesRegex(pirc.Error, words):
                pirc.load_for_training(SHAPES, **settings)


unittest.main()
