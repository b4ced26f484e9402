# RUN: %python %s %root
"""pirc.inference, called as PaddleOCR, PaddleX and RapidOCR call paddle.inference."""

import inspect
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import pirc
from pirc import _config, _resizable, inference

ROOT = Path(sys.argv.pop())
SHAPES = ROOT / "docs/examples/shapes"
FILES = SHAPES / "inference.json", SHAPES / "inference.pdiparams"
RUNS = [
    (np.load(SHAPES / f"inputs{x}/image.npy"), np.load(SHAPES / f"expected{x}/fetch_name_0.npy"))
    for x in ("", ".1")
]

ROW_SUMS = """func.func @main(%x: tensor<2x3x4xf32>) -> tensor<2x4xf32> {
  %axis = pd_op.constant dense<1> : tensor<1xi64>
  %0 = pd_op.sum(%x, %axis) : (tensor<2x3x4xf32>, tensor<1xi64>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}"""


class Predictors(unittest.TestCase):
    def test_handles_last_from_run_to_run(self):
        config = inference.Config(*map(str, FILES))
        config.disable_gpu()
        config.enable_mkldnn()
        config.set_cpu_math_library_num_threads(10)
        config.pass_builder().delete_pass("fc_fuse_pass")
        config.switch_use_feed_fetch_ops(False)
        predictor = inference.create_predictor(config)
        source = predictor.get_input_handle(*predictor.get_input_names())
        result = predictor.get_output_handle(*predictor.get_output_names())
        self.assertRaisesRegex(pirc.Error, "'image' has no data", predictor.run)
        for image, scores in RUNS:
            source.reshape(image.shape)
            source.copy_from_cpu(scratch := image.copy())
            scratch[:] = 0
            self.assertTrue(predictor.run())
            result.copy_to_cpu()[:] = 0
            np.testing.assert_allclose(result.copy_to_cpu(), scores, atol=1e-4)
            self.assertEqual(
                (result.shape(), result.type()), (list(scores.shape), inference.DataType.FLOAT32)
            )

    def test_lists_clones_and_buffers(self):
        buffered, on_gpu = inference.Config(), inference.Config(SHAPES)
        buffered.set_model_buffer(*(x for f in FILES for x in (f.read_bytes(), f.stat().st_size)))
        on_gpu.enable_use_gpu(500, 0, inference.PrecisionType.Half)
        for config in (buffered, on_gpu):
            (scores,) = inference.create_predictor(config).clone().run([RUNS[0][0]])
            np.testing.assert_allclose(scores.numpy(), RUNS[0][1], atol=1e-3)

    def test_refuses_what_it_cannot_do(self):
        config = inference.Config(SHAPES)
        self.assertRaisesRegex(pirc.Error, "enable_xpu", config.enable_xpu)
        self.assertFalse(hasattr(config, "enable_nonsense"))
        self.assertRaisesRegex(
            pirc.Error,
            "no input named 'x'",
            inference.create_predictor(config).get_input_handle,
            "x",
        )

    def test_takes_a_folder_with_a_prefix(self):
        config = inference.Config(str(SHAPES), "inference")
        self.assertEqual(
            (config.model_dir(), config.prog_file(), config.params_file()), ("", *map(str, FILES))
        )
        (scores,) = inference.create_predictor(config).run([RUNS[0][0]])
        np.testing.assert_allclose(scores, RUNS[0][1], atol=1e-4)
        config.set_model(SHAPES)
        self.assertEqual((config.model_dir(), config.prog_file()), (str(SHAPES), ""))
        self.assertRaisesRegex(pirc.Error, "no model.json or", inference.Config, SHAPES, "model")

    def test_a_prefix_prefers_json(self):
        with tempfile.TemporaryDirectory() as folder:
            for name in ("m.v1.pdmodel", "m.v1.json"):
                Path(folder, name).touch()
                self.assertEqual(inference.Config(folder, "m.v1").prog_file(), f"{folder}/{name}")


class Settings(unittest.TestCase):
    def test_has_paddles_names_keywords_and_numbers(self):
        text = (ROOT / "test/Inputs/paddle-inference-names.txt").read_text()
        owners = vars(inference) | {"inference": inference, "PassBuilder": _config.PassBuilder}
        sections = [section.split(":") for section in text.split("\n\n")[1:]]
        self.assertEqual(len(sections), 10)
        for owner, entries in sections:
            for entry in entries.split():
                name, *keywords = re.findall(r"[\w-]+", entry)
                with self.subTest(owner=owner, name=name):
                    self.assertIn(name, dir(owners[owner]))
                    member = getattr(owners[owner], name)
                    if "=" in entry:
                        self.assertEqual(int(member), int(*keywords))
                    elif keywords:
                        inspect.signature(member).bind(None, **dict.fromkeys(keywords))

    def test_getters_follow_their_setters(self):
        config = inference.Config()
        for setter, arguments, getter, before, after in (
            ("disable_mkldnn", [], "mkldnn_enabled", True, False),
            ("enable_onednn", [], "mkldnn_enabled", False, True),
            ("switch_ir_optim", [0], "ir_optim", True, False),
            ("switch_ir_optim", [], "ir_optim", False, True),
            ("disable_glog_info", [], "glog_info_disabled", False, True),
            ("enable_use_gpu", [200, 1], "memory_pool_init_size_mb", 100, 200),
            ("enable_tensorrt_engine", [], "tensorrt_engine_enabled", False, True),
            ("collect_shape_range_info", ["a.txt"], "shape_range_info_path", "", "a.txt"),
        ):
            copy = inference.Config(config)
            getattr(config, setter)(*arguments)
            self.assertEqual((getattr(copy, getter)(), getattr(config, getter)()), (before, after))

    def test_bf16_needs_onednn(self):
        config = inference.Config(SHAPES)
        config.enable_mkldnn_bfloat16()
        self.assertIn("'bf16'", config.summary())
        config.set_bfloat16_op({"conv2d"})
        self.assertWarnsRegex(UserWarning, "set_bfloat16_op", inference.create_predictor, config)
        config.disable_mkldnn()
        self.assertIn("'f32'", config.summary())

    def test_refuses_by_name(self):
        config = inference.Config(SHAPES)
        config.enable_low_precision_io(False)
        predictor = inference.create_predictor(config)
        for owner, name in (
            (config, "enable_low_precision_io"),
            (predictor, "register_output_hook"),
            (predictor.get_input_handle("image"), "set_lod"),
            (inference, "XpuConfig"),
            (inference, "convert_to_mixed_precision"),
        ):
            self.assertRaisesRegex(pirc.Error, name, getattr(owner, name), [[0, 1]])

    def test_sizes_of_dtypes(self):
        for dtype in inference.DataType:
            like = np.dtype(dtype.name.lower().replace("bfloat", "float"))
            self.assertEqual(inference.get_num_bytes_of_data_type(dtype), like.itemsize)

    def test_the_docs_list_each_refused_call(self):
        page = (ROOT / "docs/python.md").read_text()
        for name in _config._REFUSED.split():
            self.assertIn(f"`{name}`", page)


class OtherSizes(unittest.TestCase):
    def setUp(self):
        self.addCleanup(shutil.rmtree, folder := tempfile.mkdtemp())
        self.file = Path(folder, "sums.mlir")
        self.file.write_text(ROW_SUMS)
        self.predictor = inference.create_predictor(inference.Config(self.file, ""))
        self.load = mock.Mock(wraps=pirc.load)
        self.addCleanup(mock.patch.stopall)
        mock.patch.object(_resizable, "load", self.load).start()

    def check(self, predictor, *shape):
        x = np.random.default_rng(0).standard_normal(shape, "float32")
        np.testing.assert_allclose(predictor.run([x])[0], x.sum(1, "float64"), atol=1e-5)

    def declared(self):
        return [call.kwargs["shapes"]["arg0"] for call in self.load.call_args_list]

    def test_compiles_once_for_each_axis_that_differs(self):
        clone = self.predictor.clone()
        for shape in ((2, 3, 4), (2, 3, 9), (2, 3, 5), (2, 3, 4), (2, 7, 6), (2, 1, 1)):
            self.check(self.predictor, *shape)
            self.check(clone, *shape)
        self.assertEqual(self.declared(), [(2, 3, -1), (2, -1, -1)])

    def test_keeps_a_model_for_each_rank(self):
        for shape in ((5, 2), (2, 3, 4), (3, 3)):
            self.check(self.predictor, *shape)
        self.assertEqual(self.declared(), [(-1, -1)])

    def test_from_memory(self):
        config = inference.Config()
        config.set_model_buffer(ROW_SUMS, len(ROW_SUMS), b"", 0)
        self.check(inference.create_predictor(config), 1, 5, 2)

    def test_a_bad_input_changes_nothing(self):
        predictor = inference.create_predictor(inference.Config(SHAPES))
        image, scores = RUNS[0]
        with self.assertRaisesRegex(pirc.Error, "the model declares image"):
            predictor.run([np.concatenate([image, image], 1)])
        np.testing.assert_allclose(predictor.run([image])[0], scores, atol=1e-4)
        (model,) = predictor._model._models.values()
        self.assertEqual(model.inputs, pirc.load(SHAPES).inputs)

    def test_refuses_a_file_that_changed(self):
        self.file.write_text(ROW_SUMS.replace("pd_op.sum", "pd_op.prod"))
        self.check(self.predictor, 2, 3, 4)
        self.assertRaisesRegex(pirc.Error, "was changed", self.check, self.predictor, 2, 3, 5)

    def test_refuses_to_lose_state(self):
        folder = ROOT / "test/Inputs/training-step"
        inputs = {
            spec.name: np.load(folder / f"{spec.name}.npy") for spec in pirc.load(folder).inputs
        }
        shapes = {name: x.shape for name, x in inputs.items()}
        predictor = inference.Predictor(_resizable.Resizable.load(folder, shapes=shapes))
        predictor.run(list(inputs.values()))
        with self.assertRaisesRegex(pirc.Error, "has written its parameters"):
            predictor.run([x[:1] for x in inputs.values()])


unittest.main()
