"""Runs clang-tidy for utils/lint.  usage: tidy.py DATABASE FILE...

It checks those of the files that the database has.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLCHAIN, SCRATCH = ROOT / ".toolchain", ROOT / "build/tidy"
SYSROOT = TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot"
CLANG = [f"{TOOLCHAIN}/tidy/bin/clang++-22", "-ccc-install-dir", f"{TOOLCHAIN}/bin"]
CLANG += [f"--sysroot={SYSROOT}", f"-isystem{TOOLCHAIN}/include"]


def run_all(commands: list[list[str]], folder: Path) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = list(pool.map(lambda x: subprocess.call(x, cwd=folder), commands))
    if any(statuses):
        sys.exit(1)


def main() -> None:
    database, *files = (Path(x).resolve() for x in sys.argv[1:])
    # clang-tidy cannot read the precompiled headers of another version of Clang.
    entries = json.loads(database.read_text().replace(".hxx.pch", ".hxx.tidy.pch"))
    SCRATCH.mkdir(exist_ok=True)
    (SCRATCH / database.name).write_text(json.dumps(entries))
    checked = [x for x in entries if Path(x["file"]) in files]
    headers = [
        CLANG + shlex.split(x["command"])[1:]
        for x in entries
        if x["output"].endswith(".pch") and any(x["output"] in y["command"] for y in checked)
    ]
    run_all(headers, database.parent)
    tidy = [f"{TOOLCHAIN}/tidy/bin/clang-tidy", "-p", str(SCRATCH), "--quiet"]
    run_all([[*tidy, x] for x in sorted({x["file"] for x in checked})], database.parent)


if __name__ == "__main__":
    main()
