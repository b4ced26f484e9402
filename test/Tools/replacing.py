# RUN: %python %s %example
"""No output replaces a file that is being read as another kind."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import pirc

EXAMPLE = Path(sys.argv.pop())
PROGRAM, WEIGHTS, IMAGE = "m/inference.json", "m/inference.pdiparams", "m/inputs/image.npy"


def contents():
    return {x: x.read_bytes() for x in Path().rglob("*") if x.is_file()}


def run(command, **options):
    return subprocess.run(command.split(), capture_output=True, text=True, check=False, **options)


class Replacing(unittest.TestCase):
    def setUp(self):
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(EXAMPLE, "m")

    def works(self, command):
        done = run(command)
        self.assertEqual(done.returncode, 0, done.stderr)

    def refuses(self, command, cause="which is read as", **options):
        before, done = contents(), run(command, **options)
        self.assertEqual(done.returncode, 1, command)
        self.assertIn(cause, done.stderr)
        self.assertEqual(contents(), before)

    def test_by_any_name(self):
        model = pirc.load("m")
        for index, file in enumerate((PROGRAM, WEIGHTS)):
            os.symlink(file, f"soft{index}")
            os.link(file, f"hard{index}")
            for name in (
                file,
                f"m/../{file}",
                os.path.abspath(file),
                f"soft{index}",
                f"hard{index}",
            ):
                self.refuses(f"pirc-run m --save={name}")
                self.refuses(f"pirc-opt m -o {name}")
                self.assertRaisesRegex(pirc.Error, "which is read as", model.save, name)
        os.rename("m", "moved")
        self.assertRaisesRegex(
            pirc.Error, "read as weights", model.save, "moved/inference.pdiparams"
        )

    def test_every_output(self):
        self.refuses(f"pirc-run m --input=image={IMAGE} --save={IMAGE}")
        os.mkdir("out")
        os.symlink(f"../{WEIGHTS}", "out/fetch_name_0.npy")
        for flag in ("", "--verify"):
            self.refuses(f"pirc-run m --random-inputs --output-dir=out {flag}")
        for flag in ("mlir-generate-reproducer", "mlir-pass-pipeline-crash-reproducer"):
            self.refuses(f"pirc-opt m --cse --{flag}={WEIGHTS}")
        with open(PROGRAM) as program:
            self.refuses(f"pirc-opt - -o {PROGRAM}", stdin=program)
        self.works("pirc-opt m -o m.mlir")
        self.refuses("pirc-opt m.mlir --emit=dot -o m.mlir")
        self.refuses(f"pirc-run m.mlir --weights={WEIGHTS} --save=m.mlir")

    def test_weights_beside_an_export(self):
        export = "pirc-opt m --pd-simplify --pd-fuse --emit=paddle-json -o"
        self.refuses(f"{export} m/inference.new", "inference.json needs these")
        self.refuses(f"{export} both.pdiparams", "two outputs")
        os.symlink(PROGRAM, "other.pdiparams")
        self.refuses(f"{export} other.json")
        self.works("pirc-opt m --emit=paddle-json -o m/inference.same")
        self.works(f"{export} {PROGRAM}")
        self.works("pirc-run m --random-inputs")

    def test_the_same_kind_may(self):
        self.works("pirc-opt m -o m.mlir")
        self.works("pirc-opt m.mlir --cse -o m.mlir")
        self.works("pirc-run m --save=m.mlirbc")
        self.works("pirc-run m.mlirbc --save=m.mlirbc")
        pirc.load("m.mlirbc").save("m.mlirbc")
        shutil.copy(IMAGE, "fetch_name_0.npy")
        self.works("pirc-run m.mlirbc --input=image=fetch_name_0.npy --output-dir=.")

    def test_keeps_the_mode(self):
        files = [Path(x) for x in ("a.mlirbc", "fetch_name_0.npy", "b.json", "b.pdiparams")]
        for mode in (0o600, 0o775):
            for file in files:
                file.write_text("")
                file.chmod(mode)
            self.works("pirc-run m --save=a.mlirbc --random-inputs --output-dir=.")
            self.works("pirc-opt m --emit=paddle-json -o b.json")
            for status in map(os.stat, files):
                self.assertEqual((stat.S_IMODE(status.st_mode), status.st_size > 0), (mode, True))

    def test_saves_no_folder(self):
        self.works(f"pirc-opt {os.getcwd()}/m --mlir-print-debuginfo -o m.mlir")
        self.works(f"pirc-run {os.getcwd()}/m --save=a.mlirbc")
        self.works(f"pirc-opt {os.getcwd()}/m.mlir -o b.mlirbc")
        pirc.load(EXAMPLE).save("c.mlirbc")
        self.assertEqual(Path("a.mlirbc").read_bytes(), Path("c.mlirbc").read_bytes())
        for saved in Path().glob("*.mlirbc"):
            self.assertIn(b"inference.json", saved.read_bytes())
            self.assertFalse(os.getcwd().encode() in saved.read_bytes())


unittest.main()
