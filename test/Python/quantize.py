# RUN: %python %s %example
"""pirc.quantize and pirc-run --calibrate."""

import contextlib
import io
import json
import mmap
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import pirc
from pirc import inference

from cases import CUDA, FEATURES
from network import Network
from program import call, run

SHAPES = Path(sys.argv.pop())
rng = np.random.default_rng(0)


def images(network):
    x = network.relu(network.conv(network.input(2, 8, 16, 16), 64, (3, 3), True, paddings=[1, 1]))
    # Channels of very different sizes, which one scale would not suit.
    sizes = np.float32(2.0 ** network.rng.uniform(-5, 5, (64, 1, 1)))
    x = network.multiply(x, network.constant(sizes))
    y = network.relu(network.conv(x, 64, (3, 3), True, groups=64, paddings=[1, 1]))
    y = network.conv(network.multiply(y, network.constant(1 / sizes)), 128, has_bias=True)
    y = network.relu(y)
    z = network.conv(y, 128, (3, 3), True, paddings=[1, 1])
    return network.conv(network.relu(network.add(y, z)), 2)


def tokens(network, sizes=1):
    x = network.input(2, 40, 256, channels=2)
    x = network.multiply(x, network.constant(np.float32(sizes) * np.ones((40, 1), "float32")))
    x = network.relu(network.linear(x, 512))
    return network.layer_norm(network.linear(x, 256, transpose_y=True))


def uneven_tokens(network):
    return tokens(network, np.geomspace(1, 1000, 40)[:, None])


def fragile(network):
    """The last layer takes a small difference of large channels."""
    x = network.input(64, 32)
    x = network.relu(network.linear(x, 32))
    common = network.multiply(network.input(64, 1), network.constant(np.float32([300])))
    weights = network.random(32, 32)
    return network.matmul(network.add(x, common), network.constant(weights - weights.mean(0)))


def error_of(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20


class WithModel(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model, self.saved = self.folder / "floats.mlir", self.folder / "int8.mlirbc"

    def write(self, build):
        network = Network(np.random.default_rng(1), hides_sizes=True)
        output = build(network)
        network.program.outputs = [output.value]
        self.model.write_text(network.program.text())
        self.inputs, self.want = network.program.inputs, output.array

    def samples(self, count=8):
        for _ in range(count):
            yield {k: rng.standard_normal(x.shape, "float32") for k, x in self.inputs.items()}

    def error(self, *flags, model=None):
        """On inputs that were no sample."""
        return error_of(run("", self.inputs, *flags, model=model or self.saved)[0], self.want)

    def lowered(self, isa="avx512_vnni"):
        return call(["pirc-opt", self.saved, f"--pirc-pipeline=isa={isa}"], "")


class FromPython(WithModel):
    def quantize(self, samples, **options):
        return pirc.quantize(self.model, samples, self.saved, progress=False, **options)

    def test_convolutions(self):
        self.write(images)
        small = {"arg0": rng.standard_normal((1, 8, 5, 9), "float32")}
        report = self.quantize([*self.samples(), small])
        self.assertEqual((report.samples, report.quantized_layers), (9, 4))
        self.assertEqual(
            [why for _, why in report.float_layers], ["it has too few channels to gain"]
        )
        self.assertEqual(report.quantized_bytes, self.saved.stat().st_size)
        self.assertLess(report.quantized_bytes, 0.3 * report.float_bytes)
        self.assertIn("quantised 4 of 5 layers", str(report))
        self.assertAlmostEqual(self.error(), report.error, delta=0.005)
        for flags in ((), ("-O0",), ("--precision=bf16",), CUDA, (*CUDA, "--precision=f16")):
            self.assertLess(self.error(*flags), 0.03, flags)

        self.assertEqual(self.lowered().count("call quantized_conv2d<simd"), 4)
        self.assertEqual(len(re.findall(r"call quantized_conv2d.*round_to_u8", self.lowered())), 3)
        self.assertEqual("quantized_conv2d<onednn" in self.lowered("amx"), "onednn" in FEATURES)
        exported = self.folder / "inference.json"
        call(["pirc-opt", self.saved, "--emit=paddle-json", "-o", exported], "")
        self.assertLess(self.error(model=exported), 0.03)
        self.assertRaisesRegex(
            pirc.Error, "quantised already", pirc.quantize, self.saved, [], self.folder / "2.mlirbc"
        )

    def test_rows_get_scales_only_if_they_need_them(self):
        for build in (tokens, uneven_tokens):
            self.write(build)
            report = self.quantize(self.samples())
            self.assertEqual((report.scales_rows, report.float_layers), (build is not tokens, ()))
            self.assertEqual(self.lowered().count("call quantized_matmul<simd"), 2)
            for flags in ((), ("-O0",), CUDA):
                self.assertLess(self.error(*flags), 0.03, flags)

    def test_rounding_errors_cancel_on_inputs_that_are_alike(self):
        network = Network(rng, hides_sizes=True)
        weights = network.weights(64, 64)
        network.program.outputs = [network.matmul(network.input(1, 64), weights).value]
        self.model.write_text(network.program.text())
        x = np.float32(rng.standard_normal((4000, 4)) @ rng.standard_normal((4, 64)))
        self.quantize([{"arg0": x}])
        # This finds the weights. If each went to the nearest level, the error would be 0.006.
        probe = np.float32(rng.standard_normal((4000, 64))) * x.std(0) * 0.7
        got = next(iter(pirc.load(self.saved).run({"arg0": probe}).values()))
        stored = np.linalg.lstsq(probe, got)[0]
        self.assertLess(error_of(x @ stored, x @ weights.array), 0.003)

    def test_weights_only(self):
        self.write(uneven_tokens)
        report = self.quantize(None, weights_only=True)
        self.assertEqual((report.error, report.quantized_layers), (None, 2))
        self.assertLess(report.quantized_bytes, 0.27 * report.float_bytes)
        self.assertEqual(self.lowered("avx2").count("call quantized_matmul<simd"), 2)
        self.assertLess(self.error(), 0.015)
        measured = self.quantize(self.samples(), weights_only=True).error
        self.assertAlmostEqual(self.error(), measured, delta=0.002)

    def test_the_worst_layer_stays_in_floats(self):
        self.write(fragile)
        self.assertGreater(self.quantize(self.samples(), max_error=100).error, 0.5)
        report = self.quantize(self.samples())
        self.assertEqual(report.quantized_layers, 1)
        self.assertRegex(report.float_layers[0][1], "alone, it gives an error of")
        self.assertLess(self.error(), 0.05)
        self.assertEqual(self.quantize(self.samples(), max_error=1e-4).quantized_layers, 0)
        self.assertLess(self.error(), 1e-3)

    def test_bad_samples_write_nothing(self):
        self.write(images)
        good = self.inputs["arg0"]
        self.saved.write_bytes(before := b"ML\xefRan earlier model")
        for samples, cause in (
            ([], "no samples"),
            (None, "no samples"),
            (self.inputs, "a list or a generator"),
            ([self.inputs, {"arg0": good[:, :2]}], "sample 1: .*arg0"),
            ([{"x": good}], "sample 0: .*'x'"),
            ([{"arg0": np.where(good > 3, np.nan, good)}], "sample 0: .*'arg0' holds a NaN"),
        ):
            self.assertRaisesRegex(pirc.Error, cause, self.quantize, samples)
        self.assertRaisesRegex(pirc.Error, "above 0", self.quantize, self.samples(), max_error=0)
        self.assertEqual(self.saved.read_bytes(), before)
        self.assertEqual(set(self.folder.iterdir()), {self.model, self.saved})

    def test_memory_does_not_grow_with_the_samples(self):
        self.write(tokens)
        sizes = []

        def samples():
            for sample in self.samples(600):
                sizes.append(megabytes())
                yield sample

        self.quantize(samples())
        # The samples come to 49 MB.
        self.assertLess(sizes[-1], sizes[50] + 5)

    def test_progress(self):
        self.write(fragile)
        clock = mock.patch("pirc._quantize.time", monotonic=iter(range(10**6)).__next__)
        with clock, contextlib.redirect_stderr(io.StringIO()) as lines:
            pirc.quantize(self.model, self.samples(2), self.saved)
        self.assertRegex(lines.getvalue(), "(?s)measured sample 2.*harm of layer 2 of 2")

    def test_a_folder_and_the_drop_in_take_it(self):
        image = np.load(SHAPES / "inputs/image.npy")
        pirc.quantize(SHAPES, [{"image": image}], self.folder / "inference.mlirbc", progress=False)
        for config in inference.Config(self.folder), inference.Config(self.folder, "inference"):
            config.enable_onednn_int8()
            self.assertTrue(config.onednn_int8_enabled())
            predictor = inference.create_predictor(config)
            predictor.get_input_handle("image").copy_from_cpu(image)
            predictor.run()
            got = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
            self.assertLess(error_of(got, np.load(SHAPES / "expected/fetch_name_0.npy")), 0.05)
        # Paddle's own program comes first.
        shutil.copy(SHAPES / "inference.json", self.folder)
        self.assertRaisesRegex(pirc.Error, "inference.pdiparams", pirc.load, self.folder)


class FromTheCommandLine(WithModel):
    def setUp(self):
        super().setUp()
        (self.folder / "samples").mkdir()
        self.flags = [f"--calibrate={self.folder}/samples", f"--save={self.saved}"]

    def assertRefused(self, cause, *flags):
        command = ["pirc-run", self.model, *(flags or self.flags)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, cause)
        self.assertFalse(self.saved.exists())

    def test_gives_what_python_does(self):
        self.write(images)
        samples = list(self.samples())
        for index, sample in enumerate(samples):
            np.save(self.folder / f"samples/{index}.npy", sample["arg0"])
        (self.folder / "samples/._0.npy").write_text("from macOS")
        printed = call(["pirc-run", self.model, *self.flags], "")
        report = pirc.quantize(self.model, samples, self.folder / "same.mlirbc", progress=False)
        self.assertIn(str(report), printed)
        self.assertEqual(self.saved.read_bytes(), (self.folder / "same.mlirbc").read_bytes())

    def test_several_inputs(self):
        self.write(fragile)
        self.assertRefused("no samples in it")
        self.assertRefused("needs --save", self.flags[0])
        np.save(bad := self.folder / "samples/bad.npy", self.inputs["arg0"])
        self.assertRefused("bad.npy: .*must be a .npz")
        bad = bad.rename(bad.with_suffix(".npz"))
        self.assertRefused("bad.npz: .*not a whole .npz")
        np.savez(bad, arg0=self.inputs["arg0"])
        self.assertRefused("bad.npz: the input 'arg1' is missing")
        np.savez_compressed(bad, **self.inputs)
        bad.write_bytes(bad.read_bytes()[:500] + b"x" + bad.read_bytes()[501:])
        self.assertRefused("bad.npz: 'arg0.npy' is damaged")
        bad.unlink()
        for index, sample in enumerate(self.samples()):
            (np.savez, np.savez_compressed)[index % 2](self.folder / f"samples/{index}", **sample)
        printed = call(["pirc-run", self.model, *self.flags, "--max-error=0.1", "--json"], "")
        self.assertEqual(json.loads(printed)["quantized_layers"], 1)
        self.assertLess(self.error(), 0.1)


unittest.main()
