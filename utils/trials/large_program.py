"""Programs of 100,000 ops must compile in under 20 s, and in at most 12 times the time of 10,000.

The time is pirc-run's, from its start to its first result on tiny tensors. In each round, the large
program runs once between two sets of five runs of the small one, so that both meet the same noise.
"""

import argparse
import itertools
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from process import BUILD, conclude

X = "tensor<?x4x2x2xf32>"


class Program:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, text: str, result: str) -> str:
        self.lines.append(f"%{len(self.lines)} = pd_op.{text} {result}")
        return f"%{len(self.lines) - 1}"

    def op(self, name: str, *operands: str, others: str = "", attrs: str = "") -> str:
        types = [X] * (len(operands) - bool(others)) + [others] * bool(others)
        return self.add(f"{name}({', '.join(operands)}) {attrs} : ({', '.join(types)}) ->", X)

    def with_weights(self, name: str, x: str, shape: str) -> str:
        """No two weights are equal, so none is shared."""
        kind = f"tensor<{shape}xf32>"
        weights = self.add(f"constant dense<{0.2 + len(self.lines) * 1e-7:.8f}> :", kind)
        return self.op(name, x, weights, others=kind)


def residual_network(program: Program, count: int) -> list[str]:
    x = "%x"
    while len(program.lines) < count:
        y = program.op("relu", program.with_weights("conv2d", x, "4x4x1x1"))
        x = program.op("tanh", program.op("add", x, program.with_weights("multiply", y, "4x1x1")))
    return [x]


def linear_layers(program: Program, count: int) -> list[str]:
    x = "%x"
    while len(program.lines) < count:
        x = program.with_weights("add", program.with_weights("conv2d", x, "4x4x1x1"), "4x1x1")
    return [x]


def elementwise_chain(program: Program, count: int) -> list[str]:
    x = "%x"
    for name in itertools.islice(itertools.cycle(("tanh", "exp", "sin", "abs")), count):
        x = program.op(name, x)
    return [x]


def all_live_at_once(program: Program, count: int) -> list[str]:
    values = [program.op("sin", program.with_weights("add", "%x", "1")) for _ in range(count // 4)]
    total = values[0]
    for value in values[1::2] + values[2::2]:
        total = program.op("add", total, value)
    return [total]


def many_outputs(program: Program, count: int) -> list[str]:
    return [program.op("sin", program.with_weights("add", "%x", "1")) for _ in range(count // 3)]


def many_branches(program: Program, count: int) -> list[str]:
    x = "%x"
    for _ in range(count // 5):
        first, second = (
            f"{{ %y = pd_op.{name}({x}) : ({X}) -> {X} pd_op.yield %y : {X} }}"
            for name in ("sin", "cos")
        )
        x = program.add(f"if %c : tensor<1xi1> -> {X} {first} else", second)
    return [x]


def save(write: Callable[[Program, int], list[str]], count: int, file: Path) -> Path:
    program = Program()
    outputs = write(program, count)
    types = ", ".join([X] * len(outputs))
    head = f"func.func @main(%x: {X}, %c: tensor<1xi1>) -> ({types}) {{"
    file.write_text("\n".join([head, *program.lines, f"return {', '.join(outputs)} : {types}}}"]))
    return file


def seconds(file: Path, runs: int) -> float:
    """On the CPU, which other work disturbs less than the clock."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for _ in range(runs):
        command = [str(BUILD / "bin/pirc-run"), str(file), "--random-inputs"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / runs


def measure(write: Callable[[Program, int], list[str]]) -> tuple[float, float]:
    """The medians of the large program's time, and of that over the small one's."""
    with tempfile.TemporaryDirectory() as folder:
        small = save(write, args.ops // 10, Path(folder, "small.mlir"))
        large = save(write, args.ops, Path(folder, "large.mlir"))
        tenths, times = [seconds(small, 5)], []
        for _ in range(args.rounds):
            times.append(seconds(large, 1))
            tenths.append(seconds(small, 5))
    ratios = [time / statistics.mean(tenths[i : i + 2]) for i, time in enumerate(times)]
    return statistics.median(times), statistics.median(ratios)


KINDS = (
    residual_network,
    linear_layers,
    elementwise_chain,
    all_live_at_once,
    many_outputs,
    many_branches,
)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kinds", nargs="*", help=", ".join(kind.__name__ for kind in KINDS))
parser.add_argument("--ops", type=int, default=100_000)
parser.add_argument("--rounds", type=int, default=7)
args = parser.parse_args()
checks = []
for kind in KINDS:
    if kind.__name__ in args.kinds or not args.kinds:
        time, ratio = measure(kind)
        finding = f"{kind.__name__}: {time:.1f} s, {ratio:.1f} times that of a tenth"
        checks.append((finding, time < 20 and ratio <= 12))
conclude(*checks)
