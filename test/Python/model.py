# RUN: %python %s
import os
import pickle
import shutil
import signal
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pirc

ROOT = Path(__file__).resolve().parents[2]
SHAPES = ROOT / "docs/examples/shapes"
IMAGE, SCORES = np.load(SHAPES / "inputs/image.npy"), np.load(SHAPES / "expected/fetch_name_0.npy")
ENDLESS = (Path(__file__).parent / "../Inputs/endless.mlir").read_bytes()


def identity(element, **options):
    text = f"func.func @main(%x: tensor<?x{element}>) -> tensor<?x{element}> "
    return pirc.loads(f"{text} {{ return %x : tensor<?x{element}> }}".encode(), **options)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Models(unittest.TestCase):
    model = pirc.load(SHAPES, threads=2)

    def assert_right(self, model, image=IMAGE):
        np.testing.assert_allclose(model.run({"image": image})["fetch_name_0"], SCORES, atol=1e-4)

    def test_describes_itself(self):
        self.assertEqual(self.model.inputs, (("image", "f32", (-1, 1, -1, -1)),))
        self.assertEqual([str(spec) for spec in self.model.outputs], ["fetch_name_0: ?x4xf32"])

    def test_takes_any_layout(self):
        unaligned = np.frombuffer(b"x" + IMAGE.tobytes(), "float32", offset=1).reshape(IMAGE.shape)
        reversed_ = IMAGE[::-1].copy()[::-1]
        for image in (np.asfortranarray(IMAGE), reversed_, IMAGE.astype(">f4"), unaligned):
            self.assert_right(self.model, image)
        self.assert_right(self.model, OnlyDLPack(IMAGE.repeat(2, 3)[..., ::2]))

    def test_keeps_dtypes(self):
        names = {
            "i1": "?",
            "ui8": "u1",
            "i64": "i8",
            "f16": "f2",
            "bf16": "f4",
            "complex<f32>": "c8",
        }
        for element, dtype in names.items():
            for x in (np.array([0, 1], dtype), np.zeros(0, dtype)):
                np.testing.assert_array_equal(
                    identity(element).run({"arg0": x})["fetch_name_0"], x, strict=True
                )

    def test_refuses(self):
        for inputs, cause in (
            ({}, r"'image' is missing; the model takes image: \?x1x\?x\?xf32"),
            ({"x": IMAGE}, "no input named 'x'"),
            ({"image": IMAGE.astype("float64")}, "convert it to f32"),
            ({"image": IMAGE[0]}, "rank 3, not 4"),
            ({"image": "cat.png"}, "has the dtype"),
        ):
            self.assertRaisesRegex(pirc.Error, cause, self.model.run, inputs)
        self.assertRaisesRegex(pirc.Error, "no such file", pirc.load, os.fsdecode(b"\xff"))
        self.assertRaisesRegex(pirc.Error, "thread=2", pirc.load, SHAPES, thread=2)
        self.assert_right(self.model)

    def test_takes_its_only_input_unnamed(self):
        model = pirc.load(SHAPES, "CPU", "fp32", weights=None)
        for runner in (model, model.session()):
            scores = runner.run(IMAGE, timeout=None)["fetch_name_0"]
            np.testing.assert_allclose(scores, SCORES, atol=1e-4)
        two = pirc.loads(b"func.func @main(%a: tensor<f32>, %b: tensor<f32>) { return }", None)
        self.assertRaisesRegex(pirc.Error, "need their names.*arg1: f32", two.run, IMAGE)

    def test_takes_other_shapes(self):
        shapes = {"image": (1, 1, None, np.int64(-1))}
        narrow = pirc.load(SHAPES, shapes=shapes)
        shapes.clear()
        for model in (narrow, pickle.loads(pickle.dumps(narrow))):
            self.assertEqual(model.inputs[0].shape, (1, 1, -1, -1))
            np.testing.assert_allclose(model.run(IMAGE[:1])["fetch_name_0"], SCORES[:1], atol=1e-4)
            hint = r'shapes=\{"image": \(-1, 1, -1, -1\)\}$'
            self.assertRaisesRegex(pirc.Error, hint, model.run, IMAGE)
        for wrong, cause in (
            ({"x": (1,)}, "no such input"),
            ({"image": (-2, 1, 8, 8)}, "-1 if it varies"),
            ({"image": (1.5, 1, 8, 8)}, "shapes="),
            ({"image": (1,) * 10}, "shapes="),
            ((1, 1, 8, 8), "shapes="),
        ):
            self.assertRaisesRegex(pirc.Error, cause, pirc.load, SHAPES, shapes=wrong)

    def test_threads_share_it(self):
        def work(index):
            for _ in range(1000):
                scores = self.model.run({"image": IMAGE[index % 4, None]})["fetch_name_0"]
                assert np.abs(scores - SCORES[index % 4]).max() < 1e-4

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))

    def test_runs_after_a_fork(self):
        model, images = pirc.load(SHAPES, threads=3), np.tile(IMAGE, (16, 1, 1, 1))
        want = model.run({"image": images})["fetch_name_0"]
        if (child := os.fork()) == 0:
            is_right = np.array_equal(model.run({"image": images})["fetch_name_0"], want)
            has_workers = len(os.listdir("/proc/self/task")) == 3
            del model
            os._exit(0 if is_right and has_workers else 1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_can_be_stopped(self):
        model = pirc.loads(ENDLESS)
        self.assertRaisesRegex(pirc.Error, "deadline", model.run, {"arg0": True}, timeout=0.01)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            model.run({"arg0": True})
        self.assertFalse(model.run({"arg0": False})["fetch_name_0"])

    def test_saves_and_pickles_without_its_files(self):
        with tempfile.TemporaryDirectory() as folder:
            model = pirc.load(shutil.copytree(SHAPES, f"{folder}/模型"))
            shutil.rmtree(f"{folder}/模型")
            model.save(f"{folder}/saved.mlirbc")
            saved = pirc.load(f"{folder}/saved.mlirbc")
        for each in (model, saved):
            self.assert_right(pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(each)))))

    def test_does_not_save_a_file_that_was_overwritten(self):
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(ENDLESS + b" " * 99999)
            model = pirc.load(file.name)
            file.truncate(0)
            self.assertRaisesRegex(pirc.Error, "overwritten", pickle.dumps, model)

    def test_takes_amp_options(self):
        text = b"""!x = tensor<2x2xf32>
        func.func @main(%x: !x) -> (!x, !x) {
          %0 = pd_op.matmul(%x, %x) : (!x, !x) -> !x loc("%1 in /Net/Linear/")
          %1 = pd_op.softmax(%0) : (!x) -> !x
          return %0, %1 : !x, !x
        }"""

        def rounded(**options):
            model = pirc.loads(text, precision="bf16", **options)
            outputs = pickle.loads(pickle.dumps(model)).run(np.diag([1.1, 0.3]).astype("float32"))
            return [not (x.view("uint32") & 0xFFFF).any() for x in outputs.values()]

        self.assertEqual(rounded(), [True, True])
        self.assertEqual(rounded(amp_level="O1"), [True, False])
        self.assertEqual(rounded(amp_level="O1", amp_white=["softmax"]), [True, True])
        self.assertEqual(rounded(amp_black=("/Net/Linear",)), [False, False])
        self.assertRaisesRegex(pirc.Error, "amp_black='exp'", rounded, amp_black="exp")

    def test_only_a_session_keeps_state(self):
        folder = ROOT / "test/Inputs/training-step"
        inputs = {name: np.load(folder / f"{name}.npy") for name in ("x", "label")}
        model, losses = (
            pickle.loads(pickle.dumps(pirc.load(folder))),
            np.load(folder / "losses.npy"),
        )
        session, name = model.session(), model.outputs[0].name
        before = session.state
        for loss in losses[:3]:
            self.assertAlmostEqual(session.run(inputs)[name].item(), loss, 4)
            self.assertAlmostEqual(model.run(inputs)[name].item(), losses[0], 4)
        self.assertFalse(all(np.array_equal(x, before[name]) for name, x in session.state.items()))

    @unittest.skipUnless("PIRC_CUDA_BACKEND" in os.environ, "needs the host device")
    def test_passes_gpu_tensors(self):
        model, x = identity("f32", device="cuda"), np.arange(3, dtype="float32")
        (resident,) = model.run({"arg0": x}, keep_on_device=True).values()
        self.assertEqual(resident.__dlpack_device__(), (2, 0))
        np.testing.assert_array_equal(model.run({"arg0": resident})["fetch_name_0"], x)
        self.assertRaisesRegex(pirc.Error, "on a GPU", identity("f32").run, {"arg0": resident})


unittest.main()
