# RUN: %python %s %example
"""pirc.integrations, on stand-ins for the packages. utils/check-wheel tries the real ones."""

import importlib.machinery
import sys
import tempfile
import types
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import pirc
from pirc.integrations import paddleocr, rapidocr

SHAPES = Path(sys.argv.pop())
IMAGE, SCORES = np.load(SHAPES / "inputs/image.npy"), np.load(SHAPES / "expected/fetch_name_0.npy")


class WithStandIns(unittest.TestCase):
    def setUp(self):
        self.addCleanup(mock.patch.stopall)
        # None hides a package that is really installed.
        hidden = dict.fromkeys(("paddlex", "paddleocr", "rapidocr"))
        mock.patch.dict(sys.modules, hidden).start()
        # The options are recorded, but the model is loaded for the CPU.
        self.load = mock.patch("pirc._resizable.load", return_value=pirc.load(SHAPES)).start()
        paddleocr.register.cache_clear()
        rapidocr.register.cache_clear()

    def install(self, name, **members):
        """Makes a module, and the packages that hold it."""
        module = sys.modules.get(name) or types.ModuleType(name)
        vars(module).update(members, __spec__=importlib.machinery.ModuleSpec(name, None))
        vars(module).update(__path__=[])
        sys.modules[name] = module
        if "." in name:
            parent, child = name.rsplit(".", 1)
            self.install(parent, **{child: module})
        return module

    def assertLoadedWith(self, **options):
        given = self.load.call_args.kwargs
        self.assertEqual({k: v for k, v in given.items() if k != "weights" and v}, options)


class PaddleOcr(WithStandIns):
    def install_paddlex(self):
        class RunnerEngine:
            build_runner = prepare_config_dict = None

            @staticmethod
            def _apply_device(raw, device):
                kind, _, index = device.partition(":")
                raw.update(device_type=kind, device_id=int(index) if index else None)

        self.base, self.registry = RunnerEngine, mock.Mock()
        self.registry._registry = {
            "plain": {"paddle_static": mock.Mock(predictor="P", runner_binding=None)},
            "with custom ops": {"paddle_static": mock.Mock(predictor="Q")},
            "dynamic": {"paddle_dynamic": mock.Mock(predictor="R", runner_binding=None)},
        }
        known, models = mock.Mock(all=lambda: {"pirc", "hpi"}), "paddlex.inference.models"
        self.install(f"{models}.engines", RunnerEngine=RunnerEngine, InferenceEngine=known)
        self.install(f"{models}.runners.inference_runner", InferenceRunner=object)
        self.install(f"{models}.bindings", default_registry=self.registry)
        self.install(models, _engine_config_bucket_key_allowlist=mock.Mock())

    def install_paddleocr(self):
        self.install_paddlex()
        self.names = ["paddle"]
        self.install("paddleocr._common_args", SUPPORTED_INFERENCE_ENGINE_LIST=self.names)
        return [
            self.install(f"paddleocr.{kind}.base", parse_common_args=lambda kwargs: kwargs)
            for kind in ("_models", "_pipelines")
        ]

    def runner(self, device, **config):
        (engine,) = (kind() for kind in self.base.__subclasses__())
        config = engine.prepare_config_dict(config, model_name="plain", device=device)
        return engine.get_default_runner_builder()(model_dir=SHAPES, engine_config=config)

    def test_paddlex_alone_gets_the_engine_once(self):
        self.install_paddlex()
        paddleocr.register()
        paddleocr.register()
        self.registry.register.assert_called_once_with("P", {"pirc": ["plain"]})
        runner = self.runner("gpu:1", cpu_threads=1, precision="fp16", memory_limit=9)
        self.assertLoadedWith(device="gpu:1", threads=1, precision="fp16", memory_limit=9)
        np.testing.assert_allclose(runner(x=[IMAGE])[0], SCORES, atol=1e-4)
        self.assertRaisesRegex(pirc.Error, "2 inputs were given", runner, [IMAGE, IMAGE])

    def test_inputs_come_in_the_order_of_their_names(self):
        self.install_paddlex()
        paddleocr.register()
        self.load.return_value = pirc.loads(b"""!t = tensor<f32>
            func.func @main(%b: !t {pd_op.name = "b"}, %a: !t {pd_op.name = "a"}) -> !t {
              %0 = pd_op.subtract(%a, %b) : (!t, !t) -> !t
              return %0 : !t
            }""")
        self.assertEqual(self.runner("cpu")([np.float32(5), np.float32(2)]), [3])

    def test_paddleocrs_own_options_reach_the_engine(self):
        callers = self.install_paddleocr()
        paddleocr.register()
        self.assertEqual(self.names, ["paddle", "pirc"])
        own = {"cpu_threads": 1, "precision": "bf16"}
        for parse in (caller.parse_common_args for caller in callers):
            for config, merged in (
                (None, own),
                ({"precision": "f32"}, own | {"precision": "f32"}),
                ({"hpi": {}}, {"hpi": {}, "pirc": own}),
                ({"pirc": {"tf32": True}}, {"pirc": own | {"tf32": True}}),
            ):
                parsed = parse(own | {"engine": "pirc", "engine_config": config})
                self.assertEqual(parsed, {"engine": "pirc", "engine_config": merged})
            self.assertEqual(parse(own | {"engine": "paddle"}), own | {"engine": "paddle"})

    def test_names_what_is_missing_and_changes_nothing(self):
        self.assertRaisesRegex(pirc.Error, "paddlex is not installed", paddleocr.register)
        del self.install_paddleocr()[1].parse_common_args
        with self.assertRaisesRegex(pirc.Error, r"_pipelines.base.parse_common_args.*ocr 3\.7"):
            paddleocr.register()
        self.assertEqual((self.names, self.base.__subclasses__()), (["paddle"], []))


class RapidOcr(WithStandIns):
    def install_rapidocr(self):
        class Session:
            def setup_model(self, cfg):
                return SHAPES / "inference.json", SHAPES / "inference.pdiparams"

        self.base = self.install(
            "rapidocr.inference_engine.base", get_engine=None, import_package=lambda name: None
        )
        self.engine = self.install("rapidocr.inference_engine.paddle", PaddleInferSession=Session)

    def session(self, stage=(), **options):
        with tempfile.TemporaryDirectory() as folder:
            cfg = {"model_root_dir": folder, "engine_cfg": options, **dict(stage)}
            return self.engine.PaddleInferSession(cfg)

    def test_runs_and_leaves_no_paddle_behind(self):
        self.install_rapidocr()
        rapidocr.register()
        self.assertNotIn("paddle", sys.modules)
        self.assertTrue(self.base.import_package("paddle"))
        self.assertFalse(self.base.import_package("onnxruntime"))
        np.testing.assert_allclose(self.session()(IMAGE), SCORES, atol=1e-4)

    def test_options_reach_pirc(self):
        self.install_rapidocr()
        rapidocr.register()
        self.session(cpu_math_library_num_threads=-1, use_cuda=False, npu_ep_cfg={})
        self.assertLoadedWith(device="cpu")
        self.session(cpu_math_library_num_threads=1, precision="bf16")
        self.assertLoadedWith(device="cpu", threads=1, precision="bf16")
        stage = {"cpu_math_library_num_threads": 1}
        self.session(stage, use_cuda=True, cuda_ep_cfg={"device_id": 2, "gpu_mem": 500})
        self.assertLoadedWith(device="cuda:2", threads=1)
        self.assertRaisesRegex(pirc.Error, "use_npu", self.session, use_npu=True)

    def test_takes_a_saved_model(self):
        self.install_rapidocr()
        rapidocr.register()
        with tempfile.TemporaryDirectory() as folder:
            self.session({"model_dir": folder})
            self.assertEqual(self.load.call_args.args, (SHAPES / "inference.json",))
            Path(folder, "inference.mlirbc").touch()
            self.session({"model_dir": folder})
            self.assertEqual(self.load.call_args.args, (folder,))

    def test_names_what_is_missing(self):
        self.assertRaisesRegex(pirc.Error, r"pip install 'rapidocr==3\.10", rapidocr.register)
        self.install_rapidocr()
        del self.engine.PaddleInferSession.setup_model
        self.assertRaisesRegex(pirc.Error, "PaddleInferSession.setup_model", rapidocr.register)
        del sys.modules["rapidocr.inference_engine.paddle"]
        self.assertRaisesRegex(pirc.Error, "needs rapidocr.inference_engine.pa", rapidocr.register)
        self.assertNotIn("paddle", sys.modules)


unittest.main()
