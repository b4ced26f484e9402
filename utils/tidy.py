"""Runs clang-tidy for utils/lint.  usage: tidy.py DATABASE FILE...

It checks those of the files that the database has, alone or in a unity file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLCHAIN, SCRATCH = ROOT / ".toolchain", ROOT / "build/tidy"
SYSROOT = TOOLCHAIN / f"{os.uname().machine}-conda-linux-gnu/sysroot"
CLANG = [f"{TOOLCHAIN}/tidy/bin/clang++-22", "-ccc-install-dir", f"{TOOLCHAIN}/bin"]
CLANG += [f"--sysroot={SYSROOT}", f"-isystem{TOOLCHAIN}/include"]


def run_all(commands: list[list[str]], folder: Path) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = list(pool.map(lambda x: subprocess.call(x, cwd=folder), commands))
    if any(statuses):
        sys.exit(1)


def sources_of(file: str) -> list[Path]:
    if Path(file).parent.name != "Unity":
        return [Path(file)]
    return list(map(Path, re.findall(r'^#include "(.*)"', Path(file).read_text(), re.M)))


def main() -> None:
    database, *files = (Path(x).resolve() for x in sys.argv[1:])
    # clang-tidy cannot read the precompiled headers of another version of Clang.
    entries = json.loads(database.read_text().replace(".hxx.pch", ".hxx.tidy.pch"))
    SCRATCH.mkdir(exist_ok=True)
    checked = [x for x in entries if set(sources_of(x["file"])) & set(files)]
    # The check for unused using-declarations sees only a main file.
    alone = [
        x | {"file": str(source), "command": x["command"].replace(x["file"], str(source))}
        for x in checked
        for source in sources_of(x["file"])
        if str(source) != x["file"] and re.search(r"^ *using [\w:]+[;,]", source.read_text(), re.M)
    ]
    (SCRATCH / database.name).write_text(json.dumps(entries + alone))
    headers = [
        CLANG + shlex.split(x["command"])[1:]
        for x in entries
        if x["output"].endswith(".pch") and any(x["output"] in y["command"] for y in checked)
    ]
    run_all(headers, database.parent)
    tidy = [f"{TOOLCHAIN}/tidy/bin/clang-tidy", "-p", str(SCRATCH), "--quiet"]
    commands = [[*tidy, x] for x in sorted({x["file"] for x in checked})]
    commands += [[*tidy, "--checks=-*,misc-unused-using-decls", x["file"]] for x in alone]
    run_all(commands, database.parent)


if __name__ == "__main__":
    main()
