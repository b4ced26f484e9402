"""Times pirc beside Paddle Inference, ONNX Runtime and OpenVINO, and prints a Markdown table.

A folder holds inference.json, inference.pdiparams and inputs/NAME.npy. The peers come from
`pip install paddlepaddle==3.2.2 paddle2onnx onnxruntime openvino`. Each engine has a process of
its own for each round, and the rounds are interleaved. paddle2onnx installs its optimiser's
packages by itself, so use a virtual environment.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from chart import bars
from engines import RUNS

HERE = Path(__file__).resolve().parent
BUILD, TOOLCHAIN = HERE.parents[1] / "build", HERE.parents[1] / ".toolchain"
THREADS = len(os.sched_getaffinity(0))


@dataclass
class Result:
    """Infinite for an engine that cannot run the model."""

    ms: float = math.inf
    megabytes: float = math.inf

    def cell(self, with_memory: bool) -> str:
        if math.isinf(self.ms):
            return "fails"
        return f"{self.ms:.1f}" + (f" ({self.megabytes:.0f} MB)" if with_memory else "")


def pirc_run(folder: Path, precision: str) -> list[str]:
    inputs = [f"--input={file.stem}={file}" for file in (folder / "inputs").glob("*.npy")]
    return [str(BUILD / "bin/pirc-run"), str(folder), *inputs, f"--precision={precision}", "--json"]


def measure(engine: str, folder: Path, onnx: str, args: argparse.Namespace) -> Result:
    job = {"engine": engine, "folder": str(folder), "onnx": onnx, "threads": THREADS}
    job |= {"precision": args.precision, "sizes": args.sizes, "start": args.start}
    command, environment = [sys.executable, str(HERE / "engines.py"), json.dumps(job)], None
    if engine == "pirc" and args.sizes:
        command[0] = str(TOOLCHAIN / "bin/python")
        environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    elif engine == "pirc":
        command = pirc_run(folder, args.precision) + [f"--benchmark={RUNS}"] * (not args.start)
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=log, stderr=subprocess.DEVNULL, env=environment)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        ms = (time.perf_counter() - start) * 1e3
        if child.returncode:
            return Result()
        log.seek(0)
        ms = ms if args.start else json.loads(log.read().splitlines()[-1])["median_ms"]
    return Result(ms, usage.ru_maxrss / 1024)


def shares_of_peak(folder: Path, precision: str) -> list[float]:
    """Of the whole model, and of its direct convolutions and matmuls."""
    peak = float(subprocess.check_output([BUILD / "bin/pirc-peak", str(THREADS)]))
    command = [*pirc_run(folder, precision), "--profile"]
    kernels = json.loads(subprocess.check_output(command))["profile"]
    products = [x for x in kernels if x["kernel"] == "simd/direct" or "matmul" in x["op"]]
    return [
        sum(x["gflops"] * x["ms"] for x in some) / (sum(x["ms"] for x in some) or 1) / peak
        for some in (kernels, products)
    ]


def race(folder: Path, engines: list[str], args: argparse.Namespace) -> tuple[list[str], float]:
    """Returns the table's cells, and the best peer's time over pirc's."""
    is_steady = not args.start and not args.sizes
    rounds, shares = [], []
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            str(folder / "inference.json"),
            str(folder / "inference.pdiparams"),
            f"{scratch}/m.onnx",
        ]
        export = "import paddle2onnx, sys; paddle2onnx.export(*sys.argv[1:], opset_version=17)"
        subprocess.run([sys.executable, "-c", export, *files], capture_output=True, check=False)
        for _ in range(args.rounds):
            rounds.append([measure(engine, folder, files[2], args) for engine in engines])
            shares += [shares_of_peak(folder, args.precision)] if is_steady else []
    results = [
        Result(statistics.median(x.ms for x in own), statistics.median(x.megabytes for x in own))
        for own in zip(*rounds, strict=True)
    ]
    ratio = min(x.ms for x in results[1:]) / results[0].ms
    cells = [folder.name, *(x.cell(with_memory=not is_steady) for x in results), f"{ratio:.2f}"]
    return cells + [f"{statistics.median(x):.0%}" for x in zip(*shares, strict=True)], ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--start", action="store_true", help="time a process up to its first result")
    mode.add_argument("--sizes", help="a new shape for each run, such as 1,3,256:960:32,256:960:32")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="write the ratios as an SVG")
    args = parser.parse_args()
    subprocess.run([HERE.parent / "build", "all", "pirc-peak"], check=True)
    engines = ["pirc", *["Paddle", "ONNX Runtime"] * (args.precision == "f32"), "OpenVINO"]
    heads = ["Model", *engines, "Best peer / pirc"]
    heads += [] if args.start or args.sizes else ["Of peak", "Products"]
    print("|", " | ".join(heads), "|\n|---|" + "--:|" * (len(heads) - 1))
    ratios = {}
    for folder in args.folders:
        cells, ratios[folder.name] = race(folder, engines, args)
        print("|", " | ".join(cells), "|", flush=True)
    ratios = {name: ratio for name, ratio in ratios.items() if 0 < ratio < math.inf}
    if not ratios:
        sys.exit("\nNo model ran in both pirc and a peer, so there is no ratio.")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios.values()):.2f}")
    if args.chart:
        args.chart.write_text(
            bars(f"pirc's speed in {args.precision}, on {THREADS} threads", ratios)
        )


if __name__ == "__main__":
    main()
