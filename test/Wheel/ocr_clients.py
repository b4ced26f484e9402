"""The real PaddleOCR and RapidOCR on pirc, with local models. utils/check-wheel runs this."""

import importlib.util
import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import pirc

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
DET, REC = SHARED / "models/ppocrv6-tiny-det", SHARED / "legacy/ppocrv4-rec"
KEYS = REC / "ppocr_keys_v1.txt"
PAGE = np.load(ROOT / "test/Inputs/page.npz")["grey"][..., None].repeat(3, -1)
scratch = tempfile.TemporaryDirectory()
os.environ.update(PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK="True", PADDLE_PDX_CACHE_HOME=scratch.name)
pirc.integrations.rapidocr.register()
pirc.integrations.paddleocr.register()


class Hooks(unittest.TestCase):
    def test_there_is_no_paddle(self):
        self.assertIsNone(importlib.util.find_spec("paddle"))


@unittest.skipUnless(REC.is_dir(), "needs the models in ../shared")
class Reading(unittest.TestCase):
    def setUp(self):
        self.addCleanup(mock.patch.stopall)
        self.load = mock.patch("pirc._resizable.load", wraps=pirc.load).start()

    def check(self, lines):
        lines = [line.replace(" ", "") for line in lines]
        self.assertEqual(len(lines), 6)
        self.assertEqual(lines[0], "Thequickbrownfoxjumpsoverthelazydog")
        self.assertEqual(lines[2], "Totaldueby30June:148.60")
        options = [(x.kwargs["threads"], x.kwargs["precision"]) for x in self.load.call_args_list]
        self.assertEqual(options, [(1, "bf16")] * 2)

    def test_paddleocr(self):
        from paddleocr import PaddleOCR

        recogniser = shutil.copytree(REC, Path(scratch.name, "rec"), copy_function=shutil.copyfile)
        recogniser.chmod(0o700)
        characters = KEYS.read_text("utf-8").splitlines()
        description = {
            "Global": {"model_name": "PP-OCRv4_mobile_rec"},
            "PreProcess": {"transform_ops": [{"RecResizeImg": {"image_shape": [3, 48, 320]}}]},
            "PostProcess": {"name": "CTCLabelDecode", "character_dict": characters},
        }
        text = json.dumps(description, ensure_ascii=False)
        (recogniser / "inference.yml").write_text(text, "utf-8")
        ocr = PaddleOCR(
            engine="pirc",
            cpu_threads=1,
            precision="bf16",
            text_detection_model_name="PP-OCRv6_tiny_det",
            text_detection_model_dir=str(DET),
            text_recognition_model_name="PP-OCRv4_mobile_rec",
            text_recognition_model_dir=str(recogniser),
            use_doc_orientation_classify=False,
            use_doc_unwarping=False,
            use_textline_orientation=False,
        )
        self.check(ocr.predict(PAGE)[0]["rec_texts"])

    def test_rapidocr(self):
        from rapidocr import EngineType, RapidOCR

        settings = {"Global.use_cls": False, "Global.model_root_dir": scratch.name}
        settings["Rec.rec_keys_path"] = str(KEYS)
        settings["EngineConfig.paddle.cpu_math_library_num_threads"] = 1
        settings["EngineConfig.paddle.precision"] = "bf16"
        for stage, folder in (("Det", DET), ("Rec", REC)):
            settings[f"{stage}.engine_type"] = EngineType.PADDLE
            settings[f"{stage}.model_dir"] = str(folder)
        self.check(RapidOCR(params=settings)(PAGE).txts)


unittest.main()
