# RUN: %python %s %example %S/../Paddle/mutation.pir
"""Files as editors, loggers and NumPy leave them give what clean ones do."""

import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from program import Program

example, dump = Path(sys.argv[1]), Path(sys.argv[2]).read_text()


def attempt(text, *flags):
    command = ["pirc-run", "-", *flags]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    return done.returncode, (done.stderr or done.stdout).decode()


def check_same(clean, variants, *flags):
    want = attempt(clean, *flags)
    assert want[0] == 0, want
    for text in variants:
        assert (got := attempt(text, *flags)) == want, f"{got}\n{text[:2000]}"


def check_refused(text, cause):
    status, error = attempt(text)
    assert status == 1 and cause in error, error


def on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


clean = (example / "inference.json").read_text()
pretty = json.dumps(json.loads(clean), indent=2)
backwards = json.dumps(json.loads(clean, object_pairs_hook=lambda pairs: dict(pairs[::-1])))
flags = [f"--weights={example}/inference.pdiparams", f"--input=image={example}/inputs/image.npy"]
check_same(clean, [pretty, backwards, on_windows(pretty), f"\n {clean}\n\n"], *flags)

last = pretty.count("\n") + 1
check_refused(f"{pretty}\nDone.\n", f"in line {last + 1}, near column 1: text after end")
check_refused(pretty.replace('"pir",', '"pir"'), "it is not valid JSON in line 4,")
check_refused('{"a": 1,\n}', "it is not valid JSON in line 2, near column 1")
check_refused(pretty[:-2], f"it is truncated: it ends in line {last - 1}")
check_refused('{"a": 1e999}', "a number or an escape is malformed")
check_refused(clean.replace('"TT"', '"T"', 1), "op 1, 'p', lacks a field")
check_refused(
    clean.replace('"version":4', '"version":4.0'), "version is missing, or is not written"
)

braced = dump[dump.index("{\n") :]
bare = braced.strip()[1:-1]
PREFIXES = ["I0520 12:00:00.123456  4242 pass.cc:77] ", "[INFO] ", "(worker pid=42) ", "1884: "]
logs = [re.sub(r"(?m)^", prefix, text) for prefix in PREFIXES for text in (braced, bare)]
logs.append(f"loading {{a: 1}}\n{PREFIXES[0]}IR before lowering = {braced}\n[INFO] 100% done\n")
logs.append(logs[0].replace("\n", "\nW0520 a warning from another thread\n", 3))
check_same(dump, [bare, on_windows(dump), *logs, on_windows(logs[0])])
# A damaged op is not taken for a line of the log.
check_refused(logs[2].replace("(%2) =", "(%2) :"), "<stdin>:4:17: expected '='")

with tempfile.TemporaryDirectory() as folder:
    for dtype in ("?", "u1", "i2", "i8", "f2", "f4", "f8", "c8"):
        array, program, flags = (np.arange(24).reshape(2, 3, 4) % 5).astype(dtype), Program(), []
        swapped = array.astype(array.dtype.newbyteorder())
        forms = [array, swapped, np.asfortranarray(array), np.asfortranarray(swapped)]
        for form in forms:
            for version in ((1, 0), (2, 0), (3, 0)):
                name, file = f"arg{len(flags)}", io.BytesIO()
                np.lib.format.write_array(file, form, version)
                Path(folder, name).write_bytes(file.getvalue())
                flags.append(f"--input={name}={folder}/{name}")
                program.outputs.append(program.input(array))
        assert attempt(program.text(), *flags, f"--output-dir={folder}")[0] == 0
        for index in range(len(flags)):
            got = np.load(f"{folder}/fetch_name_{index}.npy")
            assert (got.shape, got.tobytes()) == (array.shape, array.tobytes()), (dtype, index)
