"""Damages models in seeded ways. Each must then give a result, or a clear error.

    python utils/fuzz/corrupt.py --count 5000 FOLDER...

A folder has inference.json, inference.pdiparams and inputs/NAME.npy. A clear error has exit
status 1 and names one of the model's files. Any other end is a fault, and its files are kept.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
NUMBERS = [0, -1, 1, 2, 3, 7, -7, 16385, 2**31, 2**40, -(2**63), 2**63 - 1, 0.5, 1e300]
OTHERS: list[Any] = ["", "x", [], [0], {}, None, True]
LONGEST_OPEN_SIZE = 64
Place = tuple[Any, Any]


def places(node: Any) -> Iterator[Place]:
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        # Import ignores these, or infers them anew.
        if key == "OA" or (key == "O" and node["#"] not in ("p", "1.data")):
            continue
        yield node, key
        if isinstance(child, (dict, list)):
            yield from places(child)


@cache
def parsed(folder: Path) -> tuple[Any, list[Place], list[Place]]:
    program = json.loads((folder / "inference.json").read_text())
    spots = list(places(program["program"]))
    return program, spots, [(n, key) for n, key in spots if isinstance(n[key], (int, float))]


def damage_field(folder: Path, rng: random.Random) -> bytes:
    program, spots, numbers = parsed(folder)
    is_number = rng.random() < 0.75
    node, key = rng.choice(numbers if is_number else spots)
    old, (other, other_key) = node[key], rng.choice(spots)
    choices = [*NUMBERS, old + 1, old - 1] if is_number else OTHERS
    if not is_number and rng.random() < 0.5:
        choices = [json.loads(json.dumps(other[other_key]))]
    node[key] = rng.choice(choices)
    text = json.dumps(program)
    node[key] = old
    return text.encode()


def damage_bytes(data: bytes, rng: random.Random) -> bytes:
    at = rng.randrange(rng.choice([min(64, len(data)), len(data), len(data)]))
    length = rng.choice([1, 1, 8, 4096])
    kind = rng.choice(["cut", "drop", "zero", "noise", "noise"])
    middle = {"zero": bytes(length), "noise": rng.randbytes(length)}.get(kind, b"")
    return data[:at] + middle + (b"" if kind == "cut" else data[at + length :])


@cache
def input_flags(folder: Path) -> list[str]:
    """Random inputs like the folder's, as small as the program lets them be."""
    declared = {}
    for op in parsed(folder)[0]["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"] == "1.data":
            name = next(attr["AT"]["D"] for attr in op["A"] if attr["N"] == "name")
            declared[name] = op["O"][0]["TT"]["D"][1]
    flags = []
    for file in folder.glob("inputs/*.npy"):
        array = np.load(file)
        pairs = zip(array.shape, declared[file.stem], strict=True)
        sizes = "".join(f"{min(n, LONGEST_OPEN_SIZE) if own < 0 else n}x" for n, own in pairs)
        flags.append(f"--input={file.stem}={sizes}{array.dtype.kind}{8 * array.itemsize}")
    return flags


def outcome(tool: Path, model: Path, flags: list[str]) -> str:
    command = [str(tool), str(model), "--threads=1", "--memory-limit=1000", "--timeout=5", *flags]
    try:
        done = subprocess.run(command, capture_output=True, timeout=120, check=False)
    except subprocess.TimeoutExpired:
        return "fault: it hangs"
    error = done.stderr.decode(errors="replace")
    if done.returncode == 0:
        return "result"
    if done.returncode == 1 and error.startswith(("pirc-run:", str(model))) and str(model) in error:
        return "clear error"
    return f"fault: status {done.returncode}: {error[:1000]}"


def trial(tool: Path, folders: list[Path], seed: int) -> str:
    rng, folder = random.Random(seed), folders[seed % len(folders)]
    model = Path(tempfile.mkdtemp(prefix=f"corrupt-{seed}-"))
    kind = rng.choices(["field", "program", "weights"], [7, 1, 2])[0]
    damaged, whole = "inference.json", "inference.pdiparams"
    if kind == "weights":
        damaged, whole = whole, damaged
    (model / whole).symlink_to((folder / whole).resolve())
    (model / damaged).write_bytes(
        damage_field(folder, rng)
        if kind == "field"
        else damage_bytes((folder / damaged).read_bytes(), rng)
    )
    end = outcome(tool, model, input_flags(folder))
    if end.startswith("fault"):
        print(f"seed {seed}: {model}", *input_flags(folder), end, flush=True)
        return "fault"
    shutil.rmtree(model)
    return end


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--tool", type=Path, default=ROOT / "build/bin/pirc-run")
    args = parser.parse_args()
    for folder in args.folders:
        if (end := outcome(args.tool, folder, input_flags(folder))) != "result":
            sys.exit(f"{folder} does not run even when it is whole: {end}")
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        ends = Counter(pool.map(partial(trial, args.tool, args.folders), range(args.count)))
    print(", ".join(f"{end}: {ends[end]}" for end in ("result", "clear error", "fault")))
    sys.exit(1 if ends["fault"] else 0)


if __name__ == "__main__":
    main()
