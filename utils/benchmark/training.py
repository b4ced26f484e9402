"""Times a training step in pirc, Paddle and PyTorch, each in a process of its own.

usage: python utils/benchmark/training.py [NAME...] [--torch PYTHON] [--precision bf16]

It needs paddlepaddle and pirc's package. Paddle builds each step, and pirc runs that program.
PyTorch builds the same network itself, in the given Python. A cell has the median milliseconds of
a step, and the peak resident memory. The last column is how far pirc's first three losses are from
Paddle's.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

STEPS = 20
Step = Callable[[], Any]


class Layers:
    """The layers of Paddle or of PyTorch, under Paddle's names."""

    def __init__(self, nn: Any) -> None:
        self.nn, self.is_torch = nn, hasattr(nn, "Module")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.nn, name.replace("2D", "2d") if self.is_torch else name)

    def conv(self, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Any:
        no_bias = {"bias" if self.is_torch else "bias_attr": False}
        conv = self.Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, **no_bias)
        return self.Sequential(conv, self.BatchNorm2D(outputs))

    def residual(self, main: Any, shortcut: Any) -> Any:
        block = self.Sequential(main, shortcut, relu := self.ReLU())
        block.forward = lambda x: relu(main(x) + shortcut(x))
        return block

    def head(self, channels: int) -> list[Any]:
        return [self.AdaptiveAvgPool2D(1), self.Flatten(), self.Linear(channels, 10)]


def mlp(nn: Layers) -> list[Any]:
    return [nn.Linear(256, 512), nn.GELU(), nn.Linear(512, 10)]


def cnn(nn: Layers) -> list[Any]:
    return [nn.conv(3, 32, 3), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten(), nn.Linear(32 * 256, 10)]


def encoder(nn: Layers) -> list[Any]:
    layout = {"batch_first": True} if nn.is_torch else {}
    layers = [nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", **layout) for _ in range(2)]
    return [nn.Embedding(1000, 256), *layers, nn.Flatten(), nn.Linear(64 * 256, 10)]


def resnet18(nn: Layers) -> list[Any]:
    layers, before = [nn.conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2D(3, 2, 1)], 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        main = nn.Sequential(
            nn.conv(before, width, 3, width // before), nn.ReLU(), nn.conv(width, width, 3)
        )
        layers.append(
            nn.residual(main, nn.Identity() if width == before else nn.conv(before, width, 1, 2))
        )
        before = width
    return layers + nn.head(before)


def mobilenetv1(nn: Layers) -> list[Any]:
    layers, before = [nn.conv(3, 16, 3, 2), nn.ReLU()], 16
    for width in (32, 64, 64, 128, 128, *[256] * 6, 512, 512):
        stride = 2 if 32 <= before < width else 1
        layers += [
            nn.conv(before, before, 3, stride, before),
            nn.ReLU(),
            nn.conv(before, width, 1),
            nn.ReLU(),
        ]
        before = width
    return layers + nn.head(before)


# The network, its input, and the optimiser with its learning rate.
NETWORKS: dict[str, tuple[Callable[[Layers], list[Any]], list[int], str, float]] = {
    "mlp": (mlp, [64, 256], "Adam", 1e-3),
    "cnn": (cnn, [32, 3, 32, 32], "SGD", 1e-3),
    "encoder": (encoder, [8, 64], "AdamW", 1e-4),
    "resnet18": (resnet18, [8, 3, 96, 96], "Momentum", 1e-4),
    "mobilenetv1": (mobilenetv1, [8, 3, 96, 96], "Adam", 1e-6),
}


def batch_of(name: str) -> dict[str, Any]:
    rng, shape = np.random.default_rng(0), NETWORKS[name][1]
    x = rng.integers(0, 1000, shape) if name == "encoder" else rng.standard_normal(shape, "float32")
    return {"x": x, "label": rng.integers(0, 10, shape[0])}


def paddle_step(name: str, folder: str, _precision: str) -> Step:
    """Also writes the step into the folder."""
    import paddle
    from paddle import static

    build, _, optimizer, rate = NETWORKS[name]
    paddle.enable_static()
    paddle.seed(0)
    program, startup, batch = static.Program(), static.Program(), batch_of(name)
    with static.program_guard(program, startup):
        x, label = (static.data(key, array.shape, array.dtype) for key, array in batch.items())
        network = paddle.nn.Sequential(*build(Layers(paddle.nn)))
        loss = paddle.nn.functional.cross_entropy(network(x), label)
        getattr(paddle.optimizer, optimizer)(rate).minimize(loss)
    executor, exported = static.Executor(paddle.CPUPlace()), program.clone()
    executor.run(startup)
    place = program.global_block().ops.index(loss.get_defining_op())
    with static.program_guard(exported):
        paddle._C_ops.fetch(exported.global_block().ops[place].result(0), "loss", 0)
    paddle.base.core.serialize_pir_program(exported, f"{folder}/inference.json")
    state = [x for x in program.list_vars() if x.persistable]
    static.save_vars(executor, folder, program, filename="inference.pdiparams", vars=state)
    return lambda: executor.run(program, batch, [loss])[0]


def pirc_step(name: str, folder: str, precision: str) -> Step:
    import pirc

    session, batch = pirc.load(folder, precision=precision).session(), batch_of(name)
    return lambda: session.run(batch)["loss"]


def torch_step(name: str, _folder: str, _precision: str) -> Step:
    import torch

    build, _, kind, rate = NETWORKS[name]
    network = torch.nn.Sequential(*build(Layers(torch.nn)))
    x, label = map(torch.from_numpy, batch_of(name).values())
    settings = {"momentum": 0.9} if kind == "Momentum" else {}
    optimizer = getattr(torch.optim, kind.replace("Momentum", "SGD"))(
        network.parameters(), rate, fused=True, **settings
    )

    def step() -> Any:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(x), label)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def measure(step: Step) -> dict[str, Any]:
    losses, times = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        losses.append(float(step()))
        times.append(1e3 * (time.perf_counter() - start))
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
    return {"losses": losses, "ms": statistics.median(times), "mb": peak}


ENGINES = {"paddle": paddle_step, "pirc": pirc_step, "torch": torch_step}


def main() -> None:
    parser = argparse.ArgumentParser(description="Times training steps.")
    parser.add_argument("names", nargs="*", default=list(NETWORKS))
    parser.add_argument("--torch", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--precision", default="f32", help="pirc's")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        engine, folder = args.child
        print(json.dumps(measure(ENGINES[engine](args.names[0], folder, args.precision))))
        return
    print("| Step | pirc | Paddle | PyTorch | Over Paddle | Over PyTorch | Losses differ by |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in args.names:
        found = {}
        with tempfile.TemporaryDirectory() as folder:
            for engine in ENGINES:
                python = args.torch if engine == "torch" else sys.executable
                command = [
                    python,
                    __file__,
                    name,
                    "--precision",
                    args.precision,
                    "--child",
                    engine,
                    folder,
                ]
                found[engine] = json.loads(
                    subprocess.check_output(command, text=True).splitlines()[-1]
                )
        ours, *peers = (found[engine] for engine in ("pirc", "paddle", "torch"))
        cells = [f"{x['ms']:.1f} ({x['mb']} MB)" for x in (ours, *peers)]
        cells += [f"{x['ms'] / ours['ms']:.2f}" for x in peers]
        error = np.abs(np.divide(ours["losses"], peers[0]["losses"]) - 1)[:3].max()
        print(f"| {name} | {' | '.join(cells)} | {error:.0e} |", flush=True)


if __name__ == "__main__":
    main()
