# RUN: %python %s %S/../Fuzz/Inputs
"""Each program that once did harm runs, or is refused, as its first line says."""

import subprocess
import sys
from pathlib import Path

files = sorted(Path(sys.argv[1]).glob("*.mlir"))
assert files
for file in files:
    kind, expected = file.read_text().splitlines()[0].removeprefix("// ").split(": ", 1)
    command = ["pirc-run", file, "--random-inputs", "--memory-limit=100"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == {"gives": 0, "refused": 1}[kind], (file, done.stderr)
    assert kind == "gives" or str(file) in done.stderr, (file, done.stderr)
    assert expected in (done.stderr or done.stdout), (file, done.stderr, done.stdout)
