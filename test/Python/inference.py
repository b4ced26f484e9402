# RUN: %python %s %root
"""pirc.inference, called as PaddleOCR, PaddleX and RapidOCR call paddle.inference."""

import sys
import unittest
from pathlib import Path

import numpy as np
import pirc
from pirc import inference

ROOT = Path(sys.argv.pop())
SHAPES = ROOT / "docs/examples/shapes"
FILES = SHAPES / "inference.json", SHAPES / "inference.pdiparams"
RUNS = [
    (np.load(SHAPES / f"inputs{x}/image.npy"), np.load(SHAPES / f"expected{x}/fetch_name_0.npy"))
    for x in ("", ".1")
]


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

    def test_the_docs_list_each_call_with_no_effect(self):
        page = (ROOT / "docs/python.md").read_text()
        for name in (inference._IGNORED + inference._REFUSED).split():
            self.assertIn(f"`{name}`", page)


unittest.main()
