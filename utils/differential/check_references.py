"""Runs the cases of test/Ops through Paddle's plain CPU kernels.

This checks the NumPy references against Paddle, and that Paddle loads what
--emit=paddle-json writes. It needs a Python with paddlepaddle 3.3:

    python utils/differential/check_references.py [OP...]
"""

import importlib
import multiprocessing
import os
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import paddle

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "test/Harness"), str(ROOT / "test/Ops")]
os.environ["PATH"] += f"{os.pathsep}{ROOT / 'build/bin'}"
harness = importlib.import_module("program")
cases = importlib.import_module("cases")


def run_in_paddle(path: str, inputs: dict[str, Any]) -> list[Any]:
    program = paddle.static.Program()
    paddle.base.core.deserialize_pir_program(path, program)
    block = program.global_block()
    fetches = [op for op in block.ops if op.name() == "pd_op.fetch"]
    values = [op.operand_source(0) for op in fetches]
    for op in fetches:
        block.remove_op(op)
    executor = paddle.static.Executor(paddle.CPUPlace())
    return [np.array(x) for x in executor.run(program, inputs, values, return_numpy=False)]


def fault_of(case: Any) -> str:
    program = harness.Program()
    expected = case.add_to(program, cases.Mode("Paddle"))
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/case.json"
        harness.transform(program.text(), "--emit=paddle-json", "-o", path)
        results = run_in_paddle(path, program.inputs)
    for got, want, value in zip(results, expected, program.outputs, strict=True):
        if fault := harness.difference(np.asarray(got), want, value.element, 1e-4):
            return f"{value.type}: {fault}"
    return ""


def report(case: Any, pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    try:
        pipe.send(fault_of(case))
    except Exception as error:
        pipe.send(f"refused: {error}")


def isolated_fault_of(case: Any) -> str:
    """Paddle may crash, so each case has a process of its own."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=report, args=(case, sender))
    child.start()
    child.join()
    return str(receiver.recv()) if receiver.poll() else "crashed"


def main() -> int:
    paddle.enable_static()
    for file in sorted((ROOT / "test/Ops").glob("*_ops.py")):
        importlib.import_module(file.stem)
    chosen = [c for c in cases.CASES if c.op in sys.argv[1:] or len(sys.argv) == 1]
    compared = [case for case in chosen if not case.unlike_paddle]
    faults = [(case, fault) for case in compared if (fault := isolated_fault_of(case))]
    for case, fault in faults:
        print(case.op, case.attrs, " ".join(fault.split())[:200])
    skipped = len(chosen) - len(compared)
    print(f"{len(compared) - len(faults)} passed, {len(faults)} failed, {skipped} skipped")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
