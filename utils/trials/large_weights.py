"""Large models: loading takes under 1.3 times their weights, the mapped file's pages aside."""

import argparse
import math
import re
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from process import BUILD, conclude

Shape = tuple[int, ...]


def tensor(shape: Shape, element: str = "f32") -> str:
    return f"tensor<{'x'.join([*map(str, shape), element])}>"


class Program:
    """A chain of ops. `value` is the last result."""

    def __init__(self, shape: Shape, element: str = "f32") -> None:
        self.types = {"%x": tensor(shape, element)}
        self.value, self.lines = "%x", list[str]()
        self.weights: list[tuple[Shape, float]] = []

    def define(self, text: str, type_: str) -> str:
        name = f"%v{len(self.types)}"
        self.lines.append(f"{name}{text}")
        self.types[name] = type_
        return name

    def weight(self, *shape: int, terms: int = 0) -> str:
        """Near 1; or with `terms`, of the size that keeps a sum of so many near 1."""
        self.weights.append((shape, terms))
        text = f' = pd_op.parameter "w{len(self.weights):06}" : {tensor(shape)}'
        return self.define(text, tensor(shape))

    def call(self, op: str, shape: Shape, *operands: str, attributes: str = "") -> str:
        types = ", ".join(self.types[x] for x in operands)
        absent = 5 if op == "batch_norm" else 0
        text = f":{absent + 1} = pd_op.{op}({', '.join(operands)}) {attributes}"
        name = self.define(f"{text} : ({types}) -> ({tensor(shape)}{', none' * absent})", "")
        self.types[f"{name}#0"] = tensor(shape)
        return f"{name}#0"

    def then(self, op: str, shape: Shape, *operands: str, attributes: str = "") -> None:
        self.value = self.call(op, shape, self.value, *operands, attributes=attributes)

    def write(self, folder: Path) -> None:
        result = self.types[self.value]
        head = f"func.func @main(%x: {self.types['%x']}) -> {result} {{"
        text = "\n".join([head, *self.lines, f"return {self.value} : {result}", "}"])
        command = [str(BUILD / "bin/pirc-opt"), "--emit=paddle-json"]
        (folder / "inference.json").write_bytes(
            subprocess.check_output(command, input=text.encode())
        )
        noise = np.random.default_rng(0).uniform(-1, 1, 1_000_003).astype("float32")
        with (folder / "inference.pdiparams").open("wb") as file:
            for shape, terms in self.weights:
                fields = b"\x08\x05" + b"".join(b"\x10" + bytes(varint(x)) for x in shape)
                file.write(bytes(16) + struct.pack("<I", len(fields)) + fields)
                count = math.prod(shape)
                part = noise[:count] * (3 / terms) ** 0.5 if terms else 1 + noise[:count] / 10
                for start in range(0, count, len(part)):
                    file.write(part[: count - start].tobytes())


def varint(number: int) -> Iterator[int]:
    while number >= 128:
        yield number % 128 + 128
        number //= 128
    yield number


def matmuls(count: int) -> Program:
    program = Program(row := (1, 1024))
    for _ in range(count // 1024**2):
        program.then("matmul", row, program.weight(1024, 1024, terms=1024))
        program.then("add", row, program.weight(1024))
        program.then("tanh", row)
    return program


def convolutions(count: int, channels: int = 512) -> Program:
    program = Program(image := (1, channels, 4, 4))
    for _ in range(count // (9 * channels**2)):
        kernel = program.weight(channels, channels, 3, 3, terms=9 * channels)
        program.then("conv2d", image, kernel, attributes="{paddings = [1, 1]}")
        program.then("batch_norm", image, *(program.weight(channels) for _ in range(4)))
        program.then("multiply", image, program.weight(channels, 1, 1))
        program.then("sigmoid", image)
    return program


def matrix(count: int, is_transposed: bool = False) -> Program:
    program, row = Program((1, 1000)), (1, count // 1000)
    if is_transposed:
        stored = program.weight(row[1], 1000, terms=1000)
        weight = program.call("transpose", (1000, row[1]), stored, attributes="{perm = [1, 0]}")
    else:
        weight = program.weight(1000, row[1], terms=1000)
    program.then("matmul", row, weight)
    program.then("multiply", row, program.weight(row[1]))
    return program


def embedding(count: int) -> Program:
    program = Program((8,), "i64")
    program.then("embedding", (8, 1000), program.weight(count // 1000, 1000, terms=1))
    program.then("matmul", (8, 10), program.weight(1000, 10, terms=1000))
    return program


KINDS: dict[str, Callable[[int], Program]] = {
    "matmuls": matmuls,
    "convolutions": convolutions,
    # Small enough for Winograd's method, which may always add 128 MB.
    "narrow-convolutions": lambda count: convolutions(count, 256),
    "matrix": matrix,
    "transposed-matrix": lambda count: matrix(count, is_transposed=True),
    "embedding": embedding,
}


def run(model: Path, *flags: str) -> tuple[float, np.ndarray]:
    """The peak of the memory that no file backs, in MB, and the result."""
    out = model.with_name("out")
    command = [str(BUILD / "bin/pirc-run"), str(model), "--random-inputs", f"--output-dir={out}"]
    peak = 0
    with subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = max(peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status)), 0)
            time.sleep(0.002)
    assert child.returncode == 0, command
    return peak * 1024 / 1e6, np.load(next(out.iterdir()))


def check(kind: str) -> Iterator[tuple[str, bool]]:
    with tempfile.TemporaryDirectory() as folder:
        KINDS[kind](args.megabytes * 10**6 // 4).write(Path(folder))
        paddle, saved = Path(folder, "inference.json"), Path(folder, "saved.mlirbc")
        size = paddle.with_suffix(".pdiparams").stat().st_size / 1e6
        _, want = run(paddle, "-O0", f"--save={saved}")
        for model in (paddle, saved):
            for precision, tolerance in (("f32", 1e-3), ("bf16", 5e-2)):
                peak, got = run(model, f"--precision={precision}")
                error = np.linalg.norm(got - want) / np.linalg.norm(want)
                yield (
                    f"{kind}, {model.name}, {precision}: {peak:.0f} MB for {size:.0f} MB"
                    f" of weights, and an error of {error:.1g}",
                    peak < 1.3 * size + args.slack and bool(error < tolerance),
                )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kinds", nargs="*", default=list(KINDS), help=", ".join(KINDS))
parser.add_argument("--megabytes", type=int, default=2300)
parser.add_argument("--slack", type=int, default=0, help="further MB, for small models")
args = parser.parse_args()
conclude(*(finding for kind in args.kinds for finding in check(kind)))
