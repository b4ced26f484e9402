"""Compares pirc with Paddle's plain CPU kernels, on random attributes and random graphs.

usage: python utils/differential/compare.py [RECIPE...] [--api] [--gradients] [--seeds N]
                                            [--keep FILE.npz]

It needs paddlepaddle 3.3. Each program runs at -O0 and at -O2, and every other one with
unknown sizes. A program that Paddle refuses, or crashes on, is counted and passed over.
With --api, the recipes are Paddle's public functions, such as `paddle.exp`.
With --gradients, each program gives Paddle's first, second or third derivatives of its results.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import zlib
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from api_recipes import public_functions
from draw import RECIPES, Draw, Tensor
from gradient_recipes import gradient_recipes

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "test/Harness"))
os.environ["PATH"] += f"{os.pathsep}{ROOT / 'build/bin'}"
recorded = importlib.import_module("recorded")
FLOAT_TYPES = (paddle.base.core.DataType.FLOAT32, paddle.base.core.DataType.FLOAT64)
ORDERS = (1, 2, 1, 3)
for module in ("tensor_recipes", "network_recipes", "control_recipes", "algebra_recipes"):
    importlib.import_module(module)


def one_op(d: Draw, name: str) -> list[Tensor]:
    recipe = RECIPES[name]
    shape = [d.of(1, 2, 3, 4, 5, 6, 7) for _ in range(d.of(*recipe.ranks))]
    if shape and recipe.takes_empty and d.int(0, 7) == 0:
        shape[d.int(0, len(shape) - 1)] = 0
    return list(paddle.utils.flatten(recipe.build(d, d.tensor(shape, d.of(*recipe.dtypes)))))


def graph(d: Draw) -> list[Tensor]:
    values = [d.tensor([d.int(1, 2), d.of(3, 8, 17), *d.ints(4, 9, 2)])]
    for _ in range(12):
        x = d.of(values[-1], values[-1], d.of(*values))
        fitting = [
            r
            for r in RECIPES.values()
            if r.is_smooth and x.ndim in r.ranks and "float32" in r.dtypes
        ]
        common = [RECIPES[name] for name in ("conv", "activation", "normalize") if x.ndim == 4]
        try:
            y = paddle.utils.flatten(d.of(*fitting, *common * 8).build(d, x))[0]
        except (ValueError, IndexError, AssertionError):
            continue
        if min(y.shape, default=1) > 0 and np.prod(y.shape) < 20000:
            twins = [value for value in values if value.shape == y.shape]
            values.append(y + d.of(*twins) if twins and d.flag() else y)
    return [values[-1], d.of(*values)]


def hide_sizes(text: str, *, only_first: bool) -> str:
    program = json.loads(text)
    for op in program["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"] == "1.data" and "t_f" in str(type_ := op["O"][0]["TT"]["D"]):
            type_[1] = [-1 if size > 1 else size for size in type_[1]]
            if only_first:
                break
    return json.dumps(program, separators=(",", ":"))


def gradients_of(d: Draw, outputs: list[Tensor], order: int) -> list[Tensor]:
    sources, d.differentiates = d.floats.copy(), False
    for _ in range(order):
        floats = [
            x for x in outputs if x is not None and x.dtype in FLOAT_TYPES and not x.stop_gradient
        ]
        # Squares give even a linear op further derivatives.
        loss = sum((x * x * d.tensor(np.abs(x.shape).tolist(), x.dtype)).sum() for x in floats)
        outputs = paddle.static.gradients(loss, sources)
    return [x for x in outputs if x is not None]


def record(name: str, seed: int, order: int, pipe: Connection) -> None:
    signal.alarm(30)  # Paddle hangs on some programs, as it crashes on others.
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    d, program = Draw([zlib.crc32(name.encode()), seed]), paddle.static.Program()
    with paddle.static.program_guard(program), tempfile.TemporaryDirectory() as folder:
        d.differentiates = order > 0
        outputs = graph(d) if name == "graph" else one_op(d, name)
        outputs = [paddle.assign(x) for x in gradients_of(d, outputs, order)]
        if not outputs:
            return
        # Paddle lets a window that fits nowhere give a size of 0 or less, which pirc refuses.
        for op in program.global_block().ops:
            is_window = re.search("(conv|(?<!segment_)pool)(?!.*grad)", op.name())
            if is_window and min(op.result(0).shape) < 1:
                return
        executor = paddle.static.Executor(paddle.CPUPlace())
        results = [
            np.array(x) for x in executor.run(program, d.inputs, outputs, return_numpy=False)
        ]
        for i, output in enumerate(outputs):
            paddle._C_ops.fetch(output, f"fetch_name_{i}", i)
        paddle.base.core.serialize_pir_program(program, f"{folder}/case.json")
        text = Path(folder, "case.json").read_text()
    # A gradient needs to know the sizes of a filter.
    text = hide_sizes(text, only_first=order > 0) if seed % 2 else text
    pipe.send(recorded.Recorded(text, d.inputs, results))


def isolated_record(name: str, seed: int, order: int) -> Any:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=record, args=(name, seed, order, sender)
    )
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        child.join()


def fewest_with_all_ops(cases: dict[str, Any]) -> dict[str, Any]:
    """The smallest programs that agree, as far as each has a gradient op that is still rare."""
    counts, chosen = Counter[str](), {}
    for name, case in sorted(cases.items(), key=lambda item: item[1].size()):
        ops = set(re.findall(r'"1\.(\w+_grad)"', case.text))
        if any(counts[op] < 2 for op in ops) and not case.fault():
            counts.update(ops)
            chosen[name] = case
    return chosen


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares pirc with Paddle.")
    parser.add_argument("recipes", nargs="*")
    parser.add_argument("--api", action="store_true", help="draw from Paddle's public functions")
    parser.add_argument("--gradients", action="store_true", help="compare derivatives")
    parser.add_argument(
        "--seeds", type=int, default=40, help="for each recipe; graphs get 4 times as many"
    )
    parser.add_argument("--keep", type=Path, help="store the small programs, with Paddle's results")
    args = parser.parse_args()
    paddle.enable_static()
    counts = Counter[str]()
    kept: dict[str, Any] = {}
    functions = public_functions() if args.api else {}
    if args.gradients:
        RECIPES.update(gradient_recipes())
    names = args.recipes or [
        *([] if args.api and not args.gradients else [*RECIPES, "graph"]),
        *functions,
    ]
    RECIPES.update(functions)
    for name in names:
        before = len(kept)
        for seed in range(args.seeds * (4 if name == "graph" else 1)):
            order = ORDERS[seed // 2 % len(ORDERS)] if args.gradients else 0
            if case := isolated_record(name, seed, order):
                kept[f"{name} {seed}"] = case
                if fault := case.fault("-O0") or case.fault("-O2"):
                    print(f"{name} {seed}: {fault}", flush=True)
            counts["passed over" if not case else "differ" if fault else "agree"] += 1
        if len(kept) - before < args.seeds // 3 and name not in functions and not args.gradients:
            print(f"{name}: Paddle ran only {len(kept) - before} programs", flush=True)
            counts["differ"] += 1
    if args.keep:
        kept = {name: x for name, x in kept.items() if x.size() < 16000}
        recorded.save(args.keep, fewest_with_all_ops(kept) if args.gradients else kept)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return 1 if counts["differ"] else 0


if __name__ == "__main__":
    sys.exit(main())
