# RUN: %python %s %S/../Inputs/cases
"""--verify raises no false alarm on the programs that Paddle exported."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

count = 0
for case in sorted(Path(sys.argv[1]).iterdir()):
    about = case / "case.json"
    if not (case / "inputs").is_dir() or (
        about.exists() and "error" in json.loads(about.read_text())
    ):
        continue
    inputs = [f"--input={unquote(x.stem)}={x}" for x in (case / "inputs").iterdir()]
    done = subprocess.run(["pirc-run", case, "--verify", *inputs], capture_output=True, text=True)
    assert done.returncode == 0 and "verified: " in done.stdout, (case.name, done.stderr)
    count += 1
assert count > 50
