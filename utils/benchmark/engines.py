"""Times one engine on one model, in a process of its own. race.py starts this."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Inputs = dict[str, Any]
WARM_UP, RUNS, STREAM_LENGTH = 3, 15, 60


def open_engine(engine: str, folder: Path, job: dict[str, Any]) -> Callable[[Inputs], Any]:
    threads, precision = job["threads"], job["precision"]
    if engine == "pirc":
        import pirc

        return pirc.load(folder, threads=threads, precision=precision).run
    if engine == "OpenVINO":
        import openvino

        settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads}
        model = openvino.Core().compile_model(job["onnx"], "CPU", settings)
        request = model.create_infer_request()
        return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)
    if engine == "ONNX Runtime":
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(job["onnx"], options)
        return lambda inputs: session.run(None, inputs)
    import paddle

    config = paddle.inference.Config(
        *(str(folder / f"inference.{x}") for x in ("json", "pdiparams"))
    )
    config.disable_glog_info()
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)
    config.set_cpu_math_library_num_threads(threads)
    predictor = paddle.inference.create_predictor(config)

    def run(inputs: Inputs) -> Any:
        for name, array in inputs.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        return [predictor.get_output_handle(x).copy_to_cpu() for x in predictor.get_output_names()]

    return run


def changing_inputs(name: str, sizes: str) -> Iterator[Inputs]:
    rng = np.random.default_rng(0)
    ranges = [[int(n) for n in size.split(":")] for size in sizes.split(",")]
    for _ in range(STREAM_LENGTH):
        shape = [rng.choice(range(r[0], r[:2][-1] + 1, *r[2:])) for r in ranges]
        yield {name: rng.standard_normal(shape, "float32")}


def main(job: dict[str, Any]) -> None:
    folder = Path(job["folder"])
    run = open_engine(job["engine"], folder, job)
    inputs = {file.stem: np.load(file) for file in (folder / "inputs").glob("*.npy")}

    def timed(given: Inputs) -> float:
        start = time.perf_counter()
        run(given)
        return (time.perf_counter() - start) * 1e3

    ms = timed(inputs)
    if job["sizes"]:
        ms = statistics.mean(map(timed, changing_inputs(next(iter(inputs)), job["sizes"])))
    elif not job["start"]:
        ms = statistics.median([timed(inputs) for _ in range(WARM_UP + RUNS)][WARM_UP:])
    print(json.dumps({"median_ms": ms}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
