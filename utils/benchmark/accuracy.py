"""Prints pirc's largest error in 16 bits, as a share of the largest f32 result.

A folder holds inference.json, inference.pdiparams and inputs/NAME.npy. A largest error depends
much on chance, so copies of each model are measured too, in which each weight is multiplied by
a normal deviate of mean 1 and deviation 0.004. It needs pirc's Python package.
"""

import argparse
import json
import math
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pirc

JITTER = 0.004


def operations(folder: Path) -> Any:
    program = json.loads((folder / "inference.json").read_bytes())["program"]
    return program["regions"][0]["blocks"][0]["ops"]


def jittered_weights(folder: Path, seed: int) -> bytearray:
    """A record is 16 bytes, a description with its length, and the numbers."""
    types = {op["A"][3]: op["O"]["TT"]["D"] for op in operations(folder) if op["#"] == "p"}
    data = bytearray((folder / "inference.pdiparams").read_bytes())
    rng, at = np.random.default_rng(seed), 0
    for name, (element, shape, *_) in sorted(types.items()):
        if element["#"] != "0.t_f32":
            raise SystemExit(f"{folder}: the weight {name} is not f32")
        at += 20 + int.from_bytes(data[at + 16 : at + 20], "little")
        weights = np.frombuffer(data, "float32", math.prod(shape), at)
        weights *= rng.normal(1, JITTER, weights.shape)
        at += weights.nbytes
    return data


def error_of(folder: Path, inputs: dict[str, Any], **options: Any) -> float:
    exact, rounded = pirc.load(folder).run(inputs), pirc.load(folder, **options).run(inputs)
    return max(float(np.abs(rounded[k] - x).max() / np.abs(x).max()) for k, x in exact.items())


def errors_of(folder: Path, copies: int, **options: Any) -> list[float]:
    """Of the model as it is, and then of each copy."""
    inputs = {file.stem: np.load(file) for file in (folder / "inputs").glob("*.npy")}
    errors = [error_of(folder, inputs, **options)]
    for seed in range(1, copies + 1):
        with tempfile.TemporaryDirectory() as copy:
            Path(copy, "inference.json").write_bytes((folder / "inference.json").read_bytes())
            Path(copy, "inference.pdiparams").write_bytes(jittered_weights(folder, seed))
            errors.append(error_of(Path(copy), inputs, **options))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--precision", choices=["bf16", "f16"], default="bf16")
    parser.add_argument("--copies", type=int, default=8)
    parser.add_argument(
        "--in-f32",
        type=int,
        nargs="+",
        default=[0],
        metavar="N",
        help="a row for each N, with the first N convolutions kept in f32",
    )
    args = parser.parse_args()
    if args.copies < 1:
        parser.error("--copies must be at least 1")
    print("| Model | In f32 | As it is | Copies: geometric mean | Least | Most |")
    print("|---|" + "--:|" * 5)
    for folder in args.folders:
        layers = [f"%{op['O'][0]['%']}" for op in operations(folder) if "conv2d" in op["#"]]
        for count in args.in_f32:
            own, *rest = errors_of(
                folder, args.copies, precision=args.precision, amp_black=layers[:count]
            )
            figures = (own, statistics.geometric_mean(rest), min(rest), max(rest))
            cells = " | ".join(f"{x:.2%}" for x in figures)
            print(f"| {folder.name} | {count} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
