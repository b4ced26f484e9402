"""Times pirc beside Paddle Inference, ONNX Runtime and OpenVINO, and prints a Markdown table.

usage: python utils/benchmark.py MODEL_FOLDER...

A folder holds inference.json, inference.pdiparams and inputs/NAME.npy. The peers come from
`pip install paddlepaddle==3.2.2 paddle2onnx onnxruntime openvino`. Each engine has a process of
its own for each round, and the rounds are interleaved.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

TOOLS = Path(__file__).resolve().parents[1] / "build/bin"
PEERS = ("Paddle", "ONNX Runtime", "OpenVINO")
ROUNDS, RUNS = 3, 15
THREADS = len(os.sched_getaffinity(0))


def open_peer(peer: str, folder: Path, onnx: str) -> Callable[[], Any]:
    inputs = {file.stem: np.load(file) for file in (folder / "inputs").glob("*.npy")}
    if peer == "ONNX Runtime":
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(onnx, options)
        return lambda: session.run(None, inputs)
    if peer == "OpenVINO":
        import openvino

        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
        request = openvino.Core().compile_model(onnx, "CPU", settings).create_infer_request()
        return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)
    import paddle

    config = paddle.inference.Config(
        *(str(folder / f"inference.{x}") for x in ("json", "pdiparams"))
    )
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(THREADS)
    predictor = paddle.inference.create_predictor(config)
    for name, array in inputs.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    return lambda: predictor.run()


def time_peer(peer: str, folder: Path, onnx: str) -> None:
    run, times = open_peer(peer, folder, onnx), []
    for _ in range(3 + RUNS):
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1e3)
    print(json.dumps({"median_ms": statistics.median(times[3:])}))


def median_ms(command: list[str]) -> float:
    """Infinite for an engine that cannot run the model."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return float(
        "inf" if done.returncode else json.loads(done.stdout.splitlines()[-1])["median_ms"]
    )


def row_for(folder: Path, scratch: str) -> list[str]:
    onnx = f"{scratch}/{folder.name}.onnx"
    files = [str(folder / "inference.json"), str(folder / "inference.pdiparams"), onnx]
    export = "import paddle2onnx, sys; paddle2onnx.export(*sys.argv[1:], opset_version=17)"
    subprocess.run([sys.executable, "-c", export, *files], capture_output=True, check=False)
    inputs = [f"--input={file.stem}={file}" for file in (folder / "inputs").glob("*.npy")]
    commands = [[str(TOOLS / "pirc-run"), str(folder), *inputs, f"--benchmark={RUNS}", "--json"]]
    commands += [[sys.executable, __file__, str(folder), "--peer", peer, onnx] for peer in PEERS]
    rounds = [[median_ms(command) for command in commands] for _ in range(ROUNDS)]
    own, *others = (statistics.median(times) for times in zip(*rounds, strict=True))
    cells = [f"{ms:.1f}".replace("inf", "fails") for ms in (own, *others)]
    return [folder.name, *cells, f"{min(others) / own:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Times pirc beside its peers.")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        time_peer(args.peer[0], args.folders[0], args.peer[1])
        return
    print("| Model | pirc |", " | ".join(PEERS), "| Best peer / pirc |\n|---|" + "--:|" * 5)
    with tempfile.TemporaryDirectory() as scratch:
        for folder in args.folders:
            print("|", " | ".join(row_for(folder, scratch)), "|", flush=True)


if __name__ == "__main__":
    main()
