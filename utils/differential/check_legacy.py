"""Runs the cases of test/Paddle/Legacy through Paddle, to check their expected values.

    python utils/differential/check_legacy.py --paddle PYTHON [--paddle PYTHON...] [TEST...]

Each PYTHON has a Paddle. No one release has all the ops, so a case that one does not confirm
goes to the next: name Paddle 3.2, then 2.6, then 1.8.
"""

import argparse
import importlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "test/Paddle/Legacy"
sys.path += [str(ROOT / "test/Harness"), str(TESTS)]


def write(case: Any, folder: Path) -> None:
    case.program.save(folder, *case.files)
    for number, inputs in enumerate(case.inputs()):
        np.savez(folder / f"inputs{number}.npz", **inputs)


def fault_of(case: Any, folder: Path) -> str:
    if (folder / "error").exists():
        return " ".join((folder / "error").read_text().split())[-400:]
    files = sorted(folder.glob("outputs*.npz"))
    if len(files) < len(case.runs):
        return "Paddle aborted"
    # Since 2.5, Paddle gives a scalar where an older program declares one element.
    results = [
        [
            array.reshape(var.shape) if (array.shape, var.shape) == ((), (1,)) else array
            for array, var in zip(np.load(file).values(), case.program.fetches, strict=True)
        ]
        for file in files
    ]
    return "; ".join(case.faults(results))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paddle", action="append", required=True, metavar="PYTHON")
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    parser.add_argument("tests", nargs="*", type=Path)
    args = parser.parse_args()
    for test in args.tests or sorted(TESTS.glob("*.py")):
        importlib.import_module(test.stem)
    cases = [x for x in importlib.import_module("legacy_cases").CASES if not x.unlike_paddle]
    doubts: list[tuple[Any, str]] = [(x, x.name) for x in cases if re.search(args.only, x.name)]
    for python in args.paddle:
        with tempfile.TemporaryDirectory() as scratch:
            folders = [Path(scratch, str(number)) for number in range(len(doubts))]
            for (case, _), folder in zip(doubts, folders, strict=True):
                write(case, folder)
            command = [python, str(Path(__file__).with_name("run_legacy.py")), *map(str, folders)]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            version = done.stdout.split()[0]
            doubts = [
                (case, f"{report}\n  {version}: {fault}")
                for (case, report), folder in zip(doubts, folders, strict=True)
                if (fault := fault_of(case, folder))
            ]
        print(f"Paddle {version} confirms {len(folders) - len(doubts)} of {len(folders)} cases")
    for _, report in doubts:
        print(report)
    return 1 if doubts else 0


if __name__ == "__main__":
    sys.exit(main())
