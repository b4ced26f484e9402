"""Exports networks and functions with Paddle, and checks that pirc gives Paddle's results.

usage: python utils/differential/export_models.py FOLDER [NAME...]

It needs paddlepaddle 3.2 or 3.3. Each model gets a folder with its program, seeded weights,
inputs and results; a folder that exists is only checked again.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle_networks as networks

RUN = Path(__file__).resolve().parents[2] / "build/bin/pirc-run"
VISION = """alexnet densenet121 googlenet inception_v3 LeNet mobilenet_v1 mobilenet_v2
    mobilenet_v3_small mobilenet_v3_large resnet18 resnext50_32x4d wide_resnet50_2
    shufflenet_v2_x0_5 shufflenet_v2_swish squeezenet1_0 squeezenet1_1 vgg11"""

rng = np.random.default_rng(0)


def floats(*shape: int) -> Any:
    return rng.standard_normal(shape).astype("float32")


def vision(name: str) -> tuple[Any, list[Any]]:
    shape = {"LeNet": (1, 28, 28), "inception_v3": (3, 299, 299)}.get(name, (3, 224, 224))
    return getattr(paddle.vision.models, name)(), [floats(2, *shape)]


MODELS: dict[str, Callable[[], tuple[Any, list[Any]]]] = {
    **{name: partial(vision, name) for name in VISION.split()},
    "unet": lambda: (networks.UNet(), [floats(2, 3, 36, 44)]),
    "vit": lambda: (networks.ViT(), [floats(2, 3, 32, 32)]),
    "gpt": lambda: (networks.Gpt(), [rng.integers(0, 50, (2, 5))]),
    **{
        name.lower(): partial(
            lambda cell: (networks.Recurrent(cell), [floats(3, 7, 5), np.array([7, 2, 5])]), name
        )
        for name in ("LSTM", "GRU", "SimpleRNN")
    },
    "lstm_cell": lambda: (networks.Unrolled(), [floats(3, 7, 5)]),
    **{
        function.__name__: partial(lambda f: (networks.Function(f), [floats(6, 4)]), function)
        for function in networks.FUNCTIONS
    },
}


def export(name: str, folder: Path) -> None:
    paddle.seed(0)
    layer, inputs = MODELS[name]()
    layer.eval()
    results = paddle.utils.flatten(layer(*map(paddle.to_tensor, inputs)))
    specs = [
        paddle.static.InputSpec([None, *x.shape[1:]], str(x.dtype), f"x{i}")
        for i, x in enumerate(inputs)
    ]
    static = paddle.jit.to_static(layer, input_spec=specs, full_graph=True)
    paddle.jit.save(static, str(folder / "inference"))
    for kind, stem, arrays in (("inputs", "x", inputs), ("expected", "fetch_name_", results)):
        (folder / kind).mkdir()
        for i, array in enumerate(arrays):
            np.save(folder / kind / f"{stem}{i}.npy", np.asarray(array))


def fault_in(folder: Path, level: str) -> str:
    inputs = [f"--input={file.stem}={file}" for file in (folder / "inputs").iterdir()]
    with tempfile.TemporaryDirectory() as out:
        command = [str(RUN), str(folder), level, *inputs, f"--output-dir={out}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            return done.stderr.strip()
        for file in (folder / "expected").iterdir():
            got, want = np.load(Path(out, file.name)), np.load(file)
            floor = 2e-4 * float(np.abs(want.astype("float64")).max(initial=0))
            if got.shape != want.shape or not np.allclose(got, want, rtol=0, atol=floor):
                return f"{file.stem} differs"
    return ""


def main() -> int:
    failures = 0
    for name in sys.argv[2:] or MODELS:
        folder = Path(sys.argv[1], name)
        if not (folder / "expected").exists():
            export(name, folder)
        fault = fault_in(folder, "-O2") or fault_in(folder, "-O0")
        print(f"{name}: {fault or 'matches'}", flush=True)
        failures += bool(fault)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
